"""An additive logistic model, whose log-odds are the sum of one curve for each feature."""

from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Annotated, Final

import numpy as np
from msgspec import Meta, Struct

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel

MAX_KNOTS: Final = 100
BoundedFloat = Annotated[float, Meta(ge=-1e6, le=1e6)]
KnotValues = Annotated[tuple[BoundedFloat, ...], Meta(min_length=2, max_length=MAX_KNOTS)]


class Curve(Struct, frozen=True):
    """A function that is linear between its knots and constant beyond them."""

    knots: KnotValues
    log_odds: KnotValues

    def __post_init__(self) -> None:
        if len(self.knots) != len(self.log_odds):
            raise ValueError(
                "a curve needs one value of `log_odds` for each of its `knots`; "
                f"got {len(self.log_odds)} values and {len(self.knots)} knots"
            )
        for knot, next_knot in pairwise(self.knots):
            if knot >= next_knot:
                raise ValueError(
                    f"a curve's `knots` must be strictly increasing; got {knot} before {next_knot}"
                )


class AdditiveLogistic(Struct, frozen=True, dict=True):
    intercept: BoundedFloat
    curves: dict[str, Curve]  # The keys are feature names.

    def compute_log_odds(self, features: FloatArray, names: tuple[str, ...]) -> FloatArray:
        """Return the log-odds of each row of `features`, whose columns are called `names`.

        The result is NaN for a row in which a feature that has a curve is NaN.
        """
        features = np.array(features, np.float64, order="C")
        columns = _find_columns(names, tuple(self.curves))
        return _sum_curves(features, columns, *self._packed_curves) + self.intercept

    def predict_probability(self, features: FloatArray, names: tuple[str, ...]) -> FloatArray:
        """Return the probability for each row of `features`, whose columns are called `names`."""
        return _apply_logistic(self.compute_log_odds(features, names))

    @cached_property
    def _packed_curves(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """The offset of each curve, followed by the concatenated knots and log-odds."""
        curves = self.curves.values()
        return (
            np.cumsum([0, *(len(curve.knots) for curve in curves)]),
            np.array([knot for curve in curves for knot in curve.knots], np.float64),
            np.array([value for curve in curves for value in curve.log_odds], np.float64),
        )


@lru_cache
def _find_columns(column_names: tuple[str, ...], requested_names: tuple[str, ...]) -> IntArray:
    return np.array([column_names.index(name) for name in requested_names], np.int64)


@compile_kernel
def _apply_logistic(log_odds: FloatArray) -> FloatArray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


@compile_kernel
def _sum_curves(
    features: FloatArray,
    columns: IntArray,
    offsets: IntArray,
    knots: FloatArray,
    log_odds: FloatArray,
) -> FloatArray:
    sums = np.zeros(len(features))
    for row in range(len(features)):
        for curve_index, column in enumerate(columns):
            value = features[row, column]
            left = offsets[curve_index]
            while left + 2 < offsets[curve_index + 1] and knots[left + 1] < value:
                left += 1
            fraction = (value - knots[left]) / (knots[left + 1] - knots[left])
            # Unlike `min` and `max`, these comparisons are sure to leave NaN as it is.
            if fraction < 0:
                fraction = 0.0
            elif fraction > 1:
                fraction = 1.0
            sums[row] += log_odds[left] + fraction * (log_odds[left + 1] - log_odds[left])
    return sums
