"""The methods `lh1` and `lh2`: the Lagrangian heuristics of sections 5.2.1 and 5.3.

Both run subgradient ascent on one multiplier λ per client. They differ in the outliers. `lh1` takes
the clients with the largest λ, and excludes them from the reduced costs. `lh2` keeps every client
in the reduced costs, and takes those with the largest min(λ, distance to an open facility).
"""

from typing import Final

import numpy as np

from touchline.offline.clustering.facilities.problem import (
    Incumbent,
    Problem,
    Trace,
    compute_nearest_distances,
    compute_reduced_costs,
    count_connections,
    record_iteration,
)
from touchline.operators.array_types import IntArray

MIN_STEP_RATIO: Final = 1e-4  # At this fraction of the first step, the multipliers barely change.


def run_lagrangian_heuristic(
    problem: Problem,
    method: str,
    step: float,
    decay: float,
    max_iterations: int,
    trace: Trace | None,
) -> tuple[IntArray, int]:
    """Return the best set of open facilities that was visited, and the number of iterations.

    `step` is in units of a typical client's cost.
    """
    distances, opening_costs, outlier_count = problem
    typical_cost = np.median(distances) + np.median(opening_costs) / len(distances)
    step *= float(typical_cost or distances.max() + opening_costs.max())
    multipliers = np.zeros(len(distances))
    incumbent = Incumbent(problem)
    iteration = 0
    while iteration < max_iterations and decay**iteration > MIN_STEP_RATIO:
        active_multipliers = multipliers.copy()
        if method == "lh1":
            outliers = np.argsort(-multipliers, kind="stable")[:outlier_count]
            active_multipliers[outliers] = 0
        reduced_costs = compute_reduced_costs(problem, active_multipliers)
        open_facilities = np.flatnonzero(reduced_costs < 0)
        nearest_distances = compute_nearest_distances(distances, open_facilities)
        if method == "lh2":
            # This is χ as the text of section 5.3 defines it, and not λ − δ.
            chi = np.minimum(multipliers, nearest_distances)
            outliers = np.argsort(-chi, kind="stable")[:outlier_count]
        subgradient = 1 - count_connections(distances, multipliers, open_facilities)
        subgradient[outliers] = 0
        incumbent.update(open_facilities)
        if trace is not None:
            delta = multipliers - (nearest_distances if len(open_facilities) else np.nan)
            record_iteration(trace, {"lambda": multipliers, "delta": delta, "mu": reduced_costs})
        multipliers = np.maximum(0, multipliers + step * decay**iteration * subgradient)
        iteration += 1
        if not subgradient.any():
            break
    return incumbent.open_facilities, iteration
