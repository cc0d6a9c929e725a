"""Reads from Kafka what a worker needs in order to restore a partition."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition

from touchline.streams.checkpoints import Manifest
from touchline.streams.kafka.clients import open_consumer, read_partition
from touchline.streams.kafka.manifests import read_last_manifest
from touchline.streams.kafka.topics import INPUTS, KafkaConfig, Topic


class RestoreReader:
    def __init__(self, consumer: AIOKafkaConsumer, cluster: KafkaConfig) -> None:
        self._consumer = consumer
        self._cluster = cluster

    async def read_checkpoint_records(self, partition: int) -> dict[bytes, bytes]:
        """Return the last value of each key. The value of a deleted key is empty."""
        records = read_partition(self._consumer, self._cluster, "checkpoints", partition)
        return {record.key: record.value async for record in records}

    async def read_last_manifest(self, partition: int) -> Manifest:
        return await read_last_manifest(self._consumer, self._cluster, partition)

    async def fetch_input_end_offsets(self, partition: int) -> dict[Topic, int]:
        keys = {
            topic: TopicPartition(self._cluster.get_topic_name(topic), partition)
            for topic in INPUTS
        }
        end_offsets = await self._consumer.end_offsets(list(keys.values()))
        return {topic: end_offsets[key] for topic, key in keys.items()}


@asynccontextmanager
async def open_restore_reader(
    cluster: KafkaConfig, semaphore: asyncio.Semaphore
) -> AsyncIterator[RestoreReader]:
    """`semaphore` limits concurrent restores, each of which has its checkpoint in memory twice."""
    async with semaphore, open_consumer(cluster, fetch_wait_ms=1) as consumer:
        yield RestoreReader(consumer, cluster)
