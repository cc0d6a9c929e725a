import asyncio

import pytest
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from tests.support.processes import wait_until
from touchline.operators.errors import TouchlineError
from touchline.streams.kafka.admin import (
    PartitionCountMismatchError,
    create_topics,
    open_admin_client,
    run_with_reconnect,
    set_partition_count,
)


def create_raw_topics(empty_cluster, *topics):
    """Create each (topic, partition count, config) without Touchline's checks."""

    async def request_creation():
        async with open_admin_client(empty_cluster) as admin:
            new_topics = [
                NewTopic(empty_cluster.get_topic_name(topic), count, 1, None, config)
                for topic, count, config in topics
            ]
            await admin.create_topics(new_topics)

    async def has_last_topic():
        async with open_admin_client(empty_cluster) as admin:
            return empty_cluster.get_topic_name(topics[-1][0]) in await admin.list_topics()

    asyncio.run(request_creation())
    wait_until(lambda: asyncio.run(has_last_topic()))


@pytest.mark.parametrize(
    ("topics", "remedy"),
    [
        ([("frames", 2, {}), ("events", 3, {})], "the same number"),
        ([("frames", 2, {"cleanup.policy": "compact"})], "cleanup.policy=delete"),
        ([("events", 2, {"retention.ms": "60000"})], "retention.ms=604800000"),
        ([("checkpoints", 2, {})], "cleanup.policy=compact"),
        ([("models", 2, {})], "retention.ms=-1"),
        ([("frames", 2, {"max.message.bytes": "1000"})], "max.message.bytes=1048588"),
    ],
)
def test_topics_that_could_lose_or_split_a_match_are_refused(empty_cluster, topics, remedy):
    create_raw_topics(empty_cluster, *topics)
    with pytest.raises(TouchlineError, match=remedy):
        asyncio.run(create_topics(empty_cluster))


def test_missing_topics_follow_those_that_exist(empty_cluster):
    create_raw_topics(empty_cluster, ("frames", 3, {}))
    assert [asyncio.run(create_topics(empty_cluster)) for _ in range(2)] == [3, 3]


def test_partitions_option_increases_but_never_reduces(empty_cluster, processes):
    processes.set_cluster(empty_cluster)
    create_raw_topics(empty_cluster, ("frames", 2, {}), ("events", 3, {}))
    assert "with 3 partitions" in processes.call("topics", "--partitions", 3)
    assert asyncio.run(set_partition_count(empty_cluster, 4)) == 4
    assert "cannot reduce them to 2" in processes.run_failing("topics", "--partitions", 2)
    assert "with 4 partitions" in processes.call("topics")


def test_service_waits_until_partition_counts_match(empty_cluster, caplog):
    create_raw_topics(empty_cluster, ("frames", 2, {}), ("events", 3, {}))
    counts = asyncio.Queue()
    with pytest.raises(PartitionCountMismatchError):
        asyncio.run(create_topics(empty_cluster))

    async def finish_increase():
        service = asyncio.create_task(run_with_reconnect(empty_cluster, counts.put))
        await asyncio.to_thread(
            wait_until, lambda: "waiting: the topics have [2, 3]" in caplog.text
        )
        await set_partition_count(empty_cluster, 3)
        await service

    asyncio.run(finish_increase())
    assert counts.get_nowait() == 3


def test_service_waits_for_a_topic_that_is_deleted_during_startup(
    empty_cluster, monkeypatch, caplog
):
    create_raw_topics(empty_cluster, ("frames", 2, {}))
    create = AIOKafkaAdminClient.create_topics
    counts = asyncio.Queue()

    async def create_then_delete(admin, *arguments, **options):
        monkeypatch.setattr(AIOKafkaAdminClient, "create_topics", create)
        response = await create(admin, *arguments, **options)
        await admin.delete_topics([empty_cluster.get_topic_name("events")])
        while empty_cluster.get_topic_name("events") in await admin.list_topics():
            pass
        return response

    monkeypatch.setattr(AIOKafkaAdminClient, "create_topics", create_then_delete)
    monkeypatch.setattr("touchline.streams.kafka.admin._METADATA_POLL_COUNT", 10)
    asyncio.run(run_with_reconnect(empty_cluster, counts.put))
    assert counts.get_nowait() == 2
    assert (
        f"waiting: topic {empty_cluster.get_topic_name('events')} is not available" in caplog.text
    )
