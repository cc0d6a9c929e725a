"""Services whose only broker starts late, restarts, and is finally lost."""

import json

import pytest

from tests.support.brokers import Broker, run_brokers
from tests.support.matches import assert_same_tables
from tests.support.processes import FRAME_COUNT_METRIC, export_tables, wait_until
from touchline.replay.formats.native import write_recording
from touchline.streams.kafka.topics import KafkaConfig


@pytest.mark.kafka
def test_services_wait_for_broker_survive_its_restart_and_exit_after_its_loss(
    processes, short_match, short_match_tables, tmp_path
):
    broker = Broker(tmp_path / "kafka")
    processes.set_cluster(KafkaConfig(broker.address))
    worker = processes.start("worker")
    gateway = processes.start("serve", "--port", 0)
    worker.wait_for_log("waiting: no Kafka broker")
    for service in (worker, gateway):
        assert service.fetch_status("health") == 200
        assert service.fetch_status("ready") == 503

    write_recording(short_match, tmp_path / "recording")
    with run_brokers(broker):
        wait_until(lambda: worker.fetch_status("ready") == gateway.fetch_status("ready") == 200)
        replay = processes.start("replay", "recording", "--speed", 20, "--match-id", "match")
        wait_until(lambda: worker.read_metric(FRAME_COUNT_METRIC) > 300)
        wait_until(lambda: "'match'" in processes.call("status"))
        assert "workers: 1, open matches: 1" in processes.call("status")
        broker.kill()
        broker.start()
        assert replay.wait() == 0
        # The first worker's timeout has to outlast the restart, so a second one tests the exit.
        stalling = processes.start("worker", "--stall-timeout", 10, "--log-format", "json")
        assert_same_tables(export_tables(processes), short_match_tables)
        assert worker.poll() is None
        wait_until(lambda: stalling.fetch_status("ready") == 200)

    wait_until(lambda: stalling.fetch_status("health") == 503, 10)
    assert stalling.wait(30) == 1
    assert "no progress" in json.loads(stalling.log.read_text().splitlines()[-1])["message"]
