"""Times unravelsports' pressure arithmetic for both teams, without its data frames."""

import json
import sys
import time

import numpy as np
from unravel.soccer.models.utils import probability_to_intercept, time_to_intercept

inputs = np.load(sys.argv[1])
xy, velocity = (np.pad(inputs[name], [(0, 0), (0, 0), (0, 1)]) for name in ("xy", "velocity"))
start_s = time.perf_counter()
for positions, velocities in zip(xy, velocity, strict=True):
    for team, opponents in ((slice(11), slice(11, 22)), (slice(11, 22), slice(11))):
        times = time_to_intercept(
            positions[team],
            positions[opponents],
            velocities[team],
            velocities[opponents],
            0.7,
            12.0,
        )
        probability_to_intercept(times, 0.45, 1.5)
print(json.dumps({"seconds": (time.perf_counter() - start_s) / len(xy)}))
