"""NumPy equivalents of the `simd` primitives, with which kernels run under NUMBA_DISABLE_JIT=1."""

from typing import Any

import numpy as np

_Index = int | tuple[int, ...]


class _Mask(np.int64):
    def __bool__(self) -> bool:
        # Python's `min` and `max` test one comparison, and would return a whole operand.
        raise TypeError(
            "with NUMBA_DISABLE_JIT=1, a vector comparison has no truth value: use select_lanes "
            "instead of min or max, and compare a mask with 0"
        )


class _Vector(np.ndarray[Any, Any]):
    """An array that casts scalar operands to its own type, and whose comparisons return masks."""

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **_: Any) -> Any:
        lanes = ufunc(*(np.asarray(operand, self.dtype) for operand in operands))
        if lanes.dtype == np.bool_:
            return _Mask((lanes.astype(np.int64) << np.arange(len(lanes))).sum())
        return lanes.view(_Vector)


def _slice_lanes(array: Any, index: _Index, lane_count: int) -> Any:
    start = np.ravel_multi_index(np.atleast_1d(index).tolist(), array.shape)
    return array.reshape(-1)[start : start + lane_count]


def load_vector(array: Any, index: _Index, lane_count: int) -> Any:
    return _slice_lanes(array, index, lane_count).copy().view(_Vector)


def store_vector(array: Any, index: _Index, vector: Any) -> None:
    _slice_lanes(array, index, len(vector))[:] = vector


def broadcast_scalar(scalar: Any, lane_count: int) -> Any:
    return np.full(lane_count, scalar).view(_Vector)


def tile_vector(vector: Any, repeat_count: int) -> Any:
    return np.tile(vector, repeat_count)


def select_lanes(mask: int, if_set: Any, if_clear: Any) -> Any:
    vector = if_set if isinstance(if_set, _Vector) else if_clear
    is_set = int(mask) >> np.arange(len(vector)) & 1
    return np.where(is_set, if_set, if_clear).astype(vector.dtype).view(_Vector)


def bitcast_vector(vector: Any, dtype: Any) -> Any:
    return vector.view(dtype)


def cast_width(vector: Any, dtype: Any) -> Any:
    return vector.view(f"u{vector.itemsize}").astype(dtype)


def clear_sign_bits(vector: Any) -> Any:
    return np.abs(vector)


def extract_lane(vector: Any, index: int) -> Any:
    return vector[index]


def count_trailing_zeros(mask: int) -> int:
    bits = int(mask)
    return (bits & -bits).bit_length() - 1 if bits else 64
