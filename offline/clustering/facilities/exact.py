"""The method `exact`: integer program 5.1, solved by HiGHS."""

from typing import Final

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from touchline.offline.clustering.facilities.problem import Incumbent, Problem
from touchline.operators.array_types import IntArray
from touchline.operators.errors import InputError

MAX_PAIRS: Final = 250_000
TIME_LIMIT_S: Final = 600


def solve_integer_program(problem: Problem) -> tuple[IntArray, float]:
    """Return the open facilities and a lower bound.

    There is an opening variable for each facility, and then a connection variable for each pair.
    """
    client_count, facility_count = problem.distances.shape
    pair_count = client_count * facility_count
    if pair_count > MAX_PAIRS:
        raise InputError(
            f"the method 'exact' accepts at most {MAX_PAIRS} client-facility pairs; "
            f"got {pair_count}: use the method 'best'"
        )
    incumbent = Incumbent(problem)
    cost_unit = incumbent.cost / 1e4 or 1.0  # The solver's tolerances are absolute.
    pairs_by_client = sparse.kron(sparse.eye(client_count), np.ones((1, facility_count)))
    facility_by_pair = sparse.kron(np.ones((client_count, 1)), sparse.eye(facility_count))
    needs_open_facility = sparse.hstack([-facility_by_pair, sparse.eye(pair_count)])
    served = sparse.hstack([sparse.csr_array((client_count, facility_count)), pairs_by_client])
    result = milp(
        np.concatenate([problem.opening_costs, problem.distances.ravel()]) / cost_unit,
        integrality=np.arange(facility_count + pair_count) < facility_count,
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(needs_open_facility, ub=0),
            LinearConstraint(served, lb=0 if problem.outlier_count else 1, ub=1),
            LinearConstraint(served.sum(axis=0), lb=client_count - problem.outlier_count),
        ],
        options={"presolve": False, "mip_rel_gap": 0, "time_limit": TIME_LIMIT_S},
    )
    if result.x is not None:
        incumbent.update(np.flatnonzero(result.x[:facility_count] > 0.5))
    return incumbent.open_facilities, max(0.0, result.mip_dual_bound or 0.0) * cost_unit
