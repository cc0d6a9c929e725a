"""Holds the state of the players and the ball, and records it as tracking data."""

from typing import Final

import numpy as np

from touchline.operators.array_types import ComplexArray
from touchline.operators.match import TEAM_SIZE
from touchline.replay.recording import Tracking
from touchline.replay.simulator.clubs import SQUAD_SIZE, Club
from touchline.replay.simulator.movement import PLAYER_DTYPE, STEP_S, TEAM_DTYPE, move_players

CAMERA_NOISE_M: Final = 0.02
_SETTLING_STEP_COUNT: Final = 300


def get_side(player: int) -> int:
    return player // TEAM_SIZE


def is_goalkeeper(player: int) -> bool:
    return player % TEAM_SIZE == 0


class World:
    """Players are numbered 0 to 21. Side 0 (home) precedes side 1, and each goalkeeper is first."""

    def __init__(
        self, clubs: tuple[Club, Club], frame_count: int, rng: np.random.Generator
    ) -> None:
        self.clubs = clubs
        self.rng = rng
        self._players = np.zeros(2 * TEAM_SIZE, PLAYER_DTYPE)
        self.positions: ComplexArray = self._players["position"]
        self.velocities: ComplexArray = self._players["velocity"]
        self.role_offsets: ComplexArray = self._players["role_offset"]
        self._targets = self._players["target"]
        self._target_speeds_mps = self._players["target_speed_mps"]
        self._teams = np.zeros(2, TEAM_DTYPE)
        for field in ("width_scale", "length_scale", "line_offset_m"):
            self._teams[field] = [getattr(club.style, field) for club in clubs]
        self.sides = np.arange(2 * TEAM_SIZE) // TEAM_SIZE
        self.sheet_indexes = np.arange(2 * TEAM_SIZE) % TEAM_SIZE + self.sides * SQUAD_SIZE
        self.ball = 0j
        self.ball_z = 0.0
        self.side_on_ball = 0
        self.in_play = False
        self.is_kick_off = True
        self.period = 0
        self.period_frame_count = 0
        self._tracking = Tracking.create_empty(2 * SQUAD_SIZE, frame_count)
        self._frame_count = 0

    @property
    def time_s(self) -> float:
        """The time of the last recorded frame."""
        return round((self.period_frame_count - 1) * STEP_S, 1)

    def get_attack_sign(self, side: int) -> int:
        return 1 if (self.period + side) % 2 else -1

    def set_target(self, player: int, target: complex, speed_mps: float) -> None:
        self._targets[player] = target
        self._target_speeds_mps[player] = speed_mps

    def clear_targets(self) -> None:
        self._target_speeds_mps[:] = 0

    def sort_by_distance(self, side: int, position: complex) -> list[int]:
        """Return the outfield players of `side`, starting with the nearest to `position`."""
        first_player = side * TEAM_SIZE + 1
        distances_m = np.abs(self.positions[first_player : first_player + TEAM_SIZE - 1] - position)
        return [first_player + index for index in distances_m.argsort().tolist()]

    def start_period(self, period: int, taker: int) -> None:
        """Move all players to their kick-off positions, without recording frames."""
        self.period = period
        self.period_frame_count = 0
        self.ball = 0j
        self.ball_z = 0.0
        self.is_kick_off = True
        self._teams["attack_sign"] = self.get_attack_sign(0), self.get_attack_sign(1)
        self.clear_targets()
        self.set_target(taker, -0.5 * self.get_attack_sign(get_side(taker)), 5)
        for _ in range(_SETTLING_STEP_COUNT):
            self._move_players()

    def advance_frame(self) -> None:
        """Move the players by one step, and record the frame."""
        self._move_players()
        self.period_frame_count += 1
        index = self._frame_count
        tracking = self._tracking
        tracking.period[index] = self.period
        tracking.time_s[index] = self.time_s
        tracking.xy.view(np.complex64)[index, self.sheet_indexes, 0] = self.positions
        tracking.ball[index] = self.ball.real, self.ball.imag, self.ball_z
        tracking.in_play[index] = self.in_play
        self._frame_count += 1

    def finalize_tracking(self) -> Tracking:
        """Return the recorded frames. Call it only once, since it adds camera noise in place."""
        tracking = self._tracking[: self._frame_count]
        tracking.on_pitch[:] = ~np.isnan(tracking.xy[..., 0])
        for coordinates in (tracking.xy, tracking.ball):
            coordinates += CAMERA_NOISE_M * self.rng.standard_normal(coordinates.shape, np.float32)
            coordinates.round(2, out=coordinates)
        return tracking

    def _move_players(self) -> None:
        noise = self.rng.standard_normal((2 * TEAM_SIZE, 2))
        ball = complex(self.ball)
        move_players(self._players, self._teams, ball, self.side_on_ball, self.is_kick_off, noise)
