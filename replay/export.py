"""Reads a match's runs, recordings and results back from the topics."""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Final, NamedTuple

from aiokafka import AIOKafkaConsumer

from touchline.operators.errors import TouchlineError
from touchline.operators.match import compute_clock_ms, format_clock
from touchline.replay.recorder import record_run
from touchline.replay.recording import Recording
from touchline.replay.results.tables import ResultTables
from touchline.streams.checkpoints import Manifest
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import open_consumer, read_partition
from touchline.streams.kafka.manifests import read_last_manifest
from touchline.streams.kafka.match_log import MatchLog, RunLocation, select_run
from touchline.streams.kafka.topics import INPUTS, RESULTS, KafkaConfig, Topic
from touchline.streams.wire.inputs import decode_header, encode_key
from touchline.streams.wire.results import decode_dead_letter, decode_result_header

POLL_INTERVAL_S: Final = 0.2
_REQUIRED_TOPICS: Final[tuple[Topic, ...]] = (*INPUTS, *RESULTS, "rejects", "checkpoints")

ProgressCallback = Callable[[int, int], None]


class RecordedRun(NamedTuple):
    location: RunLocation
    started_ms: int
    recording: Recording

    def describe(self) -> str:
        started = datetime.fromtimestamp(self.started_ms / 1000, UTC)
        clocks = self.recording.tracking.clocks.tolist()
        span = f" from {format_clock(clocks[0])} to {format_clock(clocks[-1])}" if clocks else ""
        return (
            f"run {self.location.number}, started {started:%F %T} UTC: {len(clocks)} frames{span}, "
            f"{len(self.recording.events or ())} events"
        )


async def list_runs(cluster: KafkaConfig, match_id: str) -> list[RecordedRun]:
    """Return the match's runs, from the oldest to the newest, without waiting for the workers."""
    async with _open_match(cluster, match_id) as reader:
        runs = [await reader.read_run(location) for location in await reader.locate_runs()]
    return [run for run in runs if run]


async def export_run(
    cluster: KafkaConfig,
    match_id: str,
    run_number: int | None,
    timeout_s: float,
    on_progress: ProgressCallback,
) -> tuple[RecordedRun, ResultTables]:
    """Wait for the workers, and return the recording and results of run `run_number`.

    The default is the newest run with frames, so that an empty feed never hides a match. A
    `TouchlineError` is raised if the workers make no progress for `timeout_s`.
    """
    async with _open_match(cluster, match_id) as reader:
        await reader.wait_for_workers(timeout_s, on_progress)
        runs = []
        for location in reversed(await reader.locate_runs()):
            if run_number in (None, location.number) and (run := await reader.read_run(location)):
                runs.append(run)
                if len(run.recording.tracking):
                    break
        if not runs:
            subject = "no start" if run_number is None else f"no run {run_number}"
            raise TouchlineError(
                f"the topics hold {subject} of match {match_id!r}: `touchline runs` lists its runs"
            )
        run = max(runs, key=lambda run: (len(run.recording.tracking), bool(run.recording.events)))
        results = await reader.read_results(run)
    status = results.view.status
    if status is None or status.state == "failed":
        raise TouchlineError(f"run {run.location.number} failed on a worker: see the worker's log")
    return run._replace(recording=replace(run.recording, settings=status.settings)), results


@asynccontextmanager
async def _open_match(cluster: KafkaConfig, match_id: str) -> AsyncIterator[_MatchReader]:
    partition_count = await create_topics(cluster, required=_REQUIRED_TOPICS)
    async with open_consumer(cluster, fetch_wait_ms=1) as consumer:
        reader = _MatchReader(consumer, cluster, partition_count, match_id)
        await reader.find_partitions()
        yield reader


class _MatchReader:
    """Reads one match. After `wait_for_workers`, inputs and results end at the same checkpoint."""

    def __init__(
        self, consumer: AIOKafkaConsumer, cluster: KafkaConfig, partition_count: int, match_id: str
    ) -> None:
        self._consumer = consumer
        self._cluster = cluster
        self._match_id = match_id
        self._key = encode_key(match_id)
        self._log = MatchLog(consumer, cluster, partition_count, self._key)
        self._partitions: list[int] = []
        self._manifests: dict[int, Manifest] = {}

    async def find_partitions(self) -> None:
        """Find the match's partitions. Of the frames, only the unprocessed ones are searched."""
        partitions = {location.partition for location in await self._log.locate_runs()}
        for partition in set(self._log.partitions) - partitions:
            events = await self._log.read_records("events", partition)
            has_events = any(decode_header(record.value).kind != "route" for record in events)
            if has_events or await self._has_unprocessed_frames(partition):
                partitions.add(partition)
        # A worker may have opened a run while its frames were being searched.
        partitions |= {location.partition for location in await self._log.locate_runs()}
        if not partitions:
            prefix = self._cluster.prefix
            raise TouchlineError(f"the {prefix}.* topics hold no match {self._match_id!r}")
        self._partitions = sorted(partitions)

    async def locate_runs(self) -> list[RunLocation]:
        locations = {location.number: location for location in await self._log.locate_runs()}
        for partition in self._partitions:
            for record in await self._log.read_records("frames", partition):
                header = decode_header(record.value)
                if header.kind == "start" and header.run is not None:
                    unrouted = RunLocation(header.run, -1, partition, header.run, record.offset)
                    if header.run not in locations or locations[header.run].epoch < unrouted.epoch:
                        locations[header.run] = unrouted
        return sorted(locations.values())

    async def wait_for_workers(self, timeout_s: float, on_progress: ProgressCallback) -> None:
        # Opening a run appends a pin and routes, and a route makes another partition forward.
        for _ in range(2 if len(self._partitions) == 1 else 3):
            offsets = {
                (topic, partition): [
                    record.offset for record in await self._log.read_records(topic, partition)
                ]
                for partition in self._partitions
                for topic in INPUTS
            }
            await self._wait_for_offsets(offsets, timeout_s, on_progress)

    async def read_run(self, location: RunLocation) -> RecordedRun | None:
        partition = location.partition
        manifest = self._manifests.get(partition)
        records = [
            record
            for topic in INPUTS
            for record in select_run(
                await self._log.read_records(topic, partition), location.number
            )
            if manifest is None or record.offset < manifest.offsets[topic]
        ]
        rejects = await self._log.read_records("rejects", partition)
        dead_letters = (decode_dead_letter(record.value) for record in rejects)
        rejected = {(dead_letter.topic, dead_letter.offset) for dead_letter in dead_letters}
        recording = record_run(self._match_id, records, rejected)
        return RecordedRun(location, records[0].published_ms, recording) if recording else None

    async def read_results(self, run: RecordedRun) -> ResultTables:
        partition = run.location.partition
        last_result = self._manifests[partition].last_result
        last_clock = run.recording.tracking.clocks.max(initial=0)
        tables = ResultTables()
        for topic in RESULTS:
            async for record in read_partition(self._consumer, self._cluster, topic, partition):
                if record.key != self._key:
                    continue
                header = decode_result_header(record.value)
                stamp = header.stamp
                # An earlier owner of the partition may have published beyond the checkpoint.
                if (
                    stamp.run == run.location.rank
                    and (last_result is None or (stamp.epoch, stamp.sequence) <= last_result)
                    and (
                        header.kind != "frame"
                        or compute_clock_ms(header.period, header.time_s) <= last_clock
                    )
                ):
                    tables.add(record.value)
        return tables

    async def _has_unprocessed_frames(self, partition: int) -> bool:
        manifest = await read_last_manifest(self._consumer, self._cluster, partition)
        offset = manifest.offsets["frames"]
        async for record in read_partition(
            self._consumer, self._cluster, "frames", partition, offset
        ):
            if record.key == self._key:
                return True
        return False

    async def _wait_for_offsets(
        self,
        offsets: dict[tuple[Topic, int], list[int]],
        timeout_s: float,
        on_progress: ProgressCallback,
    ) -> None:
        """Wait until the checkpoints cover `offsets`. Each is written after its results."""
        loop = asyncio.get_running_loop()
        total_count = sum(map(len, offsets.values()))
        last_manifests = None
        deadline = 0.0
        while True:
            for partition in self._partitions:
                self._manifests[partition] = await read_last_manifest(
                    self._consumer, self._cluster, partition
                )
            processed_count = sum(
                bisect_left(record_offsets, self._manifests[partition].offsets[topic])
                for (topic, partition), record_offsets in offsets.items()
            )
            on_progress(processed_count, total_count)
            entries = (entry for manifest in self._manifests.values() for entry in manifest.runs)
            is_announced = all(entry.is_announced for entry in entries if entry.key == self._key)
            if processed_count == total_count and is_announced:
                return
            if self._manifests != last_manifests:
                last_manifests = dict(self._manifests)
                deadline = loop.time() + timeout_s
            elif loop.time() > deadline:
                raise TouchlineError(
                    f"no worker has made progress for {timeout_s:g} s, with "
                    f"{total_count - processed_count} messages to go: "
                    "is `touchline worker` running with this --prefix?"
                )
            await asyncio.sleep(POLL_INTERVAL_S)
