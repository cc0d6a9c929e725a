"""Reads a partition's newest manifest without reading its whole checkpoint log."""

from aiokafka import AIOKafkaConsumer, TopicPartition

from touchline.streams.checkpoints import Manifest, find_newest_manifest, is_manifest_key
from touchline.streams.kafka.clients import read_partition
from touchline.streams.kafka.topics import KafkaConfig


async def read_last_manifest(
    consumer: AIOKafkaConsumer, cluster: KafkaConfig, partition: int
) -> Manifest:
    """Search backward from the end of the log, since the rest of it may be gigabytes."""
    topic_partition = TopicPartition(cluster.get_topic_name("checkpoints"), partition)
    end_offset = (await consumer.end_offsets([topic_partition]))[topic_partition]
    record_count = 16
    while True:
        records = read_partition(
            consumer, cluster, "checkpoints", partition, end_offset - record_count
        )
        manifests = {
            record.key: record.value async for record in records if is_manifest_key(record.key)
        }
        if any(manifests.values()) or record_count >= end_offset:
            return find_newest_manifest(manifests)
        record_count *= 16
