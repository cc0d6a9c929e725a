"""Chooses the run that a starting feed publishes to."""

import time
from collections.abc import Mapping
from typing import Final

from touchline.operators.errors import TouchlineError
from touchline.operators.inputs import Event, Start
from touchline.operators.match import format_clock
from touchline.replay.ingest.connection import FeedConnection
from touchline.replay.ingest.lineup import Position
from touchline.replay.ingest.previous_run import PreviousRun
from touchline.streams.clock import get_time_ms

MINUTE_MS: Final = 60_000
RECENTLY_LIVE_MS: Final = 10_000
LIVENESS_PROBE_S: Final = 1.5
MAX_BACKUP_LAG_MS: Final = 60_000
LOOKUP_INTERVAL_S: Final = 5.0


class RunSelector:
    """Decides whether a starting feed continues the match's previous run or opens a new one.

    Each `should_continue` method returns None while there is too little evidence. Nothing is
    published meanwhile, so a feed that stays empty leaves the previous run as it is.
    """

    def __init__(self, connection: FeedConnection, start: Start, number: int | None) -> None:
        self._connection = connection
        self._start = start
        self._number = number
        self._is_live: bool | None = None
        self._refresh_previous_run()

    @property
    def continuable_run(self) -> PreviousRun | None:
        previous = self.previous
        return previous if previous and previous.can_continue(self._start.sheet) else None

    def should_continue_at_start(self) -> bool | None:
        if self.previous is None:
            return False
        run = self.continuable_run
        is_before_kick_off = run and not run.frame_count and not run.last_leave
        return True if self._number is not None or is_before_kick_off else None

    def should_continue_at_frame(
        self, clock: int, positions: Mapping[str, Position], ball: Position, *, is_backlog: bool
    ) -> bool | None:
        self._refresh_if_stale()
        run = self.continuable_run
        if run:
            continuity = run.compare_frame(clock, positions, ball, is_backlog=is_backlog)
            if continuity != "other_match":
                return True if continuity == "same_match" else None
        if not self._is_previous_run_live():
            return False
        assert self.previous
        if run and self.previous.last_clock - clock <= MAX_BACKUP_LAG_MS:
            return True
        if run and is_backlog:
            return None
        raise TouchlineError(
            f"another feed is publishing this match id as run {self.previous.location.number}, at "
            f"{format_clock(self.previous.last_clock)}, and this feed at {format_clock(clock)} "
            "is not the same match: stop that feed, or replace it with --new-run (new_run=True)"
        )

    def should_continue_at_event(self, event: Event) -> bool | None:
        self._refresh_if_stale()
        run = self.continuable_run
        if run is None:
            return None if self._is_previous_run_live() else False
        is_complete = bool(run.last_leave and run.last_leave.is_complete)
        if not run.frame_count:
            return not is_complete
        is_repeat = run.events.get(event.event_id) == event and not is_complete
        return True if is_repeat or self._is_previous_run_live() else None

    def choose_new_number(self) -> int:
        """Two feeds that start together choose the same number, and so share one run."""
        if self._number is not None:
            return self._number
        if self.previous:
            return max(self.previous.location.number, self.previous.location.rank) + 1
        return (
            get_time_ms() // MINUTE_MS * MINUTE_MS
            if self._connection.can_read_runs
            else get_time_ms()
        )

    def _is_previous_run_live(self) -> bool:
        """Probe for a new frame, since the wall clocks of two feeds can differ."""
        previous = self.previous
        if previous is None or previous.is_ended or previous.last_leave:
            return False
        if get_time_ms() - previous.last_published_ms > RECENTLY_LIVE_MS:
            return False
        if self._is_live is None:
            time.sleep(LIVENESS_PROBE_S)
            self._refresh_previous_run()
            self._is_live = bool(self.previous and self.previous.frame_count > previous.frame_count)
        return self._is_live

    def _refresh_if_stale(self) -> None:
        if time.monotonic() - self._refreshed_s > LOOKUP_INTERVAL_S:
            self._is_live = None
            self._refresh_previous_run()

    def _refresh_previous_run(self) -> None:
        self.previous = self._connection.find_previous_run(self._number)
        self._refreshed_s = time.monotonic()
