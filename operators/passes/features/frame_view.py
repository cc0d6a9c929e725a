"""Presents a stored frame from the point of view of one team."""

from functools import cached_property

import numpy as np

from touchline.operators.array_types import FloatArray
from touchline.operators.frame_buffer import FrameBuffer, find_player_slot
from touchline.operators.match import NO_PLAYER
from touchline.operators.motion.ball import estimate_ball_motion
from touchline.operators.motion.players import estimate_player_motion
from touchline.operators.passes.features.geometry import compute_position_features, to_complex
from touchline.operators.space.grid import build_grid
from touchline.operators.space.metrics import SpaceMetrics, measure_space
from touchline.operators.space.motion_models import get_motion_model


class OrientedFrame:
    """The frame at `row`, rotated so that the team of `passer` attacks +x.

    Its arrays are indexed by slot. `positions` and `velocities` are complex views of `xy` and
    `velocity_xy`.
    """

    def __init__(self, frame_buffer: FrameBuffer, row: int, passer: int) -> None:
        frames = frame_buffer.frames
        sides = frame_buffer.roster.sides
        pitch = frame_buffer.roster.sheet.pitch
        home_sign = int(frames["home_sign"][row])
        xy, velocity_xy = estimate_player_motion(frames, row)

        self._frames = frames
        self._row = row
        self.clock = int(frames["clock"][row])
        self.pitch_size_m = (float(pitch.length_m), float(pitch.width_m))
        self.grid = build_grid(*self.pitch_size_m)
        self.attack_sign = home_sign if sides[passer] == 0 else -home_sign
        self.xy = self.attack_sign * xy
        self.velocity_xy = self.attack_sign * velocity_xy
        self.positions = to_complex(self.xy)
        self.velocities = to_complex(self.velocity_xy)
        self.players = frames["players"][row, : len(xy)]
        self.attacking = sides[self.players] == sides[passer]
        self.ball = self.attack_sign * complex(*estimate_ball_motion(frames, row)[:2])

    def find_visible_slot(self, player: int) -> int:
        """Return the slot of `player`, or `NO_PLAYER` if they are off the pitch or unseen."""
        slot = find_player_slot(self._frames, self._row, player)
        return NO_PLAYER if slot == NO_PLAYER or np.isnan(self.xy[slot, 0]) else slot

    @cached_property
    def position_features(self) -> FloatArray:
        return compute_position_features(self.positions, self.attacking, self.pitch_size_m[0])

    @cached_property
    def space(self) -> SpaceMetrics:
        """The dominant regions and pressure, with the attacking team as side 0.

        They use the default motion model and grid, so that a trained model suits any worker.
        """
        sides = (~self.attacking).astype(np.int64)
        ball_xy = (self.ball.real, self.ball.imag)
        return measure_space(
            self.xy, self.velocity_xy, sides, 1, ball_xy, self.grid, get_motion_model("fujimura")
        )
