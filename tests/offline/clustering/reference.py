"""Naive reference implementations, and a Hypothesis strategy for curves."""

from itertools import combinations, pairwise

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

# On a small grid, points repeat, and curves double back and overlap.
grid_curves = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=9).map(
    lambda points: np.array(points, float)
)


def compute_discrete_frechet(first, second):
    """Fill the whole table, with a border. The cells of an anti-diagonal are independent."""
    costs = cdist(first, second)
    table = np.full((len(first) + 1, len(second) + 1), np.inf)
    table[0, 0] = 0
    for diagonal in range(len(first) + len(second) - 1):
        rows = np.arange(max(0, diagonal - len(second) + 1), min(diagonal + 1, len(first)))
        columns = diagonal - rows
        previous = np.minimum(table[rows, columns + 1], table[rows + 1, columns])
        previous = np.minimum(previous, table[rows, columns])
        table[rows + 1, columns + 1] = np.maximum(costs[rows, columns], previous)
    return table[-1, -1]


def compute_hausdorff(first, second):
    distances = np.linalg.norm(first[:, None] - second, axis=2)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


def compute_all_pairs(compute_distance, curves):
    distances = np.zeros((len(curves), len(curves)))
    for row, column in combinations(range(len(curves)), 2):
        distances[row, column] = compute_distance(curves[row], curves[column])
    return distances + distances.T


def resample_curve(curve, max_spacing):
    edges = [
        np.linspace(start, end, 2 + int(np.linalg.norm(end - start) / max_spacing))
        for start, end in pairwise(curve)
    ]
    return np.concatenate([curve[:1], *edges])


def compute_optimal_cost(distances, opening_costs, outlier_count):
    client_count, facility_count = distances.shape
    return min(
        opening_costs[list(facilities)].sum()
        + np.sort(distances[:, facilities].min(axis=1))[: client_count - outlier_count].sum()
        for size in range(1, facility_count + 1)
        for facilities in combinations(range(facility_count), size)
    )
