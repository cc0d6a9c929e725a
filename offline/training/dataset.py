"""The training examples of the pass models, their held-out split and their folds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Self

import numpy as np
import polars as pl

from touchline.operators.array_types import BoolArray, FloatArray, IntArray

TIME_BLOCK_S: Final = 120
FOLD_COUNT: Final = 5
TIME_COLUMNS: Final = ("match_id", "period", "kick_s")


@dataclass(frozen=True)
class Examples:
    """Two tables that begin with TIME_COLUMNS. A null is an unknown value."""

    passes: pl.DataFrame  # Has event_id, a column for each feature and, with labels, grade.
    positions: pl.DataFrame  # Has led_to_shot and the fields of PositionFeatures.

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(
            pl.concat([part.passes for part in parts], how="diagonal_relaxed"),
            pl.concat([part.positions for part in parts], how="diagonal_relaxed"),
        )

    def split(self, held_out_share: float) -> tuple[Self, Self]:
        """Return the examples to train on, and about `held_out_share` of them to hold out.

        The held-out time blocks of a match depend only on its id. An earlier model that was
        trained on the match has therefore not seen them either, and the two can be compared.
        """
        pass_mask = _hash_time_blocks(self.passes) < held_out_share
        position_mask = _hash_time_blocks(self.positions) < held_out_share
        return (
            type(self)(self.passes.filter(~pass_mask), self.positions.filter(~position_mask)),
            type(self)(self.passes.filter(pass_mask), self.positions.filter(position_mask)),
        )


def build_folds(table: pl.DataFrame, max_fold_count: int = FOLD_COUNT) -> list[BoolArray]:
    """Return each fold's row mask: whole matches or, for one match, contiguous time ranges."""
    groups: IntArray = np.unique(table["match_id"].to_numpy(), return_inverse=True)[1]
    if groups.max(initial=0) == 0:
        ranks = table.select(pl.struct("period", "kick_s").rank("min")).to_series().to_numpy()
        groups = (ranks - 1) * FOLD_COUNT // max(1, len(table))
    fold_indices = groups % max_fold_count
    return [fold_indices == fold_index for fold_index in np.unique(fold_indices)]


def _hash_time_blocks(table: pl.DataFrame) -> FloatArray:
    """Return a reproducible value in [0, 1) for each row, shared by the rows of a time block."""
    block_keys = (
        f"{match_id} {period} {time_s // TIME_BLOCK_S}"
        for match_id, period, time_s in table[TIME_COLUMNS].rows()
    )
    return np.array([hashlib.sha256(key.encode()).digest()[0] / 256 for key in block_keys])
