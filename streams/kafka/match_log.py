"""Reads one match's records from the topics, and finds its runs on any partition."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from touchline.operators.errors import RejectedError
from touchline.operators.inputs import Input, Route
from touchline.streams.kafka.clients import read_partition
from touchline.streams.kafka.topics import InputRecord, KafkaConfig, Topic
from touchline.streams.wire.inputs import decode_header, decode_input

RECENT_RUNS_MS: Final = 12 * 3600 * 1000


class RunLocation(NamedTuple):
    """Locations sort from the oldest run to the newest."""

    rank: int
    epoch: int
    partition: int
    number: int
    start_offset: int


class MatchLog:
    """Each call reads only what the topics have gained since the previous one."""

    def __init__(
        self, consumer: AIOKafkaConsumer, cluster: KafkaConfig, partition_count: int, key: bytes
    ) -> None:
        self.partitions = range(partition_count)
        self._consumer = consumer
        self._cluster = cluster
        self._key = key
        self._next_offsets: dict[tuple[Topic, int], int] = {}
        self._records: defaultdict[tuple[Topic, int], list[InputRecord]] = defaultdict(list)

    async def read_records(
        self, topic: Topic, partition: int, start_offset: int = 0
    ) -> list[InputRecord]:
        """Return the match's records so far. Only the first call's `start_offset` counts."""
        records = self._records[topic, partition]
        offset = self._next_offsets.setdefault((topic, partition), start_offset)
        async for record in read_partition(self._consumer, self._cluster, topic, partition, offset):
            self._next_offsets[topic, partition] = record.offset + 1
            if record.key == self._key:
                records.append(record)
        return records

    async def locate_runs(self, since_ms: int = 0) -> list[RunLocation]:
        """Return the runs that have been opened since `since_ms`, the newest last.

        The events topic says where they are, and is a hundredth of the size of the frames topic.
        """
        candidates = []
        for partition, offset in (await self._find_event_offsets(since_ms)).items():
            for record in await self.read_records("events", partition, offset):
                candidates += _locate_run(record, partition)
        # Of two partitions that opened one run, the later epoch wins, and then the lower partition.
        candidates.sort(key=lambda location: (location.epoch, -location.partition))
        return sorted({location.number: location for location in candidates}.values())

    async def _find_event_offsets(self, since_ms: int) -> dict[int, int]:
        name = self._cluster.get_topic_name("events")
        times = {TopicPartition(name, partition): since_ms for partition in self.partitions}
        offsets = await self._consumer.offsets_for_times(times)
        return {key.partition: result.offset for key, result in offsets.items() if result}


def select_run(records: Iterable[InputRecord], number: int) -> list[InputRecord]:
    return [record for record in records if decode_header(record.value).run == number]


def decode_records(records: Iterable[InputRecord]) -> Iterator[tuple[InputRecord, Input]]:
    """Skip the records that a worker cannot decode either."""
    for record in records:
        try:
            message = decode_input(record.value)[1]
        except RejectedError:
            continue
        yield record, message


def _locate_run(record: InputRecord, partition: int) -> list[RunLocation]:
    """Evidence that is weaker than a worker's route gets a negative epoch."""
    header = decode_header(record.value)
    if header.run is None:
        return []
    if header.kind == "pin":  # Workers of release 0.1.0 sent a pin and no route.
        return [RunLocation(header.run, -2, partition, header.run, 0)]
    if header.kind == "end":  # The topics may have lost the rest, but the number is used.
        return [RunLocation(header.run, -3, partition, header.run, 0)]
    routes = decode_records([record] if header.kind == "route" else [])
    return [
        RunLocation(header.run, -1, route.partition, header.run, route.offset)
        if route.rank is None
        else RunLocation(route.rank, route.epoch, route.partition, header.run, route.offset)
        for _, route in routes
        if isinstance(route, Route)
    ]
