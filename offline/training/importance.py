"""The four measures of a feature's importance in section 3.7.2 of Horton (2018)."""

from functools import partial

import numpy as np
import polars as pl
from joblib import Parallel, delayed

from touchline.offline.training.learners import fit_boosted_trees
from touchline.offline.training.logistic import fit_multinomial
from touchline.offline.training.model_selection import Trial, fit_scaler, predict_out_of_fold
from touchline.operators.array_types import BoolArray, FloatArray, IntArray


def compute_importances(
    features: dict[str, FloatArray], grades: IntArray, folds: list[BoolArray], trials: list[Trial]
) -> pl.DataFrame:
    """Return one row for each feature, the most important first by mean rank."""
    scaler = fit_scaler(features)
    inputs = scaler.transform(features)
    _, class_indices = np.unique(grades, return_inverse=True)
    fit_single_feature = partial(fit_multinomial, risk="likelihood", norm=2, strength=1e-4)
    single_feature_predictions = Parallel(n_jobs=-1)(
        delayed(predict_out_of_fold)(fit_single_feature, column[:, None], grades, folds)
        for column in inputs.T
    )
    depth = next(trial.fit.keywords["depth"] for trial in trials if trial.learner == "rusboost")
    lasso_parameters = next(trial.fit.keywords for trial in trials if trial.learner.endswith("l1"))
    lasso = fit_multinomial(inputs, class_indices, **lasso_parameters)
    table = pl.DataFrame(
        {
            "feature": scaler.names,
            "correlation": [np.corrcoef(column, grades)[0, 1] for column in inputs.T],
            "error alone": [
                np.mean(predictions != grades) for predictions in single_feature_predictions
            ],
            "RUSBoost share": fit_boosted_trees(inputs, class_indices, depth).feature_importances_,
            "kept by ℓ1": np.array(lasso.weights)[:, :-1].any(axis=0),
        }
    )
    ranks = (
        (-pl.col("correlation").abs()).rank(),
        pl.col("error alone").rank(),
        (-pl.col("RUSBoost share")).rank(),
    )
    return table.sort(pl.sum_horizontal(ranks), "feature")
