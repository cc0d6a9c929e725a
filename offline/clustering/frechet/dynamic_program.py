"""Eiter and Mannila's dynamic program for the discrete Fréchet distance.

Each cell depends on the previous one, so one pair of curves cannot be vectorised. Instead, one
curve is compared with a *block* of others, one in each SIMD lane, and a *band* of four rows stays
in registers while it crosses the table. Blocks and bands are padded by repeating a curve's last
point, which changes no distance.
"""

from typing import Final

import numpy as np

from touchline.offline.clustering.curves import Axes, PackedCurves, get_curve
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, to_unsigned
from touchline.operators.simd import Vector, broadcast_scalar, load_vector, store_vector

LANE_COUNT: Final = 4
_BAND_ROWS: Final = 4
_CACHE_LINE_BYTES: Final = 64

_BandColumn = tuple[Vector, Vector, Vector, Vector]


@compile_kernel
def solve_block(curve: FloatArray, curves: PackedCurves, indices: IntArray) -> FloatArray:
    """Return the squared distances from `curve` to the curves `indices`, at most LANE_COUNT."""
    axes = curves.axes
    block = _interleave_curves(curves, indices)
    last_row = _allocate_aligned(len(block) * LANE_COUNT).reshape(-1, LANE_COUNT)
    last_row[:] = np.inf
    boundary = broadcast_scalar(np.inf, LANE_COUNT)
    band_points = np.empty((_BAND_ROWS, len(axes)))
    for first_row in range(0, len(curve), _BAND_ROWS):
        for row in range(_BAND_ROWS):
            for axis in range(len(axes)):
                band_points[row, axis] = curve[min(first_row + row, len(curve) - 1), axis]
        diagonal = broadcast_scalar(np.inf if first_row else 0.0, LANE_COUNT)
        cells = (boundary, boundary, boundary, boundary)
        for column in range(len(block)):
            above = load_vector(last_row, (column, 0), LANE_COUNT)
            costs = (
                _compute_cell_costs(band_points, 0, block, column, axes),
                _compute_cell_costs(band_points, 1, block, column, axes),
                _compute_cell_costs(band_points, 2, block, column, axes),
                _compute_cell_costs(band_points, 3, block, column, axes),
            )
            cells = _advance_band(cells, diagonal, above, costs)
            diagonal = above
            store_vector(last_row, (column, 0), cells[3])
    squared_distances: FloatArray = last_row[-1, : len(indices)]
    return squared_distances


@compile_inline_kernel
def _advance_band(
    left: _BandColumn, diagonal: Vector, above: Vector, costs: _BandColumn
) -> _BandColumn:
    """Apply the recurrence: a cell is the maximum of its cost and its least predecessor."""
    first = max(costs[0], min(min(diagonal, left[0]), above))
    second = max(costs[1], min(min(left[0], left[1]), first))
    third = max(costs[2], min(min(left[1], left[2]), second))
    fourth = max(costs[3], min(min(left[2], left[3]), third))
    return first, second, third, fourth


@compile_inline_kernel
def _allocate_aligned(size: int) -> FloatArray:
    """Return `size` zeros that start on a cache line, so that no vector straddles two."""
    buffer = np.zeros(size + _CACHE_LINE_BYTES // 8)
    start = -np.int64(buffer.ctypes.data) % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size]


@compile_kernel
def _interleave_curves(curves: PackedCurves, indices: IntArray) -> FloatArray:
    """Return the curves `indices` as a block that is indexed by [point, axis, lane]."""
    point_count = int((curves.offsets[indices + 1] - curves.offsets[indices]).max())
    axis_count = len(curves.axes)
    block = _allocate_aligned(point_count * axis_count * LANE_COUNT).reshape(
        point_count, -1, LANE_COUNT
    )
    for lane, index in enumerate(indices):
        curve = get_curve(curves, index)
        for point in range(point_count):
            for axis in range(axis_count):
                block[point, axis, lane] = curve[to_unsigned(min(point, len(curve) - 1)), axis]
    return block


@compile_inline_kernel
def _compute_cell_costs(
    points: FloatArray, row: int, block: FloatArray, column: int, axes: Axes
) -> Vector:
    """Return the squared distances from `points[row]` to point `column` of each lane's curve."""
    deltas = load_vector(block, (column, 0, 0), LANE_COUNT) - points[row, 0]
    costs = deltas * deltas
    for axis in range(1, len(axes)):
        deltas = load_vector(block, (column, axis, 0), LANE_COUNT) - points[row, axis]
        costs = costs + deltas * deltas
    return costs
