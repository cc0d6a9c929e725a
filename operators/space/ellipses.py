"""Evaluates a motion model for each player, as the float32 arrays that the space kernels read."""

from typing import Final

import numpy as np
from numpy import float32

from touchline.operators.array_types import FloatArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.space.motion_models import ACROSS, ALONG, DRIFT, SUBSTEP_COUNT

# These are the columns of a player's state.
X, Y, VX, VY = range(4)
# An ellipse has its centre at X and Y, and measures squared distance as XX·dx² + XY·dx·dy + YY·dy².
_XX, _XY, _YY = range(2, 5)
_UNSEEN_X_M: Final = 1e6


@compile_kernel
def build_player_states(xy: FloatArray, velocity: FloatArray, top_speed_mps: float) -> FloatArray:
    """Return rows of X, Y, VX and VY, with speeds clamped to `top_speed_mps`.

    An unseen player is put too far away to reach any cell. An unknown velocity becomes zero.
    """
    states = np.zeros((len(xy), 4), float32)
    for player in range(len(xy)):
        if np.isnan(xy[player, 0] + xy[player, 1]):
            states[player, X] = _UNSEEN_X_M
            continue
        states[player, X], states[player, Y] = xy[player, 0], xy[player, 1]
        vx, vy = velocity[player, 0], velocity[player, 1]
        speed_mps = np.sqrt(vx**2 + vy**2)
        if 0 < speed_mps < np.inf:
            scale = min(1.0, top_speed_mps / speed_mps)
            states[player, VX], states[player, VY] = vx * scale, vy * scale
    return states


@compile_kernel
def compute_ellipses(states: FloatArray, curves: FloatArray) -> FloatArray:
    """Return the ellipse of each [step, player], to be read with `get_ellipse`."""
    ellipses = np.empty((curves.shape[1] // SUBSTEP_COUNT + 1, len(states), 5), float32)
    for step in range(len(ellipses)):
        substep = step * SUBSTEP_COUNT
        drift_s = curves[DRIFT, substep]
        along, across = curves[ALONG, substep], curves[ACROSS, substep]
        for player in range(len(states)):
            vx, vy = states[player, VX], states[player, VY]
            ellipses[step, player, X] = states[player, X] + vx * drift_s
            ellipses[step, player, Y] = states[player, Y] + vy * drift_s
            ellipses[step, player, _XX] = 1 + along * vx * vx + across * vy * vy
            ellipses[step, player, _XY] = 2 * (along - across) * vx * vy
            ellipses[step, player, _YY] = 1 + along * vy * vy + across * vx * vx
    return ellipses


@compile_inline_kernel
def get_ellipse(
    ellipses: FloatArray, step: int, player: int
) -> tuple[float32, float32, float32, float32, float32]:
    """Return the centre's x and y, and the coefficients of dx², dx·dy and dy²."""
    return (
        ellipses[step, player, X],
        ellipses[step, player, Y],
        ellipses[step, player, _XX],
        ellipses[step, player, _XY],
        ellipses[step, player, _YY],
    )
