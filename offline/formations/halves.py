"""Assigns a team's outfield players to roles in every frame of live play in a period."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.formation.alignment import align_roles
from touchline.operators.formation.assignment import solve_assignment
from touchline.operators.formation.classification import (
    MAX_ROLES,
    MIN_ROLES,
    find_best_template,
    format_formation_name,
    name_roles,
)
from touchline.operators.formation.window import MIN_IN_VIEW, assign_lineup_slots
from touchline.operators.frame_buffer import FRAME_DTYPE
from touchline.operators.match import SIDES, Side
from touchline.operators.teams.shape import find_outfield_slots
from touchline.replay.recording import Recording

MIN_FRAME_COUNT: Final = 100
HOLDER_WINDOW_S: Final = 60
POSITION_WINDOW_S: Final = 8.0  # A run to the ball and back takes about this long.
_ON_PITCH_BONUS: Final = 1e6  # It exceeds any frame count, so players on the pitch win every role.
_IMPUTATION_ITERATIONS: Final = 10


class HalfKey(NamedTuple):
    match_id: str
    team: str
    side: Side
    period: int


@dataclass(frozen=True)
class Half:
    """One team in one period, attacking +x. Roles are ordered from the back, then from the left."""

    match_id: str
    team: str
    side: Side
    period: int
    time_s: FloatArray  # [frame]
    centroids: FloatArray  # [frame, x or y]
    offsets: FloatArray  # [frame, role, x or y], relative to the centroid; NaN if out of view
    holders: IntArray  # [frame, role]: the player's index in the team sheet
    name: str
    role_names: tuple[str, ...]

    def select_rows(self, start_s: float, end_s: float, step_s: float) -> IntArray:
        """Return a frame index for each step from `start_s` to `end_s` that has a frame."""
        times_s = np.arange(start_s, end_s, step_s)
        rows = np.minimum(np.searchsorted(self.time_s, times_s - 1e-6), len(self.time_s) - 1)
        return rows[np.abs(self.time_s[rows] - times_s) < step_s / 2]

    @cached_property
    def means(self) -> FloatArray:
        return np.asarray(np.nanmean(self.offsets, axis=0))

    @cached_property
    def covariances(self) -> FloatArray:
        residuals = self.offsets - self.means
        return np.asarray(np.nanmean(residuals[..., None] * residuals[..., None, :], axis=0))

    @cached_property
    def usual_holders(self) -> IntArray:
        """The player who holds each role for most of the minute centred on each frame.

        The live operator cannot look ahead, so it uses the past minute and hysteresis instead.
        """
        role_count = self.holders.shape[1]
        players, player_indices = np.unique(self.holders, return_inverse=True)
        seconds, second_indices = np.unique(self.time_s.astype(int), return_inverse=True)
        frame_counts = np.zeros((len(seconds), role_count, len(players)))
        np.add.at(frame_counts, (second_indices[:, None], np.arange(role_count), player_indices), 1)
        smoothed_counts = uniform_filter1d(frame_counts, HOLDER_WINDOW_S, axis=0, mode="constant")
        is_on_pitch = frame_counts.any(axis=1, keepdims=True)
        costs = -np.where(is_on_pitch, smoothed_counts + _ON_PITCH_BONUS, 0)
        # Tied counts occur in real matches, and SciPy's solver would break the ties differently.
        assignments = np.array([solve_assignment(cost) for cost in costs])
        return np.take(players, assignments[second_indices])


def analyse_halves(recording: Recording) -> list[Half]:
    """Return a Half for each team and period that has enough tracking."""
    halves = []
    for period in recording.periods:
        is_live = (recording.tracking.period == period.period) & (recording.tracking.in_play != 0)
        if not len(tracking := recording.tracking[is_live]):
            continue
        for side in SIDES:
            squad = recording.sheet.get_squad_slice(side)
            team = getattr(recording.sheet, side)
            xy = tracking.xy[:, squad] * period.get_attack_sign(side)
            is_goalkeeper = np.array([player.goalkeeper for player in team.players], bool)
            is_outfield = _find_outfield_players(xy, tracking.on_pitch[:, squad], is_goalkeeper)
            # A red card changes the roles, so only frames with the commonest team size are used.
            team_sizes = is_outfield.sum(axis=1)
            is_used = team_sizes == np.bincount(team_sizes).argmax()
            lineups = _build_lineups(is_outfield[is_used])
            half = align_half(
                HalfKey(recording.match_id, team.name, side, period.period),
                tracking.time_s[is_used],
                np.take_along_axis(xy[is_used], lineups[..., None], axis=1).astype(np.float64),
                lineups + squad.start,
                POSITION_WINDOW_S,
            )
            if half:
                halves.append(half)
    return halves


def align_half(
    key: HalfKey, time_s: FloatArray, xy: FloatArray, players: IntArray, window_s: float = 0
) -> Half | None:
    """Reorder `xy` and `players` from [frame, lineup slot] to [frame, role].

    Roles are assigned from each player's mean position over `window_s`. Bialkowski et al. assign
    each frame separately, so a player who runs past a team-mate to press swaps roles with them.
    Return None if there are too few frames, or too few or too many players.
    """
    is_seen = ~np.isnan(xy[..., 0])
    is_usable = is_seen.sum(axis=1) >= MIN_IN_VIEW
    has_enough_data = is_usable.sum() >= MIN_FRAME_COUNT and is_seen[is_usable].any(axis=0).all()
    if not (has_enough_data and MIN_ROLES <= xy.shape[1] <= MAX_ROLES):
        return None
    imputed_xy = _fill_missing_positions(xy[is_usable])
    alignment = align_roles(_smooth_positions(imputed_xy, time_s[is_usable], window_s))
    template_index, role_slots = find_best_template(alignment.means)
    lineup_slots = alignment.roles.argsort(axis=1)[:, np.argsort(role_slots)]
    centroids = imputed_xy.mean(axis=1)
    return Half(
        *key,
        time_s[is_usable],
        centroids,
        np.take_along_axis(xy[is_usable], lineup_slots[..., None], axis=1) - centroids[:, None],
        np.take_along_axis(players[is_usable], lineup_slots, axis=1),
        format_formation_name(template_index, role_slots),
        name_roles(template_index, sorted(role_slots)),
    )


def _split_at_changes(mask: BoolArray) -> list[tuple[slice, IntArray]]:
    """Return each range of equal rows of `mask`, with the columns that are true in it."""
    changes = np.flatnonzero((mask[1:] != mask[:-1]).any(axis=1)) + 1
    return [
        (slice(start, stop), np.flatnonzero(mask[start]))
        for start, stop in pairwise([0, *changes, len(mask)])
    ]


def _find_outfield_players(
    xy: FloatArray, on_pitch: BoolArray, is_goalkeeper: BoolArray
) -> BoolArray:
    """Return `on_pitch`, a [frame, player] mask of a team that attacks +x, minus its goalkeeper.

    The live operator's rule is applied to mean positions, so that a corner cannot change its
    result.
    """
    with np.errstate(invalid="ignore"):  # A player who is never in view has a NaN mean.
        mean_xy = np.nansum(xy, axis=0) / (~np.isnan(xy)).sum(axis=0)
    sides = np.zeros(len(is_goalkeeper), np.int64)  # The squad is presented as the home team.
    frames = np.zeros(1, FRAME_DTYPE)
    frames["home_sign"] = 1
    is_outfield = np.zeros_like(on_pitch)
    for rows, players in _split_at_changes(on_pitch):
        frames["count"] = len(players)
        frames["players"][0, : len(players)] = players
        slots = find_outfield_slots(frames, 0, mean_xy[players], 0, sides, is_goalkeeper)
        is_outfield[rows, players[slots]] = True
    return is_outfield


def _build_lineups(is_outfield: BoolArray) -> IntArray:
    """Return the player in each [frame, lineup slot]. A substitute takes the vacated slot."""
    slot_holders = np.flatnonzero(is_outfield[0])
    all_slots = np.arange(len(slot_holders))
    lineups = np.empty((len(is_outfield), len(slot_holders)), np.int64)
    for rows, players in _split_at_changes(is_outfield):
        assign_lineup_slots(slot_holders, players, all_slots, all_slots)  # Updates slot_holders.
        lineups[rows] = slot_holders
    return lineups


def _smooth_positions(xy: FloatArray, time_s: FloatArray, window_s: float) -> FloatArray:
    """Return the moving average of `xy` over a centred window of `window_s`."""
    if not window_s:
        return xy
    starts = np.searchsorted(time_s, time_s - window_s / 2)
    stops = np.searchsorted(time_s, time_s + window_s / 2)
    sums = np.cumulative_sum(xy, axis=0, include_initial=True)
    return (sums[stops] - sums[starts]) / (stops - starts)[:, None, None]


def _fill_missing_positions(xy: FloatArray) -> FloatArray:
    """Replace each NaN by the player's mean offset from a centroid estimated from the others."""
    if not np.isnan(xy).any():
        return xy
    mean_offsets = np.zeros(xy.shape[1:])
    for _ in range(_IMPUTATION_ITERATIONS):
        centroids = np.nanmean(xy - mean_offsets, axis=1, keepdims=True)
        mean_offsets = np.nanmean(xy - centroids, axis=0)
    return np.where(np.isnan(xy), centroids + mean_offsets, xy)
