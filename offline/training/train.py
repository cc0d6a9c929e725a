"""Trains and evaluates a pass model from examples and, optionally, labels."""

import hashlib
from dataclasses import dataclass
from typing import Final

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace
from sklearn.metrics import roc_auc_score

from touchline.offline.batch import ProgressCallback
from touchline.offline.training.dataset import Examples, build_folds
from touchline.offline.training.importance import compute_importances
from touchline.offline.training.labels import KEY_COLUMNS, Labels
from touchline.offline.training.learners import LEARNERS
from touchline.offline.training.metrics import (
    build_rating_features,
    compute_brier_score,
    predict_rule_grades,
)
from touchline.offline.training.model_selection import Trial, fit_rater, search_learners
from touchline.offline.training.outcomes import OutcomeFit, fit_reward, fit_risk
from touchline.operators.array_types import IntArray
from touchline.operators.errors import InputError
from touchline.operators.passes.model import PassModel

type ModelCard = dict[str, str | int | float]

CONSTANT_BASELINE: Final = "always ok"


@dataclass(frozen=True)
class TrainingConfig:
    base: PassModel | None  # None trains from scratch.
    held_out_share: float = 0.2
    learner: str | None = None  # None selects the learner with the best macro F1.
    credit: str = ""

    def __post_init__(self) -> None:
        if self.learner not in (None, *LEARNERS):
            raise InputError(f"learner must be one of {', '.join(LEARNERS)}; got {self.learner!r}")


@dataclass(frozen=True)
class RatingEvaluation:
    labels: Labels
    passes: pl.DataFrame  # The training passes, with their merged `grade`.
    predictions: dict[str, IntArray]  # The grades of each learner, out of fold, and each baseline.
    trials: list[Trial]
    importances: pl.DataFrame


@dataclass(frozen=True)
class Training:
    model: PassModel
    risk: OutcomeFit
    reward: OutcomeFit
    rating_evaluation: RatingEvaluation | None
    held_out: Examples


def train_model(
    examples: Examples,
    labels: Labels | None,
    config: TrainingConfig,
    on_progress: ProgressCallback = lambda *_: None,
) -> Training:
    """Fit risk and reward, and a rater if there are `labels`; otherwise keep the base's rater.

    The model's id is a hash of its content, which includes the text of its card.
    """
    if examples.passes.is_empty():
        raise InputError(
            "there is no pass to learn from: training needs tracking with passes in it"
        )
    if labels:
        examples = _join_labels(examples, labels)
    examples, held_out = examples.split(config.held_out_share)
    base = config.base
    risk = fit_risk(examples.passes, base.completion if base else None)
    reward = fit_reward(examples.positions, base.threat if base else None)
    card: ModelCard = {
        "data": config.credit,
        "refitted_from": base.id if base else "nothing",
        "matches": examples.passes["match_id"].n_unique(),
        "passes": len(examples.passes),
        "held_out_passes": len(held_out.passes),
        **_score_fit("completion", risk),
        **_score_fit("threat", reward),
        "rating": "A stated rule over the outcome, risk and reward. It is not learned.",
    }
    model = PassModel(1, "unnamed", risk.model, reward.model, card)
    evaluation = None
    if labels:
        labelled_passes = examples.passes.drop_nulls("grade")
        model, evaluation = _train_rater(model, labelled_passes, labels, config, on_progress)
    elif base and base.rater:
        rating_card = {key: value for key, value in base.card.items() if key.startswith("rating")}
        model = replace(model, rater=base.rater, card=card | rating_card)
    model = replace(model, id=hashlib.sha256(msgspec.json.encode(model)).hexdigest()[:12])
    return Training(model, risk, reward, evaluation, held_out)


def _join_labels(examples: Examples, labels: Labels) -> Examples:
    """Add `grade`, and `rating`: the three-point grade, on which any two models are comparable."""
    grades = labels.merge_raters().with_columns(rating=pl.col("grade") * 3 // labels.scale)
    passes = examples.passes.join(grades, KEY_COLUMNS, "left", maintain_order="left")
    if passes["grade"].is_null().all():
        raise InputError("no rating names a pass of these recordings: check match_id and event_id")
    return Examples(passes, examples.positions)


def _train_rater(
    model: PassModel,
    passes: pl.DataFrame,
    labels: Labels,
    config: TrainingConfig,
    on_progress: ProgressCallback,
) -> tuple[PassModel, RatingEvaluation]:
    features = build_rating_features(passes, model)
    grades = passes["grade"].to_numpy()
    folds = build_folds(passes)
    trials = search_learners(features, grades, folds, on_progress)
    selected_trial = next(trial for trial in trials if config.learner in (None, trial.learner))
    bad, ok, good = (0, 1, 2) if labels.scale == 3 else (1, 3, 4)
    predictions = {
        **{trial.learner: trial.predictions for trial in trials},
        "the default rule": np.array([bad, ok, good])[predict_rule_grades(features)],
        "bad if incomplete": np.where(features["complete"] == 1, ok, bad),
        CONSTANT_BASELINE: np.full(len(grades), ok),
    }
    card: ModelCard = {
        "rating": f"Learned by {selected_trial.learner}, on the {labels.scale}-point scale.",
        "rating_raters": labels.by_rater["rater"].n_unique(),
        "rating_labels_given": len(labels.merge_raters()),
        "rating_labels_trained_on": len(grades),
        "rating_macro_f1": round(selected_trial.f1, 3),
    }
    rater = fit_rater(selected_trial, features, grades, labels.scale)
    importances = compute_importances(features, grades, folds, trials)
    evaluation = RatingEvaluation(labels, passes, predictions, trials, importances)
    return replace(model, rater=rater, card=model.card | card), evaluation


def _score_fit(name: str, fit: OutcomeFit) -> ModelCard:
    if len(np.unique(fit.targets)) < 2:
        return {}
    return {
        f"{name}_auc": round(roc_auc_score(fit.targets, fit.predictions), 3),
        f"{name}_brier": round(compute_brier_score(fit.targets, fit.predictions), 4),
        f"{name}_base_rate_brier": round(float(fit.targets.var()), 4),
    }
