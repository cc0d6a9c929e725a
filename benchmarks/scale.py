"""Measures a worker's live match capacity, its backlog throughput, and load balancing."""

import asyncio
import sys
import time

import numpy as np

from benchmarks.fixtures import format_latencies, read_resident_mb, record_arrivals, run_broker
from tests.support.processes import FRAME_COUNT_METRIC, wait_until


async def measure_latencies(cluster, duration_s):
    async with record_arrivals(cluster) as arrivals:
        await asyncio.sleep(duration_s)
    return np.array([latency_s for pairs in arrivals.values() for _, latency_s in pairs])


with run_broker() as (create_cluster, _):
    with create_cluster("backlog") as (processes, _):
        processes.run("simulate", "--out", "short", "--minutes", 6, "--seed", 2027)
        processes.run("simulate", "--out", "long", "--minutes", 20, "--seed", 2027)
        start_s = time.monotonic()
        processes.run("replay", "long", "--speed", "max", "--copies", 8, "--match-id", "m")
        print(f"replay sends {8 * 12_000 / (time.monotonic() - start_s):.0f} frames a second")
        worker = processes.start("worker")
        worker.wait_for_log("working on")
        start_s = time.monotonic()
        while worker.read_metric(FRAME_COUNT_METRIC) < 8 * 12_000:
            time.sleep(0.5)
        print(f"a backlog drains at {8 * 1200 / (time.monotonic() - start_s):.0f} times real time")
        start_s = time.monotonic()
        processes.run("export", "m-1", "--out", "exported")
        print(f"20 minutes are exported in {time.monotonic() - start_s:.1f} s")

    for match_count in map(int, sys.argv[1:] or (10, 100, 125, 150, 200, 250, 300)):
        with create_cluster(f"live-{match_count}") as (processes, cluster):
            worker = processes.start("worker")
            worker.wait_for_log("working on")
            processes.start("replay", "short", "--copies", match_count)
            time.sleep(10)
            start_cpu_s = worker.read_metric("process_cpu_seconds_total")
            latencies_s = asyncio.run(measure_latencies(cluster, 30))
            cpu_share = (worker.read_metric("process_cpu_seconds_total") - start_cpu_s) / 30
            print(
                f"{match_count} matches: {format_latencies(latencies_s)}, "
                f"{cpu_share:.0%} of a core, "
                f"{read_resident_mb(worker):.0f} MB",
                flush=True,
            )
            if np.percentile(latencies_s, 99) > 0.1:
                break

    with create_cluster("three") as (processes, _):
        workers = [processes.start("worker") for _ in range(3)]
        processes.start("replay", "short", "--copies", 60)
        wait_until(
            lambda: [worker.read_metric("touchline_partitions") for worker in workers] == [4] * 3
        )
        time.sleep(8)
        print(
            "60 matches on three workers:",
            [worker.read_metric("touchline_open_matches") for worker in workers],
        )
