"""The discrete Fréchet distance of two curves, where bounds prove it without the dynamic program.

Cell (i, j) costs the squared distance between point i of one curve and point j of the other. The
squared Fréchet distance is the least maximum cost of a monotone path from the first cell to the
last. Every such path crosses every *cut*, an anti-diagonal staircase of cells from border to
border. So a cut's cheapest cell is a lower bound, and a path that costs no more proves the bound.

The search tries the straight path. Where that exceeds the bound, it traces a cut through the most
expensive cell and reroutes through the cut's cheapest cell. Smooth curves need few cuts, and are
resolved in O(n).
"""

from typing import Final

from touchline.offline.clustering.curves import Axes
from touchline.offline.clustering.geometry import compute_squared_distance
from touchline.operators.array_types import FloatArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, to_unsigned

UNRESOLVED: Final = -1.0
_FRACTION_BITS: Final = 32  # The straight path is rasterised in fixed-point arithmetic.

Cell = tuple[int, int]


@compile_kernel
def try_squared_distance_bound(
    first: FloatArray, second: FloatArray, axes: Axes, max_cuts: int
) -> float:
    """Return the exact squared distance, or UNRESOLVED if `max_cuts` cuts do not prove it."""
    current = (0, 0)
    targets = [(len(first) - 1, len(second) - 1)]
    bound = max(
        _compute_cell_cost(first, second, current, axes),
        _compute_cell_cost(first, second, targets[0], axes),
    )
    cut_count = 0
    while targets:
        max_cell = _find_max_cell(first, second, current, targets[-1], bound, axes)
        if max_cell == current:
            current = targets.pop()
            continue
        if cut_count == max_cuts:
            return UNRESOLVED
        cut_count += 1
        cut_cost, waypoint = _trace_cut(first, second, max_cell, current, targets[-1], axes)
        bound = max(bound, cut_cost)
        if _compute_cell_cost(first, second, waypoint, axes) > bound:
            return UNRESOLVED
        targets.append(waypoint)
    return bound


@compile_inline_kernel
def _compute_cell_cost(first: FloatArray, second: FloatArray, cell: Cell, axes: Axes) -> float:
    return compute_squared_distance(first, to_unsigned(cell[0]), second, to_unsigned(cell[1]), axes)


@compile_inline_kernel
def _find_max_cell(
    first: FloatArray, second: FloatArray, start: Cell, target: Cell, bound: float, axes: Axes
) -> Cell:
    """Return the straight path's most expensive cell, or `start` if none exceeds `bound`."""
    row_span = target[0] - start[0]
    column_span = target[1] - start[1]
    step_count = max(row_span, column_span, 1)
    row_step = (row_span << _FRACTION_BITS) // step_count
    column_step = (column_span << _FRACTION_BITS) // step_count
    half = 1 << (_FRACTION_BITS - 1)
    max_cell = start
    max_cost = bound
    for step in range(1, step_count):
        cell = (
            start[0] + ((step * row_step + half) >> _FRACTION_BITS),
            start[1] + ((step * column_step + half) >> _FRACTION_BITS),
        )
        cost = _compute_cell_cost(first, second, cell, axes)
        if cost > max_cost:
            max_cell = cell
            max_cost = cost
    return max_cell


@compile_inline_kernel
def _trace_cut(
    first: FloatArray, second: FloatArray, max_cell: Cell, start: Cell, target: Cell, axes: Axes
) -> tuple[float, Cell]:
    """Extend a cut from `max_cell` to both borders, always by the more expensive neighbour.

    Return the cut's least cost, and its cheapest cell between `start` and `target`.
    """
    min_cost = waypoint_cost = _compute_cell_cost(first, second, max_cell, axes)
    waypoint = max_cell
    for direction in (1, -1):
        row, column = max_cell
        while 0 <= row + direction < len(first) and 0 <= column - direction < len(second):
            row_cost = _compute_cell_cost(first, second, (row + direction, column), axes)
            column_cost = _compute_cell_cost(first, second, (row, column - direction), axes)
            if row_cost > column_cost:
                row += direction
            else:
                column -= direction
            cost = max(row_cost, column_cost)
            min_cost = min(min_cost, cost)
            is_between = start[0] <= row <= target[0] and start[1] <= column <= target[1]
            if cost < waypoint_cost and is_between and start != (row, column) != target:
                waypoint_cost = cost
                waypoint = (row, column)
    return min_cost, waypoint
