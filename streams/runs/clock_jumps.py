"""Keeps one frame with a wrong time stamp or period from putting all later frames out of order.

A frame that is further ahead than the feed's rate and the wall clock explain is held. It is
accepted once later frames continue from it, and refused if the clock returns.
"""

from typing import Final, Protocol

from msgspec import Struct

from touchline.operators.errors import RejectedError
from touchline.operators.match import compute_clock_ms, split_clock

SHORT_JUMP_MS: Final = 2000
LONG_JUMP_MS: Final = 120_000
MAX_JUMP_MS: Final = 3600_000
LONG_JUMP_FRAME_COUNT: Final = 20
DEFAULT_STEP_MS: Final = 100


class TimedFrame[Payload](Struct, frozen=True, gc=False):
    clock: int
    published_ms: int
    payload: Payload


class FrameSink[Payload](Protocol):
    def accept_frame(self, payload: Payload) -> bool:
        """Return whether the frame was used. The sink itself refuses one that is out of order."""

    def reject_frame(self, payload: Payload, error: RejectedError) -> None: ...


class ClockJumpFilter[Payload](Struct):
    """`clock` and `published_ms` are those of the last accepted frame."""

    clock: int = 0
    published_ms: int = 0
    steps_ms: tuple[int, int] = (DEFAULT_STEP_MS, DEFAULT_STEP_MS)
    held: list[TimedFrame[Payload]] = []

    def push_frame(self, frame: TimedFrame[Payload], sink: FrameSink[Payload]) -> None:
        step_ms = frame.clock - self.clock
        if step_ms <= 0:
            sink.accept_frame(frame.payload)
            return
        if step_ms > MAX_JUMP_MS and self._is_same_period(frame):
            detail = f"{_describe_frame(frame)} is {step_ms / 60_000:.0f} minutes ahead"
            sink.reject_frame(frame.payload, RejectedError("clock_jump", detail))
            return
        while self.held and self.held[-1].clock >= frame.clock:
            outlier = self.held.pop()
            reason = (
                "out_of_order" if outlier.clock - frame.clock <= SHORT_JUMP_MS else "clock_jump"
            )
            detail = f"{_describe_frame(outlier)} is not before the frame that follows it"
            sink.reject_frame(outlier.payload, RejectedError(reason, detail))
        self.held.append(frame)
        while self.held and len(self.held) >= self._count_required_frames(self.held[0]):
            self._accept_first(sink)

    def release_frames(self, sink: FrameSink[Payload], max_jump_ms: float) -> None:
        """Accept held frames unconfirmed, up to the first that jumps over `max_jump_ms`."""
        while self.held and (not self.clock or self.held[0].clock - self.clock <= max_jump_ms):
            self._accept_first(sink)

    def _accept_first(self, sink: FrameSink[Payload]) -> None:
        frame = self.held.pop(0)
        if sink.accept_frame(frame.payload):
            self.steps_ms = (self.steps_ms[1], frame.clock - self.clock)
            self.clock = frame.clock
            self.published_ms = frame.published_ms

    def _count_required_frames(self, frame: TimedFrame[Payload]) -> int:
        """Return how many frames in order, starting with `frame`, make its clock credible."""
        if not self.clock:
            return 1 if frame.clock <= compute_clock_ms(1, 0) + DEFAULT_STEP_MS else 2
        step_ms = frame.clock - self.clock
        usual_step_ms = min(self.steps_ms)
        wall_step_ms = frame.published_ms - self.published_ms
        if step_ms <= max(usual_step_ms, wall_step_ms) + usual_step_ms / 2:
            # After half-time the wall clock explains any step, so it counts within a period only.
            return 1 if self._is_same_period(frame) else 2
        if not self._is_same_period(frame):
            step_ms = round(1000 * split_clock(frame.clock)[1])
        return 2 if step_ms <= LONG_JUMP_MS else LONG_JUMP_FRAME_COUNT

    def _is_same_period(self, frame: TimedFrame[Payload]) -> bool:
        return split_clock(frame.clock)[0] == split_clock(self.clock)[0]


def _describe_frame[Payload](frame: TimedFrame[Payload]) -> str:
    period, time_s = split_clock(frame.clock)
    return f"the frame at {time_s} s of period {period}"
