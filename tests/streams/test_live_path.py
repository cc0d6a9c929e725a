"""Real workers on a real broker."""

import signal
import sys

import pytest

from tests.support.matches import assert_same_tables, list_messages
from tests.support.processes import (
    EVENT_COUNT_METRIC,
    FRAME_COUNT_METRIC,
    export_tables,
    read_tables,
    send_records,
    wait_until,
)
from touchline.operators.errors import TouchlineError
from touchline.operators.inputs import is_frames_topic_message
from touchline.replay.analyse import analyse
from touchline.replay.formats.native import write_recording
from touchline.streams.kafka.topics import OutputRecord
from touchline.streams.wire.inputs import encode_input

WORKER_WITH_FAILED_JOIN = """
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import UnknownError
from touchline.cli import main

join = GroupCoordinator._do_rejoin_group

async def fail_once(*_):
    GroupCoordinator._do_rejoin_group = join
    raise UnknownError

GroupCoordinator._do_rejoin_group = fail_once
main()
"""
# First Faust's producer fails to connect, and in the next attempt its consumer does.
WORKER_WITH_FAILED_CONNECTIONS = """
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaConnectionError
from touchline.cli import main

def fail_once(client_class):
    start = client_class.start

    async def start_or_fail(client):
        connection = client.client if client_class is AIOKafkaProducer else client._client
        if connection._client_id == "faust-client":
            client_class.start = start
            print("injected into", client_class.__name__, flush=True)
            raise KafkaConnectionError
        await start(client)

    client_class.start = start_or_fail

fail_once(AIOKafkaProducer)
fail_once(AIOKafkaConsumer)
main()
"""


def send_inputs(cluster, match_id, messages):
    send_records(cluster, [encode_input(match_id.encode(), 1, message) for message in messages])


@pytest.fixture(scope="module")
def koeln_tables(koeln):
    return analyse(koeln)


@pytest.fixture(scope="module")
def worker(shared_worker):
    processes, _ = shared_worker
    return processes.started[0]


def test_export_and_its_recording_equal_analyse(shared_worker, data):
    processes, _ = shared_worker
    processes.call("replay", data / "koeln-bayern", "--speed", "max", "--match-id", "real")
    processes.call("analyse", data / "koeln-bayern", "--out", "analysed")
    expected = read_tables(processes.directory / "analysed")
    assert_same_tables(export_tables(processes, "real"), expected)
    processes.call("analyse", "real", "--out", "reanalysed")
    assert_same_tables(read_tables(processes.directory / "reanalysed"), expected)


@pytest.mark.parametrize(
    ("first_topic", "metric"), [("frames", FRAME_COUNT_METRIC), ("events", EVENT_COUNT_METRIC)]
)
def test_results_unchanged_if_one_topic_is_a_whole_match_ahead(
    shared_worker, worker, koeln, koeln_tables, first_topic, metric
):
    processes, cluster = shared_worker
    match_id = f"{first_topic}-first"
    messages = {"frames": [], "events": []}
    for message in list_messages(koeln):
        messages["frames" if is_frames_topic_message(message) else "events"].append(message)
    first_messages = messages.pop(first_topic)
    (other_messages,) = messages.values()
    expected_count = worker.read_metric(metric) + len(first_messages)
    send_inputs(cluster, match_id, first_messages)
    wait_until(lambda: worker.read_metric(metric) == expected_count)
    send_inputs(cluster, match_id, other_messages)
    assert_same_tables(export_tables(processes, match_id), koeln_tables)


def test_second_replay_replaces_first_and_undecodable_message_is_counted(
    shared_worker, worker, short_match, short_match_tables
):
    processes, cluster = shared_worker
    latency_count = worker.read_metric("touchline_latency_seconds_count")
    write_recording(short_match, processes.directory / "recording")
    replay_arguments = ("replay", "recording", "--speed", "max", "--match-id", "twice")
    processes.call(*replay_arguments, "--from-minute", 45)
    send_records(cluster, [OutputRecord("frames", b"twice", b"\xc1")])
    processes.call(*replay_arguments)
    assert_same_tables(export_tables(processes, "twice"), short_match_tables)
    assert worker.read_metric('touchline_rejects_total{reason="undecodable"}') == 1
    assert worker.read_metric("touchline_latency_seconds_count") > latency_count + 3600


def test_killed_worker_is_continued_from_its_checkpoint(on_kafka, cluster, koeln, koeln_tables):
    messages = list_messages(koeln)
    first = on_kafka.start("worker", "--name", "only")
    send_inputs(cluster, "match", messages[:5000])
    wait_until(lambda: "open matches: 1, lag: 0 " in on_kafka.call("status"))
    send_inputs(cluster, "match", messages[5000:7000])
    wait_until(lambda: first.read_metric(FRAME_COUNT_METRIC) > 5500)
    first.kill()
    send_inputs(cluster, "match", messages[7000:])
    second = on_kafka.start("worker", "--name", "only")
    assert_same_tables(export_tables(on_kafka), koeln_tables)
    assert 0 < second.read_metric(FRAME_COUNT_METRIC) < len(koeln.tracking) - 4000


def test_partitions_move_when_a_worker_joins_and_leaves(on_kafka, short_match, short_match_tables):
    write_recording(short_match, on_kafka.directory / "recording")
    first = on_kafka.start("worker")
    second = on_kafka.start("worker")
    second.wait_for_log("metrics at")
    second.send_signal(signal.SIGSTOP)  # It has started, but joins only during play.
    first.wait_for_log("working on partitions 0, 1, 2")
    replay = on_kafka.start("replay", "recording", "--speed", 25, "--copies", 6, "--match-id", "m")
    wait_until(lambda: first.read_metric(FRAME_COUNT_METRIC) > 0)
    second.send_signal(signal.SIGCONT)
    wait_until(lambda: second.read_metric(FRAME_COUNT_METRIC) > 300)
    second.send_signal(signal.SIGTERM)
    assert second.wait() == 0
    assert replay.wait() == 0
    for copy in (1, 4, 6):
        assert_same_tables(export_tables(on_kafka, f"m-{copy}"), short_match_tables)


def test_export_names_a_missing_match_or_worker(on_kafka, cluster, short_match):
    send_inputs(cluster, "match", list_messages(short_match)[:10])
    assert "no match 'other'" in on_kafka.run_failing("export", "other", "--out", "out")
    with pytest.raises(TouchlineError, match="touchline worker"):
        on_kafka.call("export", "match", "--out", "out", "--timeout", 0.5)


def test_one_of_two_workers_with_the_same_name_exits(on_kafka):
    workers = [on_kafka.start("worker", "--name", "same")]
    workers[0].wait_for_log("working on")
    workers.append(on_kafka.start("worker", "--name", "same"))
    (fenced,) = wait_until(lambda: [worker for worker in workers if worker.poll() is not None])
    assert "under this one's --name" in fenced.log.read_text()
    workers.remove(fenced)
    wait_until(lambda: workers[0].fetch_status("ready") == 200)


def test_worker_rejoins_after_a_transient_group_error(on_kafka):
    worker = on_kafka.start("worker", program=[sys.executable, "-c", WORKER_WITH_FAILED_JOIN])
    worker.wait_for_log("(?s)joining the group again.*working on")


def test_worker_waits_without_traceback_for_a_broker_lost_at_start(on_kafka):
    program = [sys.executable, "-c", WORKER_WITH_FAILED_CONNECTIONS]
    worker = on_kafka.start("worker", "--name", "faust-client", program=program)
    log = worker.wait_for_log("(?s).*waiting.*working on")
    assert log.count("injected into") == 2
    assert "Traceback" not in log
