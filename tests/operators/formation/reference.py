"""Role alignment as the paper states it, in NumPy and SciPy."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def align_roles(xy):
    """Return the roles and the number of iterations."""
    xy = xy - xy.mean(axis=1, keepdims=True)
    roles = np.tile(np.arange(xy.shape[1]), (len(xy), 1))
    previous_roles = None
    iteration_count = 0
    while not np.array_equal(roles, previous_roles):
        by_role = np.take_along_axis(xy, roles.argsort(axis=1)[..., None], axis=1)
        covariances = [np.cov(positions.T, bias=True) for positions in by_role.swapaxes(0, 1)]
        precisions = np.linalg.inv(covariances + 1e-6 * np.eye(2))
        dx, dy = (xy[:, :, None, axis] - by_role[..., axis].mean(axis=0) for axis in (0, 1))
        costs = (
            precisions[:, 0, 0] * dx * dx
            + 2 * precisions[:, 0, 1] * dx * dy
            + precisions[:, 1, 1] * dy * dy
        )
        previous_roles = roles
        roles = np.array([linear_sum_assignment(frame_costs)[1] for frame_costs in costs])
        iteration_count += 1
    return roles, iteration_count
