"""Stores a run's frames, converted from each source's player indexes and clock to the run's."""

from typing import Final

import numpy as np
from msgspec.structs import replace

from touchline.operators.errors import RejectedError
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.inputs import Event, Frame, Period, Start
from touchline.operators.match import MIN_TIME_S, PERIOD_STARTS_MIN, split_clock

KICK_OFF_TOLERANCE_S: Final = 60
MAX_STOPPAGE_TIME_S: Final = 1200


class FrameIntake:
    """The engine and the exporter both use it, so an export holds the frames that were analysed."""

    def __init__(self, start: Start) -> None:
        self.frame_buffer = FrameBuffer(start.sheet)
        self.clock_starts_s: dict[int, float] = {}  # Periods whose clock starts at 0 are absent.
        self._periods: dict[tuple[str, int], Period] = {}
        self._ids_by_source: dict[str, list[str]] = {}
        self.register_source(start)

    def register_source(self, start: Start) -> None:
        self._ids_by_source[start.source] = [player.id for player in start.sheet.players]

    def apply_start(self, start: Start) -> set[str] | None:
        """Correct the sheet. Return the ids that are new to a team, or None if nothing changed.

        The source is registered even if the correction is refused, because its next frames index
        into the new sheet either way.
        """
        self.register_source(start)
        roster = self.frame_buffer.roster
        if start.sheet == roster.sheet.to_team_sheet():
            return None
        frames = self.frame_buffer.frames[: self.frame_buffer.length]
        is_used = np.arange(frames["players"].shape[1]) < frames["count"][:, None]
        played = np.flatnonzero(np.bincount(frames["players"][is_used])).tolist()
        sheet = roster.merge_correction(start.sheet, played)
        if sheet == roster.sheet:
            return None
        previous_members = set(zip(roster.ids, roster.sides.tolist(), strict=False))
        roster.set_sheet(sheet)
        members = set(zip(roster.ids, roster.sides.tolist(), strict=False))
        return {player_id for player_id, _ in members - previous_members}

    def apply_period(self, period: Period) -> None:
        self._periods[period.source, period.period] = period

    def append_frame(self, frame: Frame) -> int:
        """Return the frame's row in `frame_buffer`. A refused frame changes nothing."""
        period = self._periods.get((frame.source, frame.period))
        if frame.source not in self._ids_by_source:
            raise RejectedError("no_start", f"source {frame.source!r} has sent no start")
        if period is None:
            raise RejectedError("no_period", f"period {frame.period} has not been announced")
        if self._ids_by_source[frame.source] != self.frame_buffer.roster.ids:
            frame = replace(frame, players=self._translate_indexes(frame))
        if split_clock(self.frame_buffer.clock)[0] == frame.period:
            clock_start_s = self.clock_starts_s.get(frame.period, 0.0)
        elif period.clock_start_s is None:
            clock_start_s = self._infer_clock_start_s(frame)
        else:
            clock_start_s = period.clock_start_s
        row = self.frame_buffer.append(
            _shift_time(frame, clock_start_s), period.get_attack_sign("home")
        )
        if clock_start_s:
            self.clock_starts_s[frame.period] = clock_start_s
        return row

    def convert_event(self, event: Event) -> Event:
        return _shift_time(event, self.clock_starts_s.get(event.period, 0.0))

    def _translate_indexes(self, frame: Frame) -> list[int]:
        ids = self._ids_by_source[frame.source]
        index_by_id = self.frame_buffer.roster.index_by_id
        for index in frame.players:
            if not 0 <= index < len(ids) or ids[index] not in index_by_id:
                raise RejectedError("unknown_player", f"the team sheet has no player {index}")
        return [index_by_id[ids[index]] for index in frame.players]

    def _infer_clock_start_s(self, first_frame: Frame) -> float:
        """Detect a period that counts from 45:00, 90:00 or 105:00, as the stadium's clock does."""
        start_s = 60.0 * PERIOD_STARTS_MIN.get(first_frame.period, 0)
        elapsed_s = first_frame.time_s - start_s
        # A feed that first connects in stoppage time has such values on a clock that starts at 0.
        may_be_stoppage_time = (
            not self.frame_buffer.length and KICK_OFF_TOLERANCE_S < elapsed_s <= MAX_STOPPAGE_TIME_S
        )
        return start_s if elapsed_s >= -KICK_OFF_TOLERANCE_S and not may_be_stoppage_time else 0.0


def _shift_time[Timed: (Frame, Event)](message: Timed, clock_start_s: float) -> Timed:
    """A time long before `clock_start_s` already counts from the start of its period."""
    if not clock_start_s or message.time_s - clock_start_s < MIN_TIME_S:
        return message
    return replace(message, time_s=round(message.time_s - clock_start_s, 3))
