"""Decides which of a run's messages reach its engine, when several sources publish the run.

One source is active. The frames of the others wait, and are dropped as the active source passes
them. A standby takes over, with the frames that were missed, once it has sent a second of play
during which the active source was silent. Every decision depends on the topics' content alone, so
a restored worker and the exporter reach the same ones.
"""

import math
from contextlib import suppress
from typing import Final, Protocol

from msgspec import Struct, field

from touchline.operators.errors import RejectedError
from touchline.operators.inputs import End, Event, Frame, Input, Leave, Start, Withdrawal
from touchline.operators.match import compute_clock_ms
from touchline.streams.kafka.topics import InputRecord
from touchline.streams.runs.clock_jumps import SHORT_JUMP_MS, ClockJumpFilter, TimedFrame
from touchline.streams.wire.inputs import decode_header
from touchline.streams.wire.results import MAX_QUOTED_BYTES

TAKEOVER_MS: Final = 1000
STANDBY_TIMEOUT_MS: Final = 5000
MAX_STANDBY_FRAMES: Final = 256
MAX_STANDBYS: Final = 4
MAX_BLOCKED_SOURCES: Final = 100

FrameRecord = tuple[InputRecord, Frame]


class MessageSink(Protocol):
    def deliver_message(self, record: InputRecord, message: Input) -> bool:
        """Return whether the message was accepted."""

    def reject_message(self, record: InputRecord, error: RejectedError) -> None: ...


class _Standby(Struct):
    last_clock: int = 0
    first_unanswered_clock: int | None = None  # The active source has been silent since this frame.
    frames: list[TimedFrame[FrameRecord]] = []


class GateState(Struct):
    """This is stored in checkpoints."""

    jumps: ClockJumpFilter[FrameRecord] = field(default_factory=ClockJumpFilter)
    active_source: str | None = None
    standbys: dict[str, _Standby] = {}
    blocked_sources: list[str] = []
    forwarded_offsets: dict[int, int] = {}  # Each is of a partition's last forwarded event.


class FeedGate:
    def __init__(self, state: GateState, sink: MessageSink) -> None:
        self._state = state
        self._sink = sink

    def push_message(self, record: InputRecord, message: Input) -> None:
        match message:
            case Frame():
                self._push_frame(record, message)
                return
            case Leave():
                self._remove_source(record, message)
                return
            case Event() | Withdrawal() if self._is_forwarded_again(record):
                return
            case Start(source=source):
                self._flush_source_frames(source)
                with suppress(ValueError):
                    self._state.blocked_sources.remove(source)
            case End("frames"):
                self._promote_last_standby()
                self._state.jumps.release_frames(self, math.inf)
        self._sink.deliver_message(record, message)

    def block_source(self, source: str) -> None:
        """Refuse frames until the next valid start, since they may index into an unreadable one."""
        blocked_sources = dict.fromkeys([*self._state.blocked_sources, source])
        self._state.blocked_sources = list(blocked_sources)[-MAX_BLOCKED_SOURCES:]

    def accept_frame(self, payload: FrameRecord) -> bool:
        if not self._sink.deliver_message(*payload):
            return False
        for standby in self._state.standbys.values():
            standby.first_unanswered_clock = None
        return True

    def reject_frame(self, payload: FrameRecord, error: RejectedError) -> None:
        self._sink.reject_message(payload[0], error)

    def _push_frame(self, record: InputRecord, frame: Frame) -> None:
        state = self._state
        if frame.source in state.blocked_sources:
            error = RejectedError("no_start", "the last start of this frame's source was invalid")
            self._sink.reject_message(record, error)
            return
        if len(record.value) > MAX_QUOTED_BYTES:
            record = record._replace(value=record.value[:MAX_QUOTED_BYTES])
        clock = compute_clock_ms(frame.period, frame.time_s)
        timed_frame = TimedFrame(clock, record.published_ms, (record, frame))
        if state.active_source is None and clock > state.jumps.clock:
            self._promote_source(frame.source)
        if frame.source == state.active_source:
            state.jumps.push_frame(timed_frame, self)
        else:
            self._queue_standby_frame(frame.source, timed_frame)

    def _queue_standby_frame(self, source: str, frame: TimedFrame[FrameRecord]) -> None:
        state = self._state
        standby = state.standbys.setdefault(source, _Standby())
        if len(state.standbys) > MAX_STANDBYS:
            del state.standbys[next(iter(state.standbys))]
        standby.last_clock = frame.clock
        if frame.clock <= state.jumps.clock:
            return
        if standby.first_unanswered_clock is None or frame.clock < standby.first_unanswered_clock:
            standby.first_unanswered_clock = frame.clock
        waiting = [other for other in standby.frames if other.clock > state.jumps.clock]
        standby.frames = [*waiting, frame][-MAX_STANDBY_FRAMES:]
        # A burst from a standby spans a second of play in no time, so the wall clock must agree.
        if frame.clock - standby.first_unanswered_clock >= TAKEOVER_MS and (
            self._is_active_silent(frame.published_ms) or len(standby.frames) == MAX_STANDBY_FRAMES
        ):
            self._promote_source(source)

    def _promote_source(self, source: str) -> None:
        state = self._state
        state.jumps.release_frames(self, SHORT_JUMP_MS)
        state.active_source = source
        for frame in state.standbys.pop(source, _Standby()).frames:
            if frame.clock > state.jumps.clock:
                state.jumps.push_frame(frame, self)

    def _promote_last_standby(self) -> None:
        for source, standby in reversed(list(self._state.standbys.items())):
            if standby.first_unanswered_clock is not None:
                self._promote_source(source)
                return

    def _remove_source(self, record: InputRecord, leave: Leave) -> None:
        """Deliver `leave` only if no other source is still publishing."""
        state = self._state
        if state.active_source is None or self._is_active_silent(record.published_ms):
            self._promote_source(leave.source)
        state.standbys.pop(leave.source, None)
        if state.active_source != leave.source:
            return
        state.jumps.release_frames(self, SHORT_JUMP_MS)
        state.active_source = None
        oldest_clock = state.jumps.clock - STANDBY_TIMEOUT_MS
        if not any(other.last_clock > oldest_clock for other in state.standbys.values()):
            self._sink.deliver_message(record, leave)

    def _flush_source_frames(self, source: str) -> None:
        """A source's waiting frames index into its previous start, so none may outlast it."""
        state = self._state
        state.standbys.pop(source, None)
        if state.jumps.held and state.jumps.held[0].payload[1].source == source:
            state.jumps.release_frames(self, SHORT_JUMP_MS)
            error = RejectedError("clock_jump", "a start came before the jump was confirmed")
            while state.jumps.held:
                self.reject_frame(state.jumps.held.pop().payload, error)

    def _is_active_silent(self, published_ms: int) -> bool:
        """The difference may be negative, since two sources' wall clocks need not agree."""
        return abs(published_ms - self._state.jumps.published_ms) >= TAKEOVER_MS

    def _is_forwarded_again(self, record: InputRecord) -> bool:
        """A worker that crashed forwards old events again, which would undo corrections."""
        origin = decode_header(record.value).origin
        if origin is None:
            return False
        partition, offset = origin
        if offset <= self._state.forwarded_offsets.get(partition, -1):
            return True
        self._state.forwarded_offsets[partition] = offset
        return False
