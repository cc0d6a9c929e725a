"""Simulated raters, who grade passes by a known function and make random errors."""

import numpy as np
import polars as pl

from touchline.operators.passes.rating.rule import SCALES

_GRADE_QUANTILES = {3: (0.15, 0.8), 6: (0.05, 0.15, 0.45, 0.8, 0.95)}


def compute_true_grades(features: pl.DataFrame, scale: int) -> pl.Series:
    """Grade passes higher if they are completed, bypass opponents, find space and gain ground."""
    outcome_sign = 2 * pl.col("complete") - 1
    score = (
        2 * outcome_sign
        + 0.4 * pl.col("opponents_bypassed")
        + 0.08 * pl.col("after_space_m")
        + 0.03 * (pl.col("before_to_goal_m") - pl.col("after_to_goal_m"))
    )
    scores = features.fill_null(0).select(score).to_series().to_numpy()
    return pl.Series("grade", np.digitize(scores, np.quantile(scores, _GRADE_QUANTILES[scale])))


def simulate_ratings(
    features: pl.DataFrame, scale: int, rater_count: int, error_probability: float, seed: int = 0
) -> pl.DataFrame:
    """Return a labels table for passes that have `match_id` and `event_id`.

    Each rating is one grade too high or too low with `error_probability`.
    """
    rng = np.random.default_rng(seed)
    true_grades = compute_true_grades(features, scale).to_numpy()
    tables = []
    for rater in range(1, rater_count + 1):
        signs = rng.choice([-1, 1], len(true_grades))
        errors = np.where(rng.random(len(true_grades)) < error_probability, signs, 0)
        ratings = np.array(SCALES[scale])[np.clip(true_grades + errors, 0, scale - 1)]
        columns = {"rater": pl.lit(f"simulated {rater}"), "rating": pl.Series(ratings)}
        tables.append(features.select("match_id", "event_id", **columns))
    return pl.concat(tables)
