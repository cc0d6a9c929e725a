"""Computes all spatial metrics of one frame in a single kernel call."""

from typing import NamedTuple

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel
from touchline.operators.space.areas import compute_areas, encode_run_lengths, sum_team_areas
from touchline.operators.space.grid import Grid
from touchline.operators.space.motion_models import MotionModelTable
from touchline.operators.space.pressure import compute_pressure
from touchline.operators.space.regions import compute_cell_owners
from touchline.operators.space.visibility import compute_view


class SpaceMetrics(NamedTuple):
    """The results of the functions that `measure_space` calls, which document their layouts."""

    view: FloatArray
    runs: IntArray
    areas_m2: FloatArray
    team_areas_m2: FloatArray
    pressure: FloatArray


@compile_kernel
def measure_space(
    xy: FloatArray,
    velocity: FloatArray,
    sides: IntArray,
    home_sign: int,
    ball_xy: tuple[float, float],
    grid: Grid,
    motion_model: MotionModelTable,
) -> SpaceMetrics:
    view = compute_view(xy)
    owners = compute_cell_owners(
        xy, velocity, grid, motion_model.curves, motion_model.top_speed_mps
    )
    runs = encode_run_lengths(owners)
    areas_m2 = compute_areas(runs, xy, sides, home_sign, ball_xy, view, grid)
    pressure = compute_pressure(owners, xy, sides, ball_xy, view, grid)
    return SpaceMetrics(view, runs, areas_m2, sum_team_areas(areas_m2, sides), pressure)
