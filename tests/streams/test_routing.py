"""A match whose clients hash its key to different partitions."""

import random

import pytest
from msgspec.structs import replace

from tests.support.in_memory_partition import create_partitions
from tests.support.matches import assert_same_tables, build_frame, build_sheet, list_messages
from touchline.operators.inputs import End, Event, Period, Start, is_frames_topic_message
from touchline.replay.messages import schedule_messages
from touchline.replay.playback.fault_injection import Faults, inject_faults
from touchline.streams.kafka.topics import INPUTS
from touchline.streams.processor import SUPERSEDED_TIMEOUT_MS

OPENING = [Start(build_sheet(), "tagged"), Period(1, "right")]


@pytest.mark.parametrize("seed", range(2))
def test_events_on_another_partition_reach_their_run_through_crashes(
    short_match, short_match_tables, seed
):
    rng = random.Random(seed)
    home, foreign, _ = partitions = create_partitions(3)
    for scheduled in inject_faults(
        schedule_messages(short_match), Faults(corrections=0.3, withdrawals=0.3)
    ):
        (home if is_frames_topic_message(scheduled.message) else foreign).send([scheduled.message])
    for _ in range(40):
        partition = rng.choice(partitions)
        partition.read(rng.choice(INPUTS), rng.randrange(60))
        rng.choice([partition.write_checkpoint, partition.write_checkpoint, partition.restart])()
    home.drain()
    assert_same_tables(home.build_tables(), short_match_tables)
    assert home.record_run().events == short_match.events
    assert not any(partition.processor.runs for partition in partitions)
    # A partition that crashes after forwarding the end forwards its last events again.
    assert home.count_rejects().keys() <= {"after_end"}


def test_event_forwarded_again_does_not_undo_its_correction():
    home, foreign = create_partitions(2)
    event = Event("1", 1, 0, "pass", player_id="h1")
    home.send(OPENING)
    foreign.send([event, replace(event, player_id="h2")])
    home.drain()
    (stale_copy,) = [message for message in home.topics["events"] if b"h1" in message.value][-1:]
    home.write(stale_copy)
    home.drain()
    assert home.build_tables()["passes"]["player_id"].to_list() == ["h2"]


@pytest.mark.parametrize("newer_partition", [0, 1])
def test_replaced_run_in_a_backlog_is_processed_completely(
    short_match, short_match_tables, newer_partition
):
    partitions = create_partitions(2)
    older = partitions[0]
    newer = partitions[newer_partition]
    older.send(list_messages(short_match)[:-2], run=1, published_ms=1)
    newer.send([*OPENING, build_frame(0, [(0, 0)])], run=2, published_ms=2)
    newer.read("frames")
    older.read("events")
    older.drain()
    assert_same_tables(older.build_tables(rank=1), short_match_tables)
    older.send([build_frame(999, [(0, 0)])], run=1, published_ms=3)
    older.drain()
    assert older.count_rejects() == {"superseded": 1}
    older.expire_idle_runs(since_ms=0, now_ms=SUPERSEDED_TIMEOUT_MS + 1)
    older.drain()
    assert [run for partition in partitions for run in partition.processor.runs] == [(b"m", 2)]


def test_replaced_run_in_a_backlog_gets_its_events_from_another_partition(
    short_match, short_match_tables
):
    home, foreign = create_partitions(2)
    for message in list_messages(short_match):
        (home if is_frames_topic_message(message) else foreign).send([message], published_ms=1)
    foreign.send(OPENING, run=2, published_ms=2)
    foreign.read("frames")
    foreign.read("events", 20)
    home.read("frames", 10)
    home.read("events")
    home.drain()
    assert_same_tables(home.build_tables(rank=1), short_match_tables)


def test_run_opened_on_two_partitions_at_once_merges_into_one():
    first, second = partitions = create_partitions(2)
    for source, partition in zip("ab", partitions, strict=True):
        partition.send([replace(message, source=source) for message in OPENING])
        partition.read("frames")
    second.send([Event("1", 1, 0, "pass")])
    first.drain()
    second.send([build_frame(0, [(0, 0)], source="b"), End("frames"), End("events")])
    first.drain()
    tables = first.build_tables()
    assert (len(tables["space"]), len(tables["passes"])) == (1, 1)
    assert not any(
        partition.processor.runs or partition.count_rejects() for partition in partitions
    )
