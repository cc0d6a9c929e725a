"""Slow, direct implementations of the space kernels, to compare them with."""

import numba
import numpy as np
from numba.extending import register_jitable

from touchline.operators.space.motion_models import load_bundled_reach

SEARCH_TIMES_S = np.concatenate((np.arange(0, 350) / 100, np.arange(35, 1000) / 10))


def compute_cell_centres(pitch=(105, 68), cell_m=1.0):
    x, y = (
        ((np.arange(round(extent_m / cell_m)) + 0.5) / round(extent_m / cell_m) - 0.5) * extent_m
        for extent_m in pitch
    )
    return np.stack(np.meshgrid(x, y), axis=-1)


def clamp_speed(velocity, top_speed_mps):
    speed_mps = np.linalg.norm(velocity, axis=1, keepdims=True)
    return velocity * np.minimum(1, top_speed_mps / np.maximum(speed_mps, 1e-12))


def evaluate_model(model, time_s):
    """Return the drift, the radius, and the narrowing along and across the velocity."""
    if model == "taki":
        return time_s, 4.2 * time_s**2 / 2, 0, 0
    if model == "sampled":
        reach = load_bundled_reach()
        drift_s, radius_m, along, across = (
            np.interp(time_s, reach.times_s, curve)
            for curve in (reach.drift_s, reach.radius_m, reach.along, reach.across)
        )
        rate_mps = np.diff(reach.radius_m)[-1] / np.diff(reach.times_s)[-1]
        radius_m += rate_mps * np.maximum(0, time_s - reach.times_s[-1])
        return drift_s, radius_m, along, across
    drift_s = (1 - np.exp(-1.3 * time_s)) / 1.3
    across = 3 * np.exp(-1.3 * time_s) / 7.8**2 if model == "ellipse" else 0
    return drift_s, 7.8 * (time_s - drift_s), 0, across


@register_jitable
def compute_reach_gap(offset, velocity, drift_s, radius_m, along, across):
    """Return at most 0 where `offset` is reached. `offset` and `velocity` are complex numbers."""
    residual = offset - velocity * drift_s
    product = residual * np.conj(velocity)
    narrowing = along * product.real**2 + across * product.imag**2
    return residual.real**2 + residual.imag**2 + narrowing - radius_m**2


@numba.njit(cache=True)
def find_first_reached_index(offsets, velocity, curves):
    """Return the first row of `curves` at which any player reaches a cell at `offsets`."""
    for index in range(len(curves)):
        parameters = curves[index, 0], curves[index, 1], curves[index, 2], curves[index, 3]
        for player in range(len(offsets)):
            if compute_reach_gap(offsets[player], velocity[player], *parameters) <= 0:
                return index
    raise ValueError("no player reaches the cell within SEARCH_TIMES_S")


def compute_cell_owners(xy, velocity, model, pitch=(105, 68), cell_m=1.0):
    """Advance time until some player reaches each cell, then bisect the last interval."""
    centres = compute_cell_centres(pitch, cell_m)
    offsets = (centres.reshape(-1, 1, 2) - xy) @ [1, 1j]
    if model == "voronoi":
        return np.abs(offsets).argmin(axis=1).reshape(centres.shape[:2])
    velocity = clamp_speed(velocity, 15 if model == "taki" else 7.8) @ [1, 1j]

    def compute_gaps(times_s):
        return compute_reach_gap(offsets, velocity, *evaluate_model(model, times_s[:, None]))

    curves = np.column_stack(np.broadcast_arrays(*evaluate_model(model, SEARCH_TIMES_S)))
    indices = np.array([find_first_reached_index(row, velocity, curves) for row in offsets])
    lower_s, upper_s = SEARCH_TIMES_S[np.maximum(0, indices - 1)], SEARCH_TIMES_S[indices]
    for _ in range(12):
        middle_s = (lower_s + upper_s) / 2
        is_reached = compute_gaps(middle_s).min(axis=1) <= 0
        lower_s = np.where(is_reached, lower_s, middle_s)
        upper_s = np.where(is_reached, middle_s, upper_s)
    return compute_gaps(upper_s).argmin(axis=1).reshape(centres.shape[:2])


def compute_areas(owners, player, goal, ball, pitch):
    centres = compute_cell_centres(pitch)[owners == player]
    weights = [np.ones(len(centres))]
    for target in (goal, ball):
        weights.append(1 / (1 + (np.linalg.norm(centres - target, axis=1) / 20) ** 2))
    return np.sum(weights, axis=1) * pitch[0] * pitch[1] / owners.size


def compute_pressure(owners, xy, sides, player, ball, pitch):
    in_disc = np.linalg.norm(compute_cell_centres(pitch) - xy[player], axis=2) <= 5
    team_share = np.mean(sides[owners[in_disc]] == sides[player])
    corners = np.array([(x, y) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]) * pitch
    to_corner_m = np.linalg.norm(corners - xy[player], axis=1).max()
    return 0.7 * (1 - team_share) + 0.3 * (1 - np.linalg.norm(xy[player] - ball) / to_corner_m)


def find_receiver(xy, velocity, carrier, speed_mps, direction, pitch=(105, 68)):
    heading = np.array([np.cos(direction * np.pi / 60), np.sin(direction * np.pi / 60)])
    times_s = np.arange(1, 61) * 0.05
    balls = xy[carrier] + heading * speed_mps * times_s[:, None]
    drift_s, radius_m, _, _ = evaluate_model("fujimura", times_s)
    centres = xy + clamp_speed(velocity, 7.8) * drift_s[:, None, None]
    distances_m = np.linalg.norm(centres - balls[:, None], axis=2)
    distances_m[:, carrier] = np.inf
    is_rolling = np.logical_and.accumulate((np.abs(balls) <= np.array(pitch) / 2).all(axis=1))
    steps = np.flatnonzero(is_rolling & (distances_m.min(axis=1) < radius_m + 0.7))
    return int(distances_m[steps[0]].argmin()) if len(steps) else None
