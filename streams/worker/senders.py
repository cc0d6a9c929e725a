"""A sender for each partition, so that a refused message fails only its own partition."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiokafka import AIOKafkaProducer

from touchline.streams.kafka.clients import Sender, open_producer
from touchline.streams.kafka.topics import KafkaConfig


class SenderPool:
    """The senders share one producer, which sends for all partitions in one request."""

    def __init__(self, cluster: KafkaConfig, shared_producer: AIOKafkaProducer) -> None:
        self._cluster = cluster
        self._shared_producer = shared_producer
        self._senders: dict[int, Sender] = {}
        self._dedicated_producers: dict[int, AsyncExitStack] = {}

    async def create_sender(self, partition: int, *, has_failed: bool) -> Sender:
        """Replace the sender of `partition`.

        A refused batch leaves a gap in an idempotent producer's sequence numbers, and the broker
        then refuses its later batches. So a partition that `has_failed` gets a new producer.
        """
        await self._close_sender(partition)
        producer = self._shared_producer
        if has_failed:
            stack = self._dedicated_producers[partition] = AsyncExitStack()
            producer = await stack.enter_async_context(_open_producer(self._cluster))
        self._senders[partition] = Sender(self._cluster, producer)
        return self._senders[partition]

    async def close(self) -> None:
        for partition in self._senders.keys() | self._dedicated_producers.keys():
            await self._close_sender(partition)

    async def _close_sender(self, partition: int) -> None:
        if sender := self._senders.pop(partition, None):
            sender.discard_failures()
        if stack := self._dedicated_producers.pop(partition, None):
            await stack.aclose()


@asynccontextmanager
async def open_sender_pool(cluster: KafkaConfig) -> AsyncIterator[SenderPool]:
    async with _open_producer(cluster) as producer:
        pool = SenderPool(cluster, producer)
        try:
            yield pool
        finally:
            await pool.close()


@asynccontextmanager
async def _open_producer(cluster: KafkaConfig) -> AsyncIterator[AIOKafkaProducer]:
    """On exit, drop the unsent messages. No checkpoint covers them, so they are computed again.

    aiokafka would retry them without end on a deleted topic, and deliver them to its successor.
    """
    async with open_producer(cluster) as sender:
        producer = sender.producer
        try:
            yield producer
        finally:
            await producer._sender.close()
            producer._message_accumulator._batches.clear()
