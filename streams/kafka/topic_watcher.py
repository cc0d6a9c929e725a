"""Restarts a service when one of its topics is deleted, re-created or given more partitions."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Final

from aiokafka.client import AIOKafkaClient
from aiokafka.errors import KafkaError

from touchline.streams.kafka.admin import NoBrokerError, run_with_reconnect
from touchline.streams.kafka.topic_ids import TopicId, TopicMetadata, fetch_topic_metadata
from touchline.streams.kafka.topics import KafkaConfig, Topic
from touchline.streams.tasks import run_tasks

POLL_INTERVAL_S: Final = 0.5
REQUEST_TIMEOUT_MS: Final = 5000
# The service creates the topics that it lacks. The operator who deleted them gets this long to
# create them first, with a partition count of their choice.
RECREATION_TIMEOUT_S: Final = 10.0

type Service = Callable[[int, Mapping[Topic, TopicId]], Coroutine[Any, Any, None]]

logger = logging.getLogger(__name__)


class _TopicsChangedError(Exception):
    pass


@asynccontextmanager
async def connect_client(cluster: KafkaConfig) -> AsyncIterator[AIOKafkaClient]:
    """Open a client for the requests that aiokafka's consumer and admin client do not offer."""
    client = AIOKafkaClient(**cluster.options, request_timeout_ms=REQUEST_TIMEOUT_MS)
    try:
        await client.bootstrap()
        yield client
    finally:
        await client.close()


async def run_with_topics(
    cluster: KafkaConfig, topics: Collection[Topic], service: Service
) -> None:
    """Run `service(partition_count, topic_ids)`, and start it again whenever `topics` change."""

    async def run_until_changed(partition_count: int) -> None:
        async with connect_client(cluster) as client:
            await _TopicWatcher(client, cluster, topics).run(service, partition_count)

    while True:
        await run_with_reconnect(cluster, run_until_changed, required=topics)


class _TopicWatcher:
    def __init__(
        self, client: AIOKafkaClient, cluster: KafkaConfig, topics: Collection[Topic]
    ) -> None:
        self._client = client
        self._cluster = cluster
        self._topics = topics

    async def run(self, service: Service, partition_count: int) -> None:
        """Return when the topics have changed and `service` has been cancelled."""
        initial = await self._fetch_initial_metadata(partition_count)
        topic_ids = {topic: metadata.id for topic, metadata in initial.items()}
        try:
            await run_tasks(service(partition_count, topic_ids), self._raise_on_change(initial))
        except _TopicsChangedError as change:
            logger.warning("reconnecting, because %s", change)
        except Exception:
            # The service may fail on a changed topic before the next poll sees the change.
            if not (description := await self._describe_change(initial)):
                raise
            logger.warning("reconnecting, because %s", description)
        with suppress(TimeoutError, KafkaError):
            async with asyncio.timeout(RECREATION_TIMEOUT_S):
                while len(await self._fetch_metadata()) < len(self._topics):  # noqa: ASYNC110
                    await asyncio.sleep(POLL_INTERVAL_S)

    async def _fetch_metadata(self) -> dict[Topic, TopicMetadata]:
        return await fetch_topic_metadata(self._client, self._cluster, self._topics)

    async def _fetch_initial_metadata(self, partition_count: int) -> dict[Topic, TopicMetadata]:
        try:
            metadata = await self._fetch_metadata()
        except KafkaError as error:
            if not error.retriable:
                raise
            raise NoBrokerError(f"cannot describe the topics: {error}") from error
        for topic in self._topics:
            if topic not in metadata or metadata[topic].partition_count != partition_count:
                name = self._cluster.get_topic_name(topic)
                raise NoBrokerError(f"{name} does not have {partition_count} partitions yet")
        return metadata

    async def _raise_on_change(self, initial: Mapping[Topic, TopicMetadata]) -> None:
        while True:
            await asyncio.sleep(POLL_INTERVAL_S)
            if description := await self._describe_change(initial):
                raise _TopicsChangedError(description)

    async def _describe_change(self, initial: Mapping[Topic, TopicMetadata]) -> str | None:
        """Return None if the topics equal `initial`, or if no broker answers."""
        try:
            current = await self._fetch_metadata()
        except KafkaError:
            await self._client.force_metadata_update()  # The broker may have left the cluster.
            return None
        for topic, metadata in initial.items():
            name = self._cluster.get_topic_name(topic)
            if topic not in current:
                return f"{name} was deleted"
            if current[topic].id != metadata.id:
                return f"{name} was re-created"
            if current[topic] != metadata:
                return f"{name} now has {current[topic].partition_count} partitions"
        return None
