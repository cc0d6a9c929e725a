"""One open run of a match: its log, its engine and the results that it publishes."""

import logging
import sys
from collections.abc import Iterable
from typing import Final

from touchline.operators.engine import Engine
from touchline.operators.errors import RejectedError
from touchline.operators.inputs import End, Frame, Input, Leave, Start, Switch
from touchline.operators.match import IndexedSheet, Team
from touchline.operators.settings import Settings
from touchline.streams.kafka.topics import InputRecord
from touchline.streams.runs.feed_gate import FeedGate, GateState
from touchline.streams.runs.outbox import Outbox
from touchline.streams.wire.inputs import decode_input, encode_input
from touchline.streams.wire.results import MatchState, MatchStatus, ResultMessage

MAX_LOG_BYTES: Final = 20_000_000
_UNKNOWN_SHEET: Final = IndexedSheet(home=Team("", ()), away=Team("", ()))

logger = logging.getLogger(__name__)


class MatchRun:
    """`engine` is None while the run's events wait for its `Start`."""

    def __init__(
        self, key: bytes, number: int, settings: Settings, outbox: Outbox, now_ms: int
    ) -> None:
        self.key = key
        self.number = number
        self.rank = number
        self.settings = settings
        self.last_message_ms = now_ms
        self.engine: Engine | None = None
        # The log has every message that a restore needs, except the frames.
        self.log: list[InputRecord] = []
        self.is_announced = True  # Its passes and status have been published under this epoch.
        self.has_failed = False
        self.superseded_ms: int | None = None  # A newer run of its match started at this time.
        self._log_bytes = 0
        self._outbox = outbox
        self._status_version: tuple[int, MatchState] | None = None
        self.set_gate_state(GateState())

    @property
    def is_closed(self) -> bool:
        return self.has_failed or bool(self.engine and self.engine.is_finished)

    @property
    def is_live(self) -> bool:
        return bool(self.engine and not self.engine.is_suspended)

    @property
    def frame_count(self) -> int:
        return self.engine.frame_count if self.engine else 0

    def set_gate_state(self, state: GateState) -> None:
        self.gate_state = state
        self.gate = FeedGate(state, self)

    def append_to_log(self, record: InputRecord) -> None:
        self.log.append(record)
        self._log_bytes += len(record.value)

    def open(self, record: InputRecord, start: Start, rank: int) -> None:
        self.rank = rank
        self.engine = Engine(start, self.settings)
        self._publish_status(record.published_ms)
        for logged_record in self.log:
            self._process_message(logged_record, decode_input(logged_record.value)[1])
        self.append_to_log(record)

    def deliver_message(self, record: InputRecord, message: Input) -> bool:
        if isinstance(message, Switch) and self.engine:
            # A restore does not know where the message lay among the frames, so the log gets a pin.
            message = message.to_pin(self.engine.clock)
            pin_bytes = encode_input(self.key, self.number, message).value
            record = record._replace(value=pin_bytes or b"")
        if not isinstance(message, Frame | Leave):
            if self._log_bytes > MAX_LOG_BYTES and not isinstance(message, End):
                detail = f"a run's messages other than frames exceed {MAX_LOG_BYTES} bytes"
                self.reject_message(record, RejectedError("over_limit", detail))
                if isinstance(message, Start):
                    self.gate.block_source(message.source)
                return False
            self.append_to_log(record)
        return self._process_message(record, message)

    def reject_message(self, record: InputRecord, error: RejectedError) -> None:
        self._outbox.reject_message(record, error)

    def republish_results(self, count: int) -> None:
        """Publish up to `count` passes of a restored run, and its status after the last one."""
        if self.engine is None or self.is_announced:
            return
        try:
            self._publish_results(self.last_message_ms, self.engine.republish_results(count))
        except Exception:
            logger.exception("match %r has failed", self.key)
            self.fail(self.last_message_ms)
            return
        if not self.engine.has_pending_republish:
            self.is_announced = True
            self._publish_status(self.last_message_ms)

    def request_end(self) -> None:
        """The ends go through the topics, so that every message before them is still processed."""
        for end in (End("frames"), End("events")):
            self._outbox.append_input(self.key, self.number, end)

    def fail(self, now_ms: int) -> None:
        """The ends tell a restarted feed to open a new run instead of continuing this one."""
        self.has_failed = True
        sheet = self.engine.sheet if self.engine else _UNKNOWN_SHEET
        self._publish_results(now_ms, [MatchStatus(sheet, self.settings, "failed")])
        self.request_end()

    def _process_message(self, record: InputRecord, message: Input) -> bool:
        if self.engine is None or self.has_failed:
            return not self.has_failed
        try:
            results = self.engine.process(message)
            if self.engine.is_finished:
                self.republish_results(sys.maxsize)
            self._publish_results(record.published_ms, results)
            self._publish_status(record.published_ms)
        except RejectedError as error:
            self.reject_message(record, error)
            return False
        except Exception as error:
            # A bug must cost one match at most, and never put a worker into a crash loop.
            logger.exception("match %r has failed", self.key)
            self.reject_message(record, RejectedError("internal", repr(error)))
            self.fail(self.last_message_ms)
            return False
        return True

    def _publish_status(self, published_ms: int) -> None:
        """Publish the status if it has changed. Readers drop older epochs' passes when it comes."""
        engine = self.engine
        if engine is None or self.has_failed or not self.is_announced:
            return
        state: MatchState = "finished" if engine.is_suspended or engine.is_finished else "live"
        if (engine.correction_count, state) != self._status_version:
            self._status_version = (engine.correction_count, state)
            self._publish_results(published_ms, [MatchStatus(engine.sheet, self.settings, state)])

    def _publish_results(self, published_ms: int, results: Iterable[ResultMessage]) -> None:
        for result in results:
            self._outbox.publish_result(self.key, self.rank, published_ms, result)
