"""Fits an additive logistic model with scikit-learn, and stores it as piecewise linear curves."""

from typing import Final

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from touchline.operators.array_types import BoolArray, FloatArray
from touchline.operators.passes.additive_model import AdditiveLogistic, Curve

KNOT_QUANTILES: Final = (0.01, 0.1, 0.27, 0.5, 0.73, 0.9, 0.99)
CORRELATION_LENGTH_KNOTS: Final = 2.0  # The prior correlates a curve's values over this distance.
# Each candidate is the prior variance of the change to a curve, in squared log-odds.
INVERSE_REGULARIZATIONS: Final = (0.003, 0.02, 0.1)
DECIMALS: Final = 4
_BASE_COLUMN_SCALE: Final = 10.0  # Scaling a column up makes its coefficient nearly unpenalised.


def fit_additive_model(
    features: FloatArray,
    names: tuple[str, ...],
    targets: BoolArray,
    folds: list[BoolArray],
    base: AdditiveLogistic | None,
) -> tuple[AdditiveLogistic, FloatArray]:
    """Return the model, and each example's out-of-fold probability.

    Cross-validation chooses how far the model moves from `base`, and may leave it unchanged. One
    match therefore cannot undo what was learned from a season.
    """

    def fit_rows(rows: BoolArray | slice, inverse_regularization: float) -> AdditiveLogistic:
        if base and (not inverse_regularization or np.ptp(targets[rows].astype(int)) == 0):
            return base
        return _fit_curves(features[rows], names, targets[rows], inverse_regularization, base)

    candidates = (0, *INVERSE_REGULARIZATIONS) if base else INVERSE_REGULARIZATIONS
    predictions = {candidate: np.empty(len(targets)) for candidate in candidates}
    for candidate, probabilities in predictions.items():
        for fold in folds:
            probabilities[fold] = fit_rows(~fold, candidate).predict_probability(
                features[fold], names
            )
    best = min(candidates, key=lambda candidate: log_loss(targets, predictions[candidate]))
    return fit_rows(slice(None), best), predictions[best]


def _fit_curves(
    features: FloatArray,
    names: tuple[str, ...],
    targets: BoolArray,
    inverse_regularization: float,
    base: AdditiveLogistic | None,
) -> AdditiveLogistic:
    base = base or AdditiveLogistic(0, {})
    curves = _initialize_curves(features, names, base)
    bases = {name: _build_smoothing_basis(len(curve.knots)) for name, curve in curves.items()}
    design_columns = [
        np.interp(features[:, names.index(name)], curve.knots, basis_vector)
        for name, curve in curves.items()
        for basis_vector in bases[name].T
    ]
    # The last column is the base model's log-odds, so that its weight is refitted too.
    design_columns.append(_BASE_COLUMN_SCALE * base.compute_log_odds(features, names))
    regression = LogisticRegression(C=inverse_regularization, solver="newton-cholesky")
    *coefficients, base_weight = regression.fit(np.column_stack(design_columns), targets).coef_[0]
    base_weight *= _BASE_COLUMN_SCALE
    start = 0
    for name, curve in curves.items():
        stop = start + len(curve.knots)
        log_odds = base_weight * np.array(curve.log_odds) + bases[name] @ coefficients[start:stop]
        curves[name] = Curve(curve.knots, tuple(log_odds.round(DECIMALS).tolist()))
        start = stop
    intercept = float(regression.intercept_[0] + base_weight * base.intercept)
    return AdditiveLogistic(round(intercept, DECIMALS), curves)


def _initialize_curves(
    features: FloatArray, names: tuple[str, ...], base: AdditiveLogistic
) -> dict[str, Curve]:
    """Return the curves of `base`, and a zero curve for each other feature that varies."""
    curves = {}
    for name, column in zip(names, features.T, strict=True):
        if name in base.curves:
            curves[name] = base.curves[name]
        elif len(knots := np.unique(np.quantile(column, KNOT_QUANTILES).round(DECIMALS))) > 1:
            curves[name] = Curve(tuple(knots.tolist()), (0,) * len(knots))
    return curves


def _build_smoothing_basis(knot_count: int) -> FloatArray:
    """Return a basis in which a ridge penalty favours smooth curves."""
    knot_indices = np.arange(knot_count)
    distances = np.subtract.outer(knot_indices, knot_indices) / CORRELATION_LENGTH_KNOTS
    return np.linalg.cholesky(np.exp(-(distances**2) / 2) + 1e-3 * np.eye(knot_count))
