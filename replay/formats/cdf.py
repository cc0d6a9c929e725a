"""Reads the tracking and event lines of the Common Data Format (Anzer et al. 2025)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import starmap
from pathlib import Path
from typing import Any, Final, NamedTuple

import msgspec
import polars as pl
from msgspec import Struct

from touchline.operators.errors import InputError
from touchline.operators.inputs import Event
from touchline.operators.match import PERIOD_STARTS_MIN, Side
from touchline.replay.formats.cdf_clock import PeriodClocks, StampedFrame
from touchline.replay.formats.cdf_meta import PERIOD_NUMBERS, parse_meta, to_epoch_s
from touchline.replay.formats.native import MatchFile, build_event_table, build_recording
from touchline.replay.formats.tracking_table import BALL
from touchline.replay.io.files import read_json
from touchline.replay.recording import Recording

_PASS_TYPES: Final = {"corner_kick": "corner"} | {
    name: name for name in ("throw_in", "free_kick", "goal_kick", "kick_off", "cross")
}
_SHOT_OUTCOMES: Final = {"successful": "goal", "wide": "off_target", "woodwork": "post"}
_CATEGORY_TYPES: Final = frozenset({"referee", "defending", "goalkeeping", "misc"})
_TRACKING_SCHEMA: Final = {
    "period": pl.Int64,
    "time_s": pl.Float64,
    "id": pl.String,
    **dict.fromkeys("xyz", pl.Float64),
    "in_play": pl.Boolean,
    "possession": pl.String,
}

_RawId = str | int


class CdfFrame(NamedTuple):
    period: int
    time_s: float
    players: dict[str, tuple[float, float]]  # This has only the players who are in view.
    ball: tuple[float | None, float | None, float | None]
    in_play: bool | None
    possession: Side | None


class _TrackedObject(Struct):
    id: _RawId = ""
    x: float | None = None
    y: float | None = None
    z: float | None = None
    is_visible: bool | None = None
    status: bool | None = None
    poss_team_id: _RawId | None = None


class _Team(Struct):
    players: list[_TrackedObject]


class _Action(Struct):
    id: _RawId
    period: str
    type: str
    time: datetime | None = None
    match_clock: str | None = None
    sub_type: str | None = None
    is_successful: bool | None = None
    outcome_type: str | None = None
    # Versions before 0.2.1 have these two fields instead of the two above.
    outcome: bool | str | None = None
    outcome_detailed: str | None = None
    player_id: _RawId | None = None
    team_id: _RawId | None = None
    receiver_id: _RawId | None = None
    x: float | None = None
    y: float | None = None


class _Line(Struct):
    event: _Action | None = None
    frame_id: int | None = None
    timestamp: datetime | None = None
    period: str = ""
    teams: dict[Side, _Team] = {}
    ball: _TrackedObject | None = None
    ball_status: bool | None = None


_LINE_DECODER: Final = msgspec.json.Decoder(_Line, strict=False)
CdfItem = CdfFrame | Event | MatchFile


class CdfReader:
    """Reads lines of tracking, events or a corrected meta, in any order.

    A frame or event waits until its period's kick-off is known, so one line may yield many items.
    """

    def __init__(self, meta: dict[str, Any], max_waiting_count: int | None = None) -> None:
        self.clocks = PeriodClocks(max_waiting_count)
        self._waiting_actions: defaultdict[int, dict[_RawId, _Action]] = defaultdict(dict)
        self._apply_meta(meta)

    @property
    def waiting_event_count(self) -> int:
        return sum(
            not action.match_clock
            for period, actions in self._waiting_actions.items()
            if period not in self.clocks.inherited
            for action in actions.values()
        )

    def read_line(self, text: bytes) -> list[CdfItem]:
        """Return the items that `text` completes. An empty or shoot-out line has none."""
        if not (text := text.removeprefix(b"\xef\xbb\xbf").strip()):
            return []
        try:
            return self._read_items(text)
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise InputError(f"{error!s:.200}") from error

    def flush_frames(self) -> list[CdfItem]:
        """Return the frames that are still waiting for a kick-off at the end of a file."""
        return [*starmap(_build_cdf_frame, self.clocks.flush_frames())]

    def _read_items(self, text: bytes) -> list[CdfItem]:
        if b'"kickoff_time"' in text:
            previous_match = self.match
            self._apply_meta(msgspec.json.decode(text))
            return [] if self.match == previous_match else [self.match]
        line = _LINE_DECODER.decode(text)
        period_name = line.event.period if line.event else line.period
        if period_name == "shootout":
            return []
        if period_name not in PERIOD_NUMBERS:
            raise ValueError(
                f"the period is {period_name!r:.40}, not one of {', '.join(PERIOD_NUMBERS)}"
            )
        period = PERIOD_NUMBERS[period_name]
        if line.event:
            return [*self._read_action(line.event, period)]
        timed_frames = self.clocks.push_frame(self._build_frame(line, period))
        # The events come first, since a card or a substitution affects the frames.
        return [*self._release_events(period), *starmap(_build_cdf_frame, timed_frames)]

    def _apply_meta(self, content: dict[str, Any]) -> None:
        meta = parse_meta(content)
        self.match = meta.match
        self.starters = meta.starter_ids
        self._side_by_team_id = meta.side_by_team_id
        self.clocks.rate_hz = meta.rate_hz
        self.clocks.scheduled_epoch_s = meta.scheduled_epoch_s
        self.clocks.set_stated_kick_offs(meta.kick_offs)

    def _build_frame(self, line: _Line, period: int) -> StampedFrame:
        teams = {
            side: {
                str(player.id): (player.x, player.y)
                for player in team.players
                if player.x is not None and player.y is not None and player.is_visible is not False
            }
            for side, team in line.teams.items()
        }
        ball = line.ball or _TrackedObject()
        return StampedFrame(
            period,
            to_epoch_s(line.timestamp) if line.timestamp else None,
            line.frame_id,
            teams,
            (ball.x, ball.y, ball.z),
            line.ball_status if ball.status is None else ball.status,
            self._side_by_team_id.get(str(ball.poss_team_id)),
        )

    def _read_action(self, action: _Action, period: int) -> list[Event]:
        """Return the event if its time is known, and retain it while the kick-off is unknown."""
        kick_off_epoch_s = self.clocks.get_kick_off(period).epoch_s
        if action.time and kick_off_epoch_s is not None:
            return [self._build_event(action, period, to_epoch_s(action.time) - kick_off_epoch_s)]
        time_s: float | None
        if action.match_clock:
            minutes, seconds = action.match_clock.split(":")
            time_s = 60 * (int(minutes) - PERIOD_STARTS_MIN[period]) + float(seconds)
        elif not action.time:
            raise ValueError("an event needs a time or a match_clock")
        else:
            time_s = self.clocks.compute_inherited_time_s(period, to_epoch_s(action.time))
        event = self._build_event(action, period, time_s or 0)
        if action.time:
            self._waiting_actions[period][action.id] = action
            if time_s is not None and action.match_clock:
                self.clocks.tagged_epochs_s.setdefault(period, to_epoch_s(action.time) - time_s)
        return [] if time_s is None else [event]

    def _release_events(self, period: int) -> Iterator[Event]:
        if period in self._waiting_actions and self.clocks.get_kick_off(period).epoch_s is not None:
            for action in self._waiting_actions.pop(period).values():
                with suppress(msgspec.ValidationError):  # Its time lies outside any period.
                    yield from self._read_action(action, period)

    def _build_event(self, action: _Action, period: int, time_s: float) -> Event:
        event_type, outcome = _translate_action(action)
        fields = {
            "event_id": str(action.id),
            "period": period,
            "time_s": round(time_s, 3),
            "type": event_type,
            "outcome": outcome,
            "team": self._side_by_team_id.get(str(action.team_id)),
            "player_id": None if action.player_id is None else str(action.player_id),
            "receiver_id": None if action.receiver_id is None else str(action.receiver_id),
            "x": action.x,
            "y": action.y,
        }
        return msgspec.convert(fields, Event)


def read_cdf_tracking(lines: Iterable[bytes], meta_path: Path) -> Recording:
    reader = CdfReader(read_json(meta_path, dict[str, Any]))
    rows = _iter_tracking_rows(_iter_items(reader, lines, "tracking"))
    tracking = pl.DataFrame(rows, _TRACKING_SCHEMA, orient="row")
    return replace(build_recording(reader.match, tracking), starters=tuple(reader.starters))


def read_cdf_events(lines: Iterable[bytes], meta_path: Path) -> Recording:
    reader = CdfReader(read_json(meta_path, dict[str, Any]))
    items = _iter_items(reader, lines, "events")
    events = {item.event_id: item for item in items if isinstance(item, Event)}
    return build_recording(reader.match, events=build_event_table(events.values()))


def _iter_items(reader: CdfReader, lines: Iterable[bytes], source: str) -> Iterator[CdfItem]:
    """Yield the items of a complete file, which error messages call `source`."""
    for line_number, line in enumerate(lines, 1):
        try:
            yield from reader.read_line(line)
        except InputError as error:
            raise InputError(f"the {source}, line {line_number}: {error}") from error
    yield from reader.flush_frames()
    if reader.waiting_event_count:
        raise InputError("an event needs a match_clock, or its period's start_time in the meta")


def _iter_tracking_rows(items: Iterable[CdfItem]) -> Iterator[tuple[object, ...]]:
    for item in items:
        if isinstance(item, CdfFrame):
            period, time_s, players, ball, in_play, possession = item
            yield period, time_s, BALL, *ball, in_play, possession
            for player_id, (x, y) in players.items():
                yield period, time_s, player_id, x, y, None, in_play, possession


def _build_cdf_frame(time_s: float, frame: StampedFrame) -> CdfFrame:
    players = {**frame.teams.get("home", {}), **frame.teams.get("away", {})}
    return CdfFrame(frame.period, time_s, players, frame.ball, frame.in_play, frame.possession)


def _translate_action(action: _Action) -> tuple[str, str | None]:
    """Return Touchline's event type and outcome for `action`."""
    if action.type == "pass":
        event_type = _PASS_TYPES.get(action.sub_type or "", "pass")
        success = action.outcome if action.is_successful is None else action.is_successful
        if success is None:
            return event_type, None
        return event_type, "complete" if success is True else "incomplete"
    detail = action.outcome_type or action.outcome_detailed or ""
    if detail == "own_goal" or detail.endswith("_card"):
        return detail, None
    if action.type == "shot":
        return "shot", _SHOT_OUTCOMES.get(detail, detail or None)
    if action.type in _CATEGORY_TYPES and action.sub_type:
        return action.sub_type, None
    return action.type, None
