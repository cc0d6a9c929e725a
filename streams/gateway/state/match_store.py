"""Holds the current state of every match, as read from the result topics."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final, Literal

from msgspec.structs import replace

from touchline.operators.engine import EventUpdate
from touchline.operators.results import Pass
from touchline.streams.gateway.state.frame_cache import FRAME_RETENTION_MS, MAX_SKEW_MS, FrameCache
from touchline.streams.match_view import MatchView
from touchline.streams.wire.results import (
    MatchStatus,
    ResultHeader,
    decode_result,
    decode_result_header,
)

MAX_MATCHES: Final = 2000
MATCH_RETENTION_MS: Final = 8 * 3600 * 1000
SILENCE_TIMEOUT_MS: Final = 1500
MAX_FRAME_AGE_MS: Final = 3000  # It allows for a small offset between two machines' clocks.

Health = Literal["live", "skewed", "late", "silent", "finished", "failed"]
MatchUpdate = EventUpdate | MatchStatus | bytes  # A frame stays encoded until a client needs it.


@dataclass
class LiveMatch:
    id: str
    is_loaded: bool  # It is false until the match's history has been read.
    view: MatchView = field(default_factory=MatchView)
    received_ms: int = 0  # This is when the last result arrived.
    published_ms: int = 0  # This is when the last frame was sent to the workers.
    latency_ms: int = 0
    skew_ms: int = 0  # This is how far `published_ms` was ahead of the gateway's clock on arrival.
    _newest_run_cache: FrameCache = field(default_factory=FrameCache)

    @property
    def status(self) -> MatchStatus:
        assert self.view.status
        return self.view.status

    @property
    def run(self) -> int:
        """The id of the run that `status` belongs to."""
        return self.view.stamp.run

    @property
    def frame_cache(self) -> FrameCache:
        """The frames of `run`. Those of another run would not match the team sheet."""
        return self._newest_run_cache if self._newest_run_cache.run == self.run else FrameCache()

    def add_frame(
        self, header: ResultHeader, value: bytes, now_ms: int, *, is_history: bool
    ) -> bool:
        """Cache a frame, and return whether it is a new frame of the newest run."""
        if header.stamp.run < self._newest_run_cache.run:
            return False
        if header.stamp.run > self._newest_run_cache.run:
            self._newest_run_cache = FrameCache(header.stamp.run)
        if not self._newest_run_cache.add(header, value, now_ms, is_history=is_history):
            return False
        self.published_ms = header.stamp.published_ms
        self.latency_ms = 0 if is_history else max(0, now_ms - self.published_ms)
        self.skew_ms = max(0, self.published_ms - now_ms)
        return True

    def evict_expired_frames(self, now_ms: int) -> None:
        self._newest_run_cache.evict_before(now_ms - FRAME_RETENTION_MS)

    def compute_age_ms(self, now_ms: int) -> int:
        """Return the last frame's age, counted from its arrival if the feed's clock is ahead."""
        return max(0, now_ms - self.published_ms + self.skew_ms)

    def get_health(self, now_ms: int) -> Health:
        if self.status.state != "live":
            return self.status.state
        age_ms = self.compute_age_ms(now_ms)
        if not self.frame_cache.frames or age_ms - self.latency_ms > SILENCE_TIMEOUT_MS:
            return "silent"
        if self.skew_ms > MAX_SKEW_MS:
            return "skewed"
        return "late" if age_ms > MAX_FRAME_AGE_MS else "live"

    def is_on_time(self, now_ms: int) -> bool:
        return self.get_health(now_ms) in ("live", "skewed")


class MatchStore:
    """Applies results, and calls `on_update(match, update, now_ms)` for each visible change."""

    def __init__(self) -> None:
        self._matches: dict[str, LiveMatch] = {}
        self.is_loading = False
        self.on_update: Callable[[LiveMatch, MatchUpdate, int], None] = lambda *_: None

    @property
    def matches(self) -> list[LiveMatch]:
        return [match for match_id in self._matches if (match := self.get_match(match_id))]

    def get_match(self, match_id: str | None) -> LiveMatch | None:
        """Return the match, or None until its history and its status have been read."""
        match = self._matches.get(match_id or "")
        return match if match and match.is_loaded and match.view.status else None

    def apply(self, match_id: str, value: bytes, now_ms: int, *, is_history: bool = False) -> None:
        """Apply the encoded result `value`. Raise `InputError` if it cannot be decoded."""
        header = decode_result_header(value)
        match = self._matches.get(match_id) or self._add_match(match_id, is_loaded=not is_history)
        match.received_ms = now_ms
        update: MatchUpdate
        if header.kind == "frame":
            update = value
            is_new = match.add_frame(header, value, now_ms, is_history=is_history)
        else:
            version, result = decode_result(value)
            update = replace(result, features={}) if isinstance(result, Pass) else result
            is_new = match.view.apply(version, update)
        if is_new and self.get_match(match_id) and header.stamp.run == match.run:
            self.on_update(match, update, now_ms)

    def mark_loaded(self, match_id: str, now_ms: int) -> None:
        """Make a match visible, once its history has been read."""
        if match := self._matches.get(match_id):
            match.is_loaded = True
            if match.view.status:
                self.on_update(match, match.view.status, now_ms)

    def evict_expired(self, now_ms: int) -> None:
        for match in list(self._matches.values()):
            match.evict_expired_frames(now_ms)
            if now_ms - match.received_ms > MATCH_RETENTION_MS:
                del self._matches[match.id]

    def clear(self) -> None:
        self._matches.clear()

    def _add_match(self, match_id: str, *, is_loaded: bool) -> LiveMatch:
        if len(self._matches) >= MAX_MATCHES:
            least_recent = min(self._matches.values(), key=lambda match: match.received_ms)
            del self._matches[least_recent.id]
        return self._matches.setdefault(match_id, LiveMatch(match_id, is_loaded))
