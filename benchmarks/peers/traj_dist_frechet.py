"""Times traj-dist-rs on the discrete Fréchet distances of all pairs of curves."""

import json
import sys
import time

import numpy as np
from traj_dist_rs import Metric, pdist

curves = list(np.load(sys.argv[1])["curves"])
start_s = time.perf_counter()
distances = pdist(curves, metric=Metric.discret_frechet(type_d="euclidean"), parallel=False)
print(json.dumps({"seconds": time.perf_counter() - start_s, "sum": float(np.sum(distances))}))
