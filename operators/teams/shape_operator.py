"""Publishes each team's shape."""

from typing import Final

import numpy as np

from touchline.operators.array_types import BoolArray, FloatArray, IntArray, RecordArray
from touchline.operators.encodings import FixedPointArray
from touchline.operators.frame_buffer import compute_attack_sign
from touchline.operators.frame_operator import FrameOperator, Output, Values
from touchline.operators.jit import compile_kernel
from touchline.operators.teams.shape import SHAPE_MEASURES, find_outfield_slots, measure_shape

_MEASURE_COUNT: Final = len(SHAPE_MEASURES)


class TeamShapeOperator(FrameOperator):
    outputs = (
        Output(
            "shapes",
            "team",
            FixedPointArray(*(1 if name.endswith("_m2") else 100 for name in SHAPE_MEASURES)),
            "m, m²",
            "The [measures of the outfield players' shape](numbers.md#team-shape), with the team "
            "attacking +x.",
            columns=SHAPE_MEASURES,
        ),
    )

    def process(
        self,
        frame_index: int,
        xy: FloatArray,
        back_line_sizes: tuple[int, int],
        template_distances_m: tuple[float, float],
    ) -> Values:
        roster = self.frame_buffer.roster
        shapes = _measure_shapes(
            self.frame_buffer.frames,
            frame_index,
            xy,
            roster.sides,
            roster.goalkeepers,
            back_line_sizes,
            template_distances_m,
            roster.sheet.pitch.length_m / 2,
        )
        return {"shapes": shapes}


@compile_kernel
def _measure_shapes(
    frames: RecordArray,
    frame_index: int,
    xy: FloatArray,
    sides: IntArray,
    goalkeepers: BoolArray,
    back_line_sizes: tuple[int, int],
    template_distances_m: tuple[float, float],
    half_length_m: float,
) -> FloatArray:
    """A team with an unseen outfield player has only its distance from the template."""
    shapes = np.full((2, _MEASURE_COUNT), np.nan)
    for side in range(2):
        shapes[side, -1] = template_distances_m[side]
        slots = find_outfield_slots(frames, frame_index, xy, side, sides, goalkeepers)
        points = xy[slots] * compute_attack_sign(frames[frame_index], side)
        if len(points) and not np.isnan(points[:, 0].sum()):
            measure_shape(points, back_line_sizes[side], half_length_m, shapes[side])
    return shapes
