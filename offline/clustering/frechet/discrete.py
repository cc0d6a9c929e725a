"""Exact discrete Fréchet distances, by bounds where those suffice, else by the dynamic program."""

from typing import Final

import numpy as np

from touchline.offline.clustering.curves import PackedCurves, get_curve
from touchline.offline.clustering.frechet.bounds import UNRESOLVED, try_squared_distance_bound
from touchline.offline.clustering.frechet.dynamic_program import LANE_COUNT, solve_block
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_nogil_kernel

# On shorter curves, tracing cuts costs more than it saves, so only the straight path is tried.
MIN_POINTS_FOR_CUTS: Final = 300
# A curve stops tracing cuts once its failed attempts outnumber the successful ones by this many.
MAX_BOUND_FAILURES: Final = 6


@compile_nogil_kernel
def compute_discrete_distances(
    curves: PackedCurves, index: int, other_indices: IntArray
) -> FloatArray:
    """Return the distances from curve `index` to the curves `other_indices`.

    This is fastest if those are sorted by length and are no longer than curve `index`, because
    each block of the dynamic program is padded to its longest curve.
    """
    curve = get_curve(curves, index)
    squared_distances = np.empty(len(other_indices))
    net_failures = 0
    for position, other_index in enumerate(other_indices):
        other = get_curve(curves, other_index)
        use_cuts = len(other) >= MIN_POINTS_FOR_CUTS and net_failures < MAX_BOUND_FAILURES
        max_cuts = len(curve) if use_cuts else 0
        squared_distances[position] = try_squared_distance_bound(
            curve, other, curves.axes, max_cuts
        )
        if use_cuts:
            net_failures += 1 if squared_distances[position] == UNRESOLVED else -1
    unresolved = np.flatnonzero(squared_distances == UNRESOLVED)
    for start in range(0, len(unresolved), LANE_COUNT):
        positions = unresolved[start : start + LANE_COUNT]
        squared_distances[positions] = solve_block(curve, curves, other_indices[positions])
    return np.sqrt(squared_distances)
