"""The logistic learners of section 3.5 of Horton (2018), which scikit-learn lacks.

`grades` must be 0, 1, … with none missing.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit

from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.passes.rating.classifiers import Multinomial, Ordered

Risk = Literal["likelihood", "arithmetic", "quadratic"]
Objective = Callable[[FloatArray], tuple[float, FloatArray]]  # Returns the loss and its gradient.


def fit_multinomial(
    inputs: FloatArray, grades: IntArray, risk: Risk, norm: int, strength: float
) -> Multinomial:
    """Minimise `risk` plus `strength` times an ℓ1 or squared ℓ2 penalty, as `norm` selects."""
    design = np.column_stack((inputs, np.ones(len(inputs))))
    grade_count = int(grades.max()) + 1
    is_penalised = np.tile(np.arange(design.shape[1]) < inputs.shape[1], grade_count)
    objective = build_multinomial_objective(design, grades, risk)
    weights = _minimize_loss(objective, np.zeros(len(is_penalised)), is_penalised, norm, strength)
    return Multinomial(tuple(tuple(row.tolist()) for row in weights.reshape(grade_count, -1)))


def build_multinomial_objective(design: FloatArray, grades: IntArray, risk: Risk) -> Objective:
    """Return the risk of equation 3.3, 3.4 or 3.5 as a function of the flattened weights.

    Equation 3.5 is printed with a minus sign, which would reward error, so it is omitted here.
    """
    one_hot = np.eye(grades.max() + 1)[grades]
    counts = np.bincount(grades)

    def compute_loss(weights: FloatArray) -> tuple[float, FloatArray]:
        log_probabilities = log_softmax(design @ weights.reshape(len(counts), -1).T, axis=1)
        grade_losses = -(log_probabilities * one_hot).sum(axis=0) / counts
        match risk:
            case "likelihood":
                grade_weights = counts / len(grades)
            case "arithmetic":
                grade_weights = np.full(len(counts), 1 / len(counts))
            case "quadratic":
                grade_weights = grade_losses / len(counts) / np.sqrt(np.mean(grade_losses**2))
        residuals = (np.exp(log_probabilities) - one_hot) * (grade_weights / counts)[grades, None]
        return float(grade_weights @ grade_losses), (residuals.T @ design).ravel()

    return compute_loss


def fit_ordered(inputs: FloatArray, grades: IntArray, strength: float) -> Ordered:
    """Fit an ordered logit with a ridge penalty of `strength` on its weights."""
    feature_count = inputs.shape[1]
    thresholds = logit(np.cumsum(np.bincount(grades))[:-1] / len(grades))
    initial = np.concatenate((np.zeros(feature_count), thresholds[:1], np.log(np.diff(thresholds))))
    is_penalised = np.arange(len(initial)) < feature_count
    objective = build_ordered_objective(inputs, grades)
    parameters = _minimize_loss(objective, initial, is_penalised, 2, strength)
    return Ordered(
        tuple(parameters[:feature_count].tolist()),
        tuple(_decode_thresholds(parameters[feature_count:]).tolist()),
    )


def build_ordered_objective(inputs: FloatArray, grades: IntArray) -> Objective:
    """Return the mean negative log-likelihood of an ordered logit.

    Its parameters are the weights, the first threshold, and the logarithms of the gaps between
    thresholds, which keeps the thresholds in increasing order.
    """
    feature_count = inputs.shape[1]

    def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        thresholds = np.array([-np.inf, *_decode_thresholds(parameters[feature_count:]), np.inf])
        scores = inputs @ parameters[:feature_count]
        lower_cdf = expit(thresholds[grades] - scores)
        upper_cdf = expit(thresholds[grades + 1] - scores)
        probabilities = upper_cdf - lower_cdf + 1e-12
        lower_gradient = lower_cdf * (1 - lower_cdf) / probabilities
        upper_gradient = -upper_cdf * (1 - upper_cdf) / probabilities
        threshold_gradient = np.bincount(grades, lower_gradient, len(thresholds)) + np.bincount(
            grades + 1, upper_gradient, len(thresholds)
        )
        # A gap moves every finite threshold above it.
        gap_derivatives = np.array([1, *np.exp(parameters[feature_count + 1 :])])
        gap_gradient = np.cumsum(threshold_gradient[-2:0:-1])[::-1] * gap_derivatives
        gradient = np.concatenate((-(lower_gradient + upper_gradient) @ inputs, gap_gradient))
        return -np.log(probabilities).mean(), gradient / len(grades)

    return compute_loss


def _decode_thresholds(parameters: FloatArray) -> FloatArray:
    return np.cumsum([parameters[0], *np.exp(parameters[1:])])


def _minimize_loss(
    objective: Objective, initial: FloatArray, is_penalised: BoolArray, norm: int, strength: float
) -> FloatArray:
    """Minimise `objective` with a penalty by L-BFGS-B, and return the rounded parameters.

    For ℓ1, each parameter is split into a positive and a negative part, both bounded below by 0,
    which makes the penalty linear and so differentiable.
    """

    def compute_ridge_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = objective(parameters)
        shrinkage = strength * parameters * is_penalised
        return loss + float(shrinkage @ parameters), gradient + 2 * shrinkage

    def compute_lasso_loss(parts: FloatArray) -> tuple[float, FloatArray]:
        loss, gradient = objective(np.subtract(*np.split(parts, 2)))
        penalties = strength * np.tile(is_penalised, 2)
        return loss + float(penalties @ parts), np.concatenate((gradient, -gradient)) + penalties

    settings = {"jac": True, "method": "L-BFGS-B", "options": {"maxiter": 150, "ftol": 1e-6}}
    if norm == 2:
        return np.asarray(minimize(compute_ridge_loss, initial, **settings).x).round(5)
    initial_parts = np.maximum(0, np.concatenate((initial, -initial)))
    bounds = [(0, None)] * len(initial_parts)
    parts = minimize(compute_lasso_loss, initial_parts, bounds=bounds, **settings).x
    return np.asarray(np.subtract(*np.split(parts, 2))).round(5)
