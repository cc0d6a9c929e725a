"""Role alignment by expectation maximisation, to convergence (Bialkowski et al., section 4.1).

Each frame stores its players in role order, with the dual prices that proved that order optimal.
Few frames change after the first iterations. So the optimality of a block of frames is first
checked in loops that the compiler vectorises, and only the frames that fail are solved again.
"""

from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError
from touchline.operators.formation.assignment import (
    COLUMN_BY_ROW,
    allocate_workspace,
    solve_assignment_from_prices,
)
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import MAX_ON_PITCH

MAX_ITERATIONS: Final = 500
MIN_VARIANCE_M2: Final = 1e-6  # This keeps the covariance of a stationary player invertible.
_BLOCK_SIZE: Final = 32  # A block holds this many frames, one in each lane.
_MAX_RELAXATIONS: Final = 3
_COST_TOLERANCE: Final = 1e-10

# These are the columns of `gaussians`: a role's mean, and the entries of its covariance.
_X, _Y, _XX, _XY, _YY = range(5)
# This is a mean's x and y, followed by the coefficients of dx², dx·dy and dy².
MahalanobisForm = tuple[float, float, float, float, float]


class Alignment(NamedTuple):
    """The result of `align_roles`.

    Attributes
    ----------
    roles : ndarray of int, shape (frames, players)
        The role of each player. A frame in which any player is unseen is -1 throughout.
    means : ndarray of float, shape (players, 2)
        The mean position of each role relative to the team's centroid, in metres.
    covariances : ndarray of float, shape (players, 2, 2)
        The covariance of each role's position, in square metres.
    entropies : ndarray of float, shape (iterations,)
        The summed entropy of the roles before each iteration, in nats.
    """

    roles: IntArray
    means: FloatArray
    covariances: FloatArray
    entropies: FloatArray


def align_roles(xy: FloatArray) -> Alignment:
    """Assign each outfield player of one team a role in each frame.

    Role k is initialised from the positions of player k. No role is filled twice in a frame.

    Parameters
    ----------
    xy : array_like of float, shape (frames, players, 2)
        The positions of 1 to 24 players in metres, with NaN for an unseen player.

    Returns
    -------
    Alignment
        The fields are `roles` (frames, players), which is -1 in a frame with an unseen player;
        `means` (players, 2), in metres from the team's centroid; `covariances` (players, 2, 2), in
        square metres; and `entropies` (iterations,), in nats.

    Raises
    ------
    InputError
        If `xy` has another shape, or if every frame has an unseen player.

    Examples
    --------
    Two wingers swap sides for the last 20 of 100 frames.

    >>> import numpy as np
    >>> import touchline
    >>> xy = np.random.default_rng(0).normal([[0, 20], [0, -20], [15, 0]], 1, (100, 3, 2))
    >>> xy[80:] = xy[80:, [1, 0, 2]]
    >>> touchline.align_roles(xy).roles[[0, 99]].tolist()
    [[0, 1, 2], [1, 0, 2]]
    """
    xy = np.ascontiguousarray(xy, np.float64)
    if xy.ndim != 3 or xy.shape[2] != 2 or not 0 < xy.shape[1] <= MAX_ON_PITCH:
        raise InputError(
            f"xy must have shape (frames, players, 2) with 1 to {MAX_ON_PITCH} players; "
            f"got {xy.shape}"
        )
    complete_frames = np.flatnonzero(np.isfinite(np.einsum("ijk->i", xy)))
    if not len(complete_frames):
        raise InputError(
            f"xy needs a frame with a finite position for every player; none of its {len(xy)} "
            "frames has one"
        )
    roles, gaussians, entropies = _align_frames(xy, complete_frames)
    covariances = gaussians[:, [[_XX, _XY], [_XY, _YY]]]
    return Alignment(roles, gaussians[:, :_XX], covariances, entropies)


@compile_kernel
def _align_frames(
    xy: FloatArray, frame_indices: IntArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    frame_count = len(frame_indices)
    role_count = xy.shape[1]
    block_count = -(-frame_count // _BLOCK_SIZE)
    positions = np.zeros((block_count, 2, role_count, _BLOCK_SIZE))  # [block, axis, role, lane]
    prices = np.zeros((block_count, role_count, _BLOCK_SIZE))
    player_by_role = np.empty((frame_count, role_count), np.int8)
    for row, frame_index in enumerate(frame_indices):
        block, lane = divmod(row, _BLOCK_SIZE)
        centroid_x = centroid_y = 0.0
        for player in range(role_count):
            centroid_x += xy[frame_index, player, 0] / role_count
            centroid_y += xy[frame_index, player, 1] / role_count
        for player in range(role_count):
            positions[block, 0, player, lane] = xy[frame_index, player, 0] - centroid_x
            positions[block, 1, player, lane] = xy[frame_index, player, 1] - centroid_y
            player_by_role[row, player] = player

    entropies = np.empty(MAX_ITERATIONS)
    gaussians = _fit_gaussians(positions, frame_count)
    for iteration in range(MAX_ITERATIONS):
        determinants = gaussians[:, _XX] * gaussians[:, _YY] - gaussians[:, _XY] ** 2
        entropies[iteration] = np.sum(np.log(2 * np.pi * np.e) + np.log(determinants) / 2)
        if not _reassign_roles(positions, player_by_role, prices, gaussians):
            break
        gaussians = _fit_gaussians(positions, frame_count)

    roles = np.full(xy.shape[:2], -1, np.int64)
    for row, frame_index in enumerate(frame_indices):
        for role in range(role_count):
            roles[frame_index, player_by_role[row, role]] = role
    return roles, gaussians, entropies[: iteration + 1].copy()


@compile_kernel
def _fit_gaussians(positions: FloatArray, frame_count: int) -> FloatArray:
    role_count = positions.shape[2]
    sums = np.zeros((role_count, 5, _BLOCK_SIZE))
    for block in range(len(positions)):
        for role in range(role_count):
            for lane in range(_BLOCK_SIZE):
                x, y = positions[block, 0, role, lane], positions[block, 1, role, lane]
                sums[role, _X, lane] += x
                sums[role, _Y, lane] += y
                sums[role, _XX, lane] += x * x
                sums[role, _XY, lane] += x * y
                sums[role, _YY, lane] += y * y
    gaussians = np.empty((role_count, 5))
    for role in range(role_count):
        x, y, xx, xy, yy = sums[role].sum(axis=1) / frame_count
        variance_x, variance_y = xx - x * x + MIN_VARIANCE_M2, yy - y * y + MIN_VARIANCE_M2
        gaussians[role] = x, y, variance_x, xy - x * y, variance_y
    return gaussians


@compile_kernel
def _reassign_roles(
    positions: FloatArray, player_by_role: IntArray, prices: FloatArray, gaussians: FloatArray
) -> bool:
    """Reorder each frame's players optimally for `gaussians`, and return whether any moved."""
    frame_count, role_count = player_by_role.shape
    block_costs = np.empty((role_count, role_count, _BLOCK_SIZE))
    price_decreases = np.empty(_BLOCK_SIZE)
    frame_costs = np.empty((role_count, role_count))
    frame_prices = np.zeros(role_count)
    old_positions = np.empty((2, role_count))
    old_players = np.empty(role_count, np.int8)
    links, paths = allocate_workspace(role_count)
    has_moved = False
    for block in range(len(positions)):
        _compute_block_costs(positions[block], gaussians, block_costs)
        for _ in range(_MAX_RELAXATIONS):
            if not _relax_prices(block_costs, prices[block], price_decreases):
                break
        for lane in range(min(_BLOCK_SIZE, frame_count - block * _BLOCK_SIZE)):
            if price_decreases[lane] <= _COST_TOLERANCE:
                continue
            row = block * _BLOCK_SIZE + lane
            for role in range(role_count):
                old_positions[0, role] = positions[block, 0, role, lane]
                old_positions[1, role] = positions[block, 1, role, lane]
                old_players[role] = player_by_role[row, role]
                frame_prices[role] = prices[block, role, lane]
                for new_role in range(role_count):
                    frame_costs[role, new_role] = block_costs[role, new_role, lane]
            solve_assignment_from_prices(frame_costs, frame_prices, links, paths)
            gain = 0.0
            for role in range(role_count):
                gain += frame_costs[role, role] - frame_costs[role, links[COLUMN_BY_ROW, role]]
                prices[block, role, lane] = frame_prices[role]
            if gain > _COST_TOLERANCE:
                has_moved = True
                for role in range(role_count):
                    new_role = links[COLUMN_BY_ROW, role]
                    positions[block, 0, new_role, lane] = old_positions[0, role]
                    positions[block, 1, new_role, lane] = old_positions[1, role]
                    player_by_role[row, new_role] = old_players[role]
    return has_moved


@compile_kernel
def _compute_block_costs(positions: FloatArray, gaussians: FloatArray, costs: FloatArray) -> None:
    """Fill `costs` as [current role, new role, lane]."""
    for new_role in range(len(gaussians)):
        form = build_mahalanobis_form(gaussians, new_role)
        for role in range(len(gaussians)):
            for lane in range(_BLOCK_SIZE):
                x, y = positions[0, role, lane], positions[1, role, lane]
                costs[role, new_role, lane] = compute_mahalanobis_cost(form, x, y)


@compile_kernel
def _relax_prices(costs: FloatArray, prices: FloatArray, price_decreases: FloatArray) -> bool:
    """Run one Bellman–Ford pass over a block, and return whether any price decreased.

    If no price of a frame decreases, no cycle of swaps has negative cost, so its order is optimal.
    """
    price_decreases[:] = 0
    for new_role in range(len(prices)):
        for role in range(len(prices)):
            for lane in range(_BLOCK_SIZE):
                bound = costs[role, new_role, lane] - costs[role, role, lane] + prices[role, lane]
                price_decreases[lane] += max(0.0, prices[new_role, lane] - bound)
                prices[new_role, lane] = min(prices[new_role, lane], bound)
    return bool(price_decreases.max() > _COST_TOLERANCE)


@compile_inline_kernel
def build_mahalanobis_form(gaussians: FloatArray, role: int) -> MahalanobisForm:
    xx, xy, yy = gaussians[role, _XX], gaussians[role, _XY], gaussians[role, _YY]
    scale = 1 / (xx * yy - xy * xy)
    return gaussians[role, _X], gaussians[role, _Y], yy * scale, -2 * xy * scale, xx * scale


@compile_inline_kernel
def compute_mahalanobis_cost(form: MahalanobisForm, x: float, y: float) -> float:
    """Return the squared Mahalanobis distance of (x, y).

    Every role is filled once, so the Gaussians' normalising constants do not affect an assignment.
    """
    dx, dy = x - form[_X], y - form[_Y]
    return dx * (form[_XX] * dx + form[_XY] * dy) + form[_YY] * dy * dy
