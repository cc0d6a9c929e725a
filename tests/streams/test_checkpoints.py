"""Checkpoints that are interrupted, damaged or outdated by a change of topics."""

import random

import msgpack
import pytest

from tests.support.in_memory_partition import InMemoryPartition
from tests.support.matches import assert_same_tables, build_frame, build_sheet, list_messages
from touchline.operators.inputs import End, Period, Start
from touchline.streams.checkpoints import find_newest_manifest
from touchline.streams.worker.manifest_checks import find_invalid_manifests, find_restart_offsets

FIRST_MESSAGES = [Start(build_sheet(), "tagged"), Period(1, "right"), build_frame(0, [(0, 0)])]
TOPIC_IDS = {"frames": (1, 1), "events": (2, 2), "checkpoints": (3, 3)}
OFFSETS = {"frames": 100, "events": 10}
RELEASED_FIELDS = {"v": 1, "offsets": OFFSETS, "latest": {}, "runs": []}
RELEASED_MANIFEST = msgpack.packb(RELEASED_FIELDS)


@pytest.fixture
def partition():
    return InMemoryPartition()


def encode_manifest(**changed_ids):
    return msgpack.packb(RELEASED_FIELDS | {"topic_ids": TOPIC_IDS | changed_ids})


def list_stored_keys(partition):
    return [key for key, value in partition.stored.items() if value]


def process_and_checkpoint(partition, messages, key=b"m"):
    partition.send(messages, key)
    partition.drain()
    partition.write_checkpoint()


@pytest.mark.parametrize("seed", range(4))
def test_results_unchanged_after_random_crashes(
    partition, short_match, short_match_tables, seed, monkeypatch
):
    if seed % 2:
        monkeypatch.setattr("touchline.streams.checkpoints.CHUNK_BYTES", 20_000)
    rng = random.Random(seed)
    partition.send(list_messages(short_match))
    steps = [*[partition.write_checkpoint] * 2, partition.restart, partition.crash_in_checkpoint]
    for _ in range(25):
        partition.read(*rng.choice([("frames", rng.randrange(400)), ("events", rng.randrange(30))]))
        rng.choice(steps)()
    partition.drain()
    partition.write_checkpoint()
    assert_same_tables(partition.build_tables(), short_match_tables)
    assert partition.get_state() == "finished"
    assert not partition.count_rejects()
    assert list_stored_keys(partition) == [b"head/%d" % partition.epoch]


def test_increment_that_ends_exactly_with_a_chunk_is_restored(partition, monkeypatch):
    monkeypatch.setattr("touchline.streams.checkpoints.CHUNK_BYTES", 1)
    process_and_checkpoint(partition, FIRST_MESSAGES)
    process_and_checkpoint(partition, [build_frame(0.1, [(0, 0)])])
    partition.restart()
    assert partition.processor.runs[b"m", 1].frame_count == 2


def test_former_owner_deletes_no_chunks(partition):
    process_and_checkpoint(partition, FIRST_MESSAGES)
    keys = list_stored_keys(partition)
    partition.is_revoked = True
    process_and_checkpoint(partition, [End("frames"), End("events")])
    assert not partition.processor.runs
    assert list_stored_keys(partition) == keys


@pytest.mark.parametrize("chunk_bytes", [500, 2**19])
@pytest.mark.parametrize("damage", ["overwritten", "truncated", "missing"])
def test_damaged_chunk_fails_only_its_match(partition, damage, chunk_bytes, monkeypatch):
    monkeypatch.setattr("touchline.streams.checkpoints.CHUNK_BYTES", chunk_bytes)
    for key in (b"m", b"intact"):
        process_and_checkpoint(partition, FIRST_MESSAGES, key)
    chunk_key = b"piece/1/0/1/m"
    chunk = partition.stored.pop(chunk_key)
    if damage != "missing":
        partition.stored[chunk_key] = b"damaged" if damage == "overwritten" else chunk[:-100]
    partition.restart()
    partition.drain()
    assert partition.get_state() == "failed"
    assert partition.get_state(b"intact") == "live"


def test_damaged_manifest_is_discarded_and_state_is_rebuilt_from_inputs(partition, caplog):
    process_and_checkpoint(partition, FIRST_MESSAGES)
    partition.stored[b"head/1"] = b"\xc1"
    partition.restart()
    assert "discarding checkpoint b'head/1'" in caplog.text
    assert partition.offsets == {"frames": 0, "events": 0}
    partition.drain()
    assert partition.processor.runs[b"m", 1].frame_count == 1
    assert partition.get_state() == "live"


def test_recreated_input_topic_fails_open_matches_and_is_read_from_the_start(partition):
    process_and_checkpoint(partition, FIRST_MESSAGES)
    partition.topic_ids["frames"] = (9, 9)
    partition.restart()
    assert partition.offsets["frames"] == 0
    assert partition.get_state() == "failed"
    assert find_newest_manifest(partition.stored).topic_ids["frames"] == (9, 9)


@pytest.mark.parametrize(
    ("manifest", "frames_end", "expected"),
    [
        (encode_manifest(), 100, {}),
        (encode_manifest(), 70, {"frames": 70}),
        (encode_manifest(events=(9, 9)), 500, {"events": 0}),
        (RELEASED_MANIFEST, 100, {}),
        (RELEASED_MANIFEST, 70, {"frames": 0}),
    ],
    ids=["intact", "truncated", "recreated", "released-intact", "released-recreated"],
)
def test_restart_offsets_follow_the_newest_manifest(manifest, frames_end, expected):
    records = {b"head/9": encode_manifest(frames=(8, 8)), b"head/10": manifest, b"head/11": b""}
    newest = find_newest_manifest(records)
    assert newest.offsets == OFFSETS
    assert find_restart_offsets(newest, TOPIC_IDS, {"frames": frames_end, "events": 50}) == expected


def test_manifests_that_are_damaged_or_of_a_deleted_topic_are_invalid():
    valid = {
        b"head/1": RELEASED_MANIFEST,
        b"head/2": encode_manifest(),
        b"head/3": b"",
        b"claim": b"x",
    }
    invalid = {
        b"head/4": b"\xc1",
        b"head/x": RELEASED_MANIFEST,
        b"head/5": encode_manifest(checkpoints=(9, 9)),
    }
    assert find_invalid_manifests(valid | invalid, TOPIC_IDS).keys() == invalid.keys()
