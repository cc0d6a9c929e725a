"""Times the recovery of ten matches at minute 85 on one worker from worker and broker failures."""

import asyncio
import signal
import time
from itertools import count

from benchmarks.fixtures import read_resident_mb, record_arrivals, run_broker
from tests.support.processes import FRAME_COUNT_METRIC, wait_until
from touchline.replay.messages import schedule_messages
from touchline.replay.playback.publisher import pace_messages
from touchline.replay.simulator.match import simulate_match
from touchline.streams.kafka.clients import open_producer
from touchline.streams.kafka.status import fetch_status
from touchline.streams.wire.inputs import encode_input

KEYS = [b"match-%d" % number for number in range(10)]
PLAYED_S = 85 * 60
MAX_LATENCY_S = 1.0


async def publish_messages(cluster, schedule, speed):
    async with open_producer(cluster) as sender:
        async for held_since_ms, message in pace_messages(schedule, speed):
            encoded = encode_input(b"", 1, message)
            await sender.send([encoded._replace(key=key) for key in KEYS], due_ms=held_since_ms)


async def wait_until_live(arrivals, since_s):
    """Wait until every match has a timely result of a frame that was sent after `since_s`.

    Return the seconds that have elapsed from `since_s`.
    """

    def is_live(match_arrivals):
        if not match_arrivals:
            return False
        arrival_s, latency_s = match_arrivals[-1]
        return latency_s < MAX_LATENCY_S and arrival_s - latency_s > since_s + 0.2

    while not all(is_live(arrivals[key]) for key in KEYS):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return time.time() - since_s


async def main(processes, cluster, broker):
    schedule = list(schedule_messages(simulate_match(2027, 95).recording))
    names = (f"worker-{number}" for number in count())

    async def start_worker(name):
        workers[name] = processes.start("worker", "--name", name)
        await asyncio.to_thread(wait_until, lambda: workers[name].fetch_status("ready") == 200)

    workers = {}
    await start_worker(next(names))
    (first_worker,) = workers.values()
    idle_mb = read_resident_mb(first_worker)
    await publish_messages(
        cluster, [scheduled for scheduled in schedule if scheduled.due_s < PLAYED_S], float("inf")
    )
    wait_until(
        lambda: (
            time.sleep(1) or first_worker.read_metric(FRAME_COUNT_METRIC) > 10 * 10 * (PLAYED_S - 3)
        ),
        900,
    )
    print(
        f"{(read_resident_mb(first_worker) - idle_mb) / 10:.1f} MB a match, above {idle_mb:.0f} MB",
        flush=True,
    )
    remaining_schedule = [
        (due_s - PLAYED_S, message) for due_s, message in schedule if due_s >= PLAYED_S
    ]
    publisher_task = asyncio.create_task(publish_messages(cluster, remaining_schedule, 1))

    async with record_arrivals(cluster) as arrivals:
        for fault in ["SIGKILL", "SIGTERM", "SIGKILL and a restart"] * 2:
            if len(workers) < 2:
                await start_worker(next(names))
            await asyncio.sleep(12)
            name = (await fetch_status(cluster))[1][0].worker
            workers.pop(name).send_signal(getattr(signal, fault.split()[0]))
            since_s = time.time()
            if "restart" in fault:
                workers[name] = processes.start("worker", "--name", name)
            print(
                f"{fault}: live again in {await wait_until_live(arrivals, since_s):.1f} s",
                flush=True,
            )

        await asyncio.sleep(12)
        broker.kill()
        await asyncio.sleep(60)
        await asyncio.to_thread(broker.start)
        restart_s = time.time()
        live_s = await wait_until_live(arrivals, restart_s)
        arrival_times_s = [time_s for key in KEYS for time_s, _ in arrivals[key]]
        resumed_s = min(time_s for time_s in arrival_times_s if time_s > restart_s - 30) - restart_s
        print(
            f"after a minute's outage: results {resumed_s:.1f} s, and timely ones {live_s:.1f} s,"
        )
        print("after the broker had restarted")
    publisher_task.cancel()


with (
    run_broker() as (create_cluster, broker),
    create_cluster("recovery", partitions=1) as (processes, cluster),
):
    asyncio.run(main(processes, cluster, broker))
