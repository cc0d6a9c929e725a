"""Times the commands from start to exit on simulated matches. The first pass compiles kernels."""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.measure import measure_command
from tests.support.processes import Processes, fetch_text, wait_until


def time_command(size, *arguments):
    duration_s, peak_mb = measure_command(*arguments)
    print(f"{arguments[0]:8} {size:21} {duration_s:5.1f} s  peak {peak_mb:4.0f} MB", flush=True)


with tempfile.TemporaryDirectory() as name, Processes(directory := Path(name)) as processes:
    output_option = ("--out", directory / "out")
    for minutes, size in ((4, "compiling"), (9, "9 minutes"), (90, "90 minutes")):
        match = directory / f"match-{minutes}"
        time_command(size, "simulate", "--out", match, "--minutes", minutes, "--seed", 2027)
        time_command(size, "inspect", match)
        time_command(size, "convert", match, "--out", directory / f"plain-{minutes}")
        for command in ("analyse", "report", "flow", "cluster", "styles"):
            time_command(size, command, match, *output_option)

    # The large inputs are a long match at a high frame rate, and a directory of ten matches.
    measure_command("simulate", "--out", directory / "long", "--minutes", 170, "--seed", 2027)
    time_command(
        "nine times the frames", "analyse", directory / "long", "--rate", 48, *output_option
    )
    for seed in range(2027, 2037):
        measure_command("simulate", "--out", directory / "ten" / str(seed), "--seed", seed)
    for command in ("flow", "cluster", "styles"):
        time_command("ten matches", command, directory / "ten", "--jobs", 1, *output_option)

    print("--help {:.2f} s  peak {:.0f} MB".format(*measure_command("--help")))
    for _ in range(2):
        start_s = time.perf_counter()
        demo = processes.start("demo", "--port", 0)
        wait_until(
            lambda demo=demo: [
                match
                for match in json.loads(fetch_text(f"{demo.url}api/matches"))
                if match["rate_hz"]
            ]
        )
        duration_s = time.perf_counter() - start_s
        demo.kill()
    print(f"demo, to its first frame: {duration_s:.1f} s")
