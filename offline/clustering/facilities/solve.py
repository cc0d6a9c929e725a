"""The entry point of facility location: validation, dispatch to a method, and the result."""

from dataclasses import dataclass, field
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from touchline.offline.clustering.facilities.affinity import propagate_affinities
from touchline.offline.clustering.facilities.branch_and_bound import (
    compute_lower_bound,
    solve_by_branching,
)
from touchline.offline.clustering.facilities.lagrangian import run_lagrangian_heuristic
from touchline.offline.clustering.facilities.problem import (
    Problem,
    Trace,
    compute_nearest_distances,
)
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError, check_choice

HEURISTICS: Final = ("lh1", "lh2", "ap")
METHODS: Final = ("best", *HEURISTICS, "exact")


@dataclass(frozen=True)
class Clustering:
    """The result of `facility_location`.

    Attributes
    ----------
    exemplars : ndarray of int, shape (n_clusters,)
        The indices of the open facilities, in ascending order.
    labels : ndarray of int, shape (n_clients,)
        The index of each client's facility, or -1 for an outlier.
    cost : float
        The exemplars' opening costs plus the served clients' distances to them.
    lower_bound : float
        A proven lower bound on the cost of every solution.
    natural_outliers : int or None
        How many outliers are distinctly farther from the exemplars than the other outliers are.
        It is None if there are fewer than two outliers.
    iterations : int
        The number of iterations of `lh1`, `lh2` or `ap`, and 0 for the other methods.
    series : dict of str to ndarray, each of shape (iterations, n_clients or n_facilities)
        With `trace=True`, the multipliers `lambda`, surpluses `delta` and reduced costs `mu` of
        `lh1` and `lh2`, or the messages `alpha`, `rho`, `chi` and `omega` of `ap`.
    """

    exemplars: IntArray
    labels: IntArray
    cost: float
    lower_bound: float
    natural_outliers: int | None
    iterations: int = 0
    series: dict[str, FloatArray] = field(default_factory=dict)

    @property
    def gap(self) -> float:
        """The largest fraction of `cost` that another solution could save; 0 proves optimality."""
        return 1 - self.lower_bound / self.cost if self.cost else 0.0


def facility_location(
    distances: ArrayLike,
    opening_cost: ArrayLike,
    *,
    outliers: int = 0,
    method: str = "best",
    step: float = 0.5,
    decay: float = 0.99,
    damping: float = 0.8,
    iterations: int = 2000,
    trace: bool = False,
) -> Clustering:
    """Open facilities that serve all but `outliers` of the clients, at the least total cost.

    With a square distance matrix, this clusters points around exemplars and chooses the number of
    clusters. The problem and its heuristics are from chapter 5 of M. Horton, Algorithms for the
    Analysis of Spatio-Temporal Data from Team Sports, 2018.

    Parameters
    ----------
    distances : array_like of shape (n_clients, n_facilities)
        The finite, non-negative cost of serving each client from each facility.
    opening_cost : float or array_like of shape (n_facilities,)
        The cost of opening a facility, in the unit of `distances`.
    outliers : int, default 0
        The number of clients that are not served, from 0 to `n_clients - 1`.
    method : {"best", "lh1", "lh2", "ap", "exact"}, default "best"
        `best` is branch and bound with a work limit. `lh1` and `lh2` are Lagrangian heuristics:
        `lh1` excludes its current outliers when it decides which facilities to open, and `lh2`
        includes them. `ap` is affinity propagation with outliers. `exact` solves the integer
        program with HiGHS, for at most 250,000 client-facility pairs.
    step : float, default 0.5
        The first subgradient step of `lh1` and `lh2`, in units of a typical client's cost.
    decay : float in (0, 1], default 0.99
        The factor by which that step shrinks in each iteration.
    damping : float in [0, 1), default 0.8
        The weight of the old message in each update of `ap`.
    iterations : int, default 2000
        The maximum number of iterations of `lh1`, `lh2` and `ap`.
    trace : bool, default False
        Whether `lh1`, `lh2` and `ap` record their variables in `series`.

    Returns
    -------
    Clustering
        The `exemplars`, `labels` and `cost`. Every method also proves a `lower_bound`.

    Examples
    --------
    >>> import touchline
    >>> points = [0, 1, 2, 10, 11, 12, 50]
    >>> distances = [[abs(a - b) for b in points] for a in points]
    >>> clustering = touchline.facility_location(distances, opening_cost=3, outliers=1)
    >>> clustering.labels.tolist(), clustering.cost
    ([1, 1, 1, 4, 4, 4, -1], 10.0)
    """
    check_choice("method", method, METHODS)
    if not (step > 0 and 0 < decay <= 1 and 0 <= damping < 1):
        raise InputError(
            "facility_location requires step > 0, 0 < decay <= 1 and 0 <= damping < 1; "
            f"got step={step}, decay={decay}, damping={damping}"
        )
    problem = _build_problem(distances, opening_cost, outliers)
    history: Trace | None = {} if trace else None
    iteration_count = 0
    if method == "best":
        open_facilities, lower_bound = solve_by_branching(problem)
    elif method == "exact":
        # This module imports SciPy, which is slow to import.
        from touchline.offline.clustering.facilities.exact import solve_integer_program

        open_facilities, lower_bound = solve_integer_program(problem)
    else:
        open_facilities, iteration_count = (
            propagate_affinities(problem, damping, iterations, history)
            if method == "ap"
            else run_lagrangian_heuristic(problem, method, step, decay, iterations, history)
        )
        lower_bound = compute_lower_bound(problem, open_facilities)
    labels, cost = _assign_clients(problem, open_facilities)
    outlier_distances = compute_nearest_distances(problem.distances, open_facilities)[labels < 0]
    return Clustering(
        exemplars=np.unique(labels[labels >= 0]),
        labels=labels,
        cost=cost,
        lower_bound=min(lower_bound, cost),
        natural_outliers=_count_natural_outliers(outlier_distances),
        iterations=iteration_count,
        series={name: np.array(values) for name, values in (history or {}).items()},
    )


def _build_problem(distances: ArrayLike, opening_cost: ArrayLike, outliers: int) -> Problem:
    try:
        matrix = np.require(distances, np.float64, ["C", "W", "E"])
        client_count, facility_count = matrix.shape
        opening_costs = np.broadcast_to(np.asarray(opening_cost, np.float64), facility_count).copy()
    except (TypeError, ValueError) as error:
        raise InputError(
            "distances must have shape (clients, facilities), and opening_cost must be a number "
            f"or have shape (facilities,): {error}"
        ) from error
    if not matrix.size:
        raise InputError(f"distances must not be empty; got shape {matrix.shape}")
    for name, values in (("distances", matrix), ("opening_cost", opening_costs)):
        if not (values.min() >= 0 and values.max() < np.inf):
            raise InputError(
                f"{name} must be finite and non-negative; "
                f"got values from {values.min()} to {values.max()}"
            )
    if outliers not in range(client_count):
        raise InputError(
            f"outliers must be from 0 to {client_count - 1} for {client_count} clients; "
            f"got {outliers}"
        )
    return Problem(matrix, opening_costs, int(outliers))


def _assign_clients(problem: Problem, open_facilities: IntArray) -> tuple[IntArray, float]:
    """Return each client's nearest open facility, or -1 for an outlier, and the total cost."""
    clients = np.arange(len(problem.distances))
    labels = open_facilities[problem.distances[:, open_facilities].argmin(axis=1)]
    nearest_distances = problem.distances[clients, labels]
    # Among equal distances, an exemplar is served first, so that it is not its own outlier.
    nearest_first = np.lexsort((labels != clients, nearest_distances))
    served = nearest_first[: len(clients) - problem.outlier_count]
    cost = nearest_distances[served].sum() + problem.opening_costs[np.unique(labels[served])].sum()
    return np.where(np.isin(clients, served), labels, -1), float(cost)


def _count_natural_outliers(outlier_distances: FloatArray) -> int | None:
    """Split the distances in two at the least variance, and return the upper group's size.

    Section 5.4.3 splits the outliers' multipliers λ. Those are all equal at convergence, so this
    splits the outliers' distances to their nearest exemplars.
    """
    if len(outlier_distances) < 2:
        return None
    upper_sizes = np.arange(1, len(outlier_distances))
    centered_sums = np.cumsum(np.sort(outlier_distances)[::-1] - outlier_distances.mean())[:-1]
    return int(upper_sizes[(centered_sums**2 / (upper_sizes * upper_sizes[::-1])).argmax()])
