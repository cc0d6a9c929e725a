"""Tests `touchline.Producer` on a real broker."""

import asyncio
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs, to_builtins

from tests.support.matches import assert_same_tables, list_messages
from tests.support.processes import ROOT, export_tables, read_tables, send_records, wait_until
from touchline import InputError, Producer, TouchlineError
from touchline.operators.inputs import Event, Frame, Start
from touchline.replay.analyse import analyse
from touchline.replay.export import list_runs
from touchline.streams.kafka.clients import Sender
from touchline.streams.wire.inputs import encode_input

EMPTY_TEAMS = {side: {"name": "", "players": []} for side in ("home", "away")}


class FeedCrashError(Exception):
    pass


@contextmanager
def open_crashing_producer(match, cluster, **options):
    """Yield a producer whose `with` block ends in an exception, which leaves its run open."""
    with suppress(FeedCrashError), Producer(match, kafka=cluster, **options) as producer:
        yield producer
        raise FeedCrashError


def build_match_file(recording, match_id):
    periods = to_builtins(recording.periods)
    periods = [{key: period[key] for key in ("period", "home_attacks")} for period in periods]
    return to_builtins(recording.sheet) | {"match_id": match_id, "periods": periods}


def publish_messages(producer, recording, messages):
    ids = [player.id for player in recording.sheet.players]
    for message in messages:
        if isinstance(message, Event):
            producer.event(**structs.asdict(message))
        elif isinstance(message, Frame):
            players = {
                ids[index]: xy
                for index, *xy in zip(message.players, message.x, message.y, strict=True)
            }
            flags = {"in_play": message.in_play, "possession": message.possession}
            producer.frame(message.period, message.time_s, players, message.ball, **flags)


def list_recordings(cluster, match_id):
    return [run.recording for run in asyncio.run(list_runs(cluster, match_id))]


def test_both_examples_publish_the_same_rated_pass(shared_worker):
    processes, cluster = shared_worker
    examples = ("producer", "wire")
    for example in examples:
        script = ROOT / "docs" / "examples" / f"{example}.py"
        subprocess.run([sys.executable, script, cluster.address, cluster.prefix], check=True)
    runs = asyncio.run(list_runs(cluster, "example"))
    for example, run in zip(examples, runs, strict=True):
        processes.run("export", "example", "--run", run.location.number, "--out", example)
    tables = read_tables(processes.directory / "producer")
    assert tables["passes"].select("kick_s", "receiver_id").rows() == [(1.0, "h2")]
    assert_same_tables(read_tables(processes.directory / "wire"), tables)


def test_invalid_input_raises_input_error_immediately(cluster):
    with Producer({"match_id": "m", **EMPTY_TEAMS}, kafka=cluster) as producer:
        with pytest.raises(InputError, match="which way"):
            producer.frame(1, 0, {})
        with pytest.raises(InputError, match="team"):
            producer.event("1", 1, 0, "pass", team="hosts")
        for position in [(1,), ("left", 0), 3]:
            with pytest.raises(InputError, match=r"players\['h1'\] must be"):
                producer.frame(1, 0, {"h1": position})
        with pytest.raises(InputError, match="ball must be"):
            producer.frame(1, 0, {}, ball=("left", 0))


def test_restarts_keep_clock_red_card_and_passes(shared_worker, short_match):
    processes, cluster = shared_worker
    messages = list_messages(short_match)
    messages.insert(300, Event("card", 1, 31, "red_card", "home", short_match.sheet.players[4].id))
    with Producer(build_match_file(short_match, "steady"), kafka=cluster) as producer:
        publish_messages(producer, short_match, messages)

    match = build_match_file(short_match, "restarted")
    with open_crashing_producer(match, cluster) as producer:
        publish_messages(producer, short_match, messages[:700])
    with Producer(match, kafka=cluster):
        pass
    for part in (slice(650, 1600), slice(1600, None)):
        with Producer(match, kafka=cluster) as producer:
            publish_messages(producer, short_match, messages[part])
    assert_same_tables(export_tables(processes, "restarted"), export_tables(processes, "steady"))
    (recording,) = list_recordings(cluster, "restarted")
    assert recording.tracking.on_pitch[[0, -1]].sum(axis=1).tolist() == [22, 21]


def test_backup_joins_the_run_and_takes_over(shared_worker, short_match):
    processes, cluster = shared_worker
    match = build_match_file(short_match, "backed-up")
    messages = list_messages(short_match)
    with open_crashing_producer(match, cluster) as primary:
        publish_messages(primary, short_match, messages[:500])
        wait_until(lambda: len(list_recordings(cluster, "backed-up")[0].tracking) > 450)
        with Producer(match, kafka=cluster) as backup:
            for index, message in enumerate(messages[400:900], 400):
                publish_messages(backup, short_match, [message])
                if index >= 500:
                    publish_messages(primary, short_match, [message])
            assert backup.run == primary.run
            publish_messages(backup, short_match, messages[900:])
    assert_same_tables(export_tables(processes, "backed-up"), analyse(short_match))


def test_other_match_replaces_a_stopped_run(cluster, short_match):
    match = build_match_file(short_match, "m")
    mirrored = replace(
        short_match, tracking=replace(short_match.tracking, xy=short_match.tracking.xy * [1, -1])
    )
    for recording, options in [(mirrored, {}), (short_match, {}), (short_match, {"new_run": True})]:
        with open_crashing_producer(match, cluster, **options) as producer:
            publish_messages(producer, recording, list_messages(recording)[:50])
    rehearsal, real, repeated = list_recordings(cluster, "m")
    np.testing.assert_array_equal(rehearsal.tracking.xy * [1, -1], real.tracking.xy)
    np.testing.assert_array_equal(repeated.tracking.xy, real.tracking.xy)


def test_worker_rejections_are_reported_to_the_producer(shared_worker, short_match):
    _, cluster = shared_worker
    warnings = []
    match = build_match_file(short_match, "refused")
    with (
        suppress(TouchlineError),
        Producer(match, kafka=cluster, on_warning=warnings.append) as producer,
    ):
        for event_id in range(51):
            producer.event(event_id, 1, 0, "pass")
        wait_until(lambda: any("over 50 passes" in warning for warning in warnings))
        newer_start = Start(short_match.sheet, "tagged")
        send_records(cluster, [encode_input(b"refused", producer.run + 1, newer_start)])
        with pytest.raises(TouchlineError, match="superseded"):
            wait_until(lambda: producer.event("late", 1, 99, "foul"))


def test_only_invalid_frames_are_dropped_and_the_sheet_is_corrected(cluster, short_match):
    """The first frame is mirrored, one has a wrong time, and one has a wrong period."""
    frames = [message for message in list_messages(short_match) if isinstance(message, Frame)][:100]
    frames[0] = structs.replace(frames[0], x=[-x for x in frames[0].x])
    frames[20] = structs.replace(frames[20], time_s=62)
    frames[40] = structs.replace(frames[40], period=2)
    match = build_match_file(short_match, "m")
    warnings = []
    with Producer(match, kafka=cluster, on_warning=warnings.append) as producer:
        publish_messages(producer, short_match, frames[:60])
        players = [{"id": "late"}, *match["home"]["players"]]
        producer.correct_sheet(match | {"home": match["home"] | {"players": players}})
        publish_messages(producer, short_match, frames[60:])
    (recording,) = list_recordings(cluster, "m")
    accepted_indexes = np.setdiff1d(range(100), [20, 40])
    assert len(warnings) == 2
    assert recording.periods == short_match.periods[:1]
    assert recording.sheet.players[0].id == "late"
    np.testing.assert_array_equal(
        recording.tracking.time_s, short_match.tracking.time_s[accepted_indexes]
    )
    np.testing.assert_array_equal(
        recording.tracking.xy[1:, 1:], short_match.tracking.xy[accepted_indexes[1:]]
    )


def test_frames_queued_behind_a_blocked_send_keep_their_timestamps(cluster, monkeypatch):
    timestamps_ms = []
    send = Sender.send

    async def send_with_one_delay(sender, messages, partition, due_ms):
        timestamps_ms.append(due_ms)
        if len(timestamps_ms) == 2:
            await asyncio.sleep(1.5)
        await send(sender, messages, partition, due_ms)

    monkeypatch.setattr(Sender, "send", send_with_one_delay)
    match = {"match_id": "m", "periods": [{"period": 1, "home_attacks": "right"}], **EMPTY_TEAMS}
    with Producer(match, kafka=cluster) as producer:
        for time_s in (0, 0.1, 0.2, 60, 60.1):
            producer.frame(1, time_s, {})
    blocked, *later = timestamps_ms[1:5]
    assert later[:2] == [blocked + 100, blocked + 200]
    assert blocked + 1500 <= later[2] < blocked + 60_000
