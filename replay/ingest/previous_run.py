"""Summarizes a match's newest run in the topics, and compares a starting feed with it."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import Final, Literal, NamedTuple

import numpy as np

from touchline.operators.errors import RejectedError
from touchline.operators.inputs import End, Event, Frame, Input, Leave, Period, Start, Withdrawal
from touchline.operators.match import TeamSheet, compute_clock_ms
from touchline.replay.cleaning.on_pitch import RESTORE_SPAN_MS
from touchline.replay.ingest.lineup import Position
from touchline.streams.kafka.match_log import RunLocation, decode_records
from touchline.streams.kafka.topics import InputRecord
from touchline.streams.runs.feed_gate import FeedGate, GateState
from touchline.streams.wire.inputs import decode_header

TAIL_FRAME_COUNT: Final = 20_000
MAX_CLOCK_DIFFERENCE_MS: Final = 200
RUN_START_MS: Final = 1000
IDENTICAL_TOLERANCE_M: Final = 0.011
SIMILAR_TOLERANCE_M: Final = 2.0  # Two tracking systems agree within this; two matches do not.

Continuity = Literal["same_match", "other_match", "undecided"]


class PublishedFrame(NamedTuple):
    clock: int
    positions: dict[str, tuple[float, float]]  # It has everyone on the pitch, with NaN if unseen.
    ball: tuple[float, float]


class PreviousRun:
    def __init__(
        self,
        location: RunLocation,
        frame_records: list[InputRecord],
        event_records: list[InputRecord],
    ) -> None:
        self.location = location
        self.starts: list[Start] = []
        self.periods: dict[int, Period] = {}
        self.events: dict[str, Event] = {}
        self.is_ended = False
        self.last_leave: Leave | None = None  # It is set if no frame has followed it.
        self._frames: list[tuple[InputRecord, Start]] = []
        start_by_source: dict[str, Start] = {}
        for record in (*frame_records, *event_records):
            header = decode_header(record.value)
            if header.run != location.number:
                continue
            if header.kind == "frame" and header.source in start_by_source:
                self._frames.append((record, start_by_source[header.source]))
                self.last_leave = None
                continue
            for _, message in decode_records([record]):
                self._apply_message(message)
                if isinstance(message, Start):
                    start_by_source[message.source] = message
        self._accepted_frames = _select_accepted_frames(self._frames[-TAIL_FRAME_COUNT:])

    @property
    def last_clock(self) -> int:
        return _get_clock(self._accepted_frames[-1][0]) if self._accepted_frames else 0

    @property
    def last_published_ms(self) -> int:
        return self._frames[-1][0].published_ms if self._frames else 0

    @property
    def frame_count(self) -> int:
        return len(self._frames)

    def can_continue(self, sheet: TeamSheet) -> bool:
        """Return whether the run is open and has at least half of `sheet`'s players."""
        ids = {player.id for start in self.starts for player in start.sheet.players}
        shared_count = sum(player.id in ids for player in sheet.players)
        return bool(self.starts) and not self.is_ended and 2 * shared_count >= len(sheet.players)

    def iterate_recent_frames(self) -> Iterator[tuple[int, dict[str, bool]]]:
        """Yield each frame's clock and, for everyone on the pitch, whether they were seen."""
        oldest_clock = self.last_clock - RESTORE_SPAN_MS
        for frame, start in self._accepted_frames:
            if _get_clock(frame) >= oldest_clock:
                clock, positions, _ = _resolve_players(frame, start)
                yield clock, {key: not math.isnan(x) for key, (x, _) in positions.items()}

    def compare_frame(
        self, clock: int, positions: Mapping[str, Position], ball: Position, *, is_backlog: bool
    ) -> Continuity:
        """A frame after the run's last continues the run. An earlier one must match its frames."""
        if clock > self.last_clock:
            return "same_match"
        first_clock = self._decode_frame(0).clock
        is_from_start = clock <= first_clock + RUN_START_MS
        if is_from_start and self.last_leave and self.last_leave.is_complete and not is_backlog:
            return "other_match"
        published = self._find_nearest_frame(clock)
        if abs(published.clock - clock) > MAX_CLOCK_DIFFERENCE_MS:
            return "other_match" if clock < first_clock else "undecided"
        pairs = [(positions.get(player_id), xy) for player_id, xy in published.positions.items()]
        distances_m = np.array(
            [
                math.dist(np.array(feed_xy[:2], float), published_xy)
                for feed_xy, published_xy in (*pairs, (ball, published.ball))
                if feed_xy is not None
            ]
        )
        distances_m = distances_m[np.isfinite(distances_m)]
        if not len(distances_m):
            return "undecided"
        # Every kick-off looks similar, so there only identical positions are evidence.
        if is_from_start:
            return "same_match" if distances_m.max() <= IDENTICAL_TOLERANCE_M else "other_match"
        return "same_match" if np.median(distances_m) <= SIMILAR_TOLERANCE_M else "other_match"

    def _apply_message(self, message: Input) -> None:
        match message:
            case Start():
                self.starts.append(message)
            case Period(period):
                self.periods[period] = message
            case Event(event_id):
                self.events[event_id] = message
            case Withdrawal(event_id):
                self.events.pop(event_id, None)
            case Leave():
                self.last_leave = message
            case End():
                self.is_ended = True

    def _find_nearest_frame(self, clock: int) -> PublishedFrame:
        indexes = range(self.frame_count)
        after = bisect_left(indexes, clock, key=lambda index: self._decode_frame(index).clock)
        neighbours = map(self._decode_frame, indexes[max(0, after - 1) : after + 1])
        return min(neighbours, key=lambda frame: abs(frame.clock - clock))

    def _decode_frame(self, index: int) -> PublishedFrame:
        record, start = self._frames[index]
        for _, frame in decode_records([record]):
            if isinstance(frame, Frame):
                return _resolve_players(frame, start)
        return PublishedFrame(0, {}, (math.nan, math.nan))


class _FrameCollector:
    def __init__(self) -> None:
        self.frames: list[tuple[int, Frame]] = []

    def deliver_message(self, record: InputRecord, message: Input) -> bool:
        assert isinstance(message, Frame)
        if self.frames and _get_clock(message) <= _get_clock(self.frames[-1][1]):
            return False
        self.frames.append((record.offset, message))
        return True

    def reject_message(self, record: InputRecord, error: RejectedError) -> None:
        """Drop the frame, so that a wrong clock never becomes the run's last clock."""


def _select_accepted_frames(frames: list[tuple[InputRecord, Start]]) -> list[tuple[Frame, Start]]:
    """Return the `frames` that a worker's `FeedGate` accepts."""
    start_by_offset = {record.offset: start for record, start in frames}
    collector = _FrameCollector()
    gate = FeedGate(GateState(), collector)
    for record, message in decode_records(record for record, _ in frames):
        gate.push_message(record, message)
    return [(frame, start_by_offset[offset]) for offset, frame in collector.frames]


def _get_clock(frame: Frame) -> int:
    return compute_clock_ms(frame.period, frame.time_s)


def _resolve_players(frame: Frame, start: Start) -> PublishedFrame:
    id_by_index = dict(enumerate(player.id for player in start.sheet.players))
    x, y, ball = (np.array(values, float).tolist() for values in (frame.x, frame.y, frame.ball))
    positions = {
        id_by_index[index]: (player_x, player_y)
        for index, player_x, player_y in zip(frame.players, x, y, strict=False)
        if index in id_by_index
    }
    return PublishedFrame(_get_clock(frame), positions, (ball[0], ball[1]))
