"""Tests `touchline ingest` on a real broker."""

import asyncio
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.brokers import Broker, run_brokers
from tests.support.cdf_feed import (
    build_event_lines,
    build_frame_lines,
    build_meta,
    encode_feed,
    encode_line,
)
from tests.support.disturbed_feed import ingest_match
from tests.support.matches import assert_same_tables
from tests.support.processes import Processes, export_tables, wait_until
from tests.support.vendor_samples import CDF_FILES
from touchline import load
from touchline.replay.export import list_runs
from touchline.streams.clock import get_time_ms
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import open_consumer
from touchline.streams.kafka.match_log import MatchLog
from touchline.streams.kafka.topics import KafkaConfig
from touchline.streams.wire.inputs import decode_header


def list_frame_timestamps(cluster, match_id):
    async def read_timestamps():
        partition_count = await create_topics(cluster)
        async with open_consumer(cluster, fetch_wait_ms=1) as consumer:
            log = MatchLog(consumer, cluster, partition_count, match_id.encode())
            return [
                record.published_ms
                for run in await log.locate_runs()
                for record in await log.read_records("frames", run.partition)
                if decode_header(record.value).kind == "frame"
            ]

    return asyncio.run(read_timestamps())


def test_whole_real_match_is_unchanged_by_two_feed_restarts(shared_worker, data, tmp_path):
    """`python -m benchmarks feeds` repeats this at the full frame rate, with a real half-time."""
    worker_processes, cluster = shared_worker
    recording = load(data / "dfl" / "J03WMX", rate_hz=2)

    def run_feed(match_id):
        directory = tmp_path / match_id
        directory.mkdir()
        with Processes(directory) as processes:
            processes.set_cluster(cluster)
            ingest_match(processes, recording, match_id, is_disturbed=match_id == "disturbed")

    with ThreadPoolExecutor() as pool:
        list(pool.map(run_feed, ["disturbed", "undisturbed"]))
    tables = export_tables(worker_processes, "disturbed")
    assert_same_tables(tables, export_tables(worker_processes, "undisturbed"))
    assert len(tables["passes"]) == sum(event.is_pass for event in recording.events)
    (run,) = asyncio.run(list_runs(cluster, "disturbed"))
    np.testing.assert_array_equal(run.recording.tracking.clocks, recording.tracking.clocks)


def test_existing_file_content_is_a_backlog_and_a_restart_sends_no_duplicates(
    shared_worker, short_match
):
    processes, cluster = shared_worker
    directory = processes.directory
    frames = [encode_line(line) for *_, line in build_frame_lines(short_match)]
    events = [encode_line(line) for *_, line in build_event_lines(short_match)]
    (directory / "meta.json").write_text(json.dumps(build_meta(short_match, "files")))
    (directory / "events.jsonl").write_bytes(b"".join(events))
    arguments = ("ingest", "tracking.jsonl", "events.jsonl", "--meta", "meta.json", "--tagged")
    with (directory / "tracking.jsonl").open("wb", buffering=0) as tracking:
        tracking.write(b"".join(frames[:1000]))
        first = processes.start(*arguments)
        wait_until(lambda: len(list_frame_timestamps(cluster, "files")) == 1000)
        first.send_signal(signal.SIGINT)
        assert first.wait(30) == 130
        tracking.write(b"".join(frames[1000:2000]))
        second = processes.start(*arguments, "--idle", 3)
        wait_until(lambda: len(list_frame_timestamps(cluster, "files")) == 2000)
        caught_up_ms = get_time_ms()
        tracking.write(b"junk\n" + b"".join(frames[2000:]))
    assert second.wait() == 0
    assert second.log.read_text().count("left out") == 1
    assert "line 2001 of tracking.jsonl is left out" in second.log.read_text()
    timestamps_ms = list_frame_timestamps(cluster, "files")
    assert len(timestamps_ms) == len(frames)
    assert max(timestamps_ms[:2000]) < caught_up_ms - 100_000 < min(timestamps_ms[2000:])
    passes = export_tables(processes, "files")["passes"]
    assert len(passes) == sum(event.is_pass for event in short_match.events)


def test_empty_pipe_leaves_the_previous_run_unchanged(shared_worker):
    processes, cluster = shared_worker
    sample = CDF_FILES / "v0.3.2" / "sample"
    frame = json.loads((sample / "tracking.jsonl").read_text())
    lines = b"".join(encode_line(frame | {"frame_id": frame_id}) for frame_id in range(20))
    for content in (lines + (sample / "event.jsonl").read_bytes(), b""):
        ingest = processes.start(
            "ingest", "--meta", sample / "meta.json", "--tagged", stdin=subprocess.PIPE
        )
        ingest.communicate(content)
        assert ingest.returncode == 0
    (run,) = asyncio.run(list_runs(cluster, "match_456"))
    assert "20 frames from 0:00 to 0:00, 5 events" in run.describe()
    assert len(export_tables(processes, "match_456")["teams"]) == 2 * 20


@pytest.mark.kafka
def test_ctrl_c_stops_an_idle_and_a_sending_feed_during_a_broker_outage(
    processes, short_match, tmp_path
):
    broker = Broker(tmp_path / "kafka")
    lines = encode_feed(short_match)
    with run_brokers(broker) as address:
        processes.set_cluster(KafkaConfig(address))
        feeds = [processes.start("ingest", stdin=subprocess.PIPE, bufsize=0) for _ in range(2)]
        for number, feed in enumerate(feeds):
            feed.stdin.write(encode_line(build_meta(short_match, str(number))))
            feed.wait_for_log("Publishing")
    feeds[1].stdin.write(b"".join(lines[:300]))
    for feed in feeds:
        feed.send_signal(signal.SIGINT)
    for number, feed in enumerate(feeds):
        assert feed.wait(30) == 130
        assert feed.log.read_text() == f"Publishing {number}\ntouchline: interrupted\n"
        feed.stdin.close()
