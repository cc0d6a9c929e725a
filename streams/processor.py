"""Turns one partition's input records into output records, with no I/O and no clock.

A run opens with its `Start`, on the partition where that lands, and closes when both topics have
ended. Events that come before the `Start` wait for it. Clients hash keys differently, so the
processor announces each run to all partitions with a `Route`, and they forward its messages.
"""

from collections import Counter
from typing import Final

from touchline.operators.errors import RejectedError
from touchline.operators.inputs import (
    End,
    Input,
    Leave,
    ModelPin,
    Route,
    Start,
    is_frames_topic_message,
)
from touchline.operators.passes.model import PassModel
from touchline.operators.settings import Settings
from touchline.streams.kafka.topics import InputRecord, OutputRecord
from touchline.streams.runs.directory import DirectoryEntry, RunDirectory
from touchline.streams.runs.match_run import MatchRun
from touchline.streams.runs.outbox import MAX_KEY_BYTES, Outbox
from touchline.streams.wire.inputs import decode_header, decode_input

MAX_OPEN_RUNS: Final = 200
MAX_WAITING_RUNS: Final = 200
SUPERSEDED_TIMEOUT_MS: Final = 60_000
# A worker that crashed may append these twice.
_REPEATABLE_MESSAGES: Final = (ModelPin, End, Leave)


class PartitionProcessor:
    """Its output accumulates until `take_output` is called."""

    def __init__(
        self,
        settings: Settings,
        model: PassModel,
        epoch: int = 0,
        partition: int = 0,
        partition_count: int = 1,
    ) -> None:
        self.model = model
        self.partition = partition
        self.outbox = Outbox(epoch, partition)
        self.directory = RunDirectory()
        self.runs: dict[tuple[bytes, int], MatchRun] = {}
        self._settings = settings
        self._partition_count = partition_count

    def take_output(self) -> list[OutputRecord]:
        return self.outbox.take_messages()

    def handle(self, record: InputRecord, now_ms: int) -> None:
        try:
            self._dispatch_message(record, *decode_input(record.value), now_ms)
        except RejectedError as error:
            self.outbox.reject_message(record, error)
            header = decode_header(record.value)
            if header.kind == "start" and (run := self.runs.get((record.key, header.run or 0))):
                run.gate.block_source(header.source)

    def republish_results(self, count: int) -> bool:
        """Republish up to `count` passes of a restored run. Return whether any run needed it."""
        run = next((run for run in self.runs.values() if not run.is_announced), None)
        if run:
            run.republish_results(count)
            self._remove_if_closed(run)
        return run is not None

    def expire_idle_runs(self, since_ms: int, now_ms: int) -> None:
        """End the runs with no message since `since_ms`. A superseded run ends much sooner."""
        for run in list(self.runs.values()):
            deadline_ms = since_ms if run.superseded_ms is None else now_ms - SUPERSEDED_TIMEOUT_MS
            if run.last_message_ms >= deadline_ms:
                continue
            if run.engine:
                run.last_message_ms = now_ms
                run.request_end()
            else:
                self._discard_waiting_run(run)

    def fail_run(self, run: MatchRun, now_ms: int) -> None:
        del self.runs[run.key, run.number]
        if run.engine:
            run.fail(now_ms)

    def _dispatch_message(
        self, record: InputRecord, number: int, message: Input, now_ms: int
    ) -> None:
        expected_topic = "frames" if is_frames_topic_message(message) else "events"
        if record.topic != expected_topic:
            detail = f"this message belongs on {expected_topic}, not on {record.topic}"
            raise RejectedError("wrong_topic", detail)
        if not 0 < len(record.key) <= MAX_KEY_BYTES:
            detail = f"a message's key must be its match id, of 1 to {MAX_KEY_BYTES} bytes"
            raise RejectedError("invalid", f"{detail}; got {len(record.key)} bytes")
        if isinstance(message, Route):
            self._apply_route(record, number, message)
            return
        run = self.runs.get((record.key, number))
        if run is None and self._handle_known_run(record, number, message):
            return
        if (
            run
            and run.superseded_ms is not None
            and record.published_ms > run.superseded_ms
            and not isinstance(message, _REPEATABLE_MESSAGES)
        ):
            raise _build_superseded_error(number)
        if (run and run.engine) or record.topic == "events":
            run = run or self._add_waiting_run(record.key, number, now_ms)
            run.gate.push_message(record, message)
        elif isinstance(message, Start):
            run = run or MatchRun(record.key, number, self._settings, self.outbox, now_ms)
            self._open_run(run, record, message)
        else:
            raise RejectedError("no_start", f"run {number} has not started")
        run.last_message_ms = now_ms
        self._remove_if_closed(run)

    def _handle_known_run(self, record: InputRecord, number: int, message: Input) -> bool:
        """Forward or refuse a message of a run that is not open here. Return False if it is new."""
        entry = self.directory.get_entry(record.key, number)
        newest = self.directory.get_newest_entry(record.key) or entry
        if newest is None:
            return False
        if entry and entry.partition != self.partition:
            self.outbox.forward_input(record, number, message, entry.partition)
            return True
        # In a backlog, a later run can overtake the whole of an earlier one from another partition.
        if entry is None and (
            newest.is_replaced_by(number, record.published_ms)
            or record.published_ms < newest.started_ms
        ):
            return False
        if isinstance(message, _REPEATABLE_MESSAGES):
            return True
        if number == newest.number:
            raise RejectedError("after_end", f"run {number} is over")
        raise _build_superseded_error(number)

    def _add_waiting_run(self, key: bytes, number: int, now_ms: int) -> MatchRun:
        """Waiting runs have their own limit, so they can never keep a run from opening."""
        waiting = [run for run in self.runs.values() if run.engine is None]
        if len(waiting) >= MAX_WAITING_RUNS:
            counts = Counter(run.key for run in waiting)
            self._discard_waiting_run(max(waiting, key=lambda run: counts[run.key]))
        run = self.runs[key, number] = MatchRun(key, number, self._settings, self.outbox, now_ms)
        return run

    def _discard_waiting_run(self, run: MatchRun) -> None:
        del self.runs[run.key, run.number]
        error = RejectedError("no_start", f"run {run.number} never started")
        for record in run.log:
            if decode_header(record.value).kind != "end":
                self.outbox.reject_message(record, error)

    def _open_run(self, run: MatchRun, record: InputRecord, start: Start) -> None:
        self._ensure_capacity()
        rank = run.number
        previous = self.directory.get_newest_entry(run.key)
        if previous and previous.is_replaced_by(run.number, record.published_ms):
            rank = max(rank, previous.rank + 1)
        self.runs[run.key, run.number] = run
        run.open(record, start, rank)
        if run.engine and not run.engine.has_model:
            self.outbox.append_input(run.key, run.number, ModelPin(self.model))
        route = Route(self.partition, record.offset, rank, self.outbox.epoch)
        for partition in range(self._partition_count):
            self.outbox.append_input(run.key, run.number, route, partition, record.published_ms)
        self._apply_route(record, run.number, route)

    def _ensure_capacity(self) -> None:
        """At `MAX_OPEN_RUNS`, evict the longest-idle run whose sources have all left, or raise."""
        started = [run for run in self.runs.values() if run.engine]
        if len(started) < MAX_OPEN_RUNS:
            return
        suspended = [run for run in started if not run.is_live]
        if not suspended:
            raise RejectedError("over_limit", f"a partition holds {MAX_OPEN_RUNS} open matches")
        oldest = min(suspended, key=lambda run: run.last_message_ms)
        oldest.request_end()
        del self.runs[oldest.key, oldest.number]

    def _apply_route(self, record: InputRecord, number: int, route: Route) -> None:
        if route.rank is None:
            return
        if route.partition >= self._partition_count:
            raise RejectedError("invalid", f"the topics have no partition {route.partition}")
        key = record.key
        entry = DirectoryEntry(
            key, number, route.rank, route.partition, route.epoch, record.published_ms
        )
        previous = self.directory.get_newest_entry(key)
        if not self.directory.put_entry(entry):
            return
        if route.partition != self.partition and (run := self.runs.pop((key, number), None)):
            for logged in run.log:
                message = decode_input(logged.value)[1]
                self.outbox.forward_input(logged, number, message, route.partition)
        if previous and previous.number != number:
            older, newer = sorted((previous, entry), key=lambda entry: entry.precedence)
            if (run := self.runs.get((key, older.number))) and run.engine:
                # Another partition may still be forwarding its events, so only its frames end.
                run.superseded_ms = newer.started_ms
                self.outbox.append_input(key, run.number, End("frames"))

    def _remove_if_closed(self, run: MatchRun) -> None:
        if run.is_closed:
            self.runs.pop((run.key, run.number), None)


def _build_superseded_error(number: int) -> RejectedError:
    return RejectedError("superseded", f"a newer run has replaced run {number}")
