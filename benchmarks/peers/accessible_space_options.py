"""Times accessible-space on ten passing options in each frame."""

import json
import sys
import time

import numpy as np
import pandas as pd
from accessible_space import get_expected_pass_completion

inputs = np.load(sys.argv[1])
tracking, passes = [], []
for frame, (xy, velocity) in enumerate(zip(inputs["xy"], inputs["velocity"], strict=True)):
    tracking += [
        (frame, str(player), "ab"[player // 11], *xy[player], *velocity[player])
        for player in range(22)
    ]
    tracking.append((frame, "ball", None, *xy[5], 0, 0))
    passes += [(frame, "5", "a", *xy[5], *xy[player]) for player in range(11) if player != 5]
columns = ["frame_id", "player_id", "team_id", "x", "y"]
passes = pd.DataFrame(passes, columns=[*columns, "x_target", "y_target"])
tracking = pd.DataFrame(tracking, columns=[*columns, "vx", "vy"])
start_s = time.perf_counter()
get_expected_pass_completion(passes, tracking)
print(json.dumps({"seconds": (time.perf_counter() - start_s) / len(inputs["xy"])}))
