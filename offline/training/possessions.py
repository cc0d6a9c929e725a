"""Reads examples from tables of possessions and snapshots, as made from SkillCorner's open data."""

from pathlib import Path
from typing import Any, Final

import numpy as np
import polars as pl

from touchline.offline.training.dataset import TIME_COLUMNS, Examples
from touchline.offline.training.snapshots import Snapshot, orient_velocities
from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.passes.features.geometry import (
    compute_option_features,
    compute_position_features,
    to_complex,
)
from touchline.operators.passes.features.schema import PassOptionFeatures, PositionFeatures
from touchline.replay.io.tables import Columns, find_table, read_table

_KEY_COLUMNS: Final[Columns] = {"match_id": "id", "possession_id": "id", "player_id": "id"}
_POSSESSION_COLUMNS: Final[Columns] = {
    **_KEY_COLUMNS,
    "period": "integer",
    "team": "id",
    "time_s": "seconds",
    "hold_s": "number",
    "ends_with": "word",
    "outcome": "word",
    "target_id": "id",
    "led_to_shot": "flag",
    **dict.fromkeys(("release_x", "release_y", "target_x", "target_y"), "number"),
    **dict.fromkeys(("pitch_length_m", "pitch_width_m"), "number"),
}
_SNAPSHOT_COLUMNS: Final[Columns] = {
    **_KEY_COLUMNS,
    "attacking": "flag",
    **dict.fromkeys(("x", "y", "vx", "vy"), "number"),
}
_NON_NULL_COLUMNS: Final = (
    "match_id possession_id player_id period time_s hold_s attacking pitch_length_m pitch_width_m"
)


def read_possessions(directory: Path) -> Examples:
    possessions = _read_required_table(directory, "possessions", _POSSESSION_COLUMNS)
    snapshots = _read_required_table(directory, "snapshots", _SNAPSHOT_COLUMNS)
    snapshots = orient_velocities(snapshots, possessions)
    # Indexing whole columns is much faster than converting a small table for each possession.
    all_player_ids = snapshots["player_id"].to_numpy()
    all_positions = to_complex(snapshots["x", "y"].to_numpy())
    all_velocities = to_complex(snapshots["vx", "vy"].to_numpy())
    all_attacking = snapshots["attacking"].to_numpy()
    groups = snapshots.with_row_index().group_by("match_id", "possession_id").agg("index")
    rows_by_key = {
        (match_id, possession_id): rows for match_id, possession_id, rows in groups.rows()
    }
    pass_rows = []
    position_rows = []
    for possession in possessions.iter_rows(named=True):
        rows = rows_by_key.get((possession["match_id"], possession["possession_id"]), [])
        player_ids = all_player_ids[rows].tolist()
        if possession["player_id"] not in player_ids:
            continue
        snapshot = Snapshot(all_positions[rows], all_velocities[rows], all_attacking[rows])
        carrier = player_ids.index(possession["player_id"])
        time_key = possession["match_id"], possession["period"], possession["time_s"]
        features = compute_position_features(
            snapshot.positions, snapshot.is_attacking, possession["pitch_length_m"]
        )[carrier]
        if possession["led_to_shot"] is not None and not np.isnan(features).any():
            position_rows.append((*time_key, possession["led_to_shot"], *features))
        is_pass = possession["ends_with"] == "pass" and possession["outcome"]
        if is_pass and possession["target_id"] in player_ids:
            target = player_ids.index(possession["target_id"])
            features = _compute_pass_features(snapshot, possession, carrier, target)
            if not np.isnan(features).any():
                complete = float(possession["outcome"] == "complete")
                pass_rows.append((*time_key, possession["possession_id"], complete, *features))
    pass_columns = [*TIME_COLUMNS, "event_id", "complete", *PassOptionFeatures._fields]
    position_columns = [*TIME_COLUMNS, "led_to_shot", *PositionFeatures._fields]
    return Examples(
        pl.DataFrame(pass_rows, pass_columns, orient="row"),
        pl.DataFrame(position_rows, position_columns, orient="row"),
    )


def _compute_pass_features(
    snapshot: Snapshot, possession: dict[str, Any], passer: int, target: int
) -> FloatArray:
    """Return the features at the time of the kick, which is when the live model is evaluated."""
    known_positions = {}
    for player, prefix in ((passer, "release"), (target, "target")):
        x, y = possession[f"{prefix}_x"], possession[f"{prefix}_y"]
        if x is not None and y is not None:
            known_positions[player] = complex(x, y)
    kick_snapshot = snapshot.extrapolate(possession["hold_s"], known_positions)
    pitch_size_m = possession["pitch_length_m"], possession["pitch_width_m"]
    return np.asarray(compute_option_features(*kick_snapshot, passer, pitch_size_m)[target])


def _read_required_table(directory: Path, name: str, columns: Columns) -> pl.DataFrame:
    path = find_table(directory, name) if directory.is_dir() else None
    if path is None:
        raise InputError(f"{directory} has no {name} table")
    return read_table(path, columns, {}, _NON_NULL_COLUMNS)
