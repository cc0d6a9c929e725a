"""Times floodlight's dominant regions on a 1 m grid."""

import json
import resource
import sys
import time

import numpy as np
from floodlight import XY, Pitch
from floodlight.models.space import DiscreteVoronoiModel

home, away = (np.load(sys.argv[1])[team] for team in ("home", "away"))
pitch = Pitch((-52.5, 52.5), (-34, 34), "m", "fixed", 105, 68, "football")
model = DiscreteVoronoiModel(pitch, xpoints=105, motion_model="fujimura_sugihara")
start_s = time.perf_counter()
model.fit(*(XY(team.reshape(len(team), -1), framerate=10) for team in (home, away)))
seconds = (time.perf_counter() - start_s) / len(home)
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps({"seconds": seconds, "peak_mb": peak_mb}))
