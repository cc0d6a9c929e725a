"""Extrapolates a snapshot, taken when a player gains the ball, to the time of their pass."""

from typing import Final, NamedTuple

import numpy as np
import polars as pl

from touchline.operators.array_types import BoolArray, ComplexArray

VELOCITY_DECAY_S: Final = 2.0
NEIGHBOUR_RADIUS_M: Final = 15.0
NEIGHBOUR_GAIN: Final = 0.7  # Neighbours get this share of a known player's position correction.
MIN_VELOCITY_INTERVAL_S: Final = 0.5  # A shorter displacement is too noisy to give a velocity.


class Snapshot(NamedTuple):
    positions: ComplexArray
    velocities: ComplexArray
    is_attacking: BoolArray

    def extrapolate(self, duration_s: float, known_positions: dict[int, complex]) -> Snapshot:
        """Return the snapshot `duration_s` later, given some later positions by player index.

        The other players continue with decaying velocity, and follow the known players near them.
        """
        if not duration_s:
            return self
        known = list(known_positions)
        observed = np.array(list(known_positions.values()), np.complex128)
        decayed_share = -np.expm1(-duration_s / VELOCITY_DECAY_S)
        positions = self.positions + self.velocities * VELOCITY_DECAY_S * decayed_share
        distances_m = np.abs(self.positions[:, None] - self.positions[known])
        weights = np.exp(-((distances_m / NEIGHBOUR_RADIUS_M) ** 2))
        corrections = observed - positions[known]
        positions += NEIGHBOUR_GAIN * weights @ corrections / np.maximum(1, weights.sum(axis=1))
        positions[known] = observed
        velocities = self.velocities.copy()
        if duration_s > MIN_VELOCITY_INTERVAL_S:
            velocities[known] = (observed - self.positions[known]) / duration_s
        return Snapshot(positions, velocities, self.is_attacking)


def orient_velocities(snapshots: pl.DataFrame, possessions: pl.DataFrame) -> pl.DataFrame:
    """Negate the velocities that are in the opposite orientation to the positions.

    Positions are oriented for the team in possession, but velocities may be in stadium
    coordinates. Players tend to carry the ball along their velocity, which reveals the sign for
    each team and period.
    """
    carriers = possessions.join(snapshots, ["match_id", "possession_id", "player_id"])
    dot_product = pl.sum_horizontal(
        (pl.col(f"release_{axis}") - pl.col(axis)) * pl.col(f"v{axis}") for axis in "xy"
    )
    is_reversed = dot_product.sum().over("match_id", "period", "team") < 0
    signs = carriers.select(
        "match_id", "possession_id", sign=pl.when(is_reversed).then(-1).otherwise(1)
    )
    snapshots = snapshots.join(signs, ["match_id", "possession_id"], maintain_order="left")
    return snapshots.with_columns(pl.col("vx", "vy") * pl.col("sign")).drop("sign")
