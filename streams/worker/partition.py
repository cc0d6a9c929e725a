"""One partition while this worker owns it. The order of a take-over and of a commit is here."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from typing import Final, Self

from touchline.operators.errors import TouchlineError
from touchline.operators.settings import Settings
from touchline.streams.checkpoints import (
    EPOCH_MARKER,
    Checkpoint,
    Checkpointer,
    find_newest_manifest,
)
from touchline.streams.clock import get_time_ms
from touchline.streams.kafka.clients import Sender
from touchline.streams.kafka.topic_ids import TopicId
from touchline.streams.kafka.topics import InputRecord, KafkaConfig, OutputRecord, Topic
from touchline.streams.model_registry import ModelRegistry
from touchline.streams.processor import PartitionProcessor
from touchline.streams.runs.directory import RunDirectory
from touchline.streams.worker import metrics
from touchline.streams.worker.manifest_checks import find_invalid_manifests, find_restart_offsets
from touchline.streams.worker.restore_reader import RestoreReader

IDLE_RUN_TIMEOUT_MS: Final = 3 * 3600 * 1000  # This exceeds any half-time or weather delay.
# During play only every fourth tick takes a checkpoint, since each chunk slows a restore.
ACTIVE_CHECKPOINT_TICKS: Final = 4

# It commits a partition's offsets to the group, and returns False if the partition was revoked.
type CommitOffsets = Callable[[int, Mapping[Topic, int]], Awaitable[bool]]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerContext:
    """What all partitions of a worker share."""

    cluster: KafkaConfig
    partition_count: int
    topic_ids: Mapping[Topic, TopicId]
    settings: Settings
    models: ModelRegistry
    open_reader: Callable[[], AbstractAsyncContextManager[RestoreReader]]
    get_time_ms: Callable[[], int] = get_time_ms


class Partition:
    def __init__(
        self,
        context: WorkerContext,
        sender: Sender,
        commit_offsets: CommitOffsets,
        number: int,
        epoch: int,
        records: Mapping[bytes, bytes],
    ) -> None:
        self._context = context
        self._sender = sender
        self._commit_offsets = commit_offsets
        self._number = number
        self._epoch = epoch
        self._output_lock = asyncio.Lock()
        self._has_changed = False  # This is reset by each checkpoint.
        self._is_active = False  # This is reset by each tick.
        self._ticks_since_checkpoint = 0
        self.is_abandoned = False  # It has failed, and will be restored again as a new object.

        manifest = find_newest_manifest(records)
        self.offsets = manifest.offsets
        self.processor = self._create_processor()
        self._checkpointer = Checkpointer(epoch, records, context.topic_ids)
        self._checkpointer.restore_processor(
            self.processor, manifest, records, context.get_time_ms()
        )

    @classmethod
    async def take_over(
        cls, context: WorkerContext, sender: Sender, commit_offsets: CommitOffsets, number: int
    ) -> Self | None:
        """Restore partition `number`. Return None if it was revoked, or the call must repeat."""
        # 1. Write the epoch marker. The commit in step 3 proves that this worker owned the
        #    partition at the time, so every later owner has a higher epoch.
        epoch = await sender.append(EPOCH_MARKER, number)
        # 2. Restore the newest valid checkpoint.
        async with context.open_reader() as reader:
            records = await reader.read_checkpoint_records(number)
            invalid_manifests = find_invalid_manifests(records, context.topic_ids)
            for key in invalid_manifests:
                del records[key]
            restart_offsets = find_restart_offsets(
                find_newest_manifest(records),
                context.topic_ids,
                await reader.fetch_input_end_offsets(number),
            )
            partition = cls(context, sender, commit_offsets, number, epoch, records)
            if number > 0 and records.keys() == {EPOCH_MARKER.key}:
                await partition._copy_routes(reader)
            del records
        # 3. Commit, and only then discard what is invalid.
        if not await commit_offsets(number, partition.offsets):
            return None
        await partition._delete_manifests(invalid_manifests)
        if restart_offsets:
            await partition._discard_state(restart_offsets)
        # 4. Write a manifest before any result, so that no later owner restores an older epoch.
        await partition._write_checkpoint(partition._build_checkpoint())
        # The results that follow a discarded state need a higher epoch than its failures.
        return None if restart_offsets else partition

    async def process_batch(self, batch: list[InputRecord]) -> None:
        async with self._output_lock:
            now_ms = self._context.get_time_ms()
            self.processor.model = self._context.models.current
            records = [record for record in batch if record.offset >= self.offsets[record.topic]]
            for record in records:
                try:
                    self.processor.handle(record, now_ms)
                except Exception:
                    self._fail_match(record)
                self.offsets[record.topic] = record.offset + 1
            if records:
                self._has_changed = True
                self._is_active = True
            await self._send_output()
        metrics.count_processed(records, self._context.get_time_ms())

    def skip_to_offset(self, topic: Topic, offset: int) -> None:
        """Advance over offsets that hold no message, such as the markers of transactions."""
        if offset > self.offsets[topic]:
            self.offsets[topic] = offset
            self._has_changed = True

    async def republish_results(self, count: int) -> bool:
        """Republish up to `count` passes of a restored run. Return whether any run needed it."""
        async with self._output_lock:
            has_republished = self.processor.republish_results(count)
            # `export` waits for a manifest in which the run is announced.
            self._has_changed |= has_republished
            await self._send_output()
        return has_republished

    async def fail_open_runs(self, cause: str) -> None:
        """Fail every open match, because input that it may depend on has been lost."""
        async with self._output_lock:
            runs = list(self.processor.runs.values())
            match_ids = [run.key.decode(errors="replace") for run in runs]
            logger.error("partition %d: %s; failed matches: %s", self._number, cause, match_ids)
            metrics.count_error("offset_out_of_range")
            for run in runs:
                self.processor.fail_run(run, self._context.get_time_ms())
            self._has_changed = True
            await self._send_output()

    async def handle_tick(self) -> None:
        """Expire idle runs, and write a checkpoint if one is due. Calls must not overlap."""
        # 1. Capture the state with its offsets, at a moment when all its results are queued.
        async with self._output_lock:
            now_ms = self._context.get_time_ms()
            self.processor.expire_idle_runs(now_ms - IDLE_RUN_TIMEOUT_MS, now_ms)
            await self._send_output()
            self._ticks_since_checkpoint += 1
            is_due = self._is_checkpoint_due()
            self._is_active = False
            if not is_due:
                return
            self._has_changed = False
            self._ticks_since_checkpoint = 0
            checkpoint = self._build_checkpoint()
        await self._write_checkpoint(checkpoint)

    async def _write_checkpoint(self, checkpoint: Checkpoint) -> None:
        # 2. Wait until the broker has those results and the new chunks.
        await self._sender.send(checkpoint.chunks, self._number)
        await self._sender.flush()
        # 3. Write the manifest, which makes the checkpoint valid.
        await self._sender.append(checkpoint.manifest, self._number)
        # 4. Commit the offsets, which lag monitors read. If that succeeds, the next owner will see
        #    this manifest, so the records that it no longer refers to can be deleted.
        if not self.is_abandoned and await self._commit_offsets(self._number, checkpoint.offsets):
            await self._sender.send(checkpoint.deletions, self._number)
            self._checkpointer.mark_deleted(checkpoint)

    def _is_checkpoint_due(self) -> bool:
        """A checkpoint is due as soon as input stops, because `export` may be waiting for it."""
        if self._is_active and self._ticks_since_checkpoint < ACTIVE_CHECKPOINT_TICKS:
            return False
        return self._has_changed or self._checkpointer.has_obsolete_keys

    def _build_checkpoint(self) -> Checkpoint:
        return self._checkpointer.build_checkpoint(self.processor, self.offsets)

    async def _copy_routes(self, reader: RestoreReader) -> None:
        """A partition that was just added has missed the routes of the runs that are open."""
        with suppress(TouchlineError):  # The owner of partition 0 reports its damaged manifest.
            manifest = await reader.read_last_manifest(0)
            self.processor.directory = RunDirectory(
                entry for entry in manifest.directory if entry.partition != self._number
            )

    def _create_processor(self) -> PartitionProcessor:
        context = self._context
        model = context.models.current
        return PartitionProcessor(
            context.settings, model, self._epoch, self._number, context.partition_count
        )

    def _fail_match(self, record: InputRecord) -> None:
        """Fail the match of a `record` that raised, since a retry would raise again."""
        message = "partition %d: cannot process %s offset %d of match %r"
        logger.exception(message, self._number, record.topic, record.offset, record.key)
        metrics.count_error("internal")
        for run in [run for run in self.processor.runs.values() if run.key == record.key]:
            self.processor.fail_run(run, self._context.get_time_ms())

    async def _delete_manifests(self, reasons: Mapping[bytes, str]) -> None:
        """Without a valid manifest, the state is rebuilt from the start of the input topics."""
        for key, reason in reasons.items():
            await self._sender.append(OutputRecord("checkpoints", key, None), self._number)
            logger.error("partition %d: discarding checkpoint %r: %s", self._number, key, reason)
            metrics.count_error("invalid_checkpoint")

    async def _discard_state(self, restart_offsets: Mapping[Topic, int]) -> None:
        if self.processor.runs or any(self.offsets[topic] for topic in restart_offsets):
            names = " and ".join(map(self._context.cluster.get_topic_name, restart_offsets))
            await self.fail_open_runs(f"the checkpoint is of a deleted or truncated log of {names}")
        self.processor = self._create_processor()
        self.offsets.update(restart_offsets)

    async def _send_output(self) -> None:
        output = self.processor.take_output()
        metrics.count_rejects(output)
        await self._sender.send(output, self._number)
