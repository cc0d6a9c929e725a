"""Measures time and memory, and runs peers, the libraries that Touchline is compared with."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("TOUCHLINE_DATA", ROOT.parent / "shared" / "data"))
# floodlight does not install on a Python later than 3.12.
PEER_PYTHON = os.environ.get("PEER_PYTHON", "python3.12")
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)


def measure_seconds(function: Callable[[], object], repeats: int = 5) -> float:
    """Return the median duration of `repeats` calls of `function`, after one warm-up call."""
    durations_s = []
    for _ in range(repeats + 1):
        start_s = time.perf_counter()
        function()
        durations_s.append(time.perf_counter() - start_s)
    return float(np.median(durations_s[1:]))


def get_peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure_command(*arguments: object) -> tuple[float, float]:
    """Run a Touchline command, and return its duration in seconds and its peak memory in MB."""
    start_s = time.perf_counter()
    command = [sys.executable, "-m", "touchline", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"the command failed with wait status {status}: {command}")
    return time.perf_counter() - start_s, usage.ru_maxrss / 1024


def run_peer(requirement: str, script: str, **arrays: Any) -> dict[str, Any]:
    """Run `peers/<script>` in a separate virtual environment, since peers pin old libraries."""
    venv = ROOT / f".venv-{requirement.split('==')[0]}"
    if not (venv / requirement).exists():
        subprocess.run([PEER_PYTHON, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "-qq", *requirement.split()], check=True)
        (venv / requirement).touch()
    with tempfile.NamedTemporaryFile(suffix=".npz") as inputs:
        np.savez(inputs.name, **arrays)
        command = [venv / "bin" / "python", ROOT / "benchmarks" / "peers" / script, inputs.name]
        return json.loads(subprocess.check_output(command).splitlines()[-1])
