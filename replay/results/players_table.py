"""Builds the table of each player's totals."""

from itertools import chain
from typing import Final, get_args

import polars as pl

from touchline.operators.match import SIDES, TeamSheet
from touchline.operators.results import Rating

MAX_STEP_S: Final = 2.0  # A longer interval between frames is a gap, which adds no minutes.


def build_players_table(
    space: pl.DataFrame, passes: pl.DataFrame, sheet: TeamSheet
) -> pl.DataFrame:
    """The table has a row for everyone who was on the pitch or played a pass."""
    squads = pl.DataFrame(
        [
            (player.id, player.name, player.number, side)
            for side in SIDES
            for player in getattr(sheet, side).players
        ],
        {"player_id": pl.String, "name": pl.String, "number": pl.Int64, "team": pl.String},
        orient="row",
    )
    # Grouping the whole table at once would take twice its memory again.
    measures = space["player_id", "time_s", "pressure", "area_m2"]
    player_tables = (measures.filter(player_id=player_id) for player_id in squads["player_id"])
    playing_time = pl.concat(map(_summarize_frames, chain([measures.clear()], player_tables)))
    rating_counts = {
        f"{rating}_passes": (pl.col("rating") == rating).sum() for rating in get_args(Rating)
    }
    passing = passes.group_by("player_id").agg(
        passes=pl.len(), **rating_counts, value_added=pl.col("value_added").sum().round(4)
    )
    return (
        squads.join(playing_time, "player_id", "left", maintain_order="left")
        .join(passing, "player_id", "left", maintain_order="left")
        .filter(pl.col("minutes").is_not_null() | pl.col("passes").is_not_null())
        .with_columns(pl.col("passes", *rating_counts).fill_null(0).cast(pl.Int64))
    )


def _summarize_frames(space: pl.DataFrame) -> pl.DataFrame:
    step_s = pl.col("time_s").diff()
    return space.group_by("player_id").agg(
        minutes=(step_s.filter(step_s.is_between(0, MAX_STEP_S)).sum() / 60).round(2),
        mean_pressure=pl.col("pressure").mean().round(4),
        mean_area_m2=pl.col("area_m2").mean().round(2),
    )
