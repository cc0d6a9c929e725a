"""Distances between points and edges.

A point is passed as an array and an index, because a row view would cost reference counting in the
inner loops. Edge `i` of a curve joins its vertices `i` and `i + 1`.
"""

import numpy as np

from touchline.offline.clustering.curves import Axes
from touchline.operators.array_types import FloatArray
from touchline.operators.jit import compile_inline_kernel


@compile_inline_kernel
def compute_squared_distance(
    first: FloatArray, first_index: int, second: FloatArray, second_index: int, axes: Axes
) -> float:
    squared_distance = 0.0
    for axis in range(len(axes)):
        squared_distance += (first[first_index, axis] - second[second_index, axis]) ** 2
    return squared_distance


@compile_inline_kernel
def compute_distance(
    first: FloatArray, first_index: int, second: FloatArray, second_index: int, axes: Axes
) -> float:
    return float(np.sqrt(compute_squared_distance(first, first_index, second, second_index, axes)))


@compile_inline_kernel
def project_onto_line(
    points: FloatArray, index: int, curve: FloatArray, edge: int, axes: Axes
) -> tuple[float, float, float]:
    """Project `points[index]` onto the line through `edge` of `curve`.

    Return the projection's fraction of the edge, which can lie outside [0, 1], the point's squared
    distance from the line, and the edge's squared length.
    """
    dot_product = squared_length = 0.0
    for axis in range(len(axes)):
        delta = curve[edge + 1, axis] - curve[edge, axis]
        dot_product += delta * (points[index, axis] - curve[edge, axis])
        squared_length += delta * delta
    fraction = dot_product / squared_length if squared_length else 0.0
    squared_distance = 0.0
    for axis in range(len(axes)):
        delta = curve[edge + 1, axis] - curve[edge, axis]
        squared_distance += (points[index, axis] - curve[edge, axis] - fraction * delta) ** 2
    return fraction, squared_distance, squared_length


@compile_inline_kernel
def project_onto_edge(
    points: FloatArray, index: int, curve: FloatArray, edge: int, axes: Axes
) -> tuple[float, float]:
    """Return the fraction of `edge` nearest to `points[index]`, and their squared distance."""
    fraction, squared_distance, squared_length = project_onto_line(points, index, curve, edge, axes)
    clamped = min(1.0, max(0.0, fraction))
    return clamped, squared_distance + (fraction - clamped) ** 2 * squared_length


@compile_inline_kernel
def find_free_interval(
    points: FloatArray, index: int, curve: FloatArray, edge: int, threshold: float, axes: Axes
) -> tuple[float, float]:
    """Return the fractions between which `edge` is within `threshold` of `points[index]`.

    An empty interval has its start above its end.
    """
    fraction, squared_distance, squared_length = project_onto_line(points, index, curve, edge, axes)
    if squared_distance > threshold * threshold:
        return np.inf, -np.inf
    slack = threshold * threshold - squared_distance
    half_width = np.sqrt(slack / squared_length) if squared_length else np.inf
    return max(0.0, fraction - half_width), min(1.0, fraction + half_width)
