"""Moves each player toward an assigned target, or else to a position in the team's formation.

The formation follows the ball. Its helper functions work with the attack toward +x.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import ComplexArray, FloatArray, RecordArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import TEAM_SIZE

STEP_S: Final = 0.1
HALF_LENGTH_M: Final = 52.5
HALF_WIDTH_M: Final = 34.0
ACCELERATION_MPS2: Final = 4.5
POSITIONING_SPEED_MPS: Final = 5.5
# Each player's drift is an Ornstein-Uhlenbeck process with these parameters.
DRIFT_DEVIATION_M: Final = 2.8
DRIFT_TIME_CONSTANT_S: Final = 7.0

PLAYER_DTYPE: Final = np.dtype(
    [
        ("position", "c16"),
        ("velocity", "c16"),
        ("role_offset", "c16"),  # It is relative to the team's centre.
        ("drift", "c16"),
        ("target", "c16"),  # It applies only while `target_speed_mps` is above 0.
        ("target_speed_mps", "f8"),
    ]
)
TEAM_DTYPE: Final = np.dtype(
    [
        ("attack_sign", "f8"),  # It is +1 when the team attacks toward +x.
        ("attack_weight", "f8"),  # It approaches 1 while the team has the ball, and otherwise 0.
        ("smoothed_ball", "c16"),  # It is oriented with the team's attack toward +x.
        ("width_scale", "f8"),
        ("length_scale", "f8"),
        ("line_offset_m", "f8"),
    ]
)


@compile_kernel
def move_players(
    players: RecordArray,
    teams: RecordArray,
    ball: complex,
    side_on_ball: int,
    is_kick_off: bool,
    noise: FloatArray,
) -> None:
    """Advance `players` and `teams` by `STEP_S`. `noise` is standard normal, of shape (22, 2)."""
    positions = players["position"].copy()
    for side in range(2):
        team = teams[side]
        sign = team["attack_sign"]
        target_weight = 1.0 if side == side_on_ball else 0.0
        team["attack_weight"] += (target_weight - team["attack_weight"]) * STEP_S / 3
        team["smoothed_ball"] += (ball * sign - team["smoothed_ball"]) * STEP_S / 1.5
        opponents = positions[(1 - side) * TEAM_SIZE + 1 :][: TEAM_SIZE - 1] * sign
        offside_x = max(opponents.real.max(), (ball * sign).real, 0.0)
        for index in range(side * TEAM_SIZE, (side + 1) * TEAM_SIZE):
            player = players[index]
            _update_drift(player, complex(noise[index, 0], noise[index, 1]))
            if player["target_speed_mps"] > 0:
                to_target = player["target"] - player["position"]
                desired_velocity = _limit_magnitude(to_target / 0.4, player["target_speed_mps"])
            else:
                if index % TEAM_SIZE == 0:
                    target = _compute_goalkeeper_position(team["smoothed_ball"])
                elif is_kick_off:
                    target = _compute_kick_off_position(player["role_offset"])
                else:
                    target = _compute_open_play_position(team, player, opponents, offside_x)
                to_target = target * sign - player["position"]
                desired_velocity = _limit_magnitude(to_target / 1.5, POSITIONING_SPEED_MPS)
            desired_velocity += _compute_repulsion(positions, index)
            player["velocity"] += _limit_magnitude(
                (desired_velocity - player["velocity"]) * 0.35, ACCELERATION_MPS2 * STEP_S
            )
            player["position"] += player["velocity"] * STEP_S


@compile_inline_kernel
def _update_drift(player: np.void, noise: complex) -> None:
    increment = noise * np.sqrt(2 * STEP_S / DRIFT_TIME_CONSTANT_S)
    decay = player["drift"] * STEP_S / DRIFT_TIME_CONSTANT_S
    player["drift"] += DRIFT_DEVIATION_M * increment - decay


@compile_inline_kernel
def _compute_open_play_position(
    team: np.void, player: np.void, opponents: ComplexArray, offside_x: float
) -> complex:
    """A team spreads out when it has the ball. Otherwise it contracts and marks opponents."""
    attack = team["attack_weight"]
    ball = team["smoothed_ball"]
    offset = player["role_offset"]
    centre_x = min(max(0.62 * ball.real + team["line_offset_m"] + 13 * attack - 8, -34.0), 28.0)
    centre_y = (0.38 - 0.18 * attack) * ball.imag
    x = centre_x + offset.real * team["length_scale"] * (0.9 + 0.3 * attack)
    y = centre_y + offset.imag * team["width_scale"] * (0.82 + 0.4 * attack)
    position = complex(x, y) + player["drift"]
    to_nearest = opponents[np.abs(opponents - position).argmin()] - position
    proximity = max(0.0, 1 - abs(to_nearest) / 9)
    position += proximity * ((1 - attack) * 0.6 * (to_nearest - 1.5) - attack * 0.7 * to_nearest)
    return complex(
        min(max(position.real, 4 - HALF_LENGTH_M), offside_x, HALF_LENGTH_M - 5),
        min(max(position.imag, 1.5 - HALF_WIDTH_M), HALF_WIDTH_M - 1.5),
    )


@compile_inline_kernel
def _compute_goalkeeper_position(ball: complex) -> complex:
    return complex(1.5 - HALF_LENGTH_M + 0.16 * max(0.0, ball.real + 35), 0.1 * ball.imag)


@compile_inline_kernel
def _compute_kick_off_position(role_offset: complex) -> complex:
    """Return a position in the team's half and outside the centre circle."""
    position = complex(min(0.85 * role_offset.real - 14, -1.0), role_offset.imag)
    return position * max(1.0, 10 / abs(position))


@compile_inline_kernel
def _compute_repulsion(positions: ComplexArray, index: int) -> complex:
    """Return the velocity that separates player `index` from all players within 1 m."""
    repulsion = 0j
    for position in positions:
        separation = positions[index] - position
        if 0 < separation.real**2 + separation.imag**2 < 1:
            repulsion += 2 * separation / abs(separation)
    return repulsion


@compile_inline_kernel
def _limit_magnitude(vector: complex, max_magnitude: float) -> complex:
    return vector * min(1.0, max_magnitude / max(abs(vector), 1e-9))
