"""Local search that opens, closes or swaps one facility at a time, until no move lowers the cost.

With distances capped at that of the farthest served client, the outliers drop out, and one pass
estimates the cost change of every move (Whitaker). No estimate is above the true change, so only
the moves with a negative estimate need an exact evaluation.
"""

from typing import Final

import numpy as np

from touchline.offline.clustering.facilities.problem import (
    Problem,
    compute_cost,
    compute_nearest_distances,
    sum_without_outliers,
)
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel

RELATIVE_TOLERANCE: Final = 1e-12
MAX_EVALUATED_MOVES: Final = 200


@compile_kernel
def improve_solution(problem: Problem, open_facilities: IntArray) -> IntArray:
    cost = compute_cost(problem, open_facilities)
    while True:
        changes = _estimate_cost_changes(problem, open_facilities)
        moves = np.flatnonzero(changes.ravel() < -RELATIVE_TOLERANCE * cost)
        for move in moves[np.argsort(changes.ravel()[moves])][:MAX_EVALUATED_MOVES]:
            closed_index, new_facility = divmod(move, changes.shape[1])
            candidate = open_facilities[np.arange(len(open_facilities)) != closed_index]
            if new_facility < len(problem.opening_costs):
                candidate = np.append(candidate, new_facility)
            candidate_cost = compute_cost(problem, candidate)
            if candidate_cost < cost * (1 - RELATIVE_TOLERANCE):
                open_facilities = candidate
                cost = candidate_cost
                break
        else:
            return open_facilities


@compile_kernel
def _estimate_cost_changes(problem: Problem, open_facilities: IntArray) -> FloatArray:
    """Return the estimates, indexed by [index in `open_facilities` to close, facility to open].

    The last row closes no facility, and the last column opens none.
    """
    distances = problem.distances
    facility_count = len(problem.opening_costs)
    nearest_distances = compute_nearest_distances(distances, open_facilities)
    cutoff = sum_without_outliers(nearest_distances, problem.outlier_count)[1]
    closing_changes = np.zeros((len(open_facilities) + 1, facility_count + 1))
    opening_changes = np.zeros(facility_count + 1)
    for client in range(len(distances)):
        nearest_index = 0
        nearest = second_nearest = cutoff
        for index, facility in enumerate(open_facilities):
            if distances[client, facility] < nearest:
                second_nearest = nearest
                nearest = distances[client, facility]
                nearest_index = index
            else:
                second_nearest = min(second_nearest, distances[client, facility])
        max_increase = second_nearest - nearest
        for facility in range(facility_count):
            change = distances[client, facility] - nearest
            opening_changes[facility] += change if change < 0 else 0.0
            increase = change if change > 0 else 0.0
            closing_changes[nearest_index, facility] += (
                increase if increase < max_increase else max_increase
            )
        closing_changes[nearest_index, facility_count] += max_increase
    opening_changes[:facility_count] += problem.opening_costs
    for index, facility in enumerate(open_facilities):
        closing_changes[index] -= problem.opening_costs[facility]
        opening_changes[facility] = np.inf
    return np.asarray(closing_changes + opening_changes)
