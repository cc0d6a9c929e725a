"""The continuous Fréchet distance, by bisection over Alt and Godau's decision procedure."""

from typing import Final

import numpy as np

from touchline.offline.clustering.curves import Axes, PackedCurves, get_curve
from touchline.offline.clustering.geometry import compute_distance, find_free_interval
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, compile_nogil_kernel

FINE_TOLERANCE: Final = 1e-11


@compile_kernel
def is_within_distance(first: FloatArray, second: FloatArray, threshold: float, axes: Axes) -> bool:
    """Decide whether the Fréchet distance is at most `threshold`.

    The free-space diagram has a row for each edge of `first` and a column for each edge of
    `second`. The sweep visits only reachable cells, and keeps the least reachable fraction of each
    cell boundary, which is infinite if the boundary is unreachable.
    """
    if _compute_endpoint_distance(first, second, axes) > threshold:
        return False
    if len(first) == 1 or len(second) == 1:
        return _compute_max_distance(first, second, axes) <= threshold
    entries = np.full(len(second) - 1, np.inf)  # These are the row's lower boundaries.
    entries[0] = 0.0
    first_column = last_column = 0
    for row in range(len(first) - 1):
        left_entry = np.inf
        next_first_column = next_last_column = -1
        for column in range(first_column, len(entries)):
            lower_entry = entries[column]
            if lower_entry == left_entry == np.inf:
                if column > last_column:
                    break
                continue
            start, end = find_free_interval(first, row + 1, second, column, threshold, axes)
            if left_entry == np.inf:
                start = max(start, lower_entry)
            entries[column] = start if start <= end else np.inf
            if start <= end:
                if next_first_column < 0:
                    next_first_column = column
                next_last_column = column
            start, end = find_free_interval(second, column + 1, first, row, threshold, axes)
            if lower_entry == np.inf:
                start = max(start, left_entry)
            left_entry = start if start <= end else np.inf
        if next_first_column < 0:
            return False
        first_column, last_column = next_first_column, next_last_column
    return bool(entries[-1] < np.inf)


@compile_kernel
def compute_frechet_distance(
    first: FloatArray, second: FloatArray, max_distance: float, tolerance: float, axes: Axes
) -> float:
    """Return the distance, overestimated by at most the relative `tolerance`.

    The result is infinite if the distance exceeds `max_distance`.
    """
    if max_distance < np.inf and not is_within_distance(first, second, max_distance, axes):
        return np.inf
    low = _compute_endpoint_distance(first, second, axes)
    # By the triangle inequality through `second[0]`, no two points are farther apart than this.
    high = _compute_max_distance(first, second[:1], axes)
    high = min(max_distance, high + _compute_max_distance(second, second[:1], axes))
    absolute_tolerance = high * 1e-14
    if is_within_distance(first, second, low * (1 + FINE_TOLERANCE), axes):
        return low
    while high - low > max(absolute_tolerance, tolerance * high):
        middle = (low + high) / 2
        if is_within_distance(first, second, middle, axes):
            high = middle
        else:
            low = middle
    return high


@compile_nogil_kernel
def compute_continuous_distances(
    curves: PackedCurves, index: int, other_indices: IntArray
) -> FloatArray:
    """Return the distances from curve `index` to the curves `other_indices`."""
    curve = get_curve(curves, index)
    distances = np.empty(len(other_indices))
    for position, other_index in enumerate(other_indices):
        distances[position] = compute_frechet_distance(
            curve, get_curve(curves, other_index), np.inf, FINE_TOLERANCE, curves.axes
        )
    return distances


@compile_inline_kernel
def _compute_endpoint_distance(first: FloatArray, second: FloatArray, axes: Axes) -> float:
    return max(
        compute_distance(first, 0, second, 0, axes), compute_distance(first, -1, second, -1, axes)
    )


@compile_kernel
def _compute_max_distance(first: FloatArray, second: FloatArray, axes: Axes) -> float:
    max_distance = 0.0
    for first_index in range(len(first)):
        for second_index in range(len(second)):
            distance = compute_distance(first, first_index, second, second_index, axes)
            max_distance = max(max_distance, distance)
    return max_distance
