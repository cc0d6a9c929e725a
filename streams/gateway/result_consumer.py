"""Consumes the result topics into a `MatchStore`.

History is read one partition at a time, starting with that of the selected match. That match is
therefore back on air at once after a restart, however many other matches there are.
"""

import logging
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Final, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from touchline.operators.errors import InputError
from touchline.streams.clock import get_time_ms
from touchline.streams.gateway.state.frame_cache import WINDOW_RETENTION_S
from touchline.streams.gateway.state.match_store import MATCH_RETENTION_MS, MatchStore
from touchline.streams.kafka.clients import open_consumer, order_partitions
from touchline.streams.kafka.topic_ids import TopicId
from touchline.streams.kafka.topic_watcher import run_with_topics
from touchline.streams.kafka.topics import RESULTS, KafkaConfig, Topic
from touchline.streams.tasks import run_tasks


class HistoryLimit(NamedTuple):
    """Bounds the history that is read from each partition of a topic."""

    max_age_ms: int
    max_record_count: int


HISTORY_LIMITS: Final[dict[Topic, HistoryLimit]] = {
    "match-results": HistoryLimit(MATCH_RETENTION_MS, sys.maxsize),
    # A fast replay can publish millions of frames within the age limit.
    "frame-results": HistoryLimit(WINDOW_RETENTION_S * 1000, 50_000),
}
FETCH_WAIT_MS: Final = 50  # It is short because a resumed partition waits for the pending fetch.

logger = logging.getLogger(__name__)


@dataclass
class _Progress:
    """Records what has been consumed. After a reconnection, reading continues from `offsets`."""

    topic_ids: Mapping[Topic, TopicId] = field(default_factory=dict)
    offsets: dict[TopicPartition, int] = field(default_factory=dict)


async def consume_results(
    cluster: KafkaConfig, match_store: MatchStore, first_match_id: str | None
) -> None:
    """Fill `match_store` until cancelled, and reconnect whenever the result topics change.

    The history of the partition that holds `first_match_id` is read first.
    """
    match_store.is_loading = True
    consume = partial(_consume_topics, cluster, match_store, first_match_id, _Progress())
    await run_with_topics(cluster, RESULTS, consume)


async def _consume_topics(
    cluster: KafkaConfig,
    match_store: MatchStore,
    first_match_id: str | None,
    progress: _Progress,
    partition_count: int,
    topic_ids: Mapping[Topic, TopicId],
) -> None:
    if topic_ids != progress.topic_ids:
        # Epochs restart in re-created topics, so the old results would outrank the new ones.
        match_store.clear()
        progress.topic_ids = topic_ids
        progress.offsets = {}
    async with AsyncExitStack() as connections:
        readers = []
        for topic in RESULTS:
            consumer = await connections.enter_async_context(open_consumer(cluster, FETCH_WAIT_MS))
            reader = _TopicReader(consumer, cluster.get_topic_name(topic), match_store)
            await reader.seek_to_history(partition_count, HISTORY_LIMITS[topic], progress.offsets)
            readers.append(reader)
        for partition in order_partitions((first_match_id or "").encode(), partition_count):
            match_ids: set[str] = set()
            await run_tasks(*(reader.read_history(partition, match_ids) for reader in readers))
            for match_id in match_ids:
                match_store.mark_loaded(match_id, get_time_ms())
        match_store.is_loading = False
        try:
            await run_tasks(*(reader.read_forever() for reader in readers))
        finally:
            match_store.is_loading = True
            for reader in readers:
                progress.offsets |= reader.offsets


class _TopicReader:
    """Reads one topic with its own consumer, since a fetch is slower for each added partition."""

    def __init__(self, consumer: AIOKafkaConsumer, topic: str, match_store: MatchStore) -> None:
        self._consumer = consumer
        self._topic = topic
        self._match_store = match_store
        self._history_end_offsets: dict[TopicPartition, int] = {}
        self.offsets: dict[TopicPartition, int] = {}  # Each follows the last record applied.

    async def seek_to_history(
        self,
        partition_count: int,
        limit: HistoryLimit,
        resume_offsets: Mapping[TopicPartition, int],
    ) -> None:
        """Seek each partition to the start of its history, and pause it until `read_history`."""
        consumer = self._consumer
        topic_partitions = [TopicPartition(self._topic, index) for index in range(partition_count)]
        consumer.assign(topic_partitions)
        consumer.pause(*topic_partitions)
        self._history_end_offsets = await consumer.end_offsets(topic_partitions)
        start_times_ms = dict.fromkeys(topic_partitions, get_time_ms() - limit.max_age_ms)
        for topic_partition, oldest in (await consumer.offsets_for_times(start_times_ms)).items():
            end_offset = self._history_end_offsets[topic_partition]
            if oldest:
                start_offset = max(oldest.offset, end_offset - limit.max_record_count)
            else:
                start_offset = end_offset
            if (resume_offset := resume_offsets.get(topic_partition, 0)) <= end_offset:
                start_offset = max(start_offset, resume_offset)
            consumer.seek(topic_partition, start_offset)

    async def read_history(self, partition: int, match_ids: set[str]) -> None:
        """Read the history of `partition`, and add the ids of its matches to `match_ids`."""
        topic_partition = TopicPartition(self._topic, partition)
        end_offset = self._history_end_offsets[topic_partition]
        self._consumer.resume(topic_partition)
        while await self._consumer.position(topic_partition) < end_offset:
            match_ids |= await self._read_batch(history_partition=partition)

    async def read_forever(self) -> None:
        while True:
            await self._read_batch()

    async def _read_batch(self, history_partition: int | None = None) -> set[str]:
        """Apply one fetch, and return the match ids that it had from `history_partition`."""
        match_ids = set()
        batches = await self._consumer.getmany(timeout_ms=200, max_records=500)
        for topic_partition, records in batches.items():
            now_ms = get_time_ms()
            is_history = topic_partition.partition == history_partition
            self.offsets[topic_partition] = records[-1].offset + 1
            for record in records:
                match_id = (record.key or b"").decode(errors="replace")
                value = record.value or b""
                try:
                    self._match_store.apply(match_id, value, now_ms, is_history=is_history)
                except InputError as error:
                    logger.warning("%s, offset %d: %s", record.topic, record.offset, error)
                if is_history:
                    match_ids.add(match_id)
        return match_ids
