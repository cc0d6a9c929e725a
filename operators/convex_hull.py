"""Convex hulls in the plane, by Andrew's monotone chain algorithm."""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel

UPPER_CHAIN: Final = 1
LOWER_CHAIN: Final = -1


@compile_kernel
def sort_points(points: FloatArray) -> None:
    """Sort the rows of `points` in place by x, then y. Insertion sort is fastest for so few."""
    for unsorted_index in range(1, len(points)):
        x, y = points[unsorted_index, 0], points[unsorted_index, 1]
        index = unsorted_index
        while index > 0 and (points[index - 1, 0], points[index - 1, 1]) > (x, y):
            points[index, 0], points[index, 1] = points[index - 1, 0], points[index - 1, 1]
            index -= 1
        points[index, 0], points[index, 1] = x, y


@compile_kernel
def find_hull_chain(sorted_points: FloatArray, chain_sign: int) -> IntArray:
    """Return the indices of the vertices of the UPPER_CHAIN or LOWER_CHAIN, from left to right."""
    x, y = sorted_points[:, 0], sorted_points[:, 1]
    chain = np.empty(len(sorted_points), np.int64)
    vertex_count = 0
    for point in range(len(sorted_points)):
        while vertex_count > 1:
            start, end = chain[vertex_count - 2], chain[vertex_count - 1]
            edge_x, edge_y = x[end] - x[start], y[end] - y[start]
            cross_product = edge_x * (y[point] - y[start]) - edge_y * (x[point] - x[start])
            if cross_product * chain_sign < 0:
                break
            vertex_count -= 1
        chain[vertex_count] = point
        vertex_count += 1
    return chain[:vertex_count]


@compile_kernel
def compute_hull_area(sorted_points: FloatArray) -> float:
    """Return the area under the upper chain less the area under the lower one."""
    x, y = sorted_points[:, 0], sorted_points[:, 1]
    hull_area = 0.0
    for chain_sign in (UPPER_CHAIN, LOWER_CHAIN):
        chain = find_hull_chain(sorted_points, chain_sign)
        chain_area = 0.0
        for edge in range(len(chain) - 1):
            start, end = chain[edge], chain[edge + 1]
            chain_area += (x[end] - x[start]) * (y[end] + y[start]) / 2
        hull_area += chain_sign * chain_area
    return hull_area
