"""Finds the players who can be nearest to a cell of each tile, at each step of a motion model."""

from typing import Final

import numpy as np
from numpy import float32

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.simd import (
    Vector,
    broadcast_scalar,
    cast_width,
    clear_sign_bits,
    load_vector,
    select_lanes,
    store_vector,
)
from touchline.operators.space.ellipses import get_ellipse
from touchline.operators.space.grid import Grid

TILE_SIZE: Final = 8  # A tile has this many cells along each side.
UNREACHABLE: Final = float32(1e30)  # This exceeds every squared distance and arrival time.
_BATCH_SIZE: Final = 16  # This many tiles are processed at once, one in each lane.
_WORD_BITS: Final = 32

# A tangent plane is a squared distance at a tile's centre, and its rises from there to the edges.
_HEIGHT, _RISE_X, _RISE_Y = range(3)


@compile_inline_kernel
def count_tiles(grid: Grid) -> tuple[int, int]:
    """Return the numbers of rows and columns of tiles."""
    return -(-grid.rows // TILE_SIZE), -(-grid.columns // TILE_SIZE)


@compile_kernel
def find_tile_candidates(ellipses: FloatArray, grid: Grid) -> tuple[IntArray, FloatArray]:
    """Return each [step, tile]'s mask of candidates, and a lower bound on its squared distances.

    A squared distance is convex, so it lies above its tangent plane at the tile's centre. All of
    them exceed their planes by the same circular term, plus at most `curvature_bound`. So a player
    whose plane stays more than `curvature_bound` above the plane of the player nearest to the
    centre is not nearest to any cell of the tile.
    """
    half_x = float32((TILE_SIZE - 1) / 2 * grid.cell_x_m)
    half_y = float32((TILE_SIZE - 1) / 2 * grid.cell_y_m)
    centres = _compute_tile_centres(grid)
    step_count, player_count, _ = ellipses.shape
    tile_count = centres.shape[1]
    candidates = np.empty((step_count, tile_count), np.int64)
    lower_bounds = np.empty((step_count, tile_count), float32)
    planes = np.empty((player_count, 3, _BATCH_SIZE), float32)

    for step in range(step_count):
        curvature_bound = float32(0)
        for player in range(player_count):
            _, _, xx, xy, yy = get_ellipse(ellipses, step, player)
            excess = (xx - float32(1)) * half_x * half_x + (yy - float32(1)) * half_y * half_y
            curvature_bound = max(curvature_bound, excess + abs(xy) * half_x * half_y)
        for first_tile in range(0, tile_count, _BATCH_SIZE):
            x = load_vector(centres, (0, first_tile), _BATCH_SIZE)
            y = load_vector(centres, (1, first_tile), _BATCH_SIZE)
            height, rise_x, rise_y = _compute_planes(ellipses, step, x, y, half_x, half_y, planes)
            masks = _select_candidates(planes, height + curvature_bound, rise_x, rise_y)
            store_vector(candidates, (step, first_tile), masks)
            store_vector(lower_bounds, (step, first_tile), height)
        # No cell is nearer to a player than the tile's centre is by more than this.
        tile_radius = np.sqrt(half_x * half_x + half_y * half_y + curvature_bound)
        for tile in range(tile_count):
            centre_distance = np.sqrt(lower_bounds[step, tile])
            lower_bounds[step, tile] = max(centre_distance - tile_radius, float32(0)) ** 2
    return candidates, lower_bounds


@compile_inline_kernel
def _compute_planes(
    ellipses: FloatArray,
    step: int,
    x: Vector,
    y: Vector,
    half_x: float32,
    half_y: float32,
    planes: FloatArray,
) -> tuple[Vector, Vector, Vector]:
    """Store each player's tangent plane at (x, y) in `planes`, and return the lowest one."""
    min_height = min_rise_x = min_rise_y = broadcast_scalar(UNREACHABLE, _BATCH_SIZE)
    for player in range(len(planes)):
        centre_x, centre_y, xx, xy, yy = get_ellipse(ellipses, step, player)
        dx, dy = x - centre_x, y - centre_y
        half_gradient_x = dx * xx + dy * (xy * float32(0.5))
        half_gradient_y = dy * yy + dx * (xy * float32(0.5))
        height = half_gradient_x * dx + half_gradient_y * dy
        rise_x, rise_y = half_gradient_x * (half_x + half_x), half_gradient_y * (half_y + half_y)
        store_vector(planes, (player, _HEIGHT, 0), height)
        store_vector(planes, (player, _RISE_X, 0), rise_x)
        store_vector(planes, (player, _RISE_Y, 0), rise_y)
        is_lower = height < min_height
        min_height = select_lanes(is_lower, height, min_height)
        min_rise_x = select_lanes(is_lower, rise_x, min_rise_x)
        min_rise_y = select_lanes(is_lower, rise_y, min_rise_y)
    return min_height, min_rise_x, min_rise_y


@compile_inline_kernel
def _select_candidates(
    planes: FloatArray, height: Vector, rise_x: Vector, rise_y: Vector
) -> Vector:
    """Return each tile's mask of the players whose plane is not wholly above the given one."""
    masks = broadcast_scalar(0, _BATCH_SIZE)
    # The masks are built in 32-bit words, whose lanes have the width of the comparisons' lanes.
    for first_player in range(0, len(planes), _WORD_BITS):
        words = broadcast_scalar(np.int32(0), _BATCH_SIZE)
        for player in range(first_player, min(len(planes), first_player + _WORD_BITS)):
            tilt_x = load_vector(planes, (player, _RISE_X, 0), _BATCH_SIZE) - rise_x
            tilt_y = load_vector(planes, (player, _RISE_Y, 0), _BATCH_SIZE) - rise_y
            max_height = height + (clear_sign_bits(tilt_x) + clear_sign_bits(tilt_y))
            is_candidate = load_vector(planes, (player, _HEIGHT, 0), _BATCH_SIZE) <= max_height
            bit = broadcast_scalar(np.int32(np.int64(1) << (player - first_player)), _BATCH_SIZE)
            words = words | select_lanes(is_candidate, bit, 0)
        masks = masks | cast_width(words, np.int64) << first_player
    return masks


@compile_kernel
def _compute_tile_centres(grid: Grid) -> FloatArray:
    """Return coordinates as [axis, tile], padded with zeros to a multiple of _BATCH_SIZE tiles."""
    row_count, column_count = count_tiles(grid)
    batch_count = -(-row_count * column_count // _BATCH_SIZE)
    centres = np.zeros((2, batch_count * _BATCH_SIZE), float32)
    centre_offset = (TILE_SIZE - 1) / 2
    for row in range(row_count):
        for column in range(column_count):
            tile = row * column_count + column
            centres[0, tile] = grid.first_x_m + (column * TILE_SIZE + centre_offset) * grid.cell_x_m
            centres[1, tile] = grid.first_y_m + (row * TILE_SIZE + centre_offset) * grid.cell_y_m
    return centres
