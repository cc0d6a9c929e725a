"""Reduces a match to a few kilobytes for each team, so that a season fits in memory."""

from collections import Counter
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
import polars as pl

from touchline.offline.formations.halves import Half, HalfKey, align_half, analyse_halves
from touchline.offline.formations.heat_maps import RoleMaps, build_role_maps
from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.formation.classification import MAX_ROLES
from touchline.operators.match import SIDES, Side, compute_clock_ms
from touchline.operators.passes.model import load_default_model
from touchline.replay.analyse import extract_passes
from touchline.replay.io.tables import Columns, find_table, read_table
from touchline.replay.load import load
from touchline.replay.recording import Recording

OCCUPANCY_BINS: Final = (10, 8)
MAX_ACTION_GAP_S: Final = 15  # The ball counts as out of play during a longer gap between actions.
_KEY_COLUMNS: Final[Columns] = {"match_id": "id", "possession_id": "id"}
_POSSESSION_COLUMNS: Final[Columns] = {**_KEY_COLUMNS, "period": "integer", "time_s": "seconds"}
_SNAPSHOT_COLUMNS: Final[Columns] = {
    **_KEY_COLUMNS,
    "player_id": "id",
    "team": "text",
    "position": "word",
    "attacking": "flag",
    "x": "number",
    "y": "number",
}


class HalfFormation(NamedTuple):
    period: int
    name: str
    roles: RoleMaps


class TeamMatch(NamedTuple):
    """One team in one match. The last two fields are None if the source is a snapshots table."""

    match_id: str
    team: str
    is_simulated: bool
    formations: list[HalfFormation]
    action_counts: Counter[str] | None = None
    ball_occupancy: FloatArray | None = None


def describe_teams(path: Path, provider: str = "") -> list[TeamMatch]:
    """Describe the teams of the recording, or of the snapshots table, at `path`."""
    if path.is_dir() and (snapshots_path := find_table(path, "snapshots")):
        return _describe_snapshots(path, snapshots_path)
    recording = load(path, provider=provider)
    halves = analyse_halves(recording)
    if not halves:
        raise InputError(f"{path} has too little tracking to find a formation")
    actions = _extract_actions(recording)
    return [
        TeamMatch(
            recording.match_id,
            getattr(recording.sheet, side).name,
            recording.sheet.simulated,
            _describe_formations([half for half in halves if half.side == side]),
            Counter(actions.filter(team=side)["kind"]),
            _compute_ball_occupancy(actions, recording, side),
        )
        for side in SIDES
    ]


def _describe_formations(halves: list[Half]) -> list[HalfFormation]:
    """Describe the halves that have ten outfield players, as Bialkowski et al. do."""
    return [
        HalfFormation(half.period, half.name, build_role_maps(half.offsets))
        for half in halves
        if len(half.role_names) == MAX_ROLES
    ]


def _extract_actions(recording: Recording) -> pl.DataFrame:
    """Return the events or, if the recording has none, the passes detected in its tracking."""
    schema = {"period": int, "time_s": float, "team": str, "kind": str, "x": float, "y": float}
    rows: list[tuple[object, ...]]
    if recording.events is None:
        rows = [
            (
                pass_.period,
                pass_.kick_s,
                pass_.team,
                f"pass {pass_.outcome}",
                pass_.start_x,
                pass_.start_y,
            )
            for pass_ in extract_passes(recording, load_default_model())
        ]
    else:
        rows = [
            (
                event.period,
                event.time_s,
                event.team,
                f"{event.type} {event.outcome}",
                event.x,
                event.y,
            )
            for event in recording.events
        ]
    return pl.DataFrame(rows, schema, orient="row")


def _compute_ball_occupancy(actions: pl.DataFrame, recording: Recording, side: Side) -> FloatArray:
    """Return the share of the possession time of `side` that the ball spends in each cell.

    The ball is assumed to move straight from each action to the next, and to belong to the team
    of the earlier action.
    """
    pitch = recording.sheet.pitch
    signs = recording.map_attack_signs(actions["period"], side)
    actions = actions.with_columns(pl.col("x", "y") * signs).drop_nulls()
    xy = actions["x", "y"].to_numpy().reshape(-1, 2)
    clocks_ms = [
        compute_clock_ms(period, time_s) for period, time_s in actions["period", "time_s"].rows()
    ]
    gaps_s = np.diff(clocks_ms) / 1000
    is_in_possession = (gaps_s <= MAX_ACTION_GAP_S) & (actions["team"].to_numpy()[:-1] == side)
    fractions = np.linspace(0.05, 0.95, 10)[:, None, None]
    samples = (xy[:-1] + fractions * np.diff(xy, axis=0)).reshape(-1, 2)
    histogram, _ = np.histogramdd(
        samples / (pitch.length_m, pitch.width_m),
        OCCUPANCY_BINS,
        [(-0.5, 0.5)] * 2,
        weights=np.tile(np.where(is_in_possession, gaps_s, 0), len(fractions)),
    )
    return np.ravel(histogram / max(1.0, histogram.sum()))


def _describe_snapshots(directory: Path, snapshots_path: Path) -> list[TeamMatch]:
    """Describe teams from snapshots, in which the team in possession attacks +x."""
    possessions_path = find_table(directory, "possessions")
    if possessions_path is None:
        raise InputError(f"{directory} has no possessions table")
    possessions = read_table(possessions_path, _POSSESSION_COLUMNS, {})
    attack_sign = pl.col("attacking").replace_strict({True: 1, False: -1})
    table = (
        read_table(snapshots_path, _SNAPSHOT_COLUMNS, {})
        .join(possessions, list(_KEY_COLUMNS))
        .filter(pl.col("position") != "goalkeeper")
        .filter(pl.len().over(*_KEY_COLUMNS, "team") == MAX_ROLES)
        .with_columns(pl.col("x", "y") * attack_sign)
        .sort("match_id", "team", "period", "time_s", "possession_id", "position", "player_id")
    )
    team_matches = []
    for (match_id, team), match_rows in table.group_by("match_id", "team", maintain_order=True):
        halves = []
        for (period,), period_rows in match_rows.group_by("period", maintain_order=True):
            xy = period_rows["x", "y"].to_numpy().reshape(-1, MAX_ROLES, 2)
            time_s = period_rows["time_s"].to_numpy()[::MAX_ROLES]
            # A formation depends on neither the side nor the players, so both are placeholders.
            key = HalfKey(match_id, team, "home", period)
            if half := align_half(key, time_s, xy, np.zeros(xy.shape[:2], int)):
                halves.append(half)
        team_matches.append(TeamMatch(match_id, team, False, _describe_formations(halves)))
    return team_matches
