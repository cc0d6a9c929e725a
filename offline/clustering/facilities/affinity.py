"""The method `ap`: affinity propagation with outliers (section 5.2.2).

An iteration makes one pass over the matrix. `damping` is the weight of the old message. Horton
(2018) gives that weight to the new message, which diverges.
"""

from typing import Final

import numpy as np

from touchline.offline.clustering.facilities.problem import (
    Incumbent,
    Problem,
    Trace,
    record_iteration,
)
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel

CONVERGENCE_ITERATIONS: Final = 50  # It stops after this many iterations with the same exemplars.


class Messages:
    """The messages α, η, χ and ω of equations 5.5 to 5.8."""

    def __init__(self, problem: Problem, damping: float) -> None:
        self._problem = problem
        self._damping = damping
        client_count, facility_count = problem.distances.shape
        self.alpha = np.zeros((client_count, facility_count))
        self.eta = np.zeros((client_count, facility_count))
        self.chi = np.zeros(client_count)
        self.omega = np.zeros(client_count)
        self._support: FloatArray = np.zeros(facility_count)

    def send(self) -> IntArray:
        """Run one iteration, and return the facilities with a positive belief α + η − d."""
        outlier_count = self._problem.outlier_count
        damping = self._damping
        omega = self.omega if outlier_count else np.full_like(self.omega, -np.inf)
        chi, self._support, beliefs = _update_messages(
            self._problem, self.alpha, self.eta, omega, self._support, damping
        )
        self.chi = damping * self.chi + (1 - damping) * chi
        if outlier_count:
            descending = np.sort(self.chi)[::-1]
            min_outlier_chi = descending[outlier_count - 1]
            max_served_chi = descending[outlier_count]
            omega = -np.where(self.chi >= min_outlier_chi, max_served_chi, min_outlier_chi)
            self.omega = damping * self.omega + (1 - damping) * omega
        return np.flatnonzero(beliefs > 0)

    def summarize(self) -> dict[str, FloatArray]:
        """Return one value per point of each message, for a trace."""
        is_square = self.alpha.shape[0] == self.alpha.shape[1]
        return {
            "alpha": self.alpha.diagonal().copy() if is_square else self.alpha.max(axis=0),
            "rho": (self.eta - self._problem.distances).max(axis=1),
            "chi": self.chi,
            "omega": self.omega,
        }


def propagate_affinities(
    problem: Problem, damping: float, max_iterations: int, trace: Trace | None
) -> tuple[IntArray, int]:
    """Return the best set of open facilities that was visited, and the number of iterations."""
    messages = Messages(problem, damping)
    incumbent = Incumbent(problem)
    if len(problem.opening_costs) == 1:
        return incumbent.open_facilities, 0
    previous_exemplars: IntArray = np.empty(0, np.int64)
    unchanged_count = iteration_count = 0
    while iteration_count < max_iterations and unchanged_count < CONVERGENCE_ITERATIONS:
        exemplars = messages.send()
        iteration_count += 1
        if len(exemplars) and np.array_equal(exemplars, previous_exemplars):
            unchanged_count += 1
        else:
            unchanged_count = 0
            previous_exemplars = exemplars
            incumbent.update(exemplars)
        if trace is not None:
            record_iteration(trace, messages.summarize())
    return incumbent.open_facilities, iteration_count


@compile_kernel
def _update_messages(
    problem: Problem,
    alpha: FloatArray,
    eta: FloatArray,
    omega: FloatArray,
    support: FloatArray,
    damping: float,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Update `alpha` and `eta` in place.

    Return χ, each facility's new support Σ max(ρ, 0), where ρ = η − d, and its maximum belief.
    """
    distances = problem.distances
    net_support = support - problem.opening_costs
    chi = np.empty(len(distances))
    next_support = np.zeros(len(support))
    beliefs = np.zeros(len(support))
    for client in range(len(distances)):
        for facility in range(len(support)):
            rho = eta[client, facility] - distances[client, facility]
            new_alpha = net_support[facility] - (rho if rho > 0 else 0.0)
            new_alpha = new_alpha if new_alpha < 0 else 0.0
            alpha[client, facility] = damping * alpha[client, facility] + (1 - damping) * new_alpha

        # η excludes its own facility from a maximum, so the two highest scores suffice.
        best_facility = 0
        best_score = second_score = -np.inf
        for facility in range(len(support)):
            score = alpha[client, facility] - distances[client, facility]
            if score > second_score:
                if score > best_score:
                    second_score = best_score
                    best_score = score
                    best_facility = facility
                else:
                    second_score = score
        chi[client] = -best_score

        default_eta = -max(best_score, omega[client])
        best_facility_eta = -max(second_score, omega[client])
        for facility in range(len(support)):
            new_eta = best_facility_eta if facility == best_facility else default_eta
            eta[client, facility] = damping * eta[client, facility] + (1 - damping) * new_eta
            rho = eta[client, facility] - distances[client, facility]
            next_support[facility] += rho if rho > 0 else 0.0
            belief = rho + alpha[client, facility]
            beliefs[facility] = belief if belief > beliefs[facility] else beliefs[facility]
    return chi, next_support, beliefs
