"""Simplification of a curve to few vertices, under the continuous Fréchet distance.

The wedge test of Horton (2018) compares only directions, so it misses a curve that doubles back.
Here each link is checked with the exact decision procedure, and the longest link is found by
exponential search, which also takes O(n log n).
"""

from typing import Final

import numpy as np

from touchline.offline.clustering.curves import Axes
from touchline.offline.clustering.geometry import compute_distance, find_free_interval
from touchline.operators.array_types import FloatArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, compile_nogil_kernel

RELATIVE_TOLERANCE: Final = 0.005
EDGE_BISECTIONS: Final = 8


@compile_nogil_kernel
def simplify_curve(curve: FloatArray, max_vertices: int, min_link: bool, axes: Axes) -> FloatArray:
    """Simplify `curve` at the least error bound for which `max_vertices` vertices suffice."""
    if len(curve) <= max_vertices:
        return curve.copy()
    low = 0.0
    high = 2.001 * max([compute_distance(curve, i, curve, 0, axes) for i in range(len(curve))])
    absolute_tolerance = high * 1e-12
    best = curve[:: len(curve) - 1].copy()
    while high - low > max(absolute_tolerance, RELATIVE_TOLERANCE * high):
        max_error = (low + high) / 2
        if min_link:
            candidate = simplify_min_link(curve, max_error, max_vertices, axes)
        else:
            candidate = simplify_greedily(curve, max_error, max_vertices, axes)
        if len(candidate):
            best = candidate
            high = max_error
        else:
            low = max_error
    return best


@compile_kernel
def simplify_greedily(
    curve: FloatArray, max_error: float, max_vertices: int, axes: Axes
) -> FloatArray:
    """Extend each link as far along `curve` as `max_error` allows (section 6.3).

    The result has no more vertices than any curve within `max_error / 2` of `curve`. It is empty
    if it would need more than `max_vertices`.
    """
    vertices = np.empty((max_vertices, curve.shape[1]))
    vertices[0] = curve[0]
    last = len(curve) - 1
    first_uncovered = 1
    for count in range(1, max_vertices):
        link = vertices[count - 1 : count + 1]
        feasible = first_uncovered
        infeasible = -1
        stride = 1
        while feasible < last and infeasible != feasible + 1:
            end = min(feasible + stride, last) if infeasible < 0 else (feasible + infeasible) // 2
            stride *= 2
            link[1] = curve[end]
            if _is_valid_link(link, curve, first_uncovered, end, max_error, axes):
                feasible = end
            else:
                infeasible = end
        if feasible == last:
            link[1] = curve[last]
            return vertices[: count + 1]
        fraction = 0.0
        for bisection in range(1, EDGE_BISECTIONS + 1):
            _set_link_end(link, curve, feasible, fraction + 0.5**bisection)
            if _is_valid_link(link, curve, first_uncovered, infeasible, max_error, axes):
                fraction += 0.5**bisection
        _set_link_end(link, curve, feasible, fraction)
        first_uncovered = infeasible
    return vertices[:0]


@compile_kernel
def simplify_min_link(
    curve: FloatArray, max_error: float, max_vertices: int, axes: Axes
) -> FloatArray:
    """Select the fewest vertices of `curve` that stay within `max_error` (Imai and Iri).

    The result has no more vertices than that of Guibas et al., who allow vertices anywhere, at
    `max_error / 4`. It is empty if it would need more than `max_vertices`.
    """
    link = np.empty((2, curve.shape[1]))
    last = len(curve) - 1
    vertex_counts = np.zeros(len(curve), np.int64)  # Zero marks a vertex that is not yet reached.
    vertex_counts[0] = 1
    predecessors = np.zeros(len(curve), np.int64)
    for count in range(1, max_vertices):
        for start in np.flatnonzero(vertex_counts == count)[::-1]:
            link[0] = curve[start]
            for end in range(start + 1, len(curve)):
                if vertex_counts[end]:
                    continue
                link[1] = curve[end]
                if _is_valid_link(link, curve, start + 1, end, max_error, axes):
                    vertex_counts[end] = count + 1
                    predecessors[end] = start
        if vertex_counts[last]:
            break
    selected = np.full(vertex_counts[last], last)
    for index in range(len(selected) - 2, -1, -1):
        selected[index] = predecessors[selected[index + 1]]
    return curve[selected]


@compile_inline_kernel
def _set_link_end(link: FloatArray, curve: FloatArray, edge: int, fraction: float) -> None:
    for axis in range(curve.shape[1]):
        link[1, axis] = curve[edge, axis] + fraction * (curve[edge + 1, axis] - curve[edge, axis])


@compile_inline_kernel
def _is_valid_link(
    link: FloatArray, curve: FloatArray, start: int, stop: int, max_error: float, axes: Axes
) -> bool:
    """Return whether `link` passes within `max_error` of `curve[start:stop]`, in that order."""
    fraction = 0.0
    for index in range(start, stop):
        free_start, free_end = find_free_interval(curve, index, link, 0, max_error, axes)
        fraction = max(fraction, free_start)
        if fraction > free_end:
            return False
    return True
