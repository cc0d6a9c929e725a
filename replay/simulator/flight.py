"""Simulates a kicked ball until a player reaches it or it leaves the pitch."""

from collections.abc import Iterator
from itertools import count
from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import ComplexArray, FloatArray
from touchline.operators.match import TEAM_SIZE
from touchline.replay.simulator.movement import HALF_LENGTH_M, HALF_WIDTH_M, STEP_S
from touchline.replay.simulator.world import World, is_goalkeeper

GRAVITY_MPS2: Final = 9.81
ROLL_DRAG_PER_S: Final = 0.35
PLAYABLE_HEIGHT_M: Final = 2.0
GOALKEEPER_PLAYABLE_HEIGHT_M: Final = 2.8
CHASE_SPEED_MPS: Final = 6.5
REACTION_S: Final = 0.35
RETARGET_INTERVAL_STEPS: Final = 4
TARGET_REACH_M: Final = 1.2
INTERCEPTION_REACH_M: Final = 0.9
GOALKEEPER_REACH_M: Final = 2.6
INTERCEPTION_PROBABILITY: Final = 0.6  # It applies to each step in which the ball is in reach.

_TIMES_S: Final = np.arange(1, 81) * STEP_S


class Trajectory(NamedTuple):
    """The ball's position and height at each step after the kick."""

    positions: ComplexArray
    heights_m: FloatArray


def compute_trajectory(start: complex, velocity: complex, airborne_s: float) -> Trajectory:
    """The ball flies for `airborne_s`, loses half its speed on landing, and then rolls."""
    flown_s = np.minimum(_TIMES_S, airborne_s)
    rolled_s = (1 - np.exp(-ROLL_DRAG_PER_S * (_TIMES_S - flown_s))) / ROLL_DRAG_PER_S
    positions = start + velocity * (flown_s + rolled_s * (0.5 if airborne_s else 1))
    return Trajectory(positions, GRAVITY_MPS2 / 2 * flown_s * (airborne_s - flown_s))


def simulate_flight(
    world: World, trajectory: Trajectory, kicker: int, target: int | None
) -> Iterator[int | None]:
    """Move the ball for each next frame, and yield the player who receives it then, or None.

    The iterator ends when the ball has left the pitch.
    """
    reach_m = np.full(2 * TEAM_SIZE, INTERCEPTION_REACH_M)
    reach_m[::TEAM_SIZE] = GOALKEEPER_REACH_M
    reach_m[kicker] = 0
    if target is not None:
        reach_m[target] = TARGET_REACH_M
    for step in count():
        index = min(step, len(_TIMES_S) - 1)
        if step % RETARGET_INTERVAL_STEPS == 0:
            remaining = Trajectory(trajectory.positions[index:], trajectory.heights_m[index:])
            _assign_chasers(world, remaining, kicker, target, has_opponent_reacted=step > 0)
        start = world.ball
        world.ball = trajectory.positions[index]
        world.ball_z = trajectory.heights_m[index]
        segment = world.ball - start
        next_positions = world.positions + world.velocities * STEP_S
        # Each player is projected onto the segment that the ball covers in this step.
        projections = ((next_positions - start) * segment.conjugate()).real
        fractions = np.clip(projections / (abs(segment) ** 2 + 1e-9), 0, 1)
        shortfalls_m = np.abs(start + fractions * segment - next_positions) - reach_m
        player = int(shortfalls_m.argmin())
        max_height_m = GOALKEEPER_PLAYABLE_HEIGHT_M if is_goalkeeper(player) else PLAYABLE_HEIGHT_M
        can_play = shortfalls_m[player] < 0 and world.ball_z < max_height_m and step > 0
        if can_play and (player == target or world.rng.random() < INTERCEPTION_PROBABILITY):
            world.ball = start + fractions[player] * segment
            yield player
        yield None
        if abs(world.ball.real) > HALF_LENGTH_M or abs(world.ball.imag) > HALF_WIDTH_M:
            return


def _assign_chasers(
    world: World,
    trajectory: Trajectory,
    kicker: int,
    target: int | None,
    *,
    has_opponent_reacted: bool,
) -> None:
    """Send `target`, and the opponent who can arrive first, to where they can reach the ball."""
    positions = trajectory.positions
    times_s = _TIMES_S[: len(positions)]
    distances_m = np.abs(positions - world.positions[:, None])
    is_in_range = distances_m <= CHASE_SPEED_MPS * (times_s - REACTION_S) + 1
    is_reachable = is_in_range & (trajectory.heights_m < PLAYABLE_HEIGHT_M)
    is_reachable[:, -1] = True
    arrival_steps = is_reachable.argmax(axis=1)
    is_opponent = world.sides != world.sides[kicker]
    # The distance to the trajectory's end breaks ties between equal arrival steps.
    arrival_ranks = arrival_steps + distances_m[:, -1] / 1000
    opponent = int(np.where(is_opponent, arrival_ranks, np.inf).argmin())
    world.clear_targets()
    if has_opponent_reacted:
        world.set_target(opponent, positions[arrival_steps[opponent]], CHASE_SPEED_MPS)
    if target is None:
        teammates = world.sort_by_distance(world.sides[kicker], positions[-1])
        teammate = next(player for player in teammates if player != kicker)
        world.set_target(teammate, positions[arrival_steps[teammate]], CHASE_SPEED_MPS)
    else:
        # The target waits for the ball, unless the opponent would then reach it first.
        preferred_step = min(distances_m[target].argmin(), arrival_steps[opponent] - 2)
        step = max(arrival_steps[target], preferred_step)
        speed_mps = min(CHASE_SPEED_MPS, 1 + distances_m[target, step] / times_s[step])
        world.set_target(target, positions[step], speed_mps)
