"""Packs a squared distance and a player index into one key, so that a minimum is also an argmin.

Non-negative floats are ordered like their bit patterns. The index replaces the lowest six bits.
"""

from typing import Final

import numpy as np

from touchline.operators.jit import compile_inline_kernel
from touchline.operators.simd import Vector, bitcast_vector, select_lanes

MAX_PACKED_KEY: Final = np.int32(0x7F00_0000)
_INDEX_MASK: Final = 63


@compile_inline_kernel
def update_minimum(keys: Vector, squared_distances: Vector, index: int) -> Vector:
    """Return the lane-wise minimum of `keys` and the keys of (`squared_distances`, `index`)."""
    new_keys = bitcast_vector(squared_distances, np.int32) & ~_INDEX_MASK | index
    return select_lanes(keys < new_keys, keys, new_keys)


@compile_inline_kernel
def unpack_index(keys: Vector) -> Vector:
    return keys & _INDEX_MASK


@compile_inline_kernel
def unpack_squared_distance(keys: Vector) -> Vector:
    """Return the squared distances, with a relative error below 1e-5."""
    return bitcast_vector(keys, np.float32)
