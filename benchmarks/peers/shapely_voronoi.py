"""Times shapely on the areas of each frame's Voronoi cells."""

import json
import sys
import time

import numpy as np
import shapely

xy, pitch = np.load(sys.argv[1])["xy"], shapely.box(-52.5, -34, 52.5, 34)
start_s = time.perf_counter()
for positions in xy:
    cells = shapely.get_parts(
        shapely.voronoi_polygons(shapely.multipoints(positions), extend_to=pitch)
    )
    shapely.area(shapely.intersection(cells, pitch))
print(json.dumps({"seconds": (time.perf_counter() - start_s) / len(xy)}))
