"""The worker's real `Partition`, with lists instead of Kafka topics."""

from collections import Counter
from contextlib import nullcontext, suppress

from touchline.operators.settings import Settings
from touchline.replay.recorder import record_run
from touchline.replay.results.tables import ResultTables
from touchline.streams.checkpoints import EPOCH_MARKER, find_newest_manifest, is_manifest_key
from touchline.streams.kafka.match_log import select_run
from touchline.streams.kafka.topics import ALL_TOPICS, INPUTS, RESULTS, InputRecord, KafkaConfig
from touchline.streams.model_registry import ModelRegistry
from touchline.streams.wire.inputs import encode_input
from touchline.streams.wire.results import decode_dead_letter, decode_result_header
from touchline.streams.worker.partition import Partition, WorkerContext


class SimulatedCrashError(Exception):
    pass


class StrictPartition(Partition):
    def _fail_match(self, record):
        """Let an unexpected exception fail the test instead of one match."""
        raise


class InMemorySender:
    """As with Kafka, checkpoint records are lost in a crash unless they have been flushed."""

    def __init__(self, partition):
        self._partition = partition
        self._unflushed = []
        self.crashes_before_manifest = False

    async def send(self, messages, _):
        for message in messages:
            if message.topic == "checkpoints" and message.value is not None:
                self._unflushed.append(message)
            else:
                self._partition.write(message)

    async def flush(self):
        self._partition.write(*self._unflushed)
        self._unflushed.clear()

    async def append(self, message, _):
        if self.crashes_before_manifest and is_manifest_key(message.key):
            raise SimulatedCrashError
        self._partition.write(message)
        return self._partition.epoch


class InMemoryReader:
    def __init__(self, partitions):
        self._partitions = partitions

    async def read_checkpoint_records(self, number):
        return dict(self._partitions[number].stored)

    async def read_last_manifest(self, number):
        return find_newest_manifest(self._partitions[number].stored)

    async def fetch_input_end_offsets(self, number):
        return {topic: len(self._partitions[number].topics[topic]) for topic in INPUTS}


class InMemoryPartition:
    """One partition of every topic, and its owner. It appends itself to `partitions`.

    `stored` is the compacted checkpoints topic, and `topics` holds the others. The owner's clock
    stays at 0, whatever the messages' publish times are.
    """

    def __init__(self, partitions=None, partition_count=1):
        self.partitions = [] if partitions is None else partitions
        self.number = len(self.partitions)
        self.partitions.append(self)
        self.topics = {topic: [] for topic in (*INPUTS, *RESULTS, "rejects")}
        self.topic_ids = dict.fromkeys(ALL_TOPICS, (1, 1))
        self.stored = {}
        self.epoch = 0
        self.is_revoked = False
        self._published_ms = 0
        self._context = WorkerContext(
            KafkaConfig(),
            partition_count,
            self.topic_ids,
            Settings(),
            ModelRegistry(),
            open_reader=lambda: nullcontext(InMemoryReader(self.partitions)),
            get_time_ms=lambda: 0,
        )
        self.restart()

    @property
    def processor(self):
        return self._owner.processor

    @property
    def offsets(self):
        return self._owner.offsets

    def restart(self):
        """Discard the owner, as a crash does, and let a new one take the partition over."""
        self.is_revoked = False
        self._sender = InMemorySender(self)
        self._owner = None
        while self._owner is None:
            self._owner = run_without_loop(
                StrictPartition.take_over(
                    self._context, self._sender, self._commit_offsets, self.number
                )
            )

    def write_checkpoint(self):
        for _ in range(2):  # A checkpoint is always due at the first tick without new input.
            run_without_loop(self._owner.handle_tick())

    def crash_in_checkpoint(self):
        """Restart after a checkpoint's chunks have been written, but not its manifest."""
        self._sender.crashes_before_manifest = True
        with suppress(SimulatedCrashError):
            self.write_checkpoint()
        self.restart()

    def write(self, *messages):
        for message in messages:
            target = self if message.partition is None else self.partitions[message.partition]
            if message.topic == "checkpoints":
                target.stored[message.key] = message.value or b""
                if message == EPOCH_MARKER:
                    target.epoch += 1
                continue
            if message.published_ms is None:
                latest_ms = max(partition._published_ms for partition in self.partitions)
                message = message._replace(published_ms=latest_ms)
            target.topics[message.topic].append(message)

    def send(self, messages, key=b"m", run=1, published_ms=0):
        self._published_ms = published_ms
        encoded = (encode_input(key, run, message) for message in messages)
        self.write(*(message._replace(published_ms=published_ms) for message in encoded))

    def list_records(self, topic, start=0):
        return [
            InputRecord(topic, offset, message.published_ms, message.key, message.value)
            for offset, message in enumerate(self.topics[topic][start:], start)
        ]

    def read(self, topic, count=None):
        """Process up to `count` records, and republish one or two restored passes after each."""
        for record in self.list_records(topic, self.offsets[topic])[:count]:
            run_without_loop(self._owner.process_batch([record]))
            run_without_loop(self._owner.republish_results(self.offsets[topic] % 2 + 1))

    def drain(self):
        """Process every partition's inputs, including those that the owners append."""
        while True:
            while unread := self._list_unread_inputs():
                for partition, topic in unread:
                    partition.read(topic)
            while run_without_loop(self._owner.republish_results(100)):
                pass
            if not self._list_unread_inputs():
                return

    def expire_idle_runs(self, since_ms, now_ms):
        self.processor.expire_idle_runs(since_ms, now_ms)
        self.write(*self.processor.take_output())

    def collect_results(self, key=b"m", rank=None):
        tables = ResultTables()
        for message in (message for topic in RESULTS for message in self.topics[topic]):
            if message.key == key and rank in (None, decode_result_header(message.value).stamp.run):
                tables.add(message.value)
        return tables

    def build_tables(self, key=b"m", rank=None):
        return self.collect_results(key, rank).build_tables()

    def get_state(self, key=b"m"):
        return self.collect_results(key).view.status.state

    def record_run(self, run=1):
        rejected = {(letter.topic, letter.offset) for letter in self._decode_dead_letters()}
        records = select_run([*self.list_records("frames"), *self.list_records("events")], run)
        return record_run("m", records, rejected)

    def count_rejects(self):
        return Counter(letter.reason for letter in self._decode_dead_letters())

    def _decode_dead_letters(self):
        return [decode_dead_letter(message.value) for message in self.topics["rejects"]]

    def _list_unread_inputs(self):
        return [
            (partition, topic)
            for partition in self.partitions
            for topic in INPUTS
            if partition.offsets[topic] < len(partition.topics[topic])
        ]

    async def _commit_offsets(self, *_):
        return not self.is_revoked


def create_partitions(count):
    partitions = []
    for _ in range(count):
        InMemoryPartition(partitions, count)
    return partitions


def run_without_loop(coroutine):
    """Run a `coroutine` that never suspends. This is much faster than an event loop."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError(f"{coroutine} suspended")
