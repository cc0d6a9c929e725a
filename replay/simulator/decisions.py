"""Chooses the action of the player on the ball: a dribble, a shot, a clearance or a pass."""

import cmath
import math
from typing import Final

import numpy as np

from touchline.operators.passes.features.geometry import compute_option_features
from touchline.operators.passes.features.schema import PassOptionFeatures
from touchline.replay.simulator.flight import Trajectory, compute_trajectory
from touchline.replay.simulator.movement import HALF_LENGTH_M, HALF_WIDTH_M
from touchline.replay.simulator.world import World

SHOOTING_RANGE_M: Final = 28.0
LONG_BALL_M: Final = 32.0
AIM_ERROR_RAD: Final = 0.06
SHOT_SPEED_MPS: Final = 24.0


def choose_dribble_target(world: World, player: int, marker: int) -> complex:
    """Return a point toward the goal, which a closer `marker` deflects further."""
    position = world.positions[player]
    to_goal = HALF_LENGTH_M * world.get_attack_sign(world.side_on_ball) - position
    separation = position - world.positions[marker]
    target = position + 3 * to_goal / abs(to_goal) + 12 * separation / max(abs(separation), 1) ** 2
    return complex(
        min(max(target.real, 3 - HALF_LENGTH_M), HALF_LENGTH_M - 3),
        min(max(target.imag, 2 - HALF_WIDTH_M), HALF_WIDTH_M - 2),
    )


def should_shoot(world: World) -> bool:
    to_goal = HALF_LENGTH_M - world.ball * world.get_attack_sign(world.side_on_ball)
    has_angle = abs(to_goal.imag) < to_goal.real + 4
    return has_angle and world.rng.random() < 0.6 * (1 - abs(to_goal) / SHOOTING_RANGE_M)


def choose_shot(world: World) -> Trajectory:
    goal_x = HALF_LENGTH_M * world.get_attack_sign(world.side_on_ball)
    aim = complex(goal_x, world.rng.normal(0, 3.6))
    heading = (aim - world.ball) / abs(aim - world.ball)
    return compute_trajectory(world.ball, SHOT_SPEED_MPS * heading, world.rng.uniform(0.8, 1.6))


def choose_clearance(world: World) -> Trajectory:
    """Return a kick upfield and toward the nearer touchline."""
    sign = world.get_attack_sign(world.side_on_ball)
    heading = complex(sign, math.copysign(1.5, world.ball.imag))
    speed_mps = world.rng.uniform(10, 18)
    angle_rad = cmath.phase(heading) + world.rng.normal(0, 0.4)
    return compute_trajectory(world.ball, cmath.rect(speed_mps, angle_rad), world.rng.uniform(1, 2))


def choose_pass(world: World, passer: int, event_type: str) -> tuple[int, Trajectory]:
    """Return the target and the trajectory. Open, near and advanced team-mates are preferred."""
    side = world.side_on_ball
    sign = world.get_attack_sign(side)
    rng = world.rng
    pitch = (2 * HALF_LENGTH_M, 2 * HALF_WIDTH_M)
    feature_rows = compute_option_features(
        world.positions * sign, world.velocities * sign, world.sides == side, passer, pitch
    )
    features = dict(zip(PassOptionFeatures._fields, feature_rows.T, strict=True))
    lengths_m = features["length_m"]
    directness = 4 if event_type == "corner" else world.clubs[side].style.directness
    utilities = (
        0.25 * np.minimum(features["target_space_m"], 7)
        + 0.09 * np.minimum(features["lane_angle_deg"], 22)
        + (0.04 + 0.05 * directness) * features["forward_share"] * np.minimum(lengths_m, 25)
        - (0.3 if event_type == "throw_in" else 0.13) * np.abs(lengths_m - 13)
    )
    # Gumbel noise makes the maximum a sample from the softmax of the utilities.
    target = int(np.nanargmax(utilities + 0.7 * rng.gumbel(size=len(utilities))))

    length_m = lengths_m[target]
    to_target = world.positions[target] + world.velocities[target] * length_m / 25 - world.ball
    pressure_factor = 1 + 1 / (1 + features["passer_space_m"][target])
    error = cmath.rect(rng.normal(1, 0.06), rng.standard_t(4) * AIM_ERROR_RAD * pressure_factor)
    is_lane_blocked = features["lane_angle_deg"][target] < 8 and length_m > 18
    if event_type in ("throw_in", "corner") or length_m > LONG_BALL_M or is_lane_blocked:
        airborne_s = 0.7 + length_m / 26
        return target, compute_trajectory(world.ball, to_target * error / airborne_s, airborne_s)
    speed_mps = 9 + 0.35 * length_m
    return target, compute_trajectory(world.ball, speed_mps * error * to_target / abs(to_target), 0)
