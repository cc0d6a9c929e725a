"""Scores roles and formation names against the simulator's ground truth."""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment


def measure_role_accuracy(match, half, holders):
    """Return the share of [frame, role] `holders` that are right under the best role matching."""
    truth = match.truth["roles"].filter(pl.col("role") > 0, team=half.side, period=half.period)
    changes = truth.sort("time_s", "role").group_by("time_s", maintain_order=True).agg("player_id")
    lineups = np.vectorize(match.recording.sheet.index_by_id.get)(changes["player_id"].to_list())
    true_holders = lineups[np.searchsorted(changes["time_s"], half.time_s, "right").clip(1) - 1]
    agreement = (holders[:, :, None] == true_holders[:, None, :]).mean(axis=0)
    return agreement[linear_sum_assignment(-agreement)].mean()


def measure_formation_changes(match, formations):
    """Return the count of false formation changes, and the delay of each true one in seconds."""
    clock = (pl.col("time_s") + 2700 * (pl.col("period") - 1)).alias("clock")
    is_change = pl.col("name").ne_missing(pl.col("name").shift())
    false_change_count = 0
    delays_s = []
    for side in ("home", "away"):
        roles = match.truth["roles"].filter(team=side)
        expected = roles.select(clock, name="formation").filter(is_change)
        named_formations = formations.filter(team=side, phase="all").drop_nulls("name")
        detected = named_formations.select(clock, "name").filter(is_change)
        for time_s, name in detected.rows()[1:]:
            if name != expected.filter(pl.col("clock") <= time_s)["name"][-1]:
                false_change_count += 1
        for time_s, name in expected.rows()[1:]:
            detected_s = detected.filter(pl.col("clock") >= time_s, name=name)["clock"].min()
            delays_s.append((detected_s or np.inf) - time_s)
    return false_change_count, delays_s
