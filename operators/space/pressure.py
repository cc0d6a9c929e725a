"""Taki's spatial pressure on a player (thesis 2.1.3.3, item 3): m·(1 − P) + (1 − m)·(1 − d/D).

P is the share of a disc around the player that the player's team owns. The thesis prints the
opponents' share, with which pressure would fall as they approach. d is the player's distance to the
ball, D is the distance to the farthest corner, and m is SPACE_WEIGHT.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, to_unsigned
from touchline.operators.space.grid import Grid
from touchline.operators.space.visibility import is_in_view

RADIUS_M: Final = 5.0
SPACE_WEIGHT: Final = 0.7


@compile_kernel
def compute_pressure(
    owners: IntArray,
    xy: FloatArray,
    sides: IntArray,
    ball_xy: tuple[float, float],
    view: FloatArray,
    grid: Grid,
) -> FloatArray:
    """Return 0 to 1 for each player, or NaN if the player, ball or part of the disc is unseen."""
    pressure = np.full(len(xy), np.nan)
    for player in range(len(xy)):
        x, y = xy[player, 0], xy[player, 1]
        if np.isnan(x):
            continue
        team_share = _compute_team_share(owners, sides, sides[player], x, y, view, grid)
        to_ball_m = np.sqrt((x - ball_xy[0]) ** 2 + (y - ball_xy[1]) ** 2)
        to_corner_m = np.sqrt((abs(x) + grid.length_m / 2) ** 2 + (abs(y) + grid.width_m / 2) ** 2)
        ball_proximity = 0.0 if to_ball_m > to_corner_m else 1 - to_ball_m / to_corner_m
        pressure[player] = SPACE_WEIGHT * (1 - team_share) + (1 - SPACE_WEIGHT) * ball_proximity
    return pressure


@compile_inline_kernel
def _compute_team_share(
    owners: IntArray, sides: IntArray, side: int, x: float, y: float, view: FloatArray, grid: Grid
) -> float:
    """Return the share of the cells centred in the disc around (x, y) that `side` owns.

    If the disc is so far off the pitch that it contains no cell, the nearest cell is used.
    """
    centre_column = (x - grid.first_x_m) / grid.cell_x_m
    centre_row = (y - grid.first_y_m) / grid.cell_y_m
    cell_count = owned_count = 0
    is_visible = True
    first_row, end_row = _compute_index_range(centre_row, RADIUS_M / grid.cell_y_m, grid.rows)
    for row in range(first_row, end_row):
        dy = (row - centre_row) * grid.cell_y_m
        half_chord = np.sqrt(max(0.0, RADIUS_M**2 - dy * dy)) / grid.cell_x_m
        first_column, end_column = _compute_index_range(centre_column, half_chord, grid.columns)
        if first_column >= end_column:
            continue
        cell_count += end_column - first_column
        for column in range(first_column, end_column):
            owner = owners[to_unsigned(row), to_unsigned(column)]
            owned_count += sides[to_unsigned(owner)] == side
        # The view is convex, so it contains a chord if it contains both ends.
        is_visible &= is_in_view(view, grid.first_x_m + first_column * grid.cell_x_m, y + dy)
        is_visible &= is_in_view(view, grid.first_x_m + (end_column - 1) * grid.cell_x_m, y + dy)
    if cell_count == 0:
        row = min(max(round(centre_row), 0), grid.rows - 1)
        column = min(max(round(centre_column), 0), grid.columns - 1)
        cell_count = 1
        owned_count = int(sides[owners[row, column]] == side)
        is_visible = len(view) == 0
    return owned_count / cell_count if is_visible else np.nan


@compile_inline_kernel
def _compute_index_range(centre: float, radius: float, size: int) -> tuple[int, int]:
    """Return the start and end of the indices below `size` that are within `radius` of `centre`."""
    return max(0, int(np.ceil(centre - radius))), min(size, int(np.floor(centre + radius)) + 1)
