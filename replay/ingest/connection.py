"""Gives a feed a blocking connection to Kafka, whose clients run in a background thread."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import wait
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError
from msgspec import MsgspecError

from touchline.operators.inputs import Input
from touchline.replay.ingest.previous_run import PreviousRun
from touchline.streams.clock import get_time_ms
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import (
    TopicAccessError,
    open_consumer,
    open_producer,
    order_partitions,
)
from touchline.streams.kafka.match_log import RECENT_RUNS_MS, MatchLog
from touchline.streams.kafka.topics import INPUTS, KafkaConfig
from touchline.streams.wire.inputs import encode_input
from touchline.streams.wire.results import DeadLetter, decode_dead_letter

POLL_INTERVAL_S: Final = 0.2
ABORT_TIMEOUT_S: Final = 2.0


class FeedConnection:
    """Every call blocks during a broker outage, and can be interrupted with Ctrl-C."""

    def __init__(self, cluster: KafkaConfig, key: bytes, on_warning: Callable[[str], None]) -> None:
        self.can_read_runs = True
        self._cluster = cluster
        self._key = key
        self._on_warning = on_warning
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._clients = AsyncExitStack()
        self._log: MatchLog | None = None

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive()

    @property
    def default_partition(self) -> int:
        return order_partitions(self._key, self._partition_count)[0]

    def open(self) -> None:
        self._thread.start()
        self._run_blocking(self._connect_clients())

    def close(self) -> None:
        """Wait until the broker has every message."""
        try:
            self._run_blocking(self._sender.flush())
        finally:
            self.abort()

    def abort(self) -> None:
        """Disconnect, after waiting up to `ABORT_TIMEOUT_S` for the unsent messages."""
        try:
            self._run_blocking(self._disconnect_clients())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def send_message(self, run: int, partition: int, message: Input, published_ms: int) -> None:
        """Queue `message`. This blocks only while the producer's buffer is full."""
        record = encode_input(self._key, run, message)
        self._run_blocking(self._sender.send([record], partition, due_ms=published_ms))

    def append_message(self, run: int, partition: int, message: Input) -> int:
        """Wait until the broker has the message, and return its offset."""
        record = encode_input(self._key, run, message)
        return self._run_blocking(self._sender.append(record, partition))

    def find_previous_run(self, number: int | None = None) -> PreviousRun | None:
        """Return run `number`, or by default the newest recent run."""
        if not self.can_read_runs:
            return None
        try:
            return self._run_blocking(self._read_previous_run(number))
        except TopicAccessError as error:
            self.can_read_runs = False
            self._on_warning(f"this feed cannot continue a match after a restart: {error}")
            return None

    def watch_rejects(self, partition: int, on_reject: Callable[[DeadLetter], None]) -> None:
        """Call `on_reject`, in the connection's thread, for this match's future rejects."""
        self._log = None  # Its records are no longer needed.
        try:
            self._run_blocking(self._start_watching(partition, on_reject))
        except TopicAccessError as error:
            self._on_warning(f"this feed cannot tell whether its messages are refused: {error}")

    async def _connect_clients(self) -> None:
        self._partition_count = await create_topics(self._cluster, required=INPUTS)
        self._sender = await self._clients.enter_async_context(open_producer(self._cluster))
        self._consumer = await self._open_consumer(fetch_wait_ms=1)
        self._log = MatchLog(self._consumer, self._cluster, self._partition_count, self._key)

    async def _open_consumer(self, fetch_wait_ms: int) -> AIOKafkaConsumer:
        return await self._clients.enter_async_context(open_consumer(self._cluster, fetch_wait_ms))

    async def _disconnect_clients(self) -> None:
        # A client that is cancelled in an outage reports itself as unclosed, which is expected.
        self._loop.set_exception_handler(lambda *_: None)
        close_task = asyncio.create_task(self._clients.aclose())
        await asyncio.wait([close_task], timeout=ABORT_TIMEOUT_S)
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=POLL_INTERVAL_S)

    async def _read_previous_run(self, number: int | None) -> PreviousRun | None:
        log = self._log
        assert log
        try:
            locations = await _retry_during_outage(
                lambda: log.locate_runs(get_time_ms() - RECENT_RUNS_MS)
            )
            run = next((run for run in reversed(locations) if number in (None, run.number)), None)
            if run is None:
                return None
            frames, events = [
                await _retry_during_outage(partial(log.read_records, topic, run.partition, offset))
                for topic, offset in zip(INPUTS, (run.start_offset, 0), strict=True)
            ]
        finally:
            self._consumer.unsubscribe()  # An assigned consumer would go on fetching.
        return PreviousRun(run, frames, events)

    async def _start_watching(
        self, partition: int, on_reject: Callable[[DeadLetter], None]
    ) -> None:
        consumer = await _retry_during_outage(lambda: self._open_consumer(fetch_wait_ms=500))
        rejects = TopicPartition(self._cluster.get_topic_name("rejects"), partition)
        end_offsets = await _retry_during_outage(lambda: consumer.end_offsets([rejects]))
        consumer.assign([rejects])
        consumer.seek(rejects, end_offsets[rejects])

        async def watch_topic() -> None:
            while True:
                record = await _retry_during_outage(consumer.getone)
                if record.key == self._key:
                    # A record that cannot be decoded was not written by a worker.
                    with suppress(ValueError, TypeError, MsgspecError):
                        on_reject(decode_dead_letter(record.value))

        self._clients.callback(asyncio.create_task(watch_topic()).cancel)

    def _run_blocking[Value](self, coroutine: Coroutine[Any, Any, Value]) -> Value:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        # Polars makes system calls restart after SIGINT, so an endless wait would ignore Ctrl-C.
        while not wait([future], POLL_INTERVAL_S).done:
            pass
        return future.result()


async def _retry_during_outage[Value](request: Callable[[], Awaitable[Value]]) -> Value:
    while True:
        try:
            return await request()
        except KafkaError as error:
            if not (error.retriable or isinstance(error, KafkaTimeoutError)):
                raise
        await asyncio.sleep(POLL_INTERVAL_S)
