"""Measures a gateway's latency and start-up time, and the overlay's drawing time and heap."""

import asyncio
import re
import time

import aiohttp
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.fixtures import format_latencies, run_broker
from tests.support.gateway_server import call_api
from tests.support.processes import find_free_port, launch_chromium, wait_until

STAMP_BIAS_S = 0.0005  # A timestamp is rounded down to the millisecond.
DRAW_TIMING_SCRIPT = """async () => {
    const { Stage } = await import("/overlay/stage.js");
    const [draw, times] = [Stage.prototype.draw, []];
    Stage.prototype.draw = function (now) {
        const start = performance.now();
        draw.call(this, now);
        times.push(performance.now() - start);
    };
    await new Promise((resolve) => setTimeout(resolve, 5000));
    return times;
}"""


async def measure_latencies(url, client_count, duration_s):
    latencies_s = []

    async def receive_frames(session):
        async with session.ws_connect(f"{url}ws?kinds=frame&match=simulated-2027") as socket:
            await socket.receive()
            async for message in socket:
                latencies_s.append(
                    time.time()
                    - STAMP_BIAS_S
                    - int(re.search(r'"published_ms":(\d+)', message.data)[1]) / 1000
                )

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        tasks = [asyncio.create_task(receive_frames(session)) for _ in range(client_count)]
        await asyncio.sleep(3)
        latencies_s.clear()
        await asyncio.sleep(duration_s)
        for task in tasks:
            task.cancel()
    return latencies_s


def measure_heap_mb(page):
    session = page.context.new_cdp_session(page)
    session.send("HeapProfiler.collectGarbage")
    return session.send("Runtime.getHeapUsage")["usedSize"] / 2**20


with run_broker() as (create_cluster, _), create_cluster("gateway") as (processes, _):
    processes.run("simulate", "--out", "match", "--seed", 2027)
    processes.start("worker").wait_for_log("working on")
    processes.run("simulate", "--out", "short", "--minutes", 4)
    # This replay warms up the broker's JIT compiler.
    processes.run("replay", "short", "--speed", 10, "--copies", 3)
    serve_arguments = ("serve", "--port", find_free_port())
    gateway = processes.start(*serve_arguments)
    url = gateway.url
    replay = processes.start("replay", "match")
    time.sleep(20)
    for client_count, duration_s in [(1, 40), (200, 15)]:
        latencies_s = asyncio.run(measure_latencies(url, client_count, duration_s))
        print(f"{client_count} clients: {format_latencies(latencies_s)}", flush=True)

    call_api(f"{url}api/choose/simulated-2027")
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1920, "height": 1080})
        for name in ("space", "inset", "pressure", "formations", "strip", "leaders"):
            call_api(f"{url}api/take/{name}")
            page.goto(f"{url}graphics/{name}")
            page.wait_for_selector(".panel.on")
            durations_ms = page.evaluate(DRAW_TIMING_SCRIPT)
            print(
                f"drawing {name}: mean {np.mean(durations_ms):.2f} ms, p99 "
                f"{np.percentile(durations_ms, 99):.1f} ms"
            )
        replay.kill()
        page.set_viewport_size({"width": 640, "height": 360})
        page.goto(f"{url}graphics/all")
        processes.start("replay", "match", "--speed", 40)
        heap_sizes_mb = []
        for _ in range(6):
            page.wait_for_timeout(22_000)
            heap_sizes_mb.append(round(measure_heap_mb(page), 1))
        print(
            "the page's heap, every 15 minutes of a match at 40 times real time:",
            heap_sizes_mb,
            "MB",
        )

    for _ in range(3):
        gateway.kill()
        start_s = time.monotonic()
        gateway = processes.start(*serve_arguments)
        wait_until(
            lambda gateway=gateway: gateway.fetch_status("api/matches/simulated-2027") == 200
        )
        print(
            f"a new gateway has the whole match {time.monotonic() - start_s:.2f} s after its launch"
        )
