"""Publishes a live match from a user's Python code."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Final, NamedTuple, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from touchline.operators.errors import InputError, RejectedError
from touchline.operators.inputs import Event, Frame, Input, Leave, Period, Start, Withdrawal
from touchline.operators.match import Direction, Side, compute_clock_ms, format_clock
from touchline.replay.cleaning.coordinates import Coordinates
from touchline.replay.formats.native import MatchFile, read_match_file
from touchline.replay.ingest.connection import FeedConnection
from touchline.replay.ingest.direction import DirectionTracker
from touchline.replay.ingest.lineup import LineUp, Position
from touchline.replay.ingest.previous_run import PreviousRun
from touchline.replay.ingest.run_publisher import RunPublisher
from touchline.replay.ingest.run_selector import RunSelector
from touchline.streams.clock import get_time_ms
from touchline.streams.kafka.clients import LATE_SEND_THRESHOLD_S
from touchline.streams.kafka.topics import KafkaConfig
from touchline.streams.runs.clock_jumps import SHORT_JUMP_MS, ClockJumpFilter, TimedFrame
from touchline.streams.wire.inputs import encode_key

MAX_LOOKUP_MS: Final = 5000

MatchSource = str | PathLike[str] | Mapping[str, Any] | MatchFile

logger = logging.getLogger("touchline")


class _FeedFrame(NamedTuple):
    frame: Frame  # It has no players yet.
    positions: dict[str, Position]
    received_ms: int
    is_dated: bool  # The caller has stated `received_ms`.


class Producer:
    """Publish one live match to the Kafka topics.

    Use it in a `with` block. Entering the block connects to Kafka. Leaving it finishes the match,
    or after an exception leaves the run open for a restart. A producer continues the match's open
    run if its frames continue that run's, whether it is a restart or a backup feed. Calls block
    during a broker outage.

    Parameters
    ----------
    match : str, path or mapping
        The path of a `match.json`, or its content. Coordinates must be in metres from the centre
        spot.
    tagged : bool, default True
        If True, passes come from the events. If False, they are detected from the frames.
    starters : iterable of str, optional
        The ids of the players who start. By default they are inferred from the frames.
    kafka : str, default "127.0.0.1:9092"
        The bootstrap servers, as HOST:PORT, separated by commas.
    prefix : str, default "touchline"
        The prefix of the topic names.
    run : int, optional
        The number of the run to publish to. By default it is chosen automatically.
    new_run : bool, default False
        If True, replace the match's open run instead of continuing it.
    on_warning : callable, optional
        Called with the text of each warning, such as a worker's rejection of a message, possibly
        from a background thread. By default warnings go to the "touchline" logger.

    Attributes
    ----------
    run : int or None
        The number of the run, or None until one has been chosen.

    Raises
    ------
    InputError
        If `match` is invalid, or a starter is in neither team.

    Examples
    --------
    >>> import touchline
    >>> match = {
    ...     "match_id": "derby",
    ...     "home": {"name": "Harbour", "players": [{"id": "h1"}]},
    ...     "away": {"name": "Uplands", "players": [{"id": "u1"}]},
    ...     "periods": [{"period": 1, "home_attacks": "right"}],
    ... }
    >>> producer = touchline.Producer(match, kafka="127.0.0.1:9092")
    >>> producer.run is None
    True

    Publishing requires a broker:

    >>> with producer:  # doctest: +SKIP
    ...     producer.frame(1, 0.0, {"h1": (0, 0), "u1": (8, 9)}, ball=(0.5, 0))
    ...     producer.event("1", 1, 0.0, "pass", player_id="h1", outcome="incomplete")
    """

    def __init__(
        self,
        match: MatchSource,
        *,
        tagged: bool = True,
        starters: Iterable[str] = (),
        kafka: str | KafkaConfig = "127.0.0.1:9092",
        prefix: str = "touchline",
        run: int | None = None,
        new_run: bool = False,
        on_warning: Callable[[str], None] = logger.warning,
    ) -> None:
        match = _read_match(match)
        cluster = kafka if isinstance(kafka, KafkaConfig) else KafkaConfig(kafka, prefix)
        self.run = run
        self._match_id = match.match_id
        self._start = Start(match.sheet, "tagged" if tagged else "detected")
        self._is_new_run_requested = new_run
        self._on_warning = on_warning
        self._connection = FeedConnection(cluster, encode_key(match.match_id), on_warning)
        self._line_up = LineUp(match.sheet, starters)
        self._directions = DirectionTracker(on_warning)
        self._directions.set_directions(match.directions)
        self._jump_filter = ClockJumpFilter[_FeedFrame]()
        self._publisher: RunPublisher | None = None
        self._waiting_events: list[Event | Withdrawal] = []
        self._period: Period | None = None
        self._previous_periods: dict[int, Period] = {}
        self._resume_clock = 0
        self._delayed_ms = 0  # If an outage delayed the last message, this is its due time.

    def __enter__(self) -> Self:
        try:
            self._connection.open()
            self._selector = RunSelector(self._connection, self._start, self.run)
            if not (self._is_new_run_requested and self._selector.previous):
                if previous := self._selector.continuable_run:
                    self._previous_periods = previous.periods
                self._join_run(self._selector.should_continue_at_start())
        except BaseException:
            self._connection.abort()
            raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._leave_run()
        except BaseException:
            self._connection.abort()
            raise
        if error_type is None:
            self._connection.close()
        else:
            self._connection.abort()

    def frame(
        self,
        period: int,
        time_s: float,
        players: Mapping[str, Position],
        ball: Position = None,
        *,
        in_play: bool | None = None,
        possession: Side | None = None,
        received_ms: int | None = None,
    ) -> None:
        """Publish one tracking frame.

        Parameters
        ----------
        period : int
            The period, from 1 to 9.
        time_s : float
            The time in seconds since the period's kick-off. It must increase within a period.
        players : mapping of str to (float, float) or None
            The (x, y) of each visible player, by id, in metres from the centre spot. Ids that are
            not in the team sheet are ignored.
        ball : (float, float) or (float, float, float), optional
            The ball's (x, y) or (x, y, z) in metres, if it is visible.
        in_play : bool, optional
            Whether the ball is in play, if the feed reports it.
        possession : {"home", "away"}, optional
            The team in possession, if the feed reports it.
        received_ms : int, optional
            The Unix time in milliseconds at which the frame was current. Give it for a frame from
            a backlog, so that the frame does not go on air as live.

        Raises
        ------
        InputError
            If a value is invalid, the frame is out of order, or the direction of play is unknown.
        TouchlineError
            If another feed is publishing a different match under this id, or the run has ended.

        Examples
        --------
        >>> producer.frame(1, 12.3, {"h1": (-4.5, 10)}, ball=(-4, 10, 0.2))  # doctest: +SKIP
        """
        self._check_open()
        ball_xyz = _convert_ball(ball)
        fields = {"period": period, "time_s": time_s, "players": [], "x": [], "y": []}
        flags = {"ball": ball_xyz, "in_play": in_play, "possession": possession}
        frame = _validate_message(Frame, fields | flags)
        positions = _copy_positions(players)
        payload = _FeedFrame(
            frame, positions, received_ms or get_time_ms(), received_ms is not None
        )
        timed_frame = TimedFrame(
            compute_clock_ms(frame.period, frame.time_s), payload.received_ms, payload
        )
        self._jump_filter.push_frame(timed_frame, _FrameSink(self._publish_frame, self._on_warning))

    def event(self, event_id: str, period: int, time_s: float, type: str, **details: Any) -> None:  # noqa: A002
        """Publish an event, or correct the earlier event with the same id.

        Parameters
        ----------
        event_id : str
            An id that is unique within the match.
        period : int
            The period, from 1 to 9.
        time_s : float
            The time in seconds since the period's kick-off.
        type : str
            The event type, such as "pass", "shot", "substitution" or "red_card".
        **details
            The other columns of the events table: `team` ("home" or "away"), `player_id`,
            `receiver_id` and `outcome` (str), and `x` and `y` (float, in metres).

        Raises
        ------
        InputError
            If a value is invalid, or `details` has an unknown name.

        Examples
        --------
        >>> producer.event("7", 1, 12.3, "pass", player_id="h1")  # doctest: +SKIP
        """
        if unknown := details.keys() - set(Event.__struct_fields__):
            raise InputError(f"an event has no field {min(unknown)!r}")
        fields = {"event_id": str(event_id), "period": period, "time_s": time_s, "type": type}
        self._publish_event(_validate_message(Event, fields | details))

    def withdraw(self, event_id: str) -> None:
        """Withdraw an event, and undo its effect on the line-up.

        Parameters
        ----------
        event_id : str
            The id that was passed to `event`.

        Examples
        --------
        >>> producer.withdraw("7")  # doctest: +SKIP
        """
        self._publish_event(_validate_message(Withdrawal, {"event_id": str(event_id)}))

    def correct_sheet(self, match: MatchSource) -> None:
        """Correct the team sheet during the match: names, numbers, goalkeepers or a new player.

        Parameters
        ----------
        match : str, path or mapping
            The path of the corrected `match.json`, or its content.

        Raises
        ------
        InputError
            If `match` is invalid, or has a different `match_id`.

        Examples
        --------
        >>> match["home"]["players"].append({"id": "h2", "number": 14})  # doctest: +SKIP
        >>> producer.correct_sheet(match)  # doctest: +SKIP
        """
        self._check_open()
        match = _read_match(match)
        if match.match_id != self._match_id:
            raise InputError(f"this feed is of match {self._match_id!r}, not {match.match_id!r}")
        if match.sheet != self._start.sheet:
            self._start = replace(self._start, sheet=match.sheet)
            self._line_up.replace_sheet(match.sheet)
            if self._publisher:
                self._publisher.send_start(self._start)

    def _publish_frame(self, payload: _FeedFrame) -> None:
        frame = payload.frame
        clock = compute_clock_ms(frame.period, frame.time_s)
        step_ms = clock - self._jump_filter.clock
        if step_ms <= 0 and clock > self._resume_clock:
            raise InputError(
                f"the frame at {frame.time_s} s of period {frame.period} is not after the last one"
            )
        published_ms = payload.received_ms
        if self._delayed_ms and not payload.is_dated:
            # Frames queued behind a blocked call are dated at the match's pace, not as current.
            published_ms = self._delayed_ms = min(published_ms, self._delayed_ms + max(0, step_ms))
        if self._publisher is None:
            is_backlog = get_time_ms() - payload.received_ms > MAX_LOOKUP_MS
            self._join_run(
                not self._is_new_run_requested
                and self._selector.should_continue_at_frame(
                    clock, payload.positions, frame.ball, is_backlog=is_backlog
                )
            )
            if get_time_ms() - published_ms > MAX_LOOKUP_MS and not payload.is_dated:
                self._delayed_ms = published_ms
        if self._publisher is None or clock <= self._resume_clock:
            return

        xy = self._line_up.locate_players(payload.positions)
        direction = self._directions.determine_direction(
            frame.period, clock, xy[:, 0], self._start.sheet
        )
        period = self._build_period(frame.period, direction)
        if period != self._period:
            self._period = period
            self._send_message(period)
        on_pitch = self._line_up.advance(clock, xy)
        x, y = xy[on_pitch].T.tolist()
        frame = replace(frame, players=on_pitch, x=x, y=y, source=self._publisher.source)
        if payload.is_dated:
            self._publisher.send_message(frame, published_ms)
        else:
            self._send_message(frame, published_ms)

    def _build_period(self, period: int, direction: Direction) -> Period:
        assert self._publisher
        return Period(period, direction, self._publisher.source)

    def _publish_event(self, message: Event | Withdrawal) -> None:
        self._check_open()
        if self._publisher is None:
            self._waiting_events.append(message)
            if isinstance(message, Event):
                self._join_run(
                    not self._is_new_run_requested
                    and self._selector.should_continue_at_event(message)
                )
            return
        if isinstance(message, Event):
            self._line_up.apply_event(message)
        else:
            self._line_up.withdraw_event(message.event_id)
        self._send_message(message)

    def _join_run(self, should_continue: bool | None) -> None:
        """Continue the previous run, or open a new one. With None, do neither yet."""
        if should_continue is None:
            return
        previous = self._selector.previous if should_continue else None
        if previous:
            self._restore_state(previous)
            self.run, partition = previous.location.number, previous.location.partition
        else:
            self.run = self._selector.choose_new_number()
            partition = self._connection.default_partition
        self._selector.previous = None  # Its frames are no longer needed.
        self._publisher = RunPublisher(self._connection, self.run, partition, self._on_warning)
        self._publisher.send_start(self._start, is_new_run=previous is None)
        waiting_events = self._waiting_events
        self._waiting_events = []
        for message in waiting_events:
            self._publish_event(message)

    def _restore_state(self, previous: PreviousRun) -> None:
        # A sheet that the run has already used must not undo a later correction.
        if self._start.sheet in [start.sheet for start in previous.starts]:
            self._start = replace(self._start, sheet=previous.starts[-1].sheet)
            self._line_up.replace_sheet(self._start.sheet)
        for event in previous.events.values():
            self._line_up.apply_event(event)
        self._line_up.restore(previous.iterate_recent_frames())
        self._directions.set_directions(previous.periods.values())
        self._resume_clock = previous.last_clock
        if previous.frame_count:
            self._on_warning(
                f"continuing run {previous.location.number} of {self._match_id!r} after "
                f"{format_clock(previous.last_clock)}; --new-run (new_run=True) would replace it"
            )
        if previous.starts and previous.starts[0].passes != self._start.passes:
            self._on_warning(f"the passes of this run stay {previous.starts[0].passes}")

    def _leave_run(self, *, is_complete: bool = True) -> None:
        self._jump_filter.release_frames(
            _FrameSink(self._publish_frame, self._on_warning), SHORT_JUMP_MS
        )
        if self._publisher is None and self._waiting_events:
            self._join_run(self._selector.continuable_run is not None)
        if self._publisher:
            self._send_message(Leave(self._publisher.source, is_complete))

    def _send_message(self, message: Input, published_ms: int | None = None) -> None:
        assert self._publisher
        sent_ms = get_time_ms()
        published_ms = published_ms or self._delayed_ms or sent_ms
        self._publisher.send_message(message, published_ms)
        blocked_since_ms = published_ms if self._delayed_ms else sent_ms
        self._delayed_ms = (
            published_ms if get_time_ms() - blocked_since_ms > 1000 * LATE_SEND_THRESHOLD_S else 0
        )

    def _check_open(self) -> None:
        if not self._connection.is_open:
            raise InputError("use a producer inside its `with` block")


class _FrameSink(NamedTuple):
    publish_frame: Callable[[_FeedFrame], None]
    on_warning: Callable[[str], None]

    def accept_frame(self, payload: _FeedFrame) -> bool:
        self.publish_frame(payload)
        return True

    def reject_frame(self, payload: _FeedFrame, error: RejectedError) -> None:
        self.on_warning(f"a frame is left out: {error}")


def _read_match(match: MatchSource) -> MatchFile:
    if not isinstance(match, MatchFile):
        match = read_match_file(match if isinstance(match, Mapping) else Path(match))
    if match.coordinates != Coordinates():
        raise InputError("a producer requires the default coordinates: metres from the centre spot")
    return match


def _convert_ball(ball: Position) -> list[float]:
    """Return x, y and z, with NaN for each that is unknown."""
    try:
        coordinates = [*(() if ball is None else ball), None, None, None][:3]
        return [math.nan if value is None else float(value) for value in coordinates]
    except (TypeError, ValueError) as error:
        raise InputError(f"ball must be (x, y), (x, y, z) or None; got {ball!r}") from error


def _copy_positions(players: Mapping[str, Position]) -> dict[str, Position]:
    """Copy the positions, since the caller may reuse its arrays while the frame is held."""
    positions: dict[str, Position] = {}
    for player_id, xy in players.items():
        try:
            if xy is not None and xy[0] is not None and xy[1] is not None:
                positions[player_id] = float(xy[0]), float(xy[1])
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"players[{player_id!r}] must be (x, y) or None; got {xy!r}"
            ) from error
    return positions


def _validate_message[Message](message_type: type[Message], fields: dict[str, Any]) -> Message:
    builtin_fields = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in fields.items()
    }
    try:
        return msgspec.convert(builtin_fields, message_type)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from error
