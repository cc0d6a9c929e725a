"""Short runs of the chaos harness. `python -m benchmarks faults` is the long run."""

import asyncio

import pytest

from tests.faults.chaos_harness import WORKER_FAULTS, ChaosHarness
from tests.support.brokers import create_quorum, run_brokers
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.topics import KafkaConfig


def test_results_unchanged_after_every_worker_fault(on_kafka, short_match):
    harness = ChaosHarness(on_kafka, [], short_match, seed=1, copies=4)
    faults = ["restart_replay", *WORKER_FAULTS, "restart_gateway"]
    harness.play_round(faults, duration_s=40, max_interval_s=1)
    assert harness.fault_counts.total() >= len(WORKER_FAULTS)


@pytest.mark.kafka
def test_results_unchanged_after_one_of_three_brokers_is_killed(processes, short_match, tmp_path):
    brokers = create_quorum(tmp_path, 3)
    with run_brokers(*brokers) as address:
        cluster = KafkaConfig(address)
        asyncio.run(create_topics(cluster, 3))
        harness = ChaosHarness(processes.set_cluster(cluster), brokers, short_match, 2, copies=4)
        harness.wait_for_workers()
        harness.play_round(["kill_broker"], duration_s=12)
    assert harness.fault_counts["kill_broker"] == 1
