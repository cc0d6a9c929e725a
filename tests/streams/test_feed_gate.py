"""Feeds with wrong clocks, restarts, backups and corrected team sheets."""

import random

import msgpack
import polars as pl
import pytest
from msgspec.structs import replace

from tests.support.in_memory_partition import InMemoryPartition
from tests.support.matches import assert_same_tables, build_frame, build_sheet, list_messages
from touchline.operators.inputs import End, Event, Frame, Leave, Period, Start
from touchline.operators.match import Pitch, Player
from touchline.replay.analyse import analyse
from touchline.streams.wire.inputs import encode_input

OPENING = [Start(build_sheet(), "tagged"), Period(1, "right"), Period(2, "left")]


@pytest.fixture
def partition():
    return InMemoryPartition()


def set_source(messages, source):
    return [
        replace(message, source=source) if isinstance(message, Start | Period | Frame) else message
        for message in messages
    ]


def list_frame_times(partition):
    return partition.build_tables()["teams"].filter(team="home").select("period", "time_s").rows()


def drain_with_crashes(partition, seed=0):
    rng = random.Random(seed)
    while partition.offsets["frames"] < len(partition.topics["frames"]):
        partition.read("frames", rng.randrange(1, 2 + len(partition.topics["frames"]) // 6))
        partition.read("events", rng.randrange(30))
        if rng.random() < 0.7:
            partition.write_checkpoint()
        partition.restart()
    partition.drain()


@pytest.mark.parametrize("bad_index", [0, 1, 30])
@pytest.mark.parametrize(
    ("period", "offset_s"), [(1, 0.1), (1, 1), (1, 60), (1, 900), (1, 9000), (2, 0), (2, 2800)]
)
def test_wrong_time_or_period_drops_only_that_frame(partition, bad_index, period, offset_s):
    frames = [build_frame(round(1 + index / 10, 1), [(0, 0)]) for index in range(60)]
    bad_frame = frames[bad_index]
    frames[bad_index] = replace(
        bad_frame, period=period, time_s=round(bad_frame.time_s + offset_s, 1)
    )
    partition.send([*OPENING, *frames])
    drain_with_crashes(partition)
    expected_times = [(1, frame.time_s) for frame in frames if frame is not frames[bad_index]]
    assert list_frame_times(partition) == expected_times
    assert partition.record_run().tracking.time_s.tolist() == [
        time_s for _, time_s in expected_times
    ]


def test_frame_after_a_real_gap_is_not_held(partition):
    for time_s in (0, 0.1, 0.2, 30):
        opening = OPENING[:2] if time_s == 0 else []
        messages = [*opening, build_frame(time_s, [(0, 0)])]
        partition.send(messages, published_ms=round(1000 * time_s) + 1)
        partition.drain()
        assert list_frame_times(partition)[-1] == (1, time_s)


@pytest.mark.parametrize("first_topic", ["frames", "events"])
def test_second_half_that_counts_from_45_minutes_is_converted(
    partition, short_match, short_match_tables, first_topic
):
    for message in list_messages(short_match):
        if isinstance(message, Period):
            message = replace(message, clock_start_s=None)
        elif isinstance(message, Frame | Event) and message.period == 2:
            message = replace(message, time_s=message.time_s + 2700)
        partition.send([message])
    partition.read(first_topic)
    drain_with_crashes(partition)
    assert_same_tables(partition.build_tables(), short_match_tables)
    assert partition.record_run().events == short_match.events


def test_replay_of_stoppage_time_keeps_its_clock(partition):
    period = Period(2, "left", clock_start_s=0)
    partition.send([OPENING[0], period, build_frame(2700, [(0, 0)], period=2), End("frames")])
    partition.drain()
    assert list_frame_times(partition) == [(2, 2700)]


@pytest.mark.parametrize("has_left", [False, True])
def test_restarted_source_continues_the_run(partition, short_match, short_match_tables, has_left):
    messages = list_messages(short_match)[:-2]
    opening = messages[:3]
    for number, (first, stop) in enumerate([(3, 333), (300, 1777), (1777, None)]):
        source = str(number)
        leave = [Leave(source)] if has_left or stop is None else []
        partition.send(
            [*set_source([*opening, *messages[first:stop]], source), *leave],
            published_ms=5000 * number,
        )
        drain_with_crashes(partition, number)
        assert partition.get_state() == ("finished" if leave else "live")
    assert_same_tables(partition.build_tables(), short_match_tables)
    assert_same_tables(analyse(partition.record_run()), short_match_tables)
    assert not partition.count_rejects()


@pytest.mark.parametrize("backup_lead", [-5, 0, 20])
def test_backup_takes_over_without_a_gap_when_the_primary_stops(partition, backup_lead):
    for source in ("primary", "backup"):
        partition.send(set_source(OPENING, source))
    for step in range(200):
        if step < 100:
            partition.send(
                [build_frame(step / 10, [(1, 0)], source="primary")], published_ms=100 * step
            )
        if step >= 30:
            backup_frame = build_frame((step + backup_lead) / 10, [(2, 0)], source="backup")
            partition.send([backup_frame], published_ms=100 * step)
    drain_with_crashes(partition)
    times_s = partition.build_tables()["teams"].filter(team="home")["time_s"]
    assert times_s.to_list() == [step / 10 for step in range(200 + backup_lead)]
    assert partition.record_run().tracking.xy[:, 0, 0].tolist() == [1] * 100 + [2] * (
        100 + backup_lead
    )
    assert not partition.count_rejects()


def test_backup_that_leaves_does_not_finish_the_match(partition):
    for source in ("primary", "backup"):
        partition.send([*set_source(OPENING, source), build_frame(0, [(0, 0)], source=source)])
    partition.send([Leave("backup")])
    partition.drain()
    assert partition.get_state() == "live"


def test_late_player_is_added_without_shifting_other_players(
    partition, short_match, short_match_tables
):
    """The first sheet lacks a home player who is tagged before he is listed, and misnames one."""
    sheet = short_match.sheet
    messages = list_messages(short_match)
    late_index = 5
    first_player, *other_players = sheet.home.players
    listed = [replace(first_player, name="Wrong"), *other_players]
    del listed[late_index]
    wrong_start = Start(replace(sheet, home=replace(sheet.home, players=tuple(listed))), "tagged")

    def remove_late_player(message):
        slots = [slot for slot, index in enumerate(message.players) if index != late_index]
        return replace(
            message,
            players=[
                message.players[slot] - (message.players[slot] > late_index) for slot in slots
            ],
            x=[message.x[slot] for slot in slots],
            y=[message.y[slot] for slot in slots],
        )

    events = [message for message in messages if isinstance(message, Event)]
    others = [message for message in messages[1:] if not isinstance(message, Event)]
    early = [
        remove_late_player(message) if isinstance(message, Frame) else message
        for message in others[:52]
    ]
    partition.send([wrong_start, *events, *early])
    partition.drain()
    partition.send([messages[0], *others[52:]])
    drain_with_crashes(partition)
    tables = partition.build_tables()
    assert not partition.count_rejects()
    assert tables["players"]["name"].equals(short_match_tables["players"]["name"])
    is_later = (pl.col("period") > 1) | (pl.col("time_s") > 10)
    assert tables["space"].filter(is_later).equals(short_match_tables["space"].filter(is_later))
    assert tables["passes"].filter(period=2).equals(short_match_tables["passes"].filter(period=2))
    assert "unknown_passer" not in tables["passes"]["unrated_reason"].to_list()
    assert_same_tables(analyse(partition.record_run()), tables)


@pytest.mark.parametrize("fault", ["pitch", "team", "undecodable"])
def test_refused_correction_never_gives_a_player_another_position(partition, fault):
    sheet = build_sheet()
    players = (Player("late"), *sheet.home.players)
    corrected = replace(sheet, home=replace(sheet.home, players=players))
    if fault == "pitch":
        corrected = replace(corrected, pitch=Pitch(100, 60))
    elif fault == "team":
        corrected = replace(corrected, home=corrected.away, away=corrected.home)
    start = encode_input(b"m", 1, Start(corrected, "tagged"))
    if fault == "undecodable":
        start = start._replace(value=msgpack.packb(msgpack.unpackb(start.value) | {"passes": "?"}))
    index = [player.id for player in corrected.players].index("a3")
    partition.send([*OPENING, build_frame(0, [(0, 0)], [15])])
    partition.write(start)
    partition.send([build_frame(0.1, [(0, 0)], [index])])
    drain_with_crashes(partition)
    frame_count = 1 if fault == "undecodable" else 2
    assert partition.build_tables()["space"]["player_id"].to_list() == ["a3"] * frame_count
    assert len(partition.record_run().tracking) == frame_count
    assert partition.count_rejects()["invalid"] > 0
