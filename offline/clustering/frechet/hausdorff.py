"""The Hausdorff distance between the point sets of curves.

SciPy's `directed_hausdorff` takes one pair per call, and its overhead dominates on short curves.
"""

import numpy as np

from touchline.offline.clustering.curves import Axes, PackedCurves, get_curve
from touchline.offline.clustering.geometry import compute_squared_distance
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel, compile_nogil_kernel


@compile_nogil_kernel
def compute_hausdorff_distances(
    curves: PackedCurves, index: int, other_indices: IntArray
) -> FloatArray:
    """Return the distances from curve `index` to the curves `other_indices`."""
    curve = get_curve(curves, index)
    distances = np.empty(len(other_indices))
    for position, other_index in enumerate(other_indices):
        other = get_curve(curves, other_index)
        bound = _raise_lower_bound(0.0, curve, other, curves.axes)
        distances[position] = np.sqrt(_raise_lower_bound(bound, other, curve, curves.axes))
    return distances


@compile_kernel
def _raise_lower_bound(bound: float, points: FloatArray, targets: FloatArray, axes: Axes) -> float:
    """Return the larger of `bound` and the squared directed distance of `points` to `targets`."""
    # Each search starts where the last one stopped, since consecutive points are close together.
    target = 0
    for point in range(len(points)):
        nearest = np.inf
        for _ in range(len(targets)):
            nearest = min(nearest, compute_squared_distance(points, point, targets, target, axes))
            if nearest <= bound:
                break
            target = target + 1 if target + 1 < len(targets) else 0
        bound = max(bound, nearest)
    return bound
