"""Reports the workers of a group, and each partition's owner, open matches and lag."""

from contextlib import aclosing
from typing import Final, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from touchline.streams.kafka.admin import create_topics, wait_for_members
from touchline.streams.kafka.clients import open_consumer, read_partition
from touchline.streams.kafka.manifests import read_last_manifest
from touchline.streams.kafka.topics import INPUTS, KafkaConfig, Topic

MAX_COUNTED_RECORDS: Final = 5000


class PartitionStatus(NamedTuple):
    number: int
    worker: str | None
    lag: int  # This counts the input messages after the last checkpoint.
    matches: list[str]


async def fetch_status(cluster: KafkaConfig) -> tuple[list[str], list[PartitionStatus]]:
    """Return the sorted names of the workers, and the status of every partition."""
    partition_count = await create_topics(cluster, required=(*INPUTS, "checkpoints"))
    members = await wait_for_members(cluster)
    owners = {number: member.name for member in members for number in member.partitions}
    partitions = []
    async with open_consumer(cluster, fetch_wait_ms=1) as consumer:
        for number in range(partition_count):
            manifest = await read_last_manifest(consumer, cluster, number)
            lag = 0
            for topic in INPUTS:
                lag += await _count_lag(consumer, cluster, topic, number, manifest.offsets[topic])
            live_keys = [entry.key for entry in manifest.runs if entry.state == "live"]
            matches = [key.decode(errors="replace") for key in live_keys]
            partitions.append(PartitionStatus(number, owners.get(number), lag, matches))
    return sorted(member.name for member in members), partitions


async def _count_lag(
    consumer: AIOKafkaConsumer,
    cluster: KafkaConfig,
    topic: Topic,
    partition: int,
    start_offset: int,
) -> int:
    """Count the committed records from `start_offset` on.

    Transaction markers and aborted records have offsets too, so the records must be read. Past
    MAX_COUNTED_RECORDS, the remainder is estimated from the offsets.
    """
    topic_partition = TopicPartition(cluster.get_topic_name(topic), partition)
    end_offset: int = (await consumer.end_offsets([topic_partition]))[topic_partition]
    record_count = 0
    async with aclosing(
        read_partition(consumer, cluster, topic, partition, start_offset)
    ) as records:
        async for record in records:
            if record_count == MAX_COUNTED_RECORDS:
                return record_count + max(0, end_offset - record.offset)
            record_count += 1
    return record_count
