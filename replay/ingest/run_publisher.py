"""Sends one source's messages to a run, and reports those that the workers refuse."""

import math
import time
import uuid
from collections.abc import Callable
from typing import Final

from msgspec.structs import replace

from touchline.operators.errors import TouchlineError
from touchline.operators.inputs import Input, Route, Start
from touchline.replay.ingest.connection import FeedConnection
from touchline.streams.wire.results import DeadLetter

WARNING_INTERVAL_S: Final = 10.0
FATAL_REASONS: Final = frozenset({"no_start", "superseded", "after_end", "internal"})


class RunPublisher:
    """Opens or joins run `number` as a new source."""

    def __init__(
        self,
        connection: FeedConnection,
        number: int,
        partition: int,
        on_warning: Callable[[str], None],
    ) -> None:
        self.number = number
        self.source = uuid.uuid4().hex[:8]
        self._connection = connection
        self._partition = partition
        self._on_warning = on_warning
        self._fatal_reject: DeadLetter | None = None
        self._last_warning_s: dict[str, float] = {}
        connection.watch_rejects(partition, self._report_reject)

    def send_start(self, start: Start, *, is_new_run: bool = False) -> None:
        start = replace(start, source=self.source)
        offset = self._connection.append_message(self.number, self._partition, start)
        if is_new_run:
            route = Route(self._partition, offset)
            self._connection.append_message(self.number, self._partition, route)

    def send_message(self, message: Input, published_ms: int) -> None:
        if reject := self._fatal_reject:
            raise TouchlineError(
                f"the workers refuse this feed's messages ({reject.reason}: {reject.detail}): "
                "start the feed again"
            )
        self._connection.send_message(self.number, self._partition, message, published_ms)

    def _report_reject(self, reject: DeadLetter) -> None:
        # Events carry no source, so every source of a run reports each rejected event.
        is_from_this_source = reject.topic == "events" or reject.source == self.source
        if reject.run != self.number or not is_from_this_source:
            return
        if reject.reason in FATAL_REASONS:
            self._fatal_reject = self._fatal_reject or reject
        now_s = time.monotonic()
        if now_s - self._last_warning_s.get(reject.reason, -math.inf) >= WARNING_INTERVAL_S:
            self._last_warning_s[reject.reason] = now_s
            self._on_warning(f"a worker refused a message ({reject.reason}): {reject.detail}")
