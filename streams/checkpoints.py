"""Encodes and restores a partition's checkpoints, which are records of a compacted topic.

    claim                         The epoch marker. Its offset is the epoch of its writer.
    piece/EPOCH/N/RUN/MATCH_ID    Chunk N of a run's stream of increments. It is written once.
    head/EPOCH                    The manifest: the input offsets, and the chunks that match them.

An owner writes only under its epoch, and the manifest with the highest epoch is the valid one. A
former owner that resumes after a pause therefore overwrites nothing.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Final, Literal

import msgpack
import msgspec

from touchline.operators.engine import Engine, EngineCheckpoint
from touchline.operators.errors import TouchlineError
from touchline.operators.inputs import Frame, Leave, Start
from touchline.operators.match import compute_clock_ms
from touchline.operators.settings import Settings
from touchline.streams.kafka.topic_ids import TopicId
from touchline.streams.kafka.topics import INPUTS, InputRecord, OutputRecord, Topic
from touchline.streams.processor import PartitionProcessor
from touchline.streams.runs.clock_jumps import TimedFrame
from touchline.streams.runs.directory import DirectoryEntry, RunDirectory
from touchline.streams.runs.feed_gate import GateState
from touchline.streams.runs.match_run import MatchRun
from touchline.streams.wire.inputs import decode_input

CHUNK_BYTES: Final = 512 * 1024
EPOCH_MARKER: Final = OutputRecord("checkpoints", b"claim", b"")
_MANIFEST_PREFIX: Final = b"head/"
_IDENTIFIED_TOPICS: Final[tuple[Topic, ...]] = (*INPUTS, "checkpoints")

logger = logging.getLogger(__name__)


class RunEntry(msgspec.Struct):
    key: bytes
    number: int
    settings: Settings
    # This maps each epoch, oldest first, to the number of chunks that were written under it.
    chunk_counts: dict[int, int] = msgspec.field(name="pieces")
    increment_count: int = msgspec.field(name="increments", default=0)
    # Release 0.1.0 stored the frames after a clock jump here instead of in `Increment.gate`.
    legacy_held_frames: list[InputRecord] = msgspec.field(name="leap", default_factory=list)
    rank: int | None = None
    state: Literal["waiting", "live", "suspended"] = "live"
    is_announced: bool = True
    superseded_ms: int | None = None

    def format_chunk_key(self, epoch: int, index: int) -> bytes:
        return b"piece/%d/%d/%d/%s" % (epoch, index, self.number, self.key)

    def iter_chunk_keys(self) -> Iterator[bytes]:
        for epoch, chunk_count in self.chunk_counts.items():
            yield from (self.format_chunk_key(epoch, index) for index in range(chunk_count))


class Manifest(msgspec.Struct, kw_only=True):
    version: Literal[1] = msgspec.field(name="v")
    offsets: dict[Topic, int]  # Each is the offset of the next message to read.
    # Release 0.1.0 stored each match's newest run number here instead of in `directory`.
    legacy_run_numbers: dict[bytes, int] = msgspec.field(name="latest", default_factory=dict)
    runs: list[RunEntry]
    directory: list[DirectoryEntry] = []
    # This is the epoch and sequence of the last result that the messages before `offsets` caused.
    last_result: tuple[int, int] | None = None
    # Offsets and epochs have no meaning in a re-created topic. Release 0.1.0 stored no IDs.
    topic_ids: dict[Topic, TopicId] = {}


class Increment(msgspec.Struct):
    """What a run has gained since the previous checkpoint."""

    log: list[InputRecord]
    frames: EngineCheckpoint | None
    gate: GateState | None = None


_INCREMENT_DECODER: Final = msgspec.msgpack.Decoder(Increment)


@dataclass
class _StoredRun:
    """How much of one run the topic already holds."""

    entry: RunEntry
    log_length: int = 0
    frame_count: int = 0
    correction_count: int = 0
    encoded_gate: bytes = b""


@dataclass(frozen=True)
class Checkpoint:
    offsets: dict[Topic, int]
    chunks: list[OutputRecord]
    manifest: OutputRecord
    deletions: list[OutputRecord]


def is_manifest_key(key: bytes) -> bool:
    return key.startswith(_MANIFEST_PREFIX)


def select_manifests(records: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """Return the manifests in `records` that have not been deleted."""
    return {key: value for key, value in records.items() if value and is_manifest_key(key)}


def find_newest_manifest(records: Mapping[bytes, bytes]) -> Manifest:
    """Decode the manifest with the highest epoch. `records` maps each key to its last value."""
    manifests = select_manifests(records)
    if not manifests:
        return Manifest(version=1, offsets=dict.fromkeys(INPUTS, 0), runs=[])
    newest_key = max(manifests, key=lambda key: int(key.removeprefix(_MANIFEST_PREFIX)))
    try:
        return msgspec.msgpack.decode(manifests[newest_key], type=Manifest)
    except msgspec.MsgspecError as error:
        raise TouchlineError(
            f"checkpoint {newest_key!r} is damaged, or was written by a later release: {error}"
        ) from error


class Checkpointer:
    """Tracks what the topic already holds, so that each frame is written only once."""

    def __init__(
        self, epoch: int, records: Mapping[bytes, bytes], topic_ids: Mapping[Topic, TopicId]
    ) -> None:
        self._epoch = epoch
        self._topic_ids = {topic: topic_ids[topic] for topic in _IDENTIFIED_TOPICS}
        self._stored_runs: dict[tuple[bytes, int], _StoredRun] = {}
        self._obsolete_keys = {key for key, value in records.items() if value}

    @property
    def has_obsolete_keys(self) -> bool:
        return bool(self._obsolete_keys)

    def restore_processor(
        self,
        processor: PartitionProcessor,
        manifest: Manifest,
        records: Mapping[bytes, bytes],
        now_ms: int,
    ) -> None:
        """Fill a new `processor`. A run that cannot be restored is published as failed."""
        migrated_entries = [
            DirectoryEntry(key, number, number, processor.partition)
            for key, number in manifest.legacy_run_numbers.items()
        ]
        processor.directory = RunDirectory([*migrated_entries, *manifest.directory])
        for entry in manifest.runs:
            run = MatchRun(entry.key, entry.number, entry.settings, processor.outbox, now_ms)
            run.rank = entry.number if entry.rank is None else entry.rank
            run.superseded_ms = entry.superseded_ms
            try:
                self._restore_run(run, entry, records)
            except Exception:  # Its later messages are rejected, and the other matches continue.
                logger.exception("cannot restore match %r: send it again as a new run", entry.key)
                if entry.state != "waiting":
                    run.fail(now_ms)
            else:
                processor.runs[run.key, run.number] = run

    def build_checkpoint(
        self, processor: PartitionProcessor, offsets: Mapping[Topic, int]
    ) -> Checkpoint:
        """Return the records to write. They must be written before the next call."""
        for closed_run in self._stored_runs.keys() - processor.runs.keys():
            self._obsolete_keys.update(self._stored_runs.pop(closed_run).entry.iter_chunk_keys())
        deletions = [OutputRecord("checkpoints", key, None) for key in self._obsolete_keys]
        chunks = [chunk for run in processor.runs.values() for chunk in self._encode_run(run)]
        manifest = Manifest(
            version=1,
            offsets=dict(offsets),
            runs=[stored.entry for stored in self._stored_runs.values()],
            directory=processor.directory.list_entries(),
            last_result=(self._epoch, processor.outbox.sequence),
            topic_ids=self._topic_ids,
        )
        key = b"%s%d" % (_MANIFEST_PREFIX, self._epoch)
        record = OutputRecord("checkpoints", key, msgspec.msgpack.encode(manifest))
        return Checkpoint(manifest.offsets, chunks, record, deletions)

    def mark_deleted(self, checkpoint: Checkpoint) -> None:
        self._obsolete_keys.difference_update(record.key for record in checkpoint.deletions)

    def _restore_run(self, run: MatchRun, entry: RunEntry, records: Mapping[bytes, bytes]) -> None:
        chunks = [records[key] for key in entry.iter_chunk_keys()]
        increments = _decode_increments(chunks, entry.increment_count)
        for increment in increments:
            for record in increment.log:
                run.append_to_log(record)
        messages = [decode_input(record.value)[1] for record in run.log]
        if start := next((message for message in messages if isinstance(message, Start)), None):
            if entry.state == "suspended":
                messages.append(Leave())
            run.engine = Engine(start, run.settings)
            run.engine.restore([part.frames for part in increments if part.frames], messages)
            run.is_announced = False
        if increments and increments[-1].gate:
            run.set_gate_state(increments[-1].gate)
        elif run.engine:
            _migrate_held_frames(run.gate_state, run.engine.clock, entry.legacy_held_frames)
        entry.legacy_held_frames = []
        self._stored_runs[run.key, run.number] = _StoredRun(entry, len(run.log), run.frame_count)
        self._obsolete_keys.difference_update(entry.iter_chunk_keys())

    def _encode_run(self, run: MatchRun) -> Iterator[OutputRecord]:
        """Update the manifest entry of `run`, and yield the chunks of its next increment."""
        empty = _StoredRun(RunEntry(run.key, run.number, run.settings, {}))
        stored = self._stored_runs.setdefault((run.key, run.number), empty)
        entry = stored.entry
        entry.rank = run.rank
        entry.superseded_ms = run.superseded_ms
        entry.is_announced = run.is_announced
        if run.engine is None:
            entry.state = "waiting"
        else:
            entry.state = "live" if run.is_live else "suspended"

        increment = _take_increment(run, stored)
        if increment is None:
            return
        entry.increment_count += 1
        encoded = msgspec.msgpack.encode(increment)
        for start in range(0, len(encoded), CHUNK_BYTES):
            index = entry.chunk_counts.get(self._epoch, 0)
            entry.chunk_counts[self._epoch] = index + 1
            key = entry.format_chunk_key(self._epoch, index)
            yield OutputRecord("checkpoints", key, encoded[start : start + CHUNK_BYTES])


def _take_increment(run: MatchRun, stored: _StoredRun) -> Increment | None:
    """Return what `run` has beyond `stored`, or None if nothing, and advance `stored` past it."""
    frames = None
    if run.engine:
        is_corrected = run.engine.correction_count > stored.correction_count
        stored.correction_count = run.engine.correction_count
        if is_corrected or run.frame_count > stored.frame_count:
            frames = run.engine.save(stored.frame_count, is_corrected=is_corrected)
    log = run.log[stored.log_length :]
    encoded_gate = msgspec.msgpack.encode(run.gate_state)
    if frames is None and not log and encoded_gate == stored.encoded_gate:
        return None
    stored.log_length = len(run.log)
    stored.frame_count = run.frame_count
    stored.encoded_gate = encoded_gate
    return Increment(log, frames, run.gate_state)


def _decode_increments(chunks: Sequence[bytes], expected_count: int) -> list[Increment]:
    """Decode a stream of `chunks`, in which each increment starts a new chunk."""
    # A short chunk ends an increment. A full one rarely does, and only parsing can show that.
    ends = [end for end, chunk in enumerate(chunks, 1) if len(chunk) < CHUNK_BYTES]
    if len(ends) != expected_count:
        ends = list(_iter_increment_ends(chunks))
    if len(ends) != expected_count:
        raise TouchlineError(f"expected {expected_count} increments, but found {len(ends)}")
    return [
        _INCREMENT_DECODER.decode(b"".join(chunks[start:end]))
        for start, end in pairwise([0, *ends])
    ]


def _iter_increment_ends(chunks: Sequence[bytes]) -> Iterator[int]:
    """Yield the index after each increment's last chunk. msgspec has no incremental parser."""
    parser = msgpack.Unpacker(max_buffer_size=0)
    for end, chunk in enumerate(chunks, 1):
        parser.feed(chunk)
        with suppress(msgpack.OutOfData):
            parser.skip()
            yield end


def _migrate_held_frames(state: GateState, clock: int, held_frames: list[InputRecord]) -> None:
    state.jumps.clock = clock
    for record in held_frames:
        frame = decode_input(record.value)[1]
        assert isinstance(frame, Frame)
        frame_clock = compute_clock_ms(frame.period, frame.time_s)
        state.jumps.held.append(TimedFrame(frame_clock, record.published_ms, (record, frame)))
