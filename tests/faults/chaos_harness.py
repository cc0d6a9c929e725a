"""Injects faults while matches play, and then compares their results with `analyse`."""

import random
import signal
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

from aiokafka import TopicPartition

from tests.support.gateway_server import call_api
from tests.support.matches import assert_same_tables
from tests.support.processes import export_tables, find_free_port, run_coroutine, wait_until
from touchline.replay.analyse import analyse
from touchline.replay.formats.native import write_recording
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import open_consumer
from touchline.streams.worker.group import DEFAULT_SESSION_TIMEOUT_MS

CRASHING_WORKER = [sys.executable, Path(__file__).with_name("crashing_worker.py")]
WORKER_FAULTS = (
    "kill_worker",
    "restart_worker",
    "kill_in_checkpoint",
    "stop_worker",
    "pause_worker",
    "add_worker",
)
FAULTS = (*WORKER_FAULTS, "restart_gateway", "restart_replay", "kill_broker")


class ChaosHarness:
    """Each fault is a method. `fault_counts` counts those that were injected during play."""

    def __init__(self, processes, brokers, recording, seed, copies=6):
        self._processes = processes
        self._brokers = brokers
        self._random = random.Random(seed)
        self._copy_count = copies
        self._duration_s = len(recording.tracking) / recording.tracking.rate_hz
        self._worker_numbers = count()
        self._workers = {}
        self._round = 0
        self._gateway_port = find_free_port()
        self.fault_counts = Counter()
        self.compared_count = 0
        self._gateway = processes.start("serve", "--port", self._gateway_port)
        self.add_worker()
        self.add_worker()
        self._expected = analyse(recording)
        write_recording(recording, processes.directory / "recording")

    def play_round(self, faults, duration_s, max_interval_s=2):
        """Play the copies in about `duration_s`, inject `faults` in order, and check results."""
        self._round += 1
        self._speed = self._duration_s / duration_s
        self._start_replay()
        for fault in faults:
            time.sleep(self._random.uniform(0.5, max_interval_s))
            for worker in self._workers.values():
                assert worker.poll() is None, worker.log.read_text()
            if self._replay.poll() is None:
                self.fault_counts[fault] += 1
            getattr(self, fault)()
        assert self._replay.wait() == 0, self._replay.log.read_text()
        match_ids = [f"round{self._round}-{copy + 1}" for copy in range(self._copy_count)]
        for match_id in match_ids:
            assert_same_tables(export_tables(self._processes, match_id), self._expected)
            self.compared_count += 1
        wait_until(lambda: all(map(self._has_final_ratings_at_gateway, match_ids)), 60)

    def wait_for_workers(self):
        for worker in self._workers.values():
            worker.wait_for_log("working on")

    def kill_worker(self):
        self._signal_worker(signal.SIGKILL).wait(30)

    def restart_worker(self):
        name = self._random.choice([*self._workers])
        self._workers[name].kill()
        self._start_worker(name)

    def kill_in_checkpoint(self):
        worker = self._signal_worker(signal.SIGUSR1)
        deadline = time.monotonic() + 5
        wait_until(lambda: worker.poll() is not None or time.monotonic() > deadline)
        if worker.poll() is None:  # A worker without a live match may write no checkpoint.
            self.fault_counts["kill_in_checkpoint"] -= 1
            worker.kill()
        worker.wait(30)

    def stop_worker(self):
        self._signal_worker(signal.SIGTERM).wait(30)

    def pause_worker(self):
        """The pause outlasts the worker's session, so it resumes as a former owner."""
        worker = self._random.choice([*self._workers.values()])
        worker.send_signal(signal.SIGSTOP)
        time.sleep(DEFAULT_SESSION_TIMEOUT_MS / 1000 + self._random.uniform(1, 3))
        worker.send_signal(signal.SIGCONT)

    def add_worker(self):
        if len(self._workers) > 2:
            self.stop_worker()
        self._start_worker(f"worker-{next(self._worker_numbers)}")

    def restart_gateway(self):
        self._gateway.kill()
        self._gateway.wait()
        self._gateway = self._processes.start("serve", "--port", self._gateway_port)

    def restart_replay(self):
        self._replay.kill()
        self._replay.wait()
        self._start_replay()

    def kill_broker(self, outage_s=3):
        """Every broker leads some partitions, since Kafka spreads the leaders evenly."""
        broker = self._random.choice(self._brokers)
        broker.kill()
        time.sleep(outage_s)
        broker.start()

    def kill_broker_for_a_minute(self):
        self.kill_broker(outage_s=65)

    def _start_worker(self, name):
        worker = self._processes.start("worker", "--name", name, program=CRASHING_WORKER)
        self._workers[name] = worker
        worker.wait_for_log("metrics at")

    def _signal_worker(self, signal_number):
        """Signal a random worker to exit, start another if only one remains, and return it."""
        worker = self._workers.pop(self._random.choice([*self._workers]))
        worker.wait_for_log("working on")
        worker.send_signal(signal_number)
        if len(self._workers) < 2:
            self.add_worker()
        return worker

    def _start_replay(self):
        """Wait for its first frames, since a replay survives an outage only after it has begun."""
        record_count = run_coroutine(self._count_frame_records())
        options = ("--speed", self._speed, "--copies", self._copy_count)
        options += ("--match-id", f"round{self._round}", "--fault", "corrections=0.1")
        self._replay = self._processes.start("replay", "recording", *options)
        # A killed replay's last requests may still arrive, so a few records prove nothing.
        min_count = record_count + 20 * self._copy_count
        wait_until(lambda: run_coroutine(self._count_frame_records()) > min_count)

    async def _count_frame_records(self):
        cluster = self._processes.cluster
        name = cluster.get_topic_name("frames")
        keys = [TopicPartition(name, number) for number in range(await create_topics(cluster))]
        async with open_consumer(cluster) as consumer:
            return sum((await consumer.end_offsets(keys)).values())

    def _has_final_ratings_at_gateway(self, match_id):
        matches = call_api(f"{self._gateway.url}api/matches", "GET")
        if (match_id, "finished") not in [(match["match_id"], match["state"]) for match in matches]:
            return False
        passes = call_api(f"{self._gateway.url}api/matches/{match_id}", "GET")["passes"]
        ratings = [(row["event_id"], row["rating"]) for row in passes if not row["provisional"]]
        return ratings == self._expected["passes"].select("event_id", "rating").rows()
