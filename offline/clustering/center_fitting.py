"""Fitting of a center's vertices, to minimise its maximum distance from a cluster's curves.

Each point of the curves is matched to a *parameter* along the center, where vertex v has parameter
v. For a fixed matching, the problem is a linear minimax fit, which Lawson's iteratively reweighted
least squares solves. The caller alternates matching and fitting.
"""

from typing import Final

import numpy as np

from touchline.offline.clustering.curves import Axes, PackedCurves, get_curve
from touchline.offline.clustering.geometry import project_onto_edge
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, compile_nogil_kernel

REGULARIZATION: Final = 1e-9  # It keeps a vertex with no matched point where it is.
MIN_WEIGHT: Final = 1e-6


@compile_nogil_kernel
def fit_center(
    center: FloatArray, curves: PackedCurves, members: IntArray, reweighting_count: int
) -> FloatArray:
    """Match the curves `members` to `center` once, and return the refitted center."""
    points, parameters = _match_curves(center, curves, members)
    weights = np.ones(len(parameters))
    center = _solve_least_squares(center, points, parameters, weights, curves.axes)
    for _ in range(reweighting_count):
        for index, parameter in enumerate(parameters):
            weights[index] *= np.sqrt(
                _compute_squared_residual(points, index, center, parameter, curves.axes)
            )
        if weights.max() == 0:
            break
        weights /= weights.max()
        is_active = weights > MIN_WEIGHT
        points = points[is_active]
        parameters = parameters[is_active]
        weights = weights[is_active]
        center = _solve_least_squares(center, points, parameters, weights, curves.axes)
    return center


@compile_nogil_kernel
def insert_vertex(center: FloatArray, curves: PackedCurves, members: IntArray) -> FloatArray:
    """Return `center` with a new vertex at the point that has the largest residual."""
    points, parameters = _match_curves(center, curves, members)
    residuals = [
        _compute_squared_residual(points, index, center, parameters[index], curves.axes)
        for index in range(len(parameters))
    ]
    worst = np.argmax(np.array(residuals))
    vertex = _find_edge(center, parameters[worst]) + 1
    return np.concatenate((center[:vertex], points[worst : worst + 1], center[vertex:]))


@compile_inline_kernel
def _find_edge(center: FloatArray, parameter: float) -> int:
    return min(int(parameter), len(center) - 2)


@compile_inline_kernel
def _compute_squared_residual(
    points: FloatArray, index: int, center: FloatArray, parameter: float, axes: Axes
) -> float:
    edge = _find_edge(center, parameter)
    residual = 0.0
    for axis in range(len(axes)):
        delta = center[edge + 1, axis] - center[edge, axis]
        residual += (points[index, axis] - center[edge, axis] - (parameter - edge) * delta) ** 2
    return residual


@compile_kernel
def _match_curves(
    center: FloatArray, curves: PackedCurves, members: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return points of the curves `members`, and the parameter of each along `center`."""
    capacity = sum([len(get_curve(curves, index)) + len(center) for index in members])
    points = np.empty((capacity, center.shape[1]))
    parameters = np.empty(capacity)
    count = 0
    for member in members:
        curve = get_curve(curves, member)
        count += _match_curve(center, curve, points[count:], parameters[count:], curves.axes)
    return points[:count], parameters[:count]


@compile_kernel
def _match_curve(
    center: FloatArray, curve: FloatArray, points: FloatArray, parameters: FloatArray, axes: Axes
) -> int:
    """Match `curve` monotonically to the edges of `center`, at the least sum of squares.

    Write the matches to `points` and `parameters`, and return their number. Besides the vertices
    of `curve`, one point on it is matched to each inner vertex of `center`.
    """
    edge_count = len(center) - 1
    last = len(curve) - 1
    if last == 0:
        points[: len(center)] = curve[0]
        parameters[: len(center)] = np.arange(len(center))
        return len(center)

    costs = np.full(edge_count, np.inf)
    costs[0] = 0.0
    # This is true where the best matching enters `edge` between points `index - 1` and `index`.
    enters_edge = np.zeros((len(curve), edge_count), np.bool_)
    for index in range(1, len(curve)):
        entry_cost = np.inf
        for edge in range(edge_count):
            enters_edge[index, edge] = entry_cost < costs[edge]
            cost = min(entry_cost, costs[edge])
            entry_cost = cost + project_onto_edge(center, edge + 1, curve, index - 1, axes)[1]
            costs[edge] = cost + project_onto_edge(curve, index, center, edge, axes)[1]

    count = len(curve)
    points[:count] = curve
    parameters[0] = 0.0
    parameters[last] = edge_count
    edge = edge_count - 1
    for index in range(last, 0, -1):
        if index < last:
            parameters[index] = edge + project_onto_edge(curve, index, center, edge, axes)[0]
        while enters_edge[index, edge]:
            fraction = project_onto_edge(center, edge, curve, index - 1, axes)[0]
            points[count] = curve[index - 1] + fraction * (curve[index] - curve[index - 1])
            parameters[count] = edge
            edge -= 1
            count += 1
    return count


@compile_kernel
def _solve_least_squares(
    center: FloatArray, points: FloatArray, parameters: FloatArray, weights: FloatArray, axes: Axes
) -> FloatArray:
    regularization = REGULARIZATION * weights.sum()
    normal_matrix = regularization * np.eye(len(center))
    right_side = regularization * center
    for index, parameter in enumerate(parameters):
        edge = _find_edge(center, parameter)
        fraction = parameter - edge
        start_weight = weights[index] * (1 - fraction)
        end_weight = weights[index] * fraction
        normal_matrix[edge, edge] += start_weight * (1 - fraction)
        normal_matrix[edge, edge + 1] += start_weight * fraction
        normal_matrix[edge + 1, edge] += start_weight * fraction
        normal_matrix[edge + 1, edge + 1] += end_weight * fraction
        for axis in range(len(axes)):
            right_side[edge, axis] += start_weight * points[index, axis]
            right_side[edge + 1, axis] += end_weight * points[index, axis]
    return np.ascontiguousarray(np.linalg.solve(normal_matrix, right_side))
