"""Cross-validates every learner and its hyperparameters on the labelled passes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Final

import numpy as np
from joblib import Parallel, delayed

from touchline.offline.batch import ProgressCallback
from touchline.offline.training.learners import LEARNERS, FittedClassifier
from touchline.offline.training.metrics import score_grades
from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.errors import InputError
from touchline.operators.passes.features.schema import ACTIONS, FEATURES
from touchline.operators.passes.model import RATER_INPUTS
from touchline.operators.passes.rating.classifiers import FeatureScaler, Rater, get_feature_value

MIN_LABELS: Final = 50
MIN_KNOWN_SHARE: Final = 0.5  # A feature that is known for fewer of the passes is dropped.


@dataclass(frozen=True)
class Trial:
    learner: str
    fit: partial[FittedClassifier]
    predictions: IntArray  # They are out of fold.
    f1: float


def search_learners(
    features: dict[str, FloatArray],
    grades: IntArray,
    folds: list[BoolArray],
    on_progress: ProgressCallback,
) -> list[Trial]:
    """Return the best trial of each learner, by descending macro F1."""
    if len(grades) < MIN_LABELS or any(len(np.unique(grades[~fold])) < 2 for fold in folds):
        raise InputError(
            f"learning to rate needs {MIN_LABELS} rated passes, with at least two grades outside "
            f"each cross-validation fold; got {len(grades)} rated passes"
        )
    inputs = fit_scaler(features).transform(features)
    candidates = [(learner, fit) for learner, fits in LEARNERS.items() for fit in fits]
    jobs = (delayed(predict_out_of_fold)(fit, inputs, grades, folds) for _, fit in candidates)
    best_trials: dict[str, Trial] = {}
    for index, predictions in enumerate(Parallel(n_jobs=-1, return_as="generator")(jobs)):
        learner, fit = candidates[index]
        f1 = score_grades(grades, predictions)["F1"]
        if learner not in best_trials or f1 > best_trials[learner].f1:
            best_trials[learner] = Trial(learner, fit, predictions, f1)
        on_progress(index + 1, len(candidates))
    return sorted(best_trials.values(), key=lambda trial: -trial.f1)


def fit_rater(trial: Trial, features: dict[str, FloatArray], grades: IntArray, scale: int) -> Rater:
    """Refit the learner of `trial` on all of the labelled passes."""
    scaler = fit_scaler(features)
    present_grades, class_indices = np.unique(grades, return_inverse=True)
    classifier = trial.fit(scaler.transform(features), class_indices)
    return Rater(
        trial.learner, 3 if scale == 3 else 6, tuple(present_grades.tolist()), scaler, classifier
    )


def fit_scaler(features: dict[str, FloatArray]) -> FeatureScaler:
    """Standardise the inputs that vary and are mostly known. Actions are one-hot encoded."""
    categorical_names = {feature.name for feature in FEATURES if feature.unit == "action"}
    names = []
    for name in RATER_INPUTS:
        if name in categorical_names:
            names += [f"{name}={level}" for level in range(len(ACTIONS))]
        else:
            names.append(name)
    columns = {name: np.asarray(get_feature_value(features, name), np.float64) for name in names}
    usable_columns = {
        name: column
        for name, column in columns.items()
        if np.isfinite(column).mean() >= MIN_KNOWN_SHARE and np.nanstd(column) > 1e-6
    }
    return FeatureScaler(
        tuple(usable_columns),
        tuple(float(np.nanmean(column)) for column in usable_columns.values()),
        tuple(float(np.nanstd(column)) for column in usable_columns.values()),
    )


def predict_out_of_fold(
    fit: Callable[[FloatArray, IntArray], FittedClassifier],
    inputs: FloatArray,
    grades: IntArray,
    folds: list[BoolArray],
) -> IntArray:
    predictions = np.empty_like(grades)
    for fold in folds:
        present_grades, class_indices = np.unique(grades[~fold], return_inverse=True)
        classifier = fit(inputs[~fold], class_indices)
        predictions[fold] = present_grades[classifier.compute_scores(inputs[fold]).argmax(axis=1)]
    return predictions
