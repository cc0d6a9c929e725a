"""Usage: python -m benchmarks [NAME ...].

Each benchmark runs in a separate process, on one thread.
"""

import os
import subprocess
import sys

from benchmarks.measure import ONE_THREAD

NAMES = (
    *("regions", "formations", "engine", "flow", "curves", "facilities", "commands", "passes"),
    *("training", "gateway", "scale", "recovery", "limits", "faults", "feeds"),
)

for name in sys.argv[1:] or NAMES:
    if name not in NAMES:
        sys.exit(f"unknown benchmark {name!r}; expected one of {', '.join(NAMES)}")
    print(f"\n== {name}", flush=True)
    subprocess.run(
        [sys.executable, "-m", f"benchmarks.{name}"], env=os.environ | ONE_THREAD, check=True
    )
