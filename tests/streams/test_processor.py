import math
import random

import msgpack
import pytest
from msgspec.structs import replace

from tests.support.in_memory_partition import InMemoryPartition
from tests.support.matches import assert_same_tables, build_frame, build_sheet, list_messages
from touchline.operators.engine import Engine
from touchline.operators.inputs import End, Event, Frame, Leave, ModelPin, Period, Start, Switch
from touchline.operators.passes.model import load_default_model
from touchline.replay.analyse import analyse
from touchline.replay.messages import schedule_messages
from touchline.replay.playback.fault_injection import Faults, inject_faults
from touchline.streams.kafka.topics import INPUTS, OutputRecord
from touchline.streams.wire.inputs import encode_input

OPENING = [Start(build_sheet(), "tagged"), Period(1, "right")]


@pytest.fixture
def partition():
    return InMemoryPartition()


def test_newer_run_replaces_older_run(partition):
    partition.send(
        [*OPENING, build_frame(0, [(0, 0)]), build_frame(1, [(0, 0)]), Event("old", 1, 0, "pass")]
    )
    partition.drain()
    partition.send([*OPENING, build_frame(5, [(0, 0)]), build_frame(5.1, [(0, 0)])], run=2)
    partition.drain()
    partition.send([build_frame(2, [(0, 0)])], run=1, published_ms=1)
    partition.drain()
    tables = partition.build_tables()
    assert tables["space"]["time_s"].to_list() == [5, 5.1]
    assert tables["passes"].is_empty()
    assert partition.count_rejects() == {"superseded": 1}


def test_first_model_pin_takes_precedence(partition, short_match):
    partition.send(
        [ModelPin(replace(load_default_model(), id="ours")), *list_messages(short_match)]
    )
    partition.drain()
    assert set(partition.build_tables()["passes"]["model"].drop_nulls()) == {"ours"}


def test_rejected_messages_are_published_with_their_reason(partition):
    partition.send(
        [build_frame(0, [(0, 0)]), *OPENING, build_frame(0, [(0, 0)]), build_frame(0, [(0, 0)])]
    )
    partition.send(OPENING[:1], key=b"")
    partition.write(
        OutputRecord("frames", b"m", b"\xc1"),
        encode_input(b"m", 1, OPENING[1])._replace(topic="events"),
    )
    partition.drain()
    reasons = ["no_start", "out_of_order", "invalid", "undecodable", "wrong_topic"]
    assert partition.count_rejects() == dict.fromkeys(reasons, 1)
    assert len(partition.build_tables()["space"]) == 1


def test_engine_exception_fails_only_its_match(partition, monkeypatch):
    for key in (b"m", b"failing"):
        partition.send(OPENING, key)
    partition.drain()
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "process", lambda *_: 1 / 0)
        partition.send([build_frame(0, [(0, 0)])], b"failing")
        partition.drain()
    partition.send([build_frame(0, [(0, 0)]), End("frames"), End("events")])
    partition.drain()
    assert partition.get_state(b"failing") == "failed"
    assert partition.get_state() == "finished"


@pytest.mark.parametrize("topic_order", [INPUTS, INPUTS[::-1]])
def test_idle_runs_are_ended_and_removed(partition, topic_order):
    partition.send(OPENING)
    partition.send([Event("1", 1, 0, "pass")], b"never started")
    partition.drain()
    partition.expire_idle_runs(since_ms=1, now_ms=1)
    for topic in topic_order:
        partition.read(topic)
    assert not partition.processor.runs
    assert partition.get_state() == "finished"


@pytest.mark.parametrize(
    ("times", "expected_times"),
    [
        ([0, 9000, 1], [0, 1]),
        ([0, 900, 901, 1], [0, 1]),
        ([0, *range(900, 925)], [0, *range(900, 925)]),
        ([0, 900], [0, 900]),
    ],
)
def test_clock_jump_is_accepted_only_if_later_frames_continue_it(partition, times, expected_times):
    partition.send([*OPENING, *(build_frame(time_s, [(0, 0)]) for time_s in times), End("frames")])
    partition.read("frames", 4)
    partition.write_checkpoint()
    partition.restart()
    partition.drain()
    assert partition.build_tables()["space"]["time_s"].to_list() == expected_times
    assert partition.count_rejects()["clock_jump"] == len(times) - len(expected_times)


@pytest.mark.parametrize("seed", range(2))
def test_corrupted_messages_affect_neither_worker_nor_other_match(
    partition, short_match, short_match_tables, seed
):
    rng = random.Random(seed)
    invalid_values = [
        None,
        -1,
        2**63 - 1,
        1e308,
        math.nan,
        -math.inf,
        "",
        "é" * 300,
        [],
        {},
        [[0]] * 30,
        b"?",
    ]
    for message in list_messages(short_match):
        partition.send([message])
        record = encode_input(b"corrupted", 1, message)
        fields = msgpack.unpackb(record.value)
        value = bytearray(record.value)
        value[rng.randrange(len(value))] = rng.randrange(256)
        target = rng.choice([fields, fields["x"] if isinstance(message, Frame) else fields])
        target[rng.choice([*target] if target is fields else range(len(target)))] = rng.choice(
            invalid_values
        )
        fields["run"] = 1
        copies = [bytes(value), value[: rng.randrange(len(value))], msgpack.packb(fields)]
        if isinstance(message, Frame | Event):
            partition.write(record._replace(value=bytes(rng.choice(copies))))
        partition.write(record)
    partition.drain()
    assert_same_tables(partition.build_tables(), short_match_tables)
    assert partition.get_state(b"corrupted") == "finished"
    assert {"invalid", "undecodable"} <= partition.count_rejects().keys()
    assert "internal" not in partition.count_rejects()


def test_results_unchanged_by_delays_corrections_and_withdrawals(
    partition, short_match, short_match_tables
):
    faults = Faults(delay=7, jitter=2, duplicates=0.1, corrections=0.3, withdrawals=0.3)
    for scheduled in inject_faults(schedule_messages(short_match), faults):
        partition.send([scheduled.message])
        partition.drain()
    assert_same_tables(partition.build_tables(), short_match_tables)
    assert partition.count_rejects().keys() == {"out_of_order"}


def test_lost_late_and_swapped_frames_do_not_affect_other_frames(
    partition, short_match, short_match_tables
):
    faults = Faults(loss=0.1, reordering=0.05, swaps=0.01)
    partition.send(
        scheduled.message for scheduled in inject_faults(schedule_messages(short_match), faults)
    )
    partition.drain()
    tables = partition.build_tables()
    assert len(tables["teams"]) / len(short_match_tables["teams"]) == pytest.approx(0.86, abs=0.03)
    assert tables["passes"]["rating"].count() > 0.8 * short_match_tables["passes"]["rating"].count()
    assert partition.count_rejects().keys() == {"out_of_order"}


def test_events_without_start_never_block_partition(partition):
    partition.send([Event("early", 1, 0, "pass")])
    for run in range(300):
        partition.send([Event("1", 1, 0, "pass")], b"junk", run)
    partition.drain()
    partition.send([*OPENING, End("frames"), End("events")])
    partition.drain()
    assert partition.build_tables()["passes"]["event_id"].to_list() == ["early"]
    partition.expire_idle_runs(since_ms=1, now_ms=1)
    partition.drain()
    assert not partition.processor.runs
    assert partition.count_rejects() == {"no_start": 300}


def test_suspended_run_is_evicted_at_the_open_run_limit(partition, monkeypatch):
    monkeypatch.setattr("touchline.streams.processor.MAX_OPEN_RUNS", 1)
    partition.send([*OPENING, build_frame(0, [(0, 0)]), Leave()], b"first")
    partition.send(OPENING, b"second")
    partition.send(OPENING[:1], b"third")
    partition.drain()
    assert list(partition.processor.runs) == [(b"second", 1)]
    assert partition.count_rejects() == {"over_limit": 1}


def test_open_run_limit_rejects_starts_until_a_run_ends(partition, monkeypatch):
    monkeypatch.setattr("touchline.streams.processor.MAX_OPEN_RUNS", 2)
    for key in (b"first", b"second", b"third"):
        partition.send(OPENING[:1], key)
    partition.drain()
    assert list(partition.processor.runs) == [(b"first", 1), (b"second", 1)]
    partition.send([End("frames"), End("events")], b"first")
    partition.drain()
    partition.send(OPENING[:1], b"third")
    partition.drain()
    assert list(partition.processor.runs) == [(b"second", 1), (b"third", 1)]
    assert partition.count_rejects() == {"over_limit": 1}


def test_log_size_limit_survives_a_restore_and_spares_frames_and_ends(partition, monkeypatch):
    partition.send([*OPENING, Event("first", 1, 0, "pass")])
    partition.drain()
    log_bytes = sum(len(record.value) for record in partition.processor.runs[b"m", 1].log)
    monkeypatch.setattr("touchline.streams.runs.match_run.MAX_LOG_BYTES", log_bytes)
    partition.write_checkpoint()
    partition.restart()
    partition.send([Event("last", 1, 10, "pass"), Event("rejected", 1, 20, "pass")])
    partition.drain()
    partition.send([build_frame(0, [(0, 0)]), End("frames"), End("events")])
    partition.drain()
    tables = partition.build_tables()
    assert partition.count_rejects() == {"over_limit": 1}
    assert tables["passes"]["event_id"].to_list() == ["first", "last"]
    assert len(tables["space"]) == 1
    assert partition.get_state() == "finished"


def test_switch_never_changes_a_published_rating(partition, short_match):
    messages = list_messages(short_match)
    other_model = replace(load_default_model(), id="other")
    partition.send([*messages[:1000], Switch(other_model), *messages[1000:]])
    partition.read("frames", 1500)  # The switch overtakes the worker's own pin.
    partition.write_checkpoint()
    partition.restart()
    partition.drain()
    switch_s = next(
        message.time_s for message in reversed(messages[:1000]) if isinstance(message, Frame)
    )
    passes = partition.build_tables()["passes"].drop_nulls("model")
    is_later = (passes["period"] > 1) | (passes["kick_s"] > switch_s)
    assert 0 < is_later.sum() < len(passes)
    assert (passes["model"] == "other").to_list() == is_later.to_list()
    assert_same_tables(analyse(partition.record_run()), partition.build_tables())


def test_restart_with_corrected_wall_clock_replaces_skewed_run(partition):
    now_ms = 1_800_000_000_000
    skewed_ms = now_ms + 300_000
    partition.send([*OPENING, build_frame(0, [(1, 0)])], run=skewed_ms, published_ms=skewed_ms)
    partition.drain()
    for restart_ms in (now_ms + 10_000, now_ms + 20_000):
        partition.send(
            [Event(str(restart_ms), 1, 0, "pass")], run=restart_ms, published_ms=restart_ms
        )
        partition.drain()
        partition.send(
            [*OPENING, build_frame(0.1, [(2, 0)])], run=restart_ms, published_ms=restart_ms
        )
        partition.drain()
        tables = partition.build_tables()
        assert tables["space"]["time_s"].to_list() == [0.1]
        assert tables["passes"]["event_id"].to_list() == [str(restart_ms)]
        partition.write_checkpoint()
        partition.restart()
    assert not partition.count_rejects()
