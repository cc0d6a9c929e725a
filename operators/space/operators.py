"""Publishes the dominant regions, with their areas and pressure, and the open passing lanes."""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.encodings import (
    ArrayEncoding,
    DeflatedArray,
    FixedPointArray,
    Float32Array,
    Plain,
)
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.frame_operator import FrameOperator, Output, Values
from touchline.operators.match import NO_PLAYER
from touchline.operators.settings import Settings
from touchline.operators.space.grid import Grid, build_grid
from touchline.operators.space.metrics import measure_space
from touchline.operators.space.motion_models import get_motion_model
from touchline.operators.space.passing_lanes import find_open_sectors

_AREA_COLUMNS: Final = ("area_m2", "goal_weighted_area_m2", "ball_weighted_area_m2")
_NO_SECTORS: Final = np.empty((0, 4), np.uint8)


class SpaceOperator(FrameOperator):
    outputs = (
        Output(
            "team_areas_m2",
            "team",
            Float32Array(3, decimals=2),
            "m²",
            "The area that the team reaches first: plain, weighted toward the goal that it "
            "attacks, and weighted toward the ball.",
            columns=_AREA_COLUMNS,
            wire_key="areas",
        ),
        Output(
            "areas_m2",
            "player",
            Float32Array(3, decimals=2),
            "m²",
            "The same three areas for the player's dominant region.",
            columns=_AREA_COLUMNS,
            wire_key="areas",
        ),
        Output(
            "pressure",
            "player",
            FixedPointArray(10_000),
            "0 to 1",
            "The pressure on the player, by Taki's measure.",
        ),
        Output(
            "grid",
            "frame",
            Plain(tuple),
            "cells",
            "The number of rows and of columns in the grid of the regions.",
            columns=(),
        ),
        Output(
            "runs",
            "frame",
            DeflatedArray(2),
            "",
            "The regions, run-length encoded row by row from the bottom left: each run's slot, "
            "and then each run's length.",
            columns=(),
        ),
    )
    intermediates = ("view", "pitch_grid")

    def __init__(self, frame_buffer: FrameBuffer, settings: Settings) -> None:
        super().__init__(frame_buffer, settings)
        pitch = frame_buffer.roster.sheet.pitch
        self._grid = build_grid(pitch.length_m, pitch.width_m, settings.cell_m)
        self._motion_model = get_motion_model(settings.motion_model)

    def process(
        self,
        xy: FloatArray,
        velocity: FloatArray,
        sides: IntArray,
        home_sign: int,
        ball: tuple[float, float, float],
    ) -> Values:
        grid = self._grid
        space = measure_space(xy, velocity, sides, home_sign, ball[:2], grid, self._motion_model)
        return {
            "team_areas_m2": space.team_areas_m2,
            "areas_m2": space.areas_m2,
            "pressure": space.pressure,
            "grid": (grid.rows, grid.columns),
            "runs": space.runs,
            "view": space.view,
            "pitch_grid": grid,
        }


class PassingLaneOperator(FrameOperator):
    outputs = (
        Output(
            "sectors",
            "frame",
            ArrayEncoding("u1", 4),
            "",
            "The carrier's open passing lanes: the receiver's slot, the ball's speed in m/s, the "
            "first direction and the number of directions, in steps of 3° from +x.",
            columns=(),
        ),
    )

    def process(
        self,
        xy: FloatArray,
        velocity: FloatArray,
        sides: IntArray,
        carrier_slot: int,
        view: FloatArray,
        pitch_grid: Grid,
    ) -> Values:
        if carrier_slot == NO_PLAYER:
            return {"sectors": _NO_SECTORS}
        return {"sectors": find_open_sectors(xy, velocity, sides, carrier_slot, view, pitch_grid)}
