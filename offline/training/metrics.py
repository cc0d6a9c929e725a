"""Scores predicted grades and probabilities."""

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_fscore_support

from touchline.offline.training.dataset import Examples
from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.passes.features.schema import (
    AFTER,
    BEFORE,
    PassOptionFeatures,
    PositionFeatures,
)
from touchline.operators.passes.model import RISK_AND_REWARD_FIELDS, PassModel
from touchline.operators.passes.rating.rule import RATINGS, apply_rating_rule


def score_grades(grades: IntArray, predictions: IntArray) -> dict[str, float]:
    """Return the metrics of table 3.2 of Horton (2018).

    A macro metric is the mean over the values that occur in `grades`.
    """
    present_grades = np.unique(grades)
    errors = np.abs(grades - predictions)
    errors_by_grade = [errors[grades == grade] for grade in present_grades]
    precision, recall, f1, _ = precision_recall_fscore_support(
        grades, predictions, labels=present_grades, average="macro", zero_division=0
    )
    return {
        "accuracy": float(np.mean(errors == 0)),
        "precision": precision,
        "recall": recall,
        "F1": f1,
        "MAE": float(errors.mean()),
        "macro MAE": float(np.mean([group.mean() for group in errors_by_grade])),
        "MSE": float(np.mean(errors**2)),
        "macro MSE": float(np.mean([(group**2).mean() for group in errors_by_grade])),
    }


def compute_brier_score(targets: FloatArray | BoolArray, probabilities: FloatArray) -> float:
    return float(np.mean((probabilities - targets) ** 2))


def compute_model_errors(model: PassModel, examples: Examples) -> dict[str, float]:
    """Return the error of each part of `model` that `examples` can test, by its description."""
    passes = examples.passes
    positions = examples.positions
    probabilities = model.predict_completion(passes.select(PassOptionFeatures._fields).to_numpy())
    error = compute_brier_score(passes["complete"].to_numpy(), probabilities)
    errors = {f"completion, Brier score on {len(passes)} passes": error}
    if len(positions):
        threats = model.predict_threat(positions.select(PositionFeatures._fields).to_numpy())
        error = compute_brier_score(positions["led_to_shot"].to_numpy(), threats)
        errors[f"threat, Brier score on {len(positions)} positions"] = error
    if "rating" in passes and len(labelled_passes := passes.drop_nulls("rating")):
        features = build_rating_features(labelled_passes, model)
        if rater := model.rater:
            predictions = rater.predict_grades(rater.inputs.transform(features)) * 3 // rater.scale
        else:
            predictions = predict_rule_grades(features)
        error = score_grades(labelled_passes["rating"].to_numpy(), predictions)["macro MAE"]
        errors[f"rating, macro MAE on {len(labelled_passes)} labels"] = error
    return errors


def build_rating_features(passes: pl.DataFrame, model: PassModel) -> dict[str, FloatArray]:
    """Return the feature columns of `passes`, and the risk and reward that `model` predicts."""
    risk_and_reward = model.predict_risk_and_reward(
        passes.select(PassOptionFeatures._fields).to_numpy(),
        passes.select(BEFORE + name for name in PositionFeatures._fields).to_numpy(),
        passes.select(AFTER + name for name in PositionFeatures._fields).to_numpy(),
        passes["complete"].to_numpy() == 1,
    )
    features = {column.name: column.to_numpy() for column in passes if column.dtype == pl.Float64}
    return features | dict(zip(RISK_AND_REWARD_FIELDS, risk_and_reward.T, strict=True))


def predict_rule_grades(features: dict[str, FloatArray]) -> IntArray:
    """Return the default rule's grades, on the three-point scale."""
    rows = pl.DataFrame(features).iter_rows(named=True)
    return np.array([RATINGS.index(apply_rating_rule(row)[0]) for row in rows])
