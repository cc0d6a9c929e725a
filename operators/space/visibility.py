"""The view: the part of the pitch in which metrics are valid although some players are unseen.

A view is an intersection of half-planes a·x + b·y ≤ c, stored as rows of a, b and c.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray
from touchline.operators.convex_hull import LOWER_CHAIN, UPPER_CHAIN, find_hull_chain, sort_points
from touchline.operators.jit import compile_inline_kernel, compile_kernel

_EDGE_TOLERANCE: Final = 1e-9


@compile_kernel
def compute_view(xy: FloatArray) -> FloatArray:
    """Return no half-planes if every player is seen, and else the seen players' convex hull."""
    points = xy[~np.isnan(xy[:, 0])]
    if len(points) == len(xy):
        return np.empty((0, 3))
    sort_points(points)
    view = np.empty((2 * len(points), 3))
    edge_count = 0
    for chain_sign in (UPPER_CHAIN, LOWER_CHAIN):
        chain = find_hull_chain(points, chain_sign)
        # The interior is to the left of each edge if the hull is traversed anticlockwise.
        vertices = chain[::-chain_sign]
        for edge in range(len(vertices) - 1):
            start, end = vertices[edge], vertices[edge + 1]
            a, b = points[end, 1] - points[start, 1], points[start, 0] - points[end, 0]
            if a != 0 or b != 0:
                view[edge_count] = a, b, a * points[start, 0] + b * points[start, 1]
                edge_count += 1
    if len(points) < 3 or edge_count == 0:
        return np.array([[0.0, 0.0, -1.0]])  # No point satisfies 0 ≤ −1.
    return view[:edge_count]


@compile_inline_kernel
def is_in_view(view: FloatArray, x: float, y: float) -> bool:
    is_inside = True
    for edge in range(len(view)):
        is_inside &= view[edge, 0] * x + view[edge, 1] * y <= view[edge, 2] + _EDGE_TOLERANCE
    return is_inside
