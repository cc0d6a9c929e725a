"""Builds the tables that are derived from the teams' roles."""

from collections.abc import Sequence
from typing import Final

import numpy as np
import polars as pl

from touchline.replay.results.output_tables import WINDOW_KEY_SCHEMA, TimedWindow

_ROLE_COLUMNS: Final = ("x", "y", "cov_xx", "cov_xy", "cov_yy")


def build_formations_table(
    windows: Sequence[TimedWindow], player_ids: Sequence[str]
) -> pl.DataFrame:
    """The table has a row for each window, phase and role."""
    pairs = [(timed, formation) for timed in windows for formation in timed.window.formations]
    formations = pl.DataFrame(
        [
            (period, time_s, window.team, formation.phase, formation.name, formation.confidence)
            for (period, time_s, window), formation in pairs
        ],
        WINDOW_KEY_SCHEMA | {"phase": pl.String, "name": pl.String, "confidence": pl.Float64},
        orient="row",
    )
    role_counts = np.array([len(formation.roles) for _, formation in pairs], int)
    role_names = [name for timed, _ in pairs for name in timed.window.role_names]
    roles = np.concatenate([np.empty((0, 5)), *(formation.roles for _, formation in pairs)])
    holders = np.concatenate(
        [np.empty(0, int), *(timed.window.usual_holders for timed, _ in pairs)]
    )
    # The index of no player is -1, which gathers the final null.
    holder_ids = pl.Series([*player_ids, None], dtype=pl.String).gather(holders)
    return formations[np.repeat(np.arange(len(pairs)), role_counts)].with_columns(
        pl.Series("role", role_names, pl.String),
        *map(pl.Series, _ROLE_COLUMNS, roles.T, strict=True),
        player_id=holder_ids,
    )


def build_role_swaps_table(
    windows: Sequence[TimedWindow], player_ids: Sequence[str]
) -> pl.DataFrame:
    """The table has a row for each change of a player's usual role."""
    rows = []
    holders_by_team: dict[str, list[int]] = {}
    for period, time_s, window in windows:
        previous_holders = holders_by_team.get(window.team, [])
        holders = window.usual_holders.tolist()
        if len(previous_holders) == len(holders) and previous_holders != holders:
            for role, player in enumerate(holders):
                if player != previous_holders[role] and player in previous_holders:
                    from_role = window.role_names[previous_holders.index(player)]
                    to_role = window.role_names[role]
                    rows.append(
                        (period, time_s, window.team, player_ids[player], from_role, to_role)
                    )
        holders_by_team[window.team] = holders or previous_holders
    schema = WINDOW_KEY_SCHEMA | dict.fromkeys(("player_id", "from_role", "to_role"), pl.String)
    return pl.DataFrame(rows, schema, orient="row")
