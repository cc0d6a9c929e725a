"""Times five iterations of floodlight's role assignment."""

import json
import sys
import time

import numpy as np
from floodlight import XY
from floodlight.transforms.permutation import assign_roles

xy = np.load(sys.argv[1])["xy"]
start_s = time.perf_counter()
assign_roles(XY(xy.reshape(len(xy), -1), framerate=10), n_iter=5)
print(json.dumps({"seconds": time.perf_counter() - start_s}))
