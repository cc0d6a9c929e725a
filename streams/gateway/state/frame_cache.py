"""Caches one run's recent frames, each with the time at which it is due on an undelayed screen.

A `clock` is match time as `compute_clock_ms` encodes it. Other times are Unix milliseconds.
"""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Final, NamedTuple

from touchline.operators.match import Side, compute_clock_ms
from touchline.streams.wire.results import ResultHeader, decode_frame

FRAME_RETENTION_MS: Final = 120_000  # It covers the longest delay, and a pass to replay before it.
WINDOW_RETENTION_S: Final = 370  # It covers the span of the strip graphic and the longest delay.
MIN_STEP_MS: Final = 25  # Faster feeds are thinned, since the page interpolates between frames.
# Only a feed that is faster than real time reaches this limit.
MAX_FRAMES: Final = FRAME_RETENTION_MS // MIN_STEP_MS + 1
MAX_JITTER_MS: Final = 300
MAX_SKEW_MS: Final = 1000  # A larger difference between two clocks counts as skew.


class CachedFrame(NamedTuple):
    clock: int
    due_ms: int  # It never decreases from one frame to the next.
    value: bytes
    sent_ms: int  # This is the publish time, or the arrival time if that is earlier.
    frame_number: int  # It also counts the frames that thinning drops.


class FrameSummary(NamedTuple):
    home_share: float | None
    possession: Side | None
    formations: dict[Side, str]


@dataclass
class WindowFrame:
    """A frame that carries the teams' windows. It is decoded lazily, since most are never read."""

    clock: int
    value: bytes

    @cached_property
    def summary(self) -> FrameSummary:
        frame = decode_frame(self.value)
        home_m2, away_m2 = frame.team_areas_m2[:, 0].tolist()
        total_m2 = home_m2 + away_m2
        return FrameSummary(
            home_share=round(home_m2 / total_m2, 3) if total_m2 > 0 else None,
            possession=None if frame.in_play is False else frame.possession,
            formations={
                window.team: formation.name
                for window in frame.windows
                for formation in window.formations
                if formation.phase == "all" and formation.name
            },
        )


class FrameCache:
    def __init__(self, run: int = -1) -> None:
        self.run = run
        self.frames: deque[CachedFrame] = deque(maxlen=MAX_FRAMES)
        self.window_frames: deque[WindowFrame] = deque(maxlen=WINDOW_RETENTION_S)
        self.latest_value: bytes | None = None  # This is the newest frame, even if thinned out.
        self._last_clock = 0
        self._last_sent_ms = 0
        self._frame_count = 0

    def add(self, header: ResultHeader, value: bytes, now_ms: int, *, is_history: bool) -> bool:
        """Add a frame, and return whether it is new. A worker that recovers repeats some frames."""
        clock = compute_clock_ms(header.period, header.time_s)
        if clock <= self._last_clock:
            return False
        if header.windows:
            self.window_frames.append(WindowFrame(clock, value))
        published_ms = header.stamp.published_ms
        sent_ms = min(published_ms, now_ms)
        is_ahead = published_ms - now_ms > MAX_SKEW_MS
        was_set_back = self._last_sent_ms - sent_ms > MAX_SKEW_MS
        self._last_clock = clock
        self._last_sent_ms = sent_ms
        self._frame_count += 1
        self.latest_value = value
        if is_history and (is_ahead or was_set_back):
            # History has no arrival times, so the age of frames from a skewed clock is unknown.
            self.frames.clear()
            self.latest_value = None
        elif not self.frames or clock - self.frames[-1].clock >= MIN_STEP_MS:
            due_ms = self._compute_due_ms(clock, sent_ms)
            self.frames.append(CachedFrame(clock, due_ms, value, sent_ms, self._frame_count))
            self.evict_before(due_ms - FRAME_RETENTION_MS)
        return True

    def evict_before(self, due_ms: int) -> None:
        """Evict the frames that were due before `due_ms`, but always keep the newest frame."""
        while len(self.frames) > 1 and self.frames[0].due_ms < due_ms:
            self.frames.popleft()

    def find_by_due_time(self, due_ms: int) -> CachedFrame | None:
        """Return the last frame that is due at or before `due_ms`."""
        index = bisect_right(self.frames, due_ms, key=attrgetter("due_ms"))
        return self.frames[index - 1] if index else None

    def find_by_clock(self, clock: int) -> CachedFrame | None:
        """Return the last frame at or before `clock`."""
        index = bisect_right(self.frames, clock, key=attrgetter("clock"))
        return self.frames[index - 1] if index else None

    def count_since(self, due_ms: int) -> int:
        """Count the frames that are due after `due_ms`, including those that thinning dropped."""
        if not self.frames:
            return 0
        previous = self.find_by_due_time(due_ms)
        first_number = previous.frame_number + 1 if previous else self.frames[0].frame_number
        return self.frames[-1].frame_number - first_number + 1

    def list_window_frames(self, end_clock: int, span_ms: int) -> list[WindowFrame]:
        """Return the window frames of the `span_ms` that end at `end_clock`, oldest first."""
        start_clock = end_clock - span_ms
        return [frame for frame in self.window_frames if start_clock < frame.clock <= end_clock]

    def _compute_due_ms(self, clock: int, sent_ms: int) -> int:
        if not self.frames:
            return sent_ms
        previous = self.frames[-1]
        # Feeds send unevenly, so frames are paced by the match clock. The added 1 ms absorbs drift.
        paced_ms = previous.due_ms + clock - previous.clock + 1
        return max(previous.due_ms, sent_ms - MAX_JITTER_MS, min(sent_ms, paced_ms))
