"""Runs the chaos harness on one broker, which has one outage of a minute, and then on three."""

import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.faults.chaos_harness import FAULTS, WORKER_FAULTS, ChaosHarness
from tests.support.brokers import create_quorum, run_brokers
from tests.support.processes import Processes
from touchline.replay.simulator.match import simulate_match
from touchline.streams.kafka.topics import KafkaConfig

recording = simulate_match(2027, 5).recording
rng = random.Random(2027)
fault_counts = Counter()
compared_count = 0
start_s = time.monotonic()
for broker_count, round_count, extra_fault in [
    (1, 6, "kill_broker_for_a_minute"),
    (3, 4, "kill_broker"),
]:
    with tempfile.TemporaryDirectory() as directory, Processes(Path(directory)) as processes:
        brokers = create_quorum(Path(directory), broker_count)
        with run_brokers(*brokers) as address:
            harness = ChaosHarness(
                processes.set_cluster(KafkaConfig(address)), brokers, recording, seed=broker_count
            )
            for round_index in range(round_count):
                faults = [*FAULTS, *rng.choices(WORKER_FAULTS, k=22)]
                rng.shuffle(faults)
                # A restarted replay begins a new run, which would hide the earlier faults.
                faults.sort(key=lambda fault: fault != "restart_replay")
                harness.play_round(
                    faults + [extra_fault] * (round_index == 0),
                    duration_s=130 + 70 * (round_index == 0 and broker_count == 1),
                )
                print(
                    f"{broker_count} brokers, round {round_index + 1}: "
                    f"{harness.fault_counts.total()} faults",
                    flush=True,
                )
    fault_counts += harness.fault_counts
    compared_count += harness.compared_count
print(
    f"{fault_counts.total()} faults during play "
    f"in {(time.monotonic() - start_s) / 60:.0f} minutes:",
    dict(fault_counts),
)
print(f"all {compared_count} matches ended with the tables of `analyse`")
