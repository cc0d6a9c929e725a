"""Configures Faust for group membership, co-partitioned assignment and fetching only.

Faust's tables and sends can both lose or repeat work in a rebalance, so state, commits and sends
belong to `Partition`. This is the only module that uses private names of Faust.
"""

import asyncio
import logging
import os
import socket
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Final, Protocol, cast

import faust
import msgspec
import uvloop
from aiokafka import TopicPartition
from aiokafka.errors import (
    FencedInstanceIdError,
    GroupAuthorizationFailedError,
    IllegalStateError,
    InvalidSessionTimeoutError,
    KafkaError,
)
from aiokafka.protocol.fetch import FetchRequest
from faust.assignor import PartitionAssignor
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.transport.utils import DefaultSchedulingStrategy
from faust.types import TP
from mode import CrashingSupervisor

from touchline.operators.errors import TouchlineError
from touchline.streams.kafka.admin import NoBrokerError, fetch_members
from touchline.streams.kafka.clients import convert_record
from touchline.streams.kafka.topics import INPUTS, InputRecord, KafkaConfig
from touchline.streams.worker.credentials import build_credentials

_FETCH_WAIT_S: Final = 0.2
_FETCH_PAUSE_S: Final = 0.008

logger = logging.getLogger(__name__)


class PartitionHandler(Protocol):
    def assign_partitions(
        self, numbers: set[int], generation: int, member_urls: list[str]
    ) -> None: ...

    async def activate_partitions(self, numbers: set[int]) -> Mapping[TP, int]:
        """Restore those of `numbers` that have no state, and return the next offsets to read."""

    def pause_partitions(self) -> None: ...

    async def process_batch(self, number: int, batch: list[InputRecord]) -> None: ...


class _WholeFetchScheduler(DefaultSchedulingStrategy):
    """Emits one event for a whole fetch, since Faust spends 140 µs on every event."""

    def iterate(self, records: Mapping[TP, list[Any]]) -> Iterator[tuple[TP, Any]]:
        if batches := {
            topic_partition: batch for topic_partition, batch in records.items() if batch
        }:
            yield next(iter(batches)), batches


class _EmptyTableManager(TableManager):
    logger = logging.getLogger("faust")

    async def on_start(self) -> None:
        """Skip the second for which Faust waits for table declarations, which delays a restart."""
        await self._update_channels()
        await self.recovery.start()


class _Assignor(PartitionAssignor):
    def on_assignment(self, assignment: Any) -> None:
        """Faust asserts that the assignment has this worker's URL.

        A worker that restarts under its name receives the assignment of its predecessor, whose
        URL has another start time.
        """
        metadata = msgspec.json.decode(zlib.decompress(assignment.user_data))
        metadata["external_topic_distribution"].pop(metadata["url"], None)
        metadata["url"] = str(self.app.conf.canonical_url)
        assignment.user_data = zlib.compress(msgspec.json.encode(metadata))
        super().on_assignment(assignment)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    logger = logging.getLogger("faust")

    start_error: Exception | None = None

    async def on_start(self) -> None:
        """Leave a failure to `check_membership`, since a crashed thread prints tracebacks."""
        try:
            await super().on_start()
        except Exception as error:
            self.start_error = error
            await self.wait()

    def _create_worker_consumer(self, transport: Any) -> Any:
        """Set the options for which Faust has no settings."""
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        consumer._fetch_max_wait_ms = round(1000 * _FETCH_WAIT_S)  # A seek waits for the fetch.
        # Faust's setting is in seconds, and its conversion can round below the broker's minimum.
        consumer._session_timeout_ms = cast(Consumer, self.consumer).session_timeout_ms
        consumer._client.send = partial(_send_throttled_fetch, consumer._client.send)
        return consumer


async def _send_throttled_fetch(send: Any, node: int, request: Any, **options: Any) -> Any:
    if not isinstance(request, FetchRequest):
        return await send(node, request, **options)
    # An immediate fetch would take the GIL from the frames that have just arrived. A round trip
    # also costs as much as several frames, so the pause lets a busy worker batch them.
    await asyncio.sleep(_FETCH_PAUSE_S)
    response = await send(node, request, **options)
    # aiokafka iterates over every partition, although most have neither an error nor records.
    for _, partitions in response.topics:
        partitions[:] = [entry for entry in partitions if entry[1] or entry[-1]]
    return response


class Consumer(driver.Consumer):
    cluster: KafkaConfig
    handler: PartitionHandler
    session_timeout_ms: int

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._is_assigned = False
        self._is_replaced = False
        self._member_id = ""
        self.idle_event = asyncio.Event()  # It is set when the last fetch has been processed.
        self.idle_event.set()
        self._position_lock = asyncio.Lock()  # A fetch must not overlap a seek.
        self.seek_count = 0
        self._fetch_seek_count = 0  # It is the value of `seek_count` during the last fetch.
        self._record_end_offsets: dict[TP, int] = {}  # Each follows the last fetched record.

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(
            self, loop=self.loop, thread_loop=uvloop.new_event_loop(), beacon=self.beacon
        )

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        was_assigned = self._is_assigned
        self._is_assigned = False
        self.stop_flow()
        await super().on_partitions_revoked(revoked)
        self.handler.pause_partitions()
        if was_assigned and await self._is_fenced():
            self._is_replaced = True
            self.clear_group_instance_id()

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        member_urls = list(cast(_Assignor, self.app.assignor).external_topic_distribution)
        numbers = {topic_partition.partition for topic_partition in assigned}
        self.handler.assign_partitions(numbers, generation_id, member_urls)
        self._is_assigned = True
        self._member_id = self._coordinator.member_id
        await super().on_partitions_assigned(assigned, generation_id)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Seek to the handler's offsets instead of the group's. Every rewind calls this."""
        async with self._position_lock:
            if self._is_assigned:
                numbers = {topic_partition.partition for topic_partition in self.assignment()}
                offsets = await self.handler.activate_partitions(numbers)
                if offsets and self._is_assigned:
                    self.seek_count += 1
                    self._record_end_offsets = dict(offsets)
                    with suppress(IllegalStateError):  # A rebalance has begun, and will seek.
                        await self.seek_wait(offsets)
            return {}

    async def commit_if_owner(self, offsets: Mapping[TP, int]) -> bool:
        """Return whether the commit succeeded. Faust's commit crashes the app after a rebalance."""
        if not self._is_assigned:
            return False  # During a rebalance, the consumer's thread is waiting for this thread.

        async def try_commit() -> bool:
            try:
                await self._client.commit(
                    {TopicPartition(*key): offset for key, offset in offsets.items()}
                )
            except KafkaError:
                return False
            return True

        return bool(await self._thread.call_thread(try_commit))

    def check_membership(self) -> None:
        """Raise a fatal error in connecting or joining, and clear a transient one.

        After an error in joining, aiokafka waits until it is retrieved, which Faust never does.
        """
        if start_error := cast(_ConsumerThread, self._thread).start_error:
            raise start_error
        if not (coordinator := self._coordinator):
            return
        error = coordinator._pending_exception
        task = coordinator._coordination_task
        # This error is not cleared, since joining again would fence the other worker in turn.
        if isinstance(error, FencedInstanceIdError) or self._is_replaced:
            raise TouchlineError("another worker is running under this one's --name")
        if isinstance(error, InvalidSessionTimeoutError):
            raise NoBrokerError(
                f"the broker no longer accepts a session timeout of {self.session_timeout_ms} ms"
            )
        if isinstance(error, GroupAuthorizationFailedError) or task.done():
            raise TouchlineError(f"this worker cannot join its group: {error or task.exception()}")

        def clear_error() -> None:
            with suppress(KafkaError):
                coordinator.check_errors()

        if error:
            logger.warning("joining the group again, after %s", error)
            self._thread.thread_loop.call_soon_threadsafe(clear_error)

    def clear_group_instance_id(self) -> None:
        """A static member sends no LeaveGroup, so its matches would wait for its session to end."""
        if self._coordinator:
            self._coordinator._group_instance_id = None

    async def _is_fenced(self) -> bool:
        """Return whether another member now has this worker's name.

        aiokafka treats that as an expired session, so the two would fence each other endlessly.
        """
        name = self._coordinator._group_instance_id
        if name and not self._coordinator.member_id:
            with suppress(NoBrokerError, KafkaError):
                members = await fetch_members(self.cluster)
                member_ids = [member.id for member in members if member.name == name]
                return bool(member_ids) and self._member_id not in member_ids
        return False

    @property
    def _client(self) -> Any:
        """This is aiokafka's consumer, or None before the thread has started."""
        return self._thread._consumer

    @property
    def _coordinator(self) -> Any:
        """This is None until the consumer has connected."""
        return self._client and self._client._coordinator

    def find_lagging_positions(self, end_offsets: Mapping[TopicPartition, int]) -> dict[TP, int]:
        """Return the fetch positions below `end_offsets`. Transaction markers count as fetched."""
        positions = self._get_positions(end_offsets)
        return {key: position for key, position in positions.items() if position < end_offsets[key]}

    async def find_empty_ranges(self) -> dict[TP, range]:
        """Return the offsets between each partition's last fetched record and its position.

        They hold transaction markers, aborted or undecodable batches, or were deleted.
        """
        async with self._position_lock:
            positions = self._get_positions(self._record_end_offsets)
            ranges = {
                key: range(self._record_end_offsets[key], end) for key, end in positions.items()
            }
        return {key: offsets for key, offsets in ranges.items() if offsets}

    def _get_positions(self, partitions: Iterable[TP]) -> dict[TP, int]:
        subscription = self._client._subscription.subscription
        assignment = subscription and subscription.assignment
        states = {key: assignment.state_value(key) for key in partitions} if assignment else {}
        return {key: state._position or 0 for key, state in states.items() if state}

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:  # noqa: ASYNC109
        """Fetch only after the last fetch is processed, so that a backlog stays in the broker."""
        with suppress(TimeoutError):  # A rebalance may have dropped the last fetch.
            async with asyncio.timeout(_FETCH_WAIT_S):
                await self.idle_event.wait()
        async with self._position_lock:
            records = await super()._getmany(active_partitions, _FETCH_WAIT_S)
            self._fetch_seek_count = self.seek_count
            for topic_partition, batch in records.items():
                self._record_end_offsets[topic_partition] = batch[-1].offset + 1
        if records:
            # Faust would drop a batch that ends below these offsets, even after a rewind.
            self._read_offset.clear()
            self.idle_event.clear()
        return records

    def _to_message(self, tp: TP, record: Any) -> Any:
        message: Any = super()._to_message(tp, record[tp][-1])
        message.key = None
        message.value = None
        message.headers = {"batches": [], "seek_count": self._fetch_seek_count}
        for topic_partition, batch in record.items():
            topic = self.cluster.parse_topic_name(topic_partition.topic)
            message.headers["batches"].append(
                (topic_partition.partition, [convert_record(topic, entry) for entry in batch])
            )
        return message


def build_app(
    cluster: KafkaConfig,
    handler: PartitionHandler,
    data_directory: str,
    name: str | None,
    member_url: str,
    session_timeout_ms: int,
) -> faust.App:
    app = faust.App(
        cluster.prefix,
        broker=[f"kafka://{server}" for server in cluster.servers],
        broker_credentials=build_credentials(cluster.security),
        broker_client_id=name or f"{socket.gethostname()}-{os.getpid()}",
        datadir=data_directory,
        consumer_group_instance_id=name,
        canonical_url=member_url,
        broker_heartbeat_interval=0.2,
        broker_rebalance_timeout=10,
        # Fetches are small, so that one match's backlog delays a live match only briefly.
        broker_max_poll_records=200,
        consumer_max_fetch_size=64 * 1024,
        broker_commit_livelock_soft_timeout=10**9,
        stream_buffer_maxsize=32,
        stream_wait_empty=False,
        web_enabled=False,
        topic_disable_leader=True,
        topic_allow_declare=False,
        agent_supervisor=CrashingSupervisor,
        PartitionAssignor=_Assignor,
        TableManager=_EmptyTableManager,
        ConsumerScheduler=_WholeFetchScheduler,
    )
    transport = driver.Transport(app.conf.broker_consumer, app, loop=asyncio.get_running_loop())
    attributes = {"cluster": cluster, "handler": handler, "session_timeout_ms": session_timeout_ms}
    transport.Consumer = type("Consumer", (Consumer,), attributes)  # type: ignore[misc]
    app.transport = transport
    inputs = app.topic(
        *map(cluster.get_topic_name, INPUTS),
        key_serializer="raw",
        value_serializer="raw",
        acks=False,
    )

    # The agent must not yield, since Faust would send the value to a topic named by a header.
    @app.agent(inputs, name="matches")
    async def process_fetches(stream: Any) -> None:
        consumer = cast(Consumer, app.consumer)
        async for event in stream.events():
            message = event.message
            for partition, batch in message.headers["batches"]:
                # A batch that was fetched before the last seek will be fetched again.
                is_current = message.headers["seek_count"] == consumer.seek_count
                if is_current and message.generation_id == app.consumer_generation_id:
                    await handler.process_batch(partition, batch)
            consumer.idle_event.set()

    return app
