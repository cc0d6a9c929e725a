"""Validation of curves, and their packing into one array for the kernels."""

from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError
from touchline.operators.jit import compile_inline_kernel

MAX_COORDINATE: Final = 1e60  # The fourth power of a coordinate must not overflow.

# The axis indices, such as (0, 1). A tuple's length is part of its type, so the compiler unrolls
# the loops over it.
Axes = tuple[int, ...]


class PackedCurves(NamedTuple):
    """Curves of different lengths. Curve `i` is `points[offsets[i] : offsets[i + 1]]`."""

    points: FloatArray
    offsets: IntArray
    axes: Axes


def pack_curves(curves: Iterable[ArrayLike]) -> PackedCurves:
    """Raise InputError unless all `curves` are finite, non-empty and of one dimension."""
    try:
        arrays = [np.asarray(curve, np.float64) for curve in curves]
    except (TypeError, ValueError) as error:
        raise InputError(f"each curve must be an array of points: {error}") from error
    for index, curve in enumerate(arrays):
        if curve.ndim != 2 or not curve.size or curve.shape[1] != arrays[0].shape[1]:
            raise InputError(
                f"curve {index} has shape {curve.shape}; every curve must have a non-empty shape "
                "(points, axes), with the same number of axes"
            )
        if not np.abs(curve).max() < MAX_COORDINATE:
            raise InputError(
                f"curve {index} has a coordinate that is NaN or at least {MAX_COORDINATE:g} in "
                "magnitude"
            )
    points = np.ascontiguousarray(np.concatenate(arrays or [np.empty((0, 2))]))
    return PackedCurves(points, np.cumsum([0, *map(len, arrays)]), tuple(range(points.shape[1])))


@compile_inline_kernel
def get_curve(curves: PackedCurves, index: int) -> FloatArray:
    return curves.points[curves.offsets[index] : curves.offsets[index + 1]]
