"""The method `best`: branch and bound on a Lagrangian lower bound.

For any multipliers λ ≥ 0, with n clients and ℓ outliers, no solution costs less than the sum of the
n − ℓ smallest multipliers plus Σ min(0, μ), where μ are the reduced costs. (The LH2 estimate of
Horton (2018) is not a valid bound.) The bound is maximised along a moving average of subgradients,
as in Barahona and Anbil's volume algorithm. Steps are scaled by the gap, so units do not matter.
"""

import heapq
from itertools import count
from typing import Final, NamedTuple

import numpy as np

from touchline.offline.clustering.facilities.local_search import improve_solution
from touchline.offline.clustering.facilities.problem import (
    Incumbent,
    Problem,
    compute_nearest_distances,
    compute_reduced_costs,
    count_connections,
    sum_without_outliers,
)
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel

GAP_TOLERANCE: Final = 1e-9
AVERAGING_WEIGHT: Final = 0.1
MAX_STALLED_ITERATIONS: Final = 10  # The step shrinks after this many iterations with no gain.
ITERATIONS_PER_ROUND: Final = 50  # A local search follows each round.
MAX_ROOT_ROUNDS: Final = 20
BRANCH_ROUNDS: Final = 4
INITIAL_SAMPLE_SIZE: Final = 500  # The first incumbent is sought among this many facilities.
# Work is measured in matrix cells times rounds.
MAX_ROOT_WORK: Final = 2e8
MAX_SEARCH_WORK: Final = 1e8
MIN_CELL_COUNT: Final = 30_000  # A smaller matrix takes as long, because of fixed overheads.


class _Branch(NamedTuple):
    allowed_facilities: IntArray
    forced_facilities: IntArray
    multipliers: FloatArray


class _SubgradientState(NamedTuple):
    """The state of the volume algorithm, which `_run_round` updates in place."""

    best_multipliers: FloatArray
    direction: FloatArray
    open_frequencies: FloatArray  # These are moving averages of each facility's μ < 0.
    step_scale: FloatArray  # It has one element.


def solve_by_branching(problem: Problem) -> tuple[IntArray, float]:
    """Return the open facilities, and a lower bound that is their cost if the search completes."""
    incumbent = _find_initial_incumbent(problem)
    branch_ids = count(1)  # They break ties in the heap. The root has id 0.
    queue = [(0.0, 0, _build_root(problem, incumbent.open_facilities))]
    work = 0.0
    while queue and not _is_gap_closed(queue[0][0], incumbent.cost) and work < MAX_SEARCH_WORK:
        parent_bound, branch_id, branch = heapq.heappop(queue)
        round_count = BRANCH_ROUNDS if branch_id else _count_root_rounds(problem)
        bound, branch, open_frequencies = _evaluate_branch(problem, branch, incumbent, round_count)
        allowed, forced, multipliers = branch
        work += max(MIN_CELL_COUNT, len(allowed) * len(multipliers)) * BRANCH_ROUNDS
        is_free = ~np.isin(allowed, forced)
        if not is_free.any():
            incumbent.update(allowed)
        elif not _is_gap_closed(bound, incumbent.cost):
            pivot = allowed[is_free][np.abs(open_frequencies[is_free] - 0.5).argmin()]
            for child in (
                branch._replace(forced_facilities=np.append(forced, pivot)),
                branch._replace(allowed_facilities=allowed[allowed != pivot]),
            ):
                if len(child.allowed_facilities):
                    heapq.heappush(queue, (max(parent_bound, bound), next(branch_ids), child))
    lower_bound = min(incumbent.cost, queue[0][0]) if queue else incumbent.cost
    return incumbent.open_facilities, lower_bound


def compute_lower_bound(problem: Problem, open_facilities: IntArray) -> float:
    """Return the root's bound, starting from another method's solution `open_facilities`."""
    incumbent = Incumbent(problem)
    incumbent.update(open_facilities)
    root = _build_root(problem, open_facilities)
    bound, _, _ = _evaluate_branch(problem, root, incumbent, _count_root_rounds(problem))
    return min(bound, incumbent.cost)


def _find_initial_incumbent(problem: Problem) -> Incumbent:
    incumbent = Incumbent(problem)
    facility_count = len(problem.opening_costs)
    stride = 1 + facility_count // INITIAL_SAMPLE_SIZE
    sample = np.union1d(incumbent.open_facilities, np.arange(0, facility_count, stride))
    initial_solution = np.searchsorted(sample, incumbent.open_facilities)
    incumbent.update(sample[improve_solution(problem.select_facilities(sample), initial_solution)])
    return incumbent


def _build_root(problem: Problem, open_facilities: IntArray) -> _Branch:
    nearest_distances = compute_nearest_distances(problem.distances, open_facilities)
    _, cutoff = sum_without_outliers(nearest_distances, problem.outlier_count)
    multipliers = np.minimum(nearest_distances, cutoff)
    return _Branch(np.arange(len(problem.opening_costs)), np.empty(0, np.int64), multipliers)


def _count_root_rounds(problem: Problem) -> int:
    return min(MAX_ROOT_ROUNDS, max(BRANCH_ROUNDS, int(MAX_ROOT_WORK / problem.distances.size)))


def _is_gap_closed(bound: float, cost: float) -> bool:
    return bound >= cost * (1 - GAP_TOLERANCE)


def _evaluate_branch(
    problem: Problem, branch: _Branch, incumbent: Incumbent, round_count: int
) -> tuple[float, _Branch, FloatArray]:
    """Bound `branch`, and update `incumbent` with the solutions that the bound suggests.

    Return the bound, the branch without the facilities that it rules out, and the open frequency
    of each remaining facility.
    """
    allowed = branch.allowed_facilities
    forced = branch.forced_facilities
    forced_cost = float(problem.opening_costs[forced].sum())
    if len(allowed) < len(problem.opening_costs):
        problem = problem.select_facilities(allowed)
    problem = problem._replace(
        opening_costs=np.where(np.isin(allowed, forced), 0, problem.opening_costs)
    )
    state = _SubgradientState(
        best_multipliers=branch.multipliers.copy(),
        direction=np.zeros_like(branch.multipliers),
        open_frequencies=np.zeros(len(allowed)),
        step_scale=np.array([0.1]),
    )
    for _ in range(round_count):
        bound, reduced_costs = _run_round(problem, state, incumbent.cost - forced_cost)
        bound += forced_cost
        if _is_gap_closed(bound, incumbent.cost):
            break
        open_count = max(1, round(state.open_frequencies.sum()))
        rounded_solution = np.argsort(-state.open_frequencies)[:open_count]
        incumbent.update(np.union1d(allowed[improve_solution(problem, rounded_solution)], forced))
        # Opening a facility raises the bound by its reduced cost, which rules most of them out.
        remaining = np.flatnonzero((bound + reduced_costs < incumbent.cost) | (reduced_costs <= 0))
        if not len(remaining):
            return incumbent.cost, branch, np.zeros(len(branch.allowed_facilities))
        if len(remaining) < 0.8 * len(allowed):
            allowed = allowed[remaining]
            problem = problem.select_facilities(remaining)
            state = state._replace(open_frequencies=state.open_frequencies[remaining])
    return bound, _Branch(allowed, forced, state.best_multipliers), state.open_frequencies


@compile_kernel
def _run_round(
    problem: Problem, state: _SubgradientState, upper_bound: float
) -> tuple[float, FloatArray]:
    """Run a round of the volume algorithm, and return the best bound and its reduced costs."""
    best_multipliers, direction, open_frequencies, step_scale = state
    best_bound, best_reduced_costs, subgradient = _evaluate_dual(problem, best_multipliers)
    if not direction.any():
        direction[:] = subgradient
        open_frequencies[:] = best_reduced_costs < 0
    stalled_count = 0
    for _ in range(ITERATIONS_PER_ROUND):
        squared_norm = (direction * direction).sum()
        if best_bound >= upper_bound * (1 - GAP_TOLERANCE) or squared_norm == 0:
            break
        step = step_scale[0] * (upper_bound - best_bound) / squared_norm
        multipliers = np.maximum(0.0, best_multipliers + step * direction)
        bound, reduced_costs, subgradient = _evaluate_dual(problem, multipliers)
        if bound > best_bound:
            best_multipliers[:] = multipliers
            best_bound = bound
            best_reduced_costs = reduced_costs
            stalled_count = 0
            if (subgradient * direction).sum() >= 0:
                step_scale[0] = min(2.0, 1.1 * step_scale[0])
        else:
            stalled_count += 1
            if stalled_count % MAX_STALLED_ITERATIONS == 0:
                step_scale[0] *= 0.66
        direction += AVERAGING_WEIGHT * (subgradient - direction)
        open_frequencies += AVERAGING_WEIGHT * ((reduced_costs < 0) - open_frequencies)
    return best_bound, best_reduced_costs


@compile_kernel
def _evaluate_dual(
    problem: Problem, multipliers: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    """Return the bound at `multipliers`, the reduced costs and a subgradient.

    The outliers are the clients with the largest multipliers. Their connections still count.
    """
    reduced_costs = compute_reduced_costs(problem, multipliers)
    multiplier_sum, cutoff = sum_without_outliers(multipliers, problem.outlier_count)
    served = (multipliers < cutoff).astype(np.float64)
    is_tied = multipliers == cutoff
    if is_tied.any():
        served[is_tied] = (len(multipliers) - problem.outlier_count - served.sum()) / is_tied.sum()
    open_facilities = np.flatnonzero(reduced_costs < 0)
    subgradient = served - count_connections(problem.distances, multipliers, open_facilities)
    return multiplier_sum + np.minimum(reduced_costs, 0.0).sum(), reduced_costs, subgradient
