"""The sectors through which a pass would reach each team-mate (thesis definition 2.2).

The ball rolls in a straight line, and goes to the first player who can reach it with a foot under
the Fujimura–Sugihara model. Sectors assume a constant ball speed.

The search uses explicit vectors, which make it 1.6 times as fast as automatically vectorised loops.
"""

from typing import Final

import numpy as np
from numpy import float32

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import MAX_ON_PITCH, NO_PLAYER
from touchline.operators.simd import (
    Vector,
    broadcast_scalar,
    count_trailing_zeros,
    extract_lane,
    load_vector,
    select_lanes,
    store_vector,
)
from touchline.operators.space.ellipses import VX, VY, X, Y, build_player_states
from touchline.operators.space.grid import Grid
from touchline.operators.space.motion_models import TOP_SPEED_MPS, compute_fujimura_disc
from touchline.operators.space.packed_argmin import (
    MAX_PACKED_KEY,
    unpack_index,
    unpack_squared_distance,
    update_minimum,
)

SPEEDS_MPS: Final = (10, 15, 20)
DIRECTION_COUNT: Final = 120
FOOT_REACH_M: Final = 0.7
TIME_STEP_S: Final = 0.05  # This is short enough that the ball cannot skip a standing player.
MAX_DURATION_S: Final = 3.0

_SPEEDS_MPS: Final = np.array(SPEEDS_MPS, np.float64)
_BATCH_SIZE: Final = 8  # This many adjacent directions are searched at once, one in each lane.
_BATCH_HALF_ANGLE_RAD: Final = np.pi * _BATCH_SIZE / DIRECTION_COUNT
_ANGLES_RAD: Final = np.arange(DIRECTION_COUNT) * 2 * np.pi / DIRECTION_COUNT
_COS: Final = np.cos(_ANGLES_RAD).astype(float32)
_SIN: Final = np.sin(_ANGLES_RAD).astype(float32)
_TIMES_S: Final = np.arange(1, round(MAX_DURATION_S / TIME_STEP_S) + 1) * TIME_STEP_S
_DRIFT_S, _RADIUS_M = (curve.astype(float32) for curve in compute_fujimura_disc(_TIMES_S))


@compile_kernel
def find_open_sectors(
    xy: FloatArray,
    velocity: FloatArray,
    sides: IntArray,
    carrier: int,
    view: FloatArray,
    grid: Grid,
) -> IntArray:
    """Return rows of team-mate, ball speed, first direction and number of directions.

    Directions are counted anticlockwise from +x. A sector can wrap from the last to the first.
    """
    receivers_by_speed = find_receivers_by_speed(
        xy, velocity, carrier, _SPEEDS_MPS.copy(), 0.0, view, grid
    )
    sectors = np.empty((len(SPEEDS_MPS) * DIRECTION_COUNT, 4), np.uint8)
    sector_count = 0
    for speed_index, speed_mps in enumerate(SPEEDS_MPS):
        receivers = receivers_by_speed[speed_index]
        for direction in range(DIRECTION_COUNT):
            player = receivers[direction]
            if player == NO_PLAYER or sides[player] != sides[carrier]:
                continue
            is_full_circle = direction == 0 and (receivers == player).all()
            if player != receivers[direction - 1] or is_full_circle:
                width = 1
                while (
                    width < DIRECTION_COUNT
                    and receivers[(direction + width) % DIRECTION_COUNT] == player
                ):
                    width += 1
                sectors[sector_count] = np.int64(player), speed_mps, direction, width
                sector_count += 1
    return sectors[:sector_count].copy()


@compile_kernel
def find_receivers_by_speed(
    xy: FloatArray,
    velocity: FloatArray,
    carrier: int,
    speeds_mps: FloatArray,
    drag_per_s: float,
    view: FloatArray,
    grid: Grid,
) -> IntArray:
    """Return the player who receives a pass at each [speed, direction], or NO_PLAYER.

    The ball's speed decays exponentially at the rate `drag_per_s`.
    """
    states = np.full((4, MAX_ON_PITCH), np.nan, float32)
    states[:, : len(xy)] = build_player_states(xy - xy[carrier], velocity, TOP_SPEED_MPS).T
    states[:, carrier] = np.nan
    ranges_m = _compute_ranges(xy[carrier, 0], xy[carrier, 1], view, grid)
    # This is the ball's distance at each time step, divided by its initial speed.
    travel_s = -np.expm1(-drag_per_s * _TIMES_S) / drag_per_s if drag_per_s else _TIMES_S.copy()
    receivers = np.empty((len(speeds_mps), DIRECTION_COUNT), np.int32)
    for speed_index, speed_mps in enumerate(speeds_mps):
        for first_direction in range(0, DIRECTION_COUNT, _BATCH_SIZE):
            batch = _find_batch_receivers(states, speed_mps, travel_s, ranges_m, first_direction)
            store_vector(receivers, (speed_index, first_direction), batch)
    return receivers


@compile_kernel
def _compute_ranges(x: float, y: float, view: FloatArray, grid: Grid) -> FloatArray:
    """Return the distance from (x, y) to the edge of the pitch or `view` in each direction."""
    half_length, half_width = grid.length_m / 2, grid.width_m / 2
    pitch_half_planes = np.array(
        [[1, 0, half_length], [-1, 0, half_length], [0, 1, half_width], [0, -1, half_width]]
    )
    ranges_m = np.full(DIRECTION_COUNT, np.inf, float32)
    for a, b, c in np.concatenate((pitch_half_planes, view)):
        slack = float32(c - a * x - b * y)
        for direction in range(DIRECTION_COUNT):
            approach_rate = float32(a) * _COS[direction] + float32(b) * _SIN[direction]
            distance_m = slack / approach_rate if approach_rate > 0 else float32(np.inf)
            ranges_m[direction] = min(ranges_m[direction], distance_m)
    return ranges_m


@compile_inline_kernel
def _find_batch_receivers(
    states: FloatArray,
    speed_mps: float,
    travel_s: FloatArray,
    ranges_m: FloatArray,
    first_direction: int,
) -> Vector:
    """Return the receivers of a batch of directions. Within a time step, the nearer player wins.

    `states` is indexed by [X, Y, VX or VY; player], and its positions are relative to the carrier.
    """
    cos = load_vector(_COS, first_direction, _BATCH_SIZE)
    sin = load_vector(_SIN, first_direction, _BATCH_SIZE)
    middle_direction = first_direction + _BATCH_SIZE // 2
    receivers = broadcast_scalar(np.int32(NO_PLAYER), _BATCH_SIZE)
    rolling = (1 << _BATCH_SIZE) - 1
    for step in range(len(_TIMES_S)):
        distance_m = float32(speed_mps * travel_s[step])
        rolling &= distance_m <= load_vector(ranges_m, first_direction, _BATCH_SIZE)
        if rolling == 0:
            break
        reach_m = _RADIUS_M[step] + float32(FOOT_REACH_M)
        drift_x = load_vector(states, (VX, 0), MAX_ON_PITCH) * _DRIFT_S[step]
        drift_y = load_vector(states, (VY, 0), MAX_ON_PITCH) * _DRIFT_S[step]
        x = load_vector(states, (X, 0), MAX_ON_PITCH) + drift_x
        y = load_vector(states, (Y, 0), MAX_ON_PITCH) + drift_y
        # Every ball of the batch is within one arc length of the middle one. At most steps, that
        # rules out all players.
        dx, dy = x - distance_m * _COS[middle_direction], y - distance_m * _SIN[middle_direction]
        candidates = (
            dx * dx + dy * dy < (reach_m + distance_m * float32(_BATCH_HALF_ANGLE_RAD)) ** 2
        )
        keys = broadcast_scalar(MAX_PACKED_KEY, _BATCH_SIZE)
        while candidates != 0:
            player = count_trailing_zeros(candidates)
            candidates &= candidates - 1
            gap_x = cos * distance_m - extract_lane(x, player)
            gap_y = sin * distance_m - extract_lane(y, player)
            keys = update_minimum(keys, gap_x * gap_x + gap_y * gap_y, player)
        received = rolling & (unpack_squared_distance(keys) < reach_m * reach_m)
        receivers = select_lanes(received, unpack_index(keys), receivers)
        rolling &= ~received
    return receivers
