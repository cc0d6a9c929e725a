"""A facility location instance, its cost function, and the terms of its Lagrangian relaxation."""

from typing import NamedTuple

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel, to_unsigned

Trace = dict[str, list[FloatArray]]  # It maps a variable's name to its values at each iteration.


class Problem(NamedTuple):
    distances: FloatArray
    opening_costs: FloatArray
    outlier_count: int

    def select_facilities(self, facilities: IntArray) -> Problem:
        distances = np.take(self.distances, facilities, axis=1)
        return Problem(distances, self.opening_costs[facilities], self.outlier_count)


class Incumbent:
    """The cheapest solution so far, since a heuristic's last solution is often not its best."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        single_facility_costs = problem.distances.sum(axis=0) + problem.opening_costs
        self.open_facilities: IntArray = np.array([single_facility_costs.argmin()])
        self.cost = compute_cost(problem, self.open_facilities)

    def update(self, open_facilities: IntArray) -> None:
        """Adopt `open_facilities` if that solution is cheaper."""
        if (cost := compute_cost(self._problem, open_facilities)) < self.cost:
            self.open_facilities = open_facilities
            self.cost = cost


def record_iteration(trace: Trace, variables: dict[str, FloatArray]) -> None:
    for name, values in variables.items():
        trace.setdefault(name, []).append(values)


@compile_kernel
def compute_nearest_distances(distances: FloatArray, open_facilities: IntArray) -> FloatArray:
    """Return each client's distance to its nearest open facility."""
    nearest_distances = np.empty(len(distances))
    for client in range(len(distances)):
        min_distance = np.inf
        for facility in open_facilities:
            min_distance = min(min_distance, distances[client, to_unsigned(facility)])
        nearest_distances[client] = min_distance
    return nearest_distances


@compile_kernel
def sum_without_outliers(values: FloatArray, outlier_count: int) -> tuple[float, float]:
    """Return the sum of all but the `outlier_count` largest values, and the cutoff.

    The cutoff is the largest value in the sum, or infinity if there are no outliers.
    """
    if not outlier_count:
        return float(values.sum()), np.inf
    served_count = len(values) - outlier_count
    smallest = np.partition(values, served_count - 1)[:served_count]
    return float(smallest.sum()), smallest[-1]


@compile_kernel
def compute_cost(problem: Problem, open_facilities: IntArray) -> float:
    """The outliers are the clients farthest from `open_facilities` (observation 5.1)."""
    nearest_distances = compute_nearest_distances(problem.distances, open_facilities)
    connection_cost = sum_without_outliers(nearest_distances, problem.outlier_count)[0]
    return float(connection_cost + problem.opening_costs[open_facilities].sum())


@compile_kernel
def compute_reduced_costs(problem: Problem, multipliers: FloatArray) -> FloatArray:
    """Return μ: each facility's opening cost minus Σ max(0, λ − distance) over the clients."""
    distances = problem.distances
    reduced_costs = problem.opening_costs.copy()
    for client, multiplier in enumerate(multipliers):
        for facility in range(len(reduced_costs)):
            surplus = multiplier - distances[client, facility]
            reduced_costs[facility] -= surplus if surplus > 0 else 0.0
    return reduced_costs


@compile_kernel
def count_connections(
    distances: FloatArray, multipliers: FloatArray, open_facilities: IntArray
) -> FloatArray:
    """Return, for each client, how many open facilities are nearer than its multiplier."""
    counts = np.zeros(len(multipliers))
    for client, multiplier in enumerate(multipliers):
        for facility in open_facilities:
            # Adding the comparison avoids an unpredictable branch.
            counts[client] += distances[client, to_unsigned(facility)] < multiplier
    return counts
