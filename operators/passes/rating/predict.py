"""Predicts the rating and reasons of a pass from its features, by rule or by a learned rater."""

from collections.abc import Mapping
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import BoolArray, FloatArray
from touchline.operators.jit import compile_kernel
from touchline.operators.match import NO_PLAYER
from touchline.operators.passes.rating.classifiers import Rater
from touchline.operators.passes.rating.explanations import explain_rating
from touchline.operators.passes.rating.rule import (
    MIN_THREAT_GAIN,
    SCALES,
    apply_rating_rule,
    convert_grade_to_rating,
)
from touchline.operators.results import Rating

MIN_BETTER_OPTION_PROBABILITY: Final = 0.6


class RatingPrediction(NamedTuple):
    rating: Rating
    grade: str  # The grade is on the model's scale, which has three or six grades.
    certainty: float  # This is comparable only between passes that one model has rated.
    reasons: tuple[str, ...]


def predict_rating(features: Mapping[str, float], rater: Rater | None) -> RatingPrediction:
    """Rate a pass. `features` must include its `RiskAndReward` and `has_better_option`."""
    if rater is None:
        rating, margin = apply_rating_rule(features)
        return RatingPrediction(rating, rating, margin, explain_rating(features, rating))
    inputs = rater.inputs.transform(features)
    scores = rater.form.compute_scores(inputs)[0]
    best_index = int(scores.argmax())
    grade = rater.grades[best_index]
    rating = convert_grade_to_rating(grade, rater.scale)
    margin = round(float(scores[best_index] - np.sort(scores)[-2]), 4)
    compute_importances = partial(_compute_importances, rater, inputs, best_index)
    reasons = explain_rating(features, rating, compute_importances)
    return RatingPrediction(rating, SCALES[rater.scale][grade], margin, reasons)


@compile_kernel
def find_better_option(
    probabilities: FloatArray, threats: FloatArray, is_onside: BoolArray, target_slot: int
) -> int:
    """Return the slot of a better target than `target_slot`, or `NO_PLAYER`.

    It is the onside, likely option with the highest expected threat, provided that this exceeds
    the target's by `MIN_THREAT_GAIN`.
    """
    best_slot = NO_PLAYER
    best_threat = 0.0
    for slot, probability in enumerate(probabilities):
        expected_threat = probability * threats[slot]
        is_viable = is_onside[slot] and probability >= MIN_BETTER_OPTION_PROBABILITY
        if is_viable and expected_threat > best_threat:
            best_slot = slot
            best_threat = expected_threat
    target_threat = probabilities[target_slot] * threats[target_slot]
    return best_slot if best_threat >= target_threat + MIN_THREAT_GAIN else NO_PLAYER


def _compute_importances(
    rater: Rater, inputs: FloatArray, best_index: int, feature_names: list[str]
) -> list[float]:
    """Score each feature by how little the best grade leads once that feature is made average."""
    is_ablated = np.array(rater.inputs.names) == np.array(feature_names)[:, None]
    scores = rater.form.compute_scores(np.where(is_ablated, 0.0, inputs))
    return list((scores.mean(axis=1) - scores[:, best_index]).round(9))
