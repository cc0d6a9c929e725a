"""Simulates play as a sequence of phases: restarts, possessions, passes and shots."""

import math
from collections.abc import Callable, Generator, Iterator
from typing import Final, NamedTuple

from touchline.operators.match import TEAM_SIZE
from touchline.replay.simulator import decisions
from touchline.replay.simulator.flight import Trajectory, simulate_flight
from touchline.replay.simulator.ground_truth import EventLog
from touchline.replay.simulator.movement import HALF_LENGTH_M, HALF_WIDTH_M, STEP_S
from touchline.replay.simulator.world import World, get_side, is_goalkeeper

GOAL_HALF_WIDTH_M: Final = 3.66
GOAL_HEIGHT_M: Final = 2.44
TACKLE_RANGE_M: Final = 1.3
TACKLE_PROBABILITY: Final = 0.05  # It applies to each step in which the marker is in range.
FOUL_PROBABILITY: Final = 0.35  # It applies to each tackle.
CLEARANCE_PROBABILITY: Final = 0.4  # It applies to each ball that a team wins in its own half.
CORNER_PROBABILITY: Final = 0.4  # It applies to each save or block.
RESTART_DELAYS_S: Final = {
    "throw_in": 9,
    "free_kick": 16,
    "goal_kick": 16,
    "corner": 20,
    "kick_off": 30,
}


class Restart(NamedTuple):
    event_type: str
    side: int
    position: complex


# A phase yields once for each frame. It returns the next player on the ball, or the next restart.
type Phase = Generator[None, None, int | Restart]


class PlaySimulator:
    def __init__(self, world: World, log: EventLog, on_stoppage: Callable[[], None]) -> None:
        self._world = world
        self._log = log
        self._on_stoppage = on_stoppage

    def play_period(self, period: int) -> Iterator[None]:
        """Yield, without end, each time that the world is ready for its next frame."""
        world = self._world
        side = (period + 1) % 2
        taker = (side + 1) * TEAM_SIZE - 1
        world.start_period(period, taker)
        world.side_on_ball = side
        world.in_play = True
        for _ in range(5):
            yield
        world.is_kick_off = False
        outcome = yield from self._play_pass(taker, "kick_off")
        while True:
            if isinstance(outcome, Restart):
                outcome = yield from self._play_restart(outcome)
            else:
                outcome = yield from self._play_possession(outcome)

    def _play_restart(self, restart: Restart) -> Phase:
        world = self._world
        world.in_play = False
        world.side_on_ball = restart.side
        world.ball_z = 0.0
        world.is_kick_off = restart.event_type == "kick_off"
        self._on_stoppage()
        if restart.event_type == "goal_kick":
            taker = restart.side * TEAM_SIZE
        else:
            taker = world.sort_by_distance(restart.side, restart.position)[0]
        world.clear_targets()
        world.set_target(taker, restart.position - 0.4 * world.get_attack_sign(restart.side), 4)
        remaining_s = RESTART_DELAYS_S[restart.event_type] * world.rng.uniform(0.7, 1.3)
        while remaining_s > 0 or abs(world.positions[taker] - restart.position) > 1.5:
            to_restart = restart.position - world.ball
            world.ball += to_restart * min(1, 6 * STEP_S / (abs(to_restart) + 1e-9))
            remaining_s -= STEP_S
            yield
        world.ball = restart.position
        world.in_play = True
        world.is_kick_off = False
        yield
        return (yield from self._play_pass(taker, restart.event_type))

    def _play_possession(self, player: int) -> Phase:
        world = self._world
        side = get_side(player)
        is_turnover = world.side_on_ball != side
        world.side_on_ball = side
        is_in_defensive_half = world.ball.real * world.get_attack_sign(side) < 0
        if is_turnover and is_in_defensive_half and world.rng.random() < CLEARANCE_PROBABILITY:
            return (yield from self._play_clearance(player))
        remaining_s = 0.3 + world.rng.gamma(2, world.clubs[side].style.mean_hold_s / 2)
        while remaining_s > 0:
            marker = world.sort_by_distance(1 - side, world.ball)[0]
            gap_m = abs(world.positions[marker] - world.positions[player])
            self._advance_dribble(player, marker, gap_m)
            remaining_s -= 2 * STEP_S if gap_m < 2.5 else STEP_S
            yield
            can_be_tackled = gap_m < TACKLE_RANGE_M and not is_goalkeeper(player)
            if can_be_tackled and world.rng.random() < TACKLE_PROBABILITY:
                is_foul = world.rng.random() < FOUL_PROBABILITY
                self._log.record_event("foul" if is_foul else "tackle", marker)
                return Restart("free_kick", side, world.ball) if is_foul else marker
        if decisions.should_shoot(world):
            return (yield from self._play_shot(player))
        return (yield from self._play_pass(player, "pass"))

    def _advance_dribble(self, player: int, marker: int, gap_m: float) -> None:
        """Set the targets of `player` and `marker`, and move the ball toward `player`'s feet."""
        world = self._world
        side = get_side(player)
        dribble_speed_mps = 1.5 if is_goalkeeper(player) else min(5, 2 + gap_m / 3)
        pressing_speed_mps = 3 + 3 * world.clubs[1 - side].style.pressing
        target = decisions.choose_dribble_target(world, player, marker)
        world.clear_targets()
        world.set_target(player, target, dribble_speed_mps)
        if gap_m < 3 * pressing_speed_mps:
            goal_side_position = world.ball + 0.8 * world.get_attack_sign(side)
            world.set_target(marker, goal_side_position, pressing_speed_mps)
        feet = world.positions[player] + world.velocities[player] * (STEP_S + 0.15)
        world.ball += world.velocities[player] * STEP_S * 0.7 + (feet - world.ball) * 0.3
        world.ball_z *= 0.5

    def _play_clearance(self, player: int) -> Phase:
        self._log.record_event("clearance", player)
        trajectory = decisions.choose_clearance(self._world)
        receiver = yield from self._play_flight(trajectory, player, None)
        return self._determine_restart(get_side(player)) if receiver is None else receiver

    def _play_pass(self, passer: int, event_type: str) -> Phase:
        target, trajectory = decisions.choose_pass(self._world, passer, event_type)
        kick = self._log.get_ball_state()
        receiver = yield from self._play_flight(trajectory, passer, target)
        self._log.record_pass(event_type, kick, passer, target, receiver)
        return self._determine_restart(get_side(passer)) if receiver is None else receiver

    def _play_shot(self, player: int) -> Phase:
        world = self._world
        side = get_side(player)
        kick = self._log.get_ball_state()
        blocker = yield from self._play_flight(decisions.choose_shot(world), player, None)
        if blocker is not None:
            outcome = "saved" if is_goalkeeper(blocker) else "blocked"
            self._log.record_event("shot", player, kick, outcome=outcome)
            return self._create_corner(side) if world.rng.random() < CORNER_PROBABILITY else blocker
        is_goal = abs(world.ball.imag) < GOAL_HALF_WIDTH_M and world.ball_z < GOAL_HEIGHT_M
        self._log.record_event("shot", player, kick, outcome="goal" if is_goal else "off_target")
        return Restart("kick_off", 1 - side, 0j) if is_goal else self._determine_restart(side)

    def _play_flight(
        self, trajectory: Trajectory, kicker: int, target: int | None
    ) -> Generator[None, None, int | None]:
        """Return the receiver, or None if the ball leaves the pitch."""
        for receiver in simulate_flight(self._world, trajectory, kicker, target):
            yield
            if receiver is not None:
                return receiver
        return None

    def _determine_restart(self, kicking_side: int) -> Restart:
        """Return the restart after `kicking_side` has played the ball off the pitch."""
        ball = self._world.ball
        if abs(ball.real) <= HALF_LENGTH_M:
            position = complex(ball.real, math.copysign(HALF_WIDTH_M, ball.imag))
            return Restart("throw_in", 1 - kicking_side, position)
        if ball.real * self._world.get_attack_sign(kicking_side) < 0:
            return self._create_corner(1 - kicking_side)
        return Restart("goal_kick", 1 - kicking_side, math.copysign(HALF_LENGTH_M - 5.5, ball.real))

    def _create_corner(self, side: int) -> Restart:
        x = (HALF_LENGTH_M - 0.3) * self._world.get_attack_sign(side)
        y = math.copysign(HALF_WIDTH_M - 0.3, self._world.ball.imag)
        return Restart("corner", side, complex(x, y))
