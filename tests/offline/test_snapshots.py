"""Training examples from tables of possessions and snapshots."""

import numpy as np
import polars as pl
import pytest

from touchline.offline.training.possessions import read_possessions
from touchline.offline.training.snapshots import Snapshot


def test_examples_do_not_depend_on_velocity_orientation(data, tmp_path):
    def read_passes(velocity_sign):
        for file_name in ("possessions.parquet", "snapshots.parquet"):
            table = pl.read_parquet(data / "a-league" / file_name)
            table = table.filter(pl.col("match_id") == pl.col("match_id").min())
            table = table.with_columns(pl.col("^v[xy]$") * velocity_sign)
            table.write_parquet(tmp_path / file_name)
        return read_possessions(tmp_path).passes

    passes = read_passes(1)
    assert passes.equals(read_passes(-1))
    # With the wrong sign in a period, its passers would appear to run away from their passes.
    mean_speeds = passes.group_by("period").agg(pl.mean("passer_along_mps"))["passer_along_mps"]
    assert mean_speeds.min() > 0.3


def test_extrapolation_pins_known_players_and_shifts_only_their_neighbours():
    snapshot = Snapshot(np.array([0, 2, 60 + 0j]), np.array([0, 0, 1j]), np.ones(3, bool))
    positions, velocities, _ = snapshot.extrapolate(2.0, {0: 6j})
    assert positions[0] == 6j
    assert velocities[0] == 3j
    assert 3 < positions[1].imag < 6
    assert positions[2] == pytest.approx(60 + 2j * (1 - np.exp(-1)), abs=1e-3)
