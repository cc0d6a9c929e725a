"""Dominant regions: the player who reaches each cell first (thesis equation 3.2).

At any one time every player's ellipse has the same radius (see `motion_models`). So the first
player to reach a cell is the one whose drifted centre is nearest to it when it is reached.

1. For a few times, the *steps*, find the candidates to be nearest anywhere in each 8×8 tile.
2. Sweep each tile through the steps. A cell belongs to a player who is nearest to it at every step
   from the first at which it may be reached to the first at which it is certainly reached.
3. The remaining cells, a few percent, are *contested*. Compare their candidates' arrival times,
   which are interpolated between substeps.

The cells of a tile are the lanes of one vector. A set of cells or of players is a bit mask.
"""

from typing import Final

import numpy as np
from numpy import float32

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import NO_PLAYER
from touchline.operators.simd import (
    Vector,
    broadcast_scalar,
    cast_width,
    count_trailing_zeros,
    extract_lane,
    load_vector,
    select_lanes,
    store_vector,
    tile_vector,
)
from touchline.operators.space.ellipses import (
    VX,
    VY,
    X,
    Y,
    build_player_states,
    compute_ellipses,
    get_ellipse,
)
from touchline.operators.space.grid import Grid, build_grid
from touchline.operators.space.motion_models import (
    ACROSS,
    ALONG,
    DRIFT,
    RADIUS,
    SUBSTEP_COUNT,
    MotionModel,
    SampledReach,
    get_motion_model,
)
from touchline.operators.space.packed_argmin import (
    MAX_PACKED_KEY,
    unpack_index,
    unpack_squared_distance,
    update_minimum,
)
from touchline.operators.space.tile_culling import (
    TILE_SIZE,
    UNREACHABLE,
    count_tiles,
    find_tile_candidates,
)
from touchline.operators.validation import validate_snapshot

MAX_PLAYERS: Final = 63  # A set of players must fit in a non-negative 64-bit integer.
_CELLS_PER_TILE: Final = TILE_SIZE * TILE_SIZE
_CELL_COLUMNS: Final = (np.arange(_CELLS_PER_TILE) % TILE_SIZE).astype(float32)
_CELL_ROWS: Final = (np.arange(_CELLS_PER_TILE) // TILE_SIZE).astype(float32)
_REACHED, _IN_RANGE = range(2)


def dominant_regions(
    xy: FloatArray,
    velocity: FloatArray,
    *,
    pitch: tuple[float, float] = (105, 68),
    cell_m: float = 1.0,
    model: MotionModel | SampledReach = "fujimura",
) -> IntArray:
    """Find the player who first reaches the centre of each cell of the pitch.

    Parameters
    ----------
    xy : array_like of float, shape (players, 2)
        The positions of at most 63 players, in metres from the centre spot. A player at NaN is
        unseen, and owns no cell.
    velocity : array_like of float, shape (players, 2)
        The velocities in metres per second. A player whose velocity is NaN stands still.
    pitch : tuple of float, default (105, 68)
        The length and width of the pitch in metres, each at most 150.
    cell_m : float, default 1.0
        The side of a cell in metres, from 0.1 to 5. Cells are stretched to cover the pitch exactly.
    model : str or SampledReach, default "fujimura"
        The motion model: "fujimura", "taki", "ellipse", "sampled", "voronoi", or the content of a
        file that `touchline sample-reach` wrote.

    Returns
    -------
    ndarray of int8, shape (rows, columns)
        Each cell's owner, as an index into `xy`. Rows ascend in y and columns in x. If no player is
        seen, every cell is -1.

    Raises
    ------
    InputError
        If an argument has another shape, or is out of range.

    Examples
    --------
    A player who runs toward the centre spot takes the cells beyond it from one who stands still.

    >>> import touchline
    >>> owners = touchline.dominant_regions([[-10, 0], [10, 0]], [[6, 0], [0, 0]])
    >>> owners.shape
    (68, 105)
    >>> owners[34, 52:58].tolist()
    [0, 0, 0, 1, 1, 1]
    """
    xy, velocity = validate_snapshot(xy, velocity)
    if len(xy) > MAX_PLAYERS:
        raise InputError(f"xy must have at most {MAX_PLAYERS} players; got {len(xy)}")
    table = get_motion_model(model)
    grid = build_grid(*pitch, cell_m)
    return compute_cell_owners(xy, velocity, grid, table.curves, table.top_speed_mps)


@compile_kernel
def compute_cell_owners(
    xy: FloatArray, velocity: FloatArray, grid: Grid, curves: FloatArray, top_speed_mps: float
) -> IntArray:
    """Return the result of `dominant_regions` for arguments that are already validated."""
    if np.isnan(xy[:, 0] + xy[:, 1]).all():
        return np.full((grid.rows, grid.columns), NO_PLAYER, np.int8)
    states = build_player_states(xy, velocity, top_speed_mps)
    ellipses = compute_ellipses(states, curves)
    candidates, lower_bounds = find_tile_candidates(ellipses, grid)
    squared_radii = _compute_squared_radii(states, curves)
    tile_owners, contested = _sweep_tiles(ellipses, candidates, lower_bounds, squared_radii, grid)
    _resolve_contested_cells(tile_owners, contested, candidates, states, curves, grid)
    return _assemble_tiles(tile_owners, grid)


@compile_kernel
def _compute_squared_radii(states: FloatArray, curves: FloatArray) -> FloatArray:
    """Return two thresholds on a cell's squared distance from its nearest player, for each step.

    Within _REACHED, the cell is reached at this step. Within _IN_RANGE, it may be by the next step.
    Both are UNREACHABLE at the last step, which ends every sweep.
    """
    max_speed_mps = np.sqrt(states[:, VX] ** 2 + states[:, VY] ** 2).max()
    squared_radii = np.full((curves.shape[1] // SUBSTEP_COUNT + 1, 2), UNREACHABLE, float32)
    for step in range(len(squared_radii) - 1):
        start, end = step * SUBSTEP_COUNT, (step + 1) * SUBSTEP_COUNT
        max_drift_m = max_speed_mps * (curves[DRIFT, end] - curves[DRIFT, start])
        squared_radii[step, _REACHED] = curves[RADIUS, start] ** 2
        squared_radii[step, _IN_RANGE] = (curves[RADIUS, end] + max_drift_m) ** 2
    return squared_radii


@compile_kernel
def _sweep_tiles(
    ellipses: FloatArray,
    candidates: IntArray,
    lower_bounds: FloatArray,
    squared_radii: FloatArray,
    grid: Grid,
) -> tuple[IntArray, IntArray]:
    """Return owners as [tile, cell], and contested cells' masks as [tile, first step in range]."""
    tile_row_count, tile_column_count = count_tiles(grid)
    tile_owners = np.empty((tile_row_count * tile_column_count, _CELLS_PER_TILE), np.int8)
    contested = np.zeros((len(tile_owners), len(squared_radii)), np.int64)
    cell_columns = load_vector(_CELL_COLUMNS, 0, _CELLS_PER_TILE)
    cell_rows = load_vector(_CELL_ROWS, 0, _CELLS_PER_TILE)

    for tile in range(len(tile_owners)):
        first_step = 0
        while lower_bounds[first_step, tile] > squared_radii[first_step, _IN_RANGE]:
            first_step += 1
        players = 0
        for step in range(first_step, len(squared_radii)):
            players |= candidates[step, tile]
        owners = broadcast_scalar(np.int8(count_trailing_zeros(players)), _CELLS_PER_TILE)
        tile_row, tile_column = divmod(tile, tile_column_count)
        first_row, first_column = tile_row * TILE_SIZE, tile_column * TILE_SIZE
        on_pitch = (cell_columns < grid.columns - first_column) & (
            cell_rows < grid.rows - first_row
        )
        first_x, first_y = _compute_cell_centre(grid, first_row, first_column)
        column_x = load_vector(_CELL_COLUMNS, 0, TILE_SIZE) * grid.cell_x_m + first_x
        cell_y = cell_rows * grid.cell_y_m + first_y

        has_several_candidates = players & (players - 1) != 0
        undecided = on_pitch if has_several_candidates else 0
        in_range = changed_owner = 0
        step = first_step
        while undecided:
            keys = _find_nearest_players(ellipses, step, candidates[step, tile], column_x, cell_y)
            nearest = cast_width(unpack_index(keys), np.int8)
            squared_distances = unpack_squared_distance(keys)
            changed_owner |= (nearest != owners) & in_range & undecided
            owners = select_lanes(undecided, nearest, owners)
            contested[tile, step] = (
                squared_distances <= squared_radii[step, _IN_RANGE]
            ) & ~in_range
            in_range |= contested[tile, step]
            undecided &= (squared_distances > squared_radii[step, _REACHED]) & ~changed_owner
            step += 1
        store_vector(tile_owners, (tile, 0), owners)
        for swept_step in range(first_step, step):
            contested[tile, swept_step] &= changed_owner
    return tile_owners, contested


@compile_inline_kernel
def _find_nearest_players(
    ellipses: FloatArray, step: int, players: int, column_x: Vector, cell_y: Vector
) -> Vector:
    """Return, for each cell of a tile, the packed key of the nearest of `players`."""
    keys = broadcast_scalar(MAX_PACKED_KEY, _CELLS_PER_TILE)
    while players:
        player = count_trailing_zeros(players)
        players &= players - 1
        centre_x, centre_y, xx, xy, yy = get_ellipse(ellipses, step, player)
        dx, dy = column_x - centre_x, cell_y - centre_y
        y_terms = (tile_vector(dx * xy, TILE_SIZE) + dy * yy) * dy
        keys = update_minimum(keys, y_terms + tile_vector(dx * dx * xx, TILE_SIZE), player)
    return keys


@compile_kernel
def _resolve_contested_cells(
    tile_owners: IntArray,
    contested: IntArray,
    candidates: IntArray,
    states: FloatArray,
    curves: FloatArray,
    grid: Grid,
) -> None:
    """Assign each contested cell of `tile_owners` to the player who arrives first."""
    _, tile_column_count = count_tiles(grid)
    for tile in range(len(tile_owners)):
        for first_step in range(len(candidates) - 1):
            cells = contested[tile, first_step]
            while cells:
                cell = count_trailing_zeros(cells)
                cells &= cells - 1
                tile_row, tile_column = divmod(tile, tile_column_count)
                row = tile_row * TILE_SIZE + cell // TILE_SIZE
                column = tile_column * TILE_SIZE + cell % TILE_SIZE
                x, y = _compute_cell_centre(grid, row, column)
                owner = _find_first_arrival(x, y, candidates, tile, first_step, states, curves)
                if owner != NO_PLAYER:
                    tile_owners[tile, cell] = owner


@compile_inline_kernel
def _find_first_arrival(
    x: float32,
    y: float32,
    candidates: IntArray,
    tile: int,
    step: int,
    states: FloatArray,
    curves: FloatArray,
) -> int:
    """Return who first reaches (x, y) from `step` on, or NO_PLAYER if nobody has by the last."""
    first_player = NO_PLAYER
    first_arrival = UNREACHABLE
    while first_player == NO_PLAYER and step < len(candidates) - 1:
        players = candidates[step, tile] | candidates[step + 1, tile]
        while players:
            player = count_trailing_zeros(players)
            players &= players - 1
            arrival = _compute_arrival(states, player, x, y, curves, step)
            if arrival < first_arrival:
                first_player = player
                first_arrival = arrival
        step += 1
    return first_player


@compile_inline_kernel
def _compute_arrival(
    states: FloatArray, player: int, x: float32, y: float32, curves: FloatArray, step: int
) -> float32:
    """Return the arrival time in fractional substeps, or UNREACHABLE if it is after this step.

    Only the order of arrivals matters, so the time is counted from the end of the first substep.
    """
    motion = x - states[player, X], y - states[player, Y], states[player, VX], states[player, VY]
    end_gaps = _compute_reach_gaps(motion, curves, step * SUBSTEP_COUNT + 1)
    reached = end_gaps <= 0
    if reached == 0:
        return UNREACHABLE
    substep = count_trailing_zeros(reached)
    start_gap = extract_lane(_compute_reach_gaps(motion, curves, step * SUBSTEP_COUNT), substep)
    end_gap = extract_lane(end_gaps, substep)
    return float32(float32(substep) + end_gap / (start_gap - end_gap))


@compile_inline_kernel
def _compute_reach_gaps(
    motion: tuple[float32, float32, float32, float32], curves: FloatArray, first_substep: int
) -> Vector:
    """Evaluate the inequality of `motion_models` at consecutive substeps: ≤ 0 means reached.

    `motion` holds the point's offset from the player, and the player's velocity.
    """
    dx, dy, vx, vy = motion
    drift_s = load_vector(curves, (DRIFT, first_substep), SUBSTEP_COUNT)
    radius_m = load_vector(curves, (RADIUS, first_substep), SUBSTEP_COUNT)
    along = load_vector(curves, (ALONG, first_substep), SUBSTEP_COUNT)
    across = load_vector(curves, (ACROSS, first_substep), SUBSTEP_COUNT)
    ex, ey = dx - drift_s * vx, dy - drift_s * vy
    dot_product = ex * vx + ey * vy
    cross_product = ex * vy - ey * vx
    narrowing = along * dot_product * dot_product + across * cross_product * cross_product
    return ex * ex + ey * ey + narrowing - radius_m * radius_m


@compile_inline_kernel
def _compute_cell_centre(grid: Grid, row: int, column: int) -> tuple[float32, float32]:
    x, y = grid.first_x_m + column * grid.cell_x_m, grid.first_y_m + row * grid.cell_y_m
    return float32(x), float32(y)


@compile_kernel
def _assemble_tiles(tile_owners: IntArray, grid: Grid) -> IntArray:
    """Convert owners from [tile, cell] to [row, column]."""
    _, tile_column_count = count_tiles(grid)
    cell_count = grid.rows * grid.columns
    # The last strip of a row overflows into the next row, or into this padding.
    owners = np.empty(cell_count + TILE_SIZE, np.int8)
    for row in range(grid.rows):
        first_tile = row // TILE_SIZE * tile_column_count
        first_cell = row % TILE_SIZE * TILE_SIZE
        for tile_column in range(tile_column_count):
            strip = load_vector(tile_owners, (first_tile + tile_column, first_cell), TILE_SIZE)
            store_vector(owners, row * grid.columns + tile_column * TILE_SIZE, strip)
    return owners[:cell_count].reshape(grid.rows, grid.columns)
