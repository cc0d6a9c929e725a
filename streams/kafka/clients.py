"""Opens producers that report every failed send, and consumers that read whole partitions."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any, Final, NamedTuple, NoReturn

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, errors
from aiokafka.partitioner import DefaultPartitioner
from aiokafka.protocol.fetch import FetchRequest

from touchline.operators.errors import TouchlineError
from touchline.streams.kafka.batches import ensure_batches_are_skipped
from touchline.streams.kafka.topics import (
    CONFIGS,
    INPUTS,
    InputRecord,
    KafkaConfig,
    OutputRecord,
    Topic,
)

LATE_SEND_THRESHOLD_S: Final = 1.0  # A message that is this late is dated by its due time.
PUBLISHED_HEADER: Final = "published_ms"
MAX_CLOCK_SKEW_MS: Final = 3600 * 1000  # This is Kafka's default message.timestamp.after.max.ms.
CONSUMER_STOP_TIMEOUT_S: Final = 1.0
_MAX_DIGITS: Final = 18
_RETRY_INTERVAL_S: Final = 0.1


class TopicAccessError(TouchlineError, errors.TopicAuthorizationFailedError):  # type: ignore[misc]
    """The principal lacks the ACL for `operation` on the topic `topic_name`."""

    def __init__(self, topic_name: str, operation: str) -> None:
        super().__init__(topic_name, operation)

    def __str__(self) -> str:
        topic_name, operation = self.args
        return f"not authorized to {operation} topic {topic_name}: add that ACL for this principal"


class _Delivery(NamedTuple):
    future: asyncio.Future[Any]
    topic_name: str
    timestamp_ms: int

    def get_metadata(self) -> Any:
        """Return the record's metadata, or raise the send's error. `future` must be done."""
        try:
            return self.future.result()
        except errors.KafkaError as error:
            _raise_send_error(error, self.topic_name, self.timestamp_ms)


def _raise_send_error(error: Exception, topic_name: str, timestamp_ms: int) -> NoReturn:
    """Raise an error that names the cause of `error` if the user can correct it, or `error`."""
    if isinstance(error, errors.TopicAuthorizationFailedError):
        raise TopicAccessError(topic_name, "Write") from error
    if isinstance(error, errors.InvalidTimestampError):
        timestamp = datetime.fromtimestamp(timestamp_ms / 1000, UTC)
        raise TouchlineError(
            f"clock skew: {topic_name} refused a record dated {timestamp:%F %T} UTC, which is too "
            "far from the broker's clock (by default, over 1 hour ahead): correct this host's clock"
        ) from error
    raise error


class Sender:
    """Sends messages in order. A failed delivery raises from every later `send` and `flush`."""

    def __init__(self, cluster: KafkaConfig, producer: AIOKafkaProducer) -> None:
        self._topic_names = {topic: cluster.get_topic_name(topic) for topic in CONFIGS}
        self.producer = producer
        self._unconfirmed: deque[_Delivery] = deque()

    async def send(
        self,
        messages: Iterable[OutputRecord],
        partition: int | None = None,
        due_ms: int | None = None,
    ) -> None:
        """Queue `messages`. `due_ms` dates them, so that delayed ones do not appear current."""
        for message in messages:
            self._unconfirmed.append(await self._enqueue_message(message, partition, due_ms))
        self._drop_confirmed()

    async def append(self, message: OutputRecord, partition: int) -> int:
        """Send `message`, wait for its acknowledgement, and return its offset."""
        delivery = await self._enqueue_message(message, partition)
        with suppress(errors.KafkaError):  # `get_metadata` raises it, with its cause.
            await delivery.future
        return int(delivery.get_metadata().offset)

    async def flush(self) -> None:
        """Wait until the broker has everything that was sent before this call."""
        for delivery in list(self._unconfirmed):
            if not delivery.future.done():
                await asyncio.wait([delivery.future])  # Unlike a bare await, this never cancels it.
            delivery.get_metadata()
        self._drop_confirmed()

    def discard_failures(self) -> None:
        """Retrieve the errors after the first, or asyncio would log a traceback for each."""
        for delivery in self._unconfirmed:
            if delivery.future.done():
                delivery.future.exception()

    def _drop_confirmed(self) -> None:
        while self._unconfirmed and self._unconfirmed[0].future.done():
            # A failed delivery stays first in the queue, so that every later call raises too.
            self._unconfirmed[0].get_metadata()
            self._unconfirmed.popleft()

    async def _enqueue_message(
        self, message: OutputRecord, partition: int | None, due_ms: int | None = None
    ) -> _Delivery:
        name = self._topic_names[message.topic]
        if message.partition is not None:
            partition = message.partition
        timestamp_ms = message.published_ms or due_ms or time.time_ns() // 1_000_000
        # A topic with LogAppendTime overwrites the record's timestamp, but not its headers.
        headers = [(PUBLISHED_HEADER, b"%d" % timestamp_ms)] if message.topic in INPUTS else None
        while True:
            try:
                future = await self.producer.send(
                    name, message.value, message.key, partition, timestamp_ms, headers
                )
            except errors.KafkaTimeoutError:
                continue  # In an outage a full batch times out, and the message is not queued.
            except errors.KafkaError as error:
                _raise_send_error(error, name, timestamp_ms)
            return _Delivery(future, name, timestamp_ms)


class _Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    """Raises `TopicAccessError` from every offset lookup and fetch on a topic that it cannot read.

    Kafka's lookups need only Describe, and aiokafka retries them while a topic is invisible.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._readable_topics: set[str] = set()

    async def beginning_offsets(self, partitions: Collection[TopicPartition]) -> Any:
        await self._check_read_access(partitions)
        return await super().beginning_offsets(partitions)

    async def end_offsets(self, partitions: Collection[TopicPartition]) -> Any:
        await self._check_read_access(partitions)
        return await super().end_offsets(partitions)

    async def offsets_for_times(self, timestamps: Mapping[TopicPartition, int]) -> Any:
        await self._check_read_access(timestamps)
        return await super().offsets_for_times(timestamps)

    async def getmany(self, *partitions: TopicPartition, **options: Any) -> Any:
        try:
            return await super().getmany(*partitions, **options)
        except errors.TopicAuthorizationFailedError as error:
            raise TopicAccessError(error.args[0], "Read") from error

    async def _check_read_access(self, partitions: Iterable[TopicPartition]) -> None:
        """Send one empty fetch for each topic. Any broker checks the ACL before the leadership."""
        if names := {partition.topic for partition in partitions} - self._readable_topics:
            # The offset is out of range, so that the response has no records and is immediate.
            request = FetchRequest(0, 0, 0, 0, [(name, [(0, 2**62, 0)]) for name in sorted(names)])
            for name, ((_, error_code, *_),) in (await self._send_with_retries(request)).topics:
                if error_code == errors.TopicAuthorizationFailedError.errno:
                    raise TopicAccessError(name, "Read")
            self._readable_topics |= names

    async def _send_with_retries(self, request: FetchRequest) -> Any:
        """Retry until the request timeout, as aiokafka's own offset lookups do."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._request_timeout_ms / 1000):
                while True:
                    try:
                        return await self._client.send(self._client.get_random_node(), request)
                    except errors.KafkaError as error:
                        if not error.retriable:
                            raise
                    await asyncio.sleep(_RETRY_INTERVAL_S)
        raise errors.KafkaTimeoutError(f"no broker responded in {self._request_timeout_ms} ms")


@asynccontextmanager
async def open_producer(cluster: KafkaConfig) -> AsyncIterator[Sender]:
    producer = AIOKafkaProducer(**cluster.options, enable_idempotence=True, max_batch_size=2**18)
    sender = Sender(cluster, producer)
    try:
        try:
            await producer.start()  # `async with producer` would leave it open if this failed.
        except errors.ClusterAuthorizationFailedError as error:
            # Kafka refuses a producer id to a principal that may write to no topic.
            raise TopicAccessError(
                f"{cluster.get_topic_name('frames')} or any other", "Write"
            ) from error
        yield sender
        await sender.flush()
    finally:
        await producer.stop()
        sender.discard_failures()


@asynccontextmanager
async def open_consumer(
    cluster: KafkaConfig, fetch_wait_ms: int = 100
) -> AsyncIterator[AIOKafkaConsumer]:
    """Open a consumer that joins no group."""
    ensure_batches_are_skipped()
    consumer = _Consumer(
        **cluster.options,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        max_partition_fetch_bytes=4 * 1024 * 1024,
        fetch_max_wait_ms=fetch_wait_ms,  # A seek waits for the pending fetch.
    )
    try:
        await consumer.start()
        yield consumer
    finally:
        # If the broker is unreachable, `stop` raises the CancelledError of an internal task.
        stopping = asyncio.gather(consumer.stop(), return_exceptions=True)
        # A TLS shutdown waits up to 30 s for the broker's reply. The consumer has nothing to
        # flush, so the shutdown can finish in the background.
        await asyncio.wait([stopping], timeout=CONSUMER_STOP_TIMEOUT_S)


def order_partitions(key: bytes, count: int) -> list[int]:
    """Return all partitions, with aiokafka's choice for `key` first. Other clients may differ."""
    partitions = list(range(count))
    default_partition = DefaultPartitioner()(key, partitions, partitions)
    return sorted(partitions, key=lambda partition: partition != default_partition)


def convert_record(topic: Topic, record: Any) -> InputRecord:
    """The publish time is the record's `published_ms` header if valid, and else its timestamp."""
    published_ms = record.timestamp
    for name, value in record.headers:
        if name == PUBLISHED_HEADER and value and len(value) <= _MAX_DIGITS and value.isdigit():
            header_ms = int(value)
            # The broker limits how far ahead a timestamp can be, but does not read the header.
            if header_ms <= record.timestamp + MAX_CLOCK_SKEW_MS:
                published_ms = header_ms
    return InputRecord(topic, record.offset, published_ms, record.key or b"", record.value or b"")


async def read_partition(
    consumer: AIOKafkaConsumer, cluster: KafkaConfig, topic: Topic, partition: int, start: int = 0
) -> AsyncGenerator[InputRecord]:
    """Yield the records from offset `start` to at least the partition's current end offset."""
    topic_partition = TopicPartition(cluster.get_topic_name(topic), partition)
    consumer.assign([topic_partition])
    end_offset = (await consumer.end_offsets([topic_partition]))[topic_partition]
    first_offset = (await consumer.beginning_offsets([topic_partition]))[topic_partition]
    consumer.seek(topic_partition, max(start, first_offset))
    while await consumer.position(topic_partition) < end_offset:
        for record in (await consumer.getmany(timeout_ms=200)).get(topic_partition, []):
            yield convert_record(topic, record)
