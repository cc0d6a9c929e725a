"""Fits the risk (completion) and reward (threat) models to the outcomes of passes."""

from typing import Final, NamedTuple

import numpy as np
import polars as pl

from touchline.offline.training.additive_model import fit_additive_model
from touchline.offline.training.dataset import build_folds
from touchline.operators.array_types import BoolArray, FloatArray
from touchline.operators.errors import InputError
from touchline.operators.passes.additive_model import AdditiveLogistic
from touchline.operators.passes.features.schema import PassOptionFeatures, PositionFeatures

MIN_EXAMPLES_PER_CLASS: Final = 10
MAX_FOLD_COUNT: Final = 10


class OutcomeFit(NamedTuple):
    model: AdditiveLogistic
    targets: BoolArray
    predictions: FloatArray  # They are out of fold.


def fit_risk(passes: pl.DataFrame, base: AdditiveLogistic | None) -> OutcomeFit:
    return _fit_outcome(passes, "complete", PassOptionFeatures._fields, base)


def fit_reward(positions: pl.DataFrame, base: AdditiveLogistic | None) -> OutcomeFit:
    return _fit_outcome(positions, "led_to_shot", PositionFeatures._fields, base)


def _fit_outcome(
    table: pl.DataFrame, target_name: str, names: tuple[str, ...], base: AdditiveLogistic | None
) -> OutcomeFit:
    """Fit the column `target_name`, or keep `base` if either class has too few examples."""
    features = table.select(names).to_numpy()
    targets = table[target_name].to_numpy().astype(np.bool_)
    positive_count = targets.sum()
    negative_count = len(targets) - positive_count
    if min(positive_count, negative_count) >= MIN_EXAMPLES_PER_CLASS:
        folds = build_folds(table, MAX_FOLD_COUNT)
        model, predictions = fit_additive_model(features, names, targets, folds, base)
        return OutcomeFit(model, targets, predictions)
    if base is None:
        raise InputError(
            f"training from scratch needs {MIN_EXAMPLES_PER_CLASS} examples each with and without "
            f"{target_name}; got {positive_count} and {negative_count}"
        )
    return OutcomeFit(base, targets, base.predict_probability(features, names))
