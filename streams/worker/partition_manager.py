"""Keeps a worker's partitions through rebalances, and confines an error to its partition.

An assigned partition is in one of three states:

    active      It receives batches and checkpoint ticks.
    paused      It keeps its state, but receives nothing until the consumer seeks to its offsets.
    suspended   It has failed and has no state. It is restored again after a backoff.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Final

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaConnectionError, KafkaTimeoutError, OffsetOutOfRangeError
from faust.types import TP

from touchline.operators.errors import TouchlineError
from touchline.streams.kafka.clients import TopicAccessError
from touchline.streams.kafka.topics import INPUTS, InputRecord, Topic
from touchline.streams.worker import metrics
from touchline.streams.worker.faust_app import Consumer
from touchline.streams.worker.group import Membership
from touchline.streams.worker.partition import Partition, WorkerContext
from touchline.streams.worker.senders import SenderPool
from touchline.streams.worker.suspensions import Suspensions

TICK_INTERVAL_S: Final = 1.0
RETRY_INTERVAL_S: Final = 0.5
REPUBLISH_DELAY_S: Final = 0.5  # A restored partition first gets this long to catch up.
REPUBLISH_PAUSE_S: Final = 0.01
REPUBLISH_RESULT_COUNT: Final = 10

logger = logging.getLogger(__name__)


class PartitionManager:
    def __init__(
        self,
        context: WorkerContext,
        membership: Membership,
        senders: SenderPool,
        get_consumer: Callable[[], Consumer],
    ) -> None:
        self._context = context
        self._cluster = context.cluster
        self._membership = membership
        self._senders = senders
        self._get_consumer = get_consumer
        self._active: dict[int, Partition] = {}
        self._paused: dict[int, Partition] = {}
        self._suspensions = Suspensions()
        self._generation = 0
        self._revocation_count = 0  # A change across an `await` means that a rebalance has begun.
        self._is_stopping = False
        self.is_assignment_complete = False
        self.fatal_error: TouchlineError | None = None

    @property
    def is_fully_suspended(self) -> bool:
        return bool(self._suspensions.partitions) and not self._active

    def assign_partitions(self, numbers: set[int], generation: int, member_urls: list[str]) -> None:
        try:
            self._membership.check_members(member_urls)
        except TouchlineError as error:
            self._set_fatal_error(error)
        self._suspensions.partitions &= numbers
        # A partition that this worker had in the previous generation has had no other owner.
        is_consecutive = generation - self._generation in (0, 1)
        self._paused = {
            number: partition
            for number, partition in self._paused.items()
            if is_consecutive and number in numbers
        }
        self._generation = generation
        self.is_assignment_complete = not numbers

    async def activate_partitions(self, numbers: set[int]) -> Mapping[TP, int]:
        if self._is_stopping:
            return {}
        self._active |= self._paused
        self._paused = {}
        revocation_count = self._revocation_count
        new_numbers = sorted(numbers - self._active.keys() - self._suspensions.partitions)
        partitions = await asyncio.gather(
            *(self._take_over(number, revocation_count) for number in new_numbers)
        )
        if revocation_count != self._revocation_count or self._is_stopping:
            return {}
        for number, partition in zip(new_numbers, partitions, strict=True):
            if partition:
                self._active[number] = partition
        if not self.is_assignment_complete:
            logger.info("working on partitions %s", ", ".join(map(str, sorted(self._active))))
        self.is_assignment_complete = True
        return self.get_offsets()

    def pause_partitions(self) -> None:
        self._revocation_count += 1
        self._paused |= self._active
        self._active = {}
        self.is_assignment_complete = False

    def close(self) -> None:
        self._is_stopping = True
        self.pause_partitions()
        self._paused.clear()  # After `gc.freeze`, the garbage collector never frees this object.
        self.update_gauges()

    async def process_batch(self, number: int, batch: list[InputRecord]) -> None:
        if partition := self._active.get(number):
            try:
                if batch[0].offset > partition.offsets[batch[0].topic]:
                    await self._check_gap(number, partition, batch[0].topic)
                await partition.process_batch(batch)
            except Exception as error:
                self._suspend_partition(number, partition, error)

    async def run_ticks(self) -> None:
        """Tick each partition once. Simultaneous checkpoints would delay frames, so they spread."""
        entries = list(self._active.items())

        async def run_tick(index: int, number: int, partition: Partition) -> None:
            await asyncio.sleep(TICK_INTERVAL_S * index / len(entries))
            if self._active.get(number) is partition:
                with self._suspend_on_error(number, partition):
                    await partition.handle_tick()

        ticks = (run_tick(index, *entry) for index, entry in enumerate(entries))
        await asyncio.gather(asyncio.sleep(TICK_INTERVAL_S), *ticks)

    async def skip_empty_ranges(self) -> None:
        """Skip offsets without messages, or the marker that ends a transaction would be lag."""
        for (name, number), offsets in (await self._get_consumer().find_empty_ranges()).items():
            topic = self._cluster.parse_topic_name(name)
            partition = self._active.get(number)
            if partition and partition.offsets[topic] in offsets:
                with self._suspend_on_error(number, partition):
                    await self._check_gap(number, partition, topic)
                    partition.skip_to_offset(topic, offsets.stop)

    async def republish_results(self) -> None:
        """Republish restored passes until cancelled, in small steps that let live frames pass."""
        while True:
            entries = list(self._active.items())
            await asyncio.sleep(REPUBLISH_DELAY_S)
            for number, partition in entries:
                with self._suspend_on_error(number, partition):
                    while self._active.get(number) is partition:
                        if not await partition.republish_results(REPUBLISH_RESULT_COUNT):
                            break
                        await asyncio.sleep(REPUBLISH_PAUSE_S)

    async def retry_suspended(self) -> None:
        """Restore suspended partitions until cancelled, while the others are processed."""
        while True:
            await asyncio.sleep(RETRY_INTERVAL_S)
            for number in sorted(self._suspensions.partitions):
                if not (self.is_assignment_complete and self._suspensions.is_due(number)):
                    continue
                revocation_count = self._revocation_count
                partition = await self._take_over(number, revocation_count)
                if partition and revocation_count == self._revocation_count:
                    self._paused[number] = partition
                    self._suspensions.partitions.remove(number)
                    await self._get_consumer().seek_to_committed()

    async def check_end_offsets(self, consumer: AIOKafkaConsumer) -> dict[TopicPartition, int]:
        """Fetch and return the inputs' end offsets, export the lag, and detect truncated logs."""
        # The offsets are read first, so that they exceed the ends only after a truncation.
        offsets = self.get_offsets()
        partitions = dict(self._active)
        end_offsets: dict[TopicPartition, int] = await consumer.end_offsets(
            [TopicPartition(*key) for key in offsets]
        )
        lags = dict.fromkeys(INPUTS, 0)
        for (name, number), end_offset in end_offsets.items():
            lag = end_offset - offsets[TP(name, number)]
            if lag >= 0:
                lags[self._cluster.parse_topic_name(name)] += lag
            else:  # The log's new messages would be dropped as duplicates.
                error = OffsetOutOfRangeError(f"{name} now ends at offset {end_offset}")
                self._suspend_partition(number, partitions[number], error)
        for topic, lag in lags.items():
            metrics.LAG.labels(topic).set(lag)
        return end_offsets

    def get_offsets(self) -> dict[TP, int]:
        """Return the next offset to process in each input of each active partition."""
        offsets: dict[TP, int] = {}
        for number, partition in self._active.items():
            offsets |= self._convert_offsets(number, partition.offsets)
        return offsets

    def update_gauges(self) -> None:
        metrics.PARTITIONS.set(len(self._active))
        metrics.SUSPENDED_PARTITIONS.set(len(self._suspensions.partitions))
        processors = (partition.processor for partition in self._active.values())
        runs = (run for processor in processors for run in processor.runs.values())
        metrics.OPEN_MATCHES.set(sum(run.is_live for run in runs))

    async def _take_over(self, number: int, revocation_count: int) -> Partition | None:
        """Retry until a rebalance, since none follows a commit that failed transiently."""
        while revocation_count == self._revocation_count:
            try:
                with suppress(KafkaConnectionError, KafkaTimeoutError):
                    has_failed = self._suspensions.has_failed(number)
                    sender = await self._senders.create_sender(number, has_failed=has_failed)
                    partition = await Partition.take_over(
                        self._context, sender, self._commit_offsets, number
                    )
                    if partition:
                        metrics.RESTORES.inc()
                        return partition
            except Exception as error:
                if revocation_count == self._revocation_count:
                    self._record_failure(number, error)
                return None
            await asyncio.sleep(RETRY_INTERVAL_S)
        return None

    async def _commit_offsets(self, number: int, offsets: Mapping[Topic, int]) -> bool:
        revocation_count = self._revocation_count
        consumer = self._get_consumer()
        is_committed = await consumer.commit_if_owner(self._convert_offsets(number, offsets))
        return is_committed and revocation_count == self._revocation_count

    def _convert_offsets(self, number: int, offsets: Mapping[Topic, int]) -> dict[TP, int]:
        return {TP(self._cluster.get_topic_name(topic), number): offsets[topic] for topic in INPUTS}

    async def _check_gap(self, number: int, partition: Partition, topic: Topic) -> None:
        """Fail the open runs if input was deleted. Transactions leave harmless gaps too."""
        if partition.processor.runs:
            name = self._cluster.get_topic_name(topic)
            expected = partition.offsets[topic]
            (start,) = (await self._get_consumer().earliest_offsets(TP(name, number))).values()
            if start > expected:
                cause = f"offsets {expected} to {start - 1} of {name} were deleted by retention"
                await partition.fail_open_runs(cause)

    @contextmanager
    def _suspend_on_error(self, number: int, partition: Partition) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._suspend_partition(number, partition, error)

    def _suspend_partition(self, number: int, partition: Partition, error: Exception) -> None:
        """Drop the state of `partition`, unless it has been dropped already."""
        partition.is_abandoned = True
        for partitions in (self._active, self._paused):
            if partitions.get(number) is partition:
                del partitions[number]
                self._record_failure(number, error)

    def _record_failure(self, number: int, error: Exception) -> None:
        if isinstance(error, TopicAccessError):  # An ACL applies to every partition.
            self._set_fatal_error(error)
        else:
            self._suspensions.add_failure(number, error)

    def _set_fatal_error(self, error: TouchlineError) -> None:
        self.fatal_error = error
        self._is_stopping = True
