"""Replaces the positions that vendors write for untracked objects with NaN."""

from dataclasses import replace
from typing import Final

import numpy as np

from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.motion.ball import MAX_BALL_SPEED_MPS
from touchline.operators.motion.players import JUMP_TOLERANCE_M, MAX_PLAYER_SPEED_MPS
from touchline.replay.recording import Recording, Tracking

MARGIN_M: Final = 15.0  # A player can be this far beyond the lines, and the ball twice as far.
MIN_BALL_HEIGHT_M: Final = -1.0
MAX_CONSTANT_BALL_MS: Final = 60_000  # A longer recording whose ball stays at (0, 0) has no ball.


def remove_sentinels(recording: Recording) -> Recording:
    tracking = recording.tracking
    max_x_m = recording.sheet.pitch.length_m / 2 + MARGIN_M
    max_y_m = recording.sheet.pitch.width_m / 2 + MARGIN_M
    player_mask = _find_player_sentinels(tracking, max_x_m, max_y_m)
    ball_mask = _find_ball_sentinels(tracking, max_x_m + MARGIN_M, max_y_m + MARGIN_M)
    if not player_mask.any() and not ball_mask.any():
        return recording
    tracking = replace(tracking, xy=tracking.xy.copy(), ball=tracking.ball.copy())
    tracking.xy[player_mask] = np.nan
    tracking.ball[ball_mask] = np.nan
    return replace(recording, tracking=tracking).add_warnings(
        f"{player_mask.sum()} player and {ball_mask.sum()} ball positions were impossible, "
        "and count as unseen"
    )


def _find_player_sentinels(tracking: Tracking, max_x_m: float, max_y_m: float) -> BoolArray:
    xy = tracking.xy
    clocks = tracking.clocks
    is_sentinel: BoolArray = (np.abs(xy[..., 0]) > max_x_m) | (np.abs(xy[..., 1]) > max_y_m)
    is_origin = (xy[..., 0] == 0) & (xy[..., 1] == 0)
    for index in np.flatnonzero(is_origin.any(axis=0)):
        is_sentinel[:, index] |= _find_origin_sentinels(
            xy[:, index], clocks, MAX_PLAYER_SPEED_MPS, can_restart=False
        )
        # Two players cannot both be exactly at the origin.
        is_sentinel[:, index] |= is_origin[:, index] & (is_origin.sum(axis=1) > 1)
    return is_sentinel


def _find_ball_sentinels(tracking: Tracking, max_x_m: float, max_y_m: float) -> BoolArray:
    xy = tracking.ball[:, :2]
    clocks = tracking.clocks
    if len(xy) and not xy.any() and np.ptp(clocks) > MAX_CONSTANT_BALL_MS:
        return np.ones(len(xy), np.bool_)
    is_sentinel: BoolArray = (
        (tracking.ball[:, 2] < MIN_BALL_HEIGHT_M)
        | (np.abs(xy) > (max_x_m, max_y_m)).any(axis=1)
        | _find_origin_sentinels(xy, clocks, MAX_BALL_SPEED_MPS, can_restart=True)
    )
    return is_sentinel


def _find_origin_sentinels(
    xy: FloatArray, clocks: IntArray, max_speed_mps: float, *, can_restart: bool
) -> BoolArray:
    """Flag the intervals at exactly (0, 0) that begin or end with an impossible jump.

    With `can_restart`, a jump to the origin is a kick-off's set-up, unless the track ends there.
    """
    is_origin = (xy == 0).all(axis=1)
    is_jump = (
        np.hypot(*np.diff(xy, axis=0).T) > max_speed_mps * np.diff(clocks) / 1000 + JUMP_TOLERANCE_M
    )
    follows_jump = np.concatenate(([False], is_jump, [False]))
    intervals = np.flatnonzero(np.diff(is_origin, prepend=False, append=False)).reshape(-1, 2)
    is_sentinel = np.zeros(len(xy), np.bool_)
    for start, stop in intervals:
        is_restart = can_restart and stop < len(xy)
        is_sentinel[start:stop] = follows_jump[stop] or (follows_jump[start] and not is_restart)
    return is_sentinel
