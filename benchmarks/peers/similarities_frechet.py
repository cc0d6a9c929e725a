"""Computes continuous Fréchet distances from the first curve with curvesimilarities."""

import json
import sys

import numpy as np
from curvesimilarities import fd

curves = np.load(sys.argv[1])["curves"]
print(json.dumps({"distances": [fd(curves[0], curve) for curve in curves[1:]]}))
