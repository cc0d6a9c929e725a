"""The settings that a run's results depend on."""

from msgspec import Struct

from touchline.operators.match import Pitch
from touchline.operators.space.grid import build_grid
from touchline.operators.space.motion_models import MotionModel, SampledReach


class Settings(Struct, frozen=True):
    cell_m: float = 1.0
    motion_model: MotionModel | SampledReach = "fujimura"

    def __post_init__(self) -> None:
        # Building a grid refuses an invalid `cell_m` before any match has started.
        build_grid(Pitch().length_m, Pitch().width_m, self.cell_m)
