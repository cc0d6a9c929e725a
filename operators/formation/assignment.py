"""The linear assignment problem, by shortest augmenting paths (Jonker and Volgenant)."""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, to_unsigned

# These index the first axis of `links`. PREDECESSOR is the row from which a column was reached.
COLUMN_BY_ROW, _ROW_BY_COLUMN, _PREDECESSOR = range(3)
# These index the first axis of `paths`. A column's penalty is 0 until its distance is final, and
# then infinite, which excludes it from the search without a branch.
_DISTANCE, _PENALTY = range(2)
_UNASSIGNED: Final = -1


@compile_kernel
def solve_assignment(costs: FloatArray) -> IntArray:
    """Return a distinct column for each row, at minimum total cost.

    `costs` must be finite, and must not have more rows than columns.
    """
    row_count, column_count = costs.shape
    links, paths = allocate_workspace(column_count)
    solve_assignment_from_prices(costs, np.zeros(column_count), links, paths)
    return links[COLUMN_BY_ROW, :row_count].copy()


@compile_inline_kernel
def allocate_workspace(column_count: int) -> tuple[IntArray, FloatArray]:
    """Return the `links` and `paths` arrays for `solve_assignment_from_prices`."""
    return np.empty((3, column_count), np.int64), np.empty((2, column_count))


@compile_inline_kernel
def solve_assignment_from_prices(
    costs: FloatArray, prices: FloatArray, links: IntArray, paths: FloatArray
) -> None:
    """Write the solution to `links[COLUMN_BY_ROW]`, and the columns' dual variables to `prices`.

    A square problem can start from any `prices`, and those of a similar problem save work.
    """
    row_count, column_count = costs.shape
    for column in range(column_count):
        links[COLUMN_BY_ROW, column] = links[_ROW_BY_COLUMN, column] = _UNASSIGNED
    for row in range(row_count):
        best_column = 0
        min_cost = np.inf
        for column in range(column_count):
            reduced_cost = costs[row, column] - prices[column]
            if reduced_cost < min_cost:
                best_column = column
                min_cost = reduced_cost
        if links[_ROW_BY_COLUMN, to_unsigned(best_column)] < 0:
            links[COLUMN_BY_ROW, row] = best_column
            links[_ROW_BY_COLUMN, to_unsigned(best_column)] = row
    for row in range(row_count):
        if links[COLUMN_BY_ROW, row] < 0:
            _extend_assignment(costs, prices, links, paths, row)


@compile_inline_kernel
def _extend_assignment(
    costs: FloatArray, prices: FloatArray, links: IntArray, paths: FloatArray, free_row: int
) -> None:
    """Assign `free_row` along the shortest augmenting path, found by Dijkstra's algorithm."""
    column_count = costs.shape[1]
    for column in range(column_count):
        paths[_DISTANCE, column] = np.inf
        paths[_PENALTY, column] = 0.0
    row = free_row
    row_offset = 0.0
    while row >= 0:
        nearest_column = 0
        min_distance = np.inf
        for column in range(column_count):
            penalty = paths[_PENALTY, column]
            distance = row_offset + costs[to_unsigned(row), column] - prices[column] + penalty
            # Storing in both cases avoids a branch that the processor cannot predict.
            is_shorter = distance < paths[_DISTANCE, column]
            links[_PREDECESSOR, column] = row if is_shorter else links[_PREDECESSOR, column]
            paths[_DISTANCE, column] = min(distance, paths[_DISTANCE, column])
            open_distance = paths[_DISTANCE, column] + penalty
            if open_distance < min_distance:
                nearest_column = column
                min_distance = open_distance
        final_column = to_unsigned(nearest_column)
        paths[_PENALTY, final_column] = np.inf
        row = links[_ROW_BY_COLUMN, final_column]
        assigned_cost = costs[to_unsigned(max(row, 0)), final_column]
        row_offset = min_distance - assigned_cost + prices[final_column]
    for column in range(column_count):
        prices[column] += min(0.0, paths[_DISTANCE, column] - min_distance)
    while nearest_column >= 0:
        row = links[_PREDECESSOR, nearest_column]
        previous_column = links[COLUMN_BY_ROW, row]
        links[_ROW_BY_COLUMN, nearest_column] = row
        links[COLUMN_BY_ROW, row] = nearest_column
        nearest_column = previous_column
