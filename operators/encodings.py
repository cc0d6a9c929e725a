"""How an output's value is packed on the wire, and which table cells it fills.

A frame's results must fit in 2 kB, so arrays are little-endian bytes and most numbers are in fixed
point. Unpacking uses no kernel, so that a reader never waits for the compiler.
"""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_kernel

UNKNOWN_INT16: Final = -32768
_DEFLATE_WINDOW_BITS: Final = 10
_DEFLATE_MEMORY_LEVEL: Final = 3


class Encoding(ABC):
    """`description` says what the packed value is, and `column_types` has a type for each cell."""

    description: str
    column_types: tuple[type, ...] = ()

    @abstractmethod
    def pack(self, value: Any) -> Any:
        """Return a value that msgpack can encode."""

    @abstractmethod
    def unpack(self, packed: Any) -> Any: ...

    def to_cells(self, value: Any, player_ids: Sequence[str]) -> tuple[Any, ...]:
        return (value,)


class Plain(Encoding):
    """A value that msgpack encodes as it is."""

    def __init__(self, value_type: type) -> None:
        self.description = "array" if value_type is tuple else value_type.__name__
        self.column_types = (value_type,)

    def pack(self, value: Any) -> Any:
        return value

    def unpack(self, packed: Any) -> Any:
        return tuple(packed) if isinstance(packed, list) else packed


class ScaledNumber(Encoding):
    """One number, multiplied by `scale` and rounded. None and NaN are unknown."""

    column_types = (float,)

    def __init__(self, scale: int) -> None:
        self.description = f"integer × {scale}"
        self._scale = scale

    def pack(self, value: float | None) -> int | None:
        return None if value is None or math.isnan(value) else round(value * self._scale)

    def unpack(self, packed: int | None) -> float | None:
        return None if packed is None else packed / self._scale


class ArrayEncoding(Encoding):
    """Rows of `width` values of `dtype`. With a width of 1, the array has one dimension."""

    def __init__(self, dtype: str, width: int = 1) -> None:
        self._dtype = np.dtype(dtype)
        self._shape = (-1,) if width == 1 else (-1, width)
        self.row_bytes = width * self._dtype.itemsize
        self.description = f"{width} {self._dtype.name} a row"
        self.column_types = (float if self._dtype.kind == "f" else int,) * width

    def pack(self, value: Any) -> bytes:
        return np.asarray(value, self._dtype).tobytes()

    def unpack(self, packed: bytes) -> Any:
        return np.frombuffer(packed, self._dtype).reshape(self._shape)


class Float32Array(ArrayEncoding):
    """Unpacked values are rounded to `decimals`, which hides the error of single precision."""

    def __init__(self, width: int, decimals: int) -> None:
        super().__init__("<f4", width)
        self._decimals = decimals

    def unpack(self, packed: bytes) -> FloatArray:
        values: FloatArray = super().unpack(packed)
        return values.astype(np.float64).round(self._decimals)


class FixedPointArray(ArrayEncoding):
    """Rows of 16-bit integers, with one of `scales` for each column.

    NaN and any value that does not fit are sent as `UNKNOWN_INT16`, and unpacked as NaN.
    """

    def __init__(self, *scales: int) -> None:
        super().__init__("<i2", len(scales))
        self._scales = np.array(scales, np.float64)
        self.description += (
            f", × {', '.join(map(str, scales if len(set(scales)) > 1 else scales[:1]))}"
        )
        self.column_types = (float,) * len(scales)

    def pack(self, value: Any) -> bytes:
        return _quantize_values(np.asarray(value, np.float64).ravel(), self._scales).tobytes()

    def unpack(self, packed: bytes) -> FloatArray:
        integers = super().unpack(packed)
        return np.where(integers == UNKNOWN_INT16, np.nan, integers / self._scales)


class DeflatedArray(Encoding):
    """A byte array with `row_count` rows, in zlib format."""

    def __init__(self, row_count: int) -> None:
        self.description = f"zlib of {row_count} rows of uint8"
        self._row_count = row_count

    def pack(self, value: Any, level: int = 0) -> bytes:
        # The default window and hash table take longer to set up than a frame takes to compress.
        deflate = zlib.compressobj(
            level, zlib.DEFLATED, _DEFLATE_WINDOW_BITS, _DEFLATE_MEMORY_LEVEL
        )
        return deflate.compress(value) + deflate.flush()

    def unpack(self, packed: bytes) -> IntArray:
        return np.frombuffer(zlib.decompress(packed), np.uint8).reshape(self._row_count, -1)


@compile_kernel
def _quantize_values(values: FloatArray, scales: FloatArray) -> IntArray:
    integers = np.empty(len(values), np.int16)
    for index, value in enumerate(values):
        scaled = value * scales[index % len(scales)]
        integers[index] = round(scaled) if abs(scaled) < -UNKNOWN_INT16 - 1 else UNKNOWN_INT16
    return integers
