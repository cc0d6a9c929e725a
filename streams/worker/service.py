"""Starts a worker's clients and background tasks, reports its health, and stops it."""

import asyncio
import gc
import logging
import tempfile
from collections.abc import Mapping
from functools import partial
from typing import Final, cast

from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaConnectionError, KafkaError, KafkaTimeoutError
from faust.types import TP

from touchline.operators.errors import TouchlineError
from touchline.operators.settings import Settings
from touchline.streams.kafka.batches import skip_undecodable_batches
from touchline.streams.kafka.clients import open_consumer
from touchline.streams.kafka.topic_ids import TopicId
from touchline.streams.kafka.topic_watcher import run_with_topics
from touchline.streams.kafka.topics import ALL_TOPICS, KafkaConfig, Topic
from touchline.streams.model_registry import ModelRegistry
from touchline.streams.tasks import run_tasks
from touchline.streams.worker import metrics
from touchline.streams.worker.allocator import configure_allocator
from touchline.streams.worker.faust_app import Consumer, build_app
from touchline.streams.worker.group import DEFAULT_SESSION_TIMEOUT_MS, Membership
from touchline.streams.worker.health import Health
from touchline.streams.worker.partition import WorkerContext
from touchline.streams.worker.partition_manager import PartitionManager
from touchline.streams.worker.restore_reader import open_restore_reader
from touchline.streams.worker.senders import SenderPool, open_sender_pool

MAX_CONCURRENT_RESTORES: Final = 4
MEMBERSHIP_CHECK_INTERVAL_S: Final = 0.5
PROBE_TIMEOUT_S: Final = 5.0
STOP_TIMEOUT_S: Final = 5.0

logger = logging.getLogger(__name__)


async def run_worker(
    cluster: KafkaConfig, settings: Settings, name: str | None, health: Health
) -> None:
    """Run until cancelled, and reconnect whenever the topics change."""
    configure_allocator()
    skip_undecodable_batches(partial(metrics.count_error, "undecodable_batch"))
    service = partial(_run_in_group, cluster, Membership(settings), name, health)
    await run_with_topics(cluster, ALL_TOPICS, service)


async def _run_in_group(
    cluster: KafkaConfig,
    membership: Membership,
    name: str | None,
    health: Health,
    partition_count: int,
    topic_ids: Mapping[Topic, TopicId],
) -> None:
    health.start_monitoring()
    session_timeout_ms = await membership.prepare_join(cluster, health)
    if session_timeout_ms != DEFAULT_SESSION_TIMEOUT_MS:
        message = "using a session timeout of %d ms, the broker's group.min.session.timeout.ms"
        logger.info(message, session_timeout_ms)
    models = ModelRegistry()
    open_reader = partial(open_restore_reader, cluster, asyncio.Semaphore(MAX_CONCURRENT_RESTORES))
    context = WorkerContext(
        cluster, partition_count, topic_ids, membership.settings, models, open_reader
    )
    with tempfile.TemporaryDirectory(prefix="touchline-") as data_directory:
        async with (
            open_sender_pool(cluster) as senders,
            open_consumer(cluster) as model_consumer,
            open_consumer(cluster) as probe_consumer,
        ):
            await models.read_history(model_consumer, cluster)
            worker = Worker(context, membership, senders, data_directory, name, session_timeout_ms)
            # Otherwise every full collection would traverse numba and Faust while frames wait.
            gc.freeze()
            await run_tasks(
                worker.run(health, probe_consumer),
                worker.watch_membership(),
                worker.partitions.republish_results(),
                worker.partitions.retry_suspended(),
                models.follow_updates(model_consumer),
            )


class Worker:
    def __init__(
        self,
        context: WorkerContext,
        membership: Membership,
        senders: SenderPool,
        data_directory: str,
        name: str | None,
        session_timeout_ms: int,
    ) -> None:
        self.partitions = PartitionManager(context, membership, senders, self._get_consumer)
        self._app = build_app(
            context.cluster,
            self.partitions,
            data_directory,
            name,
            membership.url,
            session_timeout_ms,
        )
        self._lagging_positions: dict[TP, int] = {}

    async def run(self, health: Health, probe_consumer: AIOKafkaConsumer) -> None:
        try:
            await self._app.start()
            # Faust's producer may have lost the broker. The caller waits for it after these errors.
            if isinstance(self._app.crash_reason, KafkaConnectionError | KafkaTimeoutError):
                raise self._app.crash_reason
            while not self._app.crashed:
                await self.partitions.run_ticks()
                await self.partitions.skip_empty_ranges()
                self.partitions.update_gauges()
                is_progressing = await self._is_making_progress(probe_consumer)
                # A restart would not repair a suspended partition, so it does not affect /health.
                health.is_ready = is_progressing and not self.partitions.is_fully_suspended
                if is_progressing:
                    health.record_progress()
            raise TouchlineError(f"the worker has failed: {self._app.crash_reason!r}")
        finally:
            health.is_ready = False
            self.partitions.close()
            self._get_consumer().clear_group_instance_id()
            # Faust may never finish stopping while its broker is unreachable.
            await asyncio.wait([asyncio.create_task(self._app.stop())], timeout=STOP_TIMEOUT_S)

    async def watch_membership(self) -> None:
        """Raise if the worker cannot stay in its group. `run` is blocked until it has joined."""
        while True:
            await asyncio.sleep(MEMBERSHIP_CHECK_INTERVAL_S)
            if self.partitions.fatal_error:
                raise self.partitions.fatal_error
            if not self._app.crashed:  # `run` reports the cause of a crash.
                self._get_consumer().check_membership()

    def _get_consumer(self) -> Consumer:
        return cast(Consumer, self._app.consumer)

    async def _is_making_progress(self, probe_consumer: AIOKafkaConsumer) -> bool:
        """Return whether the broker responds, and input was fetched if any was waiting."""
        try:
            async with asyncio.timeout(PROBE_TIMEOUT_S):
                end_offsets = await self.partitions.check_end_offsets(probe_consumer)
        except KafkaError, TimeoutError:
            return False
        previous = self._lagging_positions
        self._lagging_positions = self._get_consumer().find_lagging_positions(end_offsets)
        is_stalled = bool(previous) and previous.items() <= self._lagging_positions.items()
        return self.partitions.is_assignment_complete and not is_stalled
