"""Validation of the position and velocity arrays that the public functions accept."""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.jit import compile_kernel

MAX_COORDINATE_M: Final = 200.0


def validate_snapshot(xy: FloatArray, velocity: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return copies of both as C-contiguous float64, the one type the kernels are compiled for."""
    xy = np.array(xy, dtype=np.float64, order="C")
    velocity = np.array(velocity, dtype=np.float64, order="C")
    if xy.ndim != 2 or xy.shape[1] != 2 or velocity.shape != xy.shape:
        raise InputError(
            f"xy and velocity must both have shape (n, 2); got {xy.shape} and {velocity.shape}"
        )
    if _has_magnitude_above(xy, MAX_COORDINATE_M):
        raise InputError(
            f"xy must be in metres, at most {MAX_COORDINATE_M:.0f} m from the centre spot on each "
            f"axis; got a coordinate of magnitude {np.nanmax(np.abs(xy)):g}"
        )
    return xy, velocity


@compile_kernel
def _has_magnitude_above(values: FloatArray, limit: float) -> bool:
    return bool(np.any(np.abs(values) > limit))
