"""Roles as heat maps, and the Earth Mover's Distance between two formations.

See section 5.3 of Bialkowski et al.
"""

from typing import Final, NamedTuple

import numpy as np
import ot
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from touchline.operators.array_types import FloatArray

CELL_SIZE_M: Final = 5.0
GRID_SIZE: Final = 15  # The grid is a square of this many cells, centred on the team's centroid.
HALF_EXTENT_M: Final = CELL_SIZE_M * GRID_SIZE / 2
_COORDINATES_M: Final = (np.arange(GRID_SIZE) + 0.5) * CELL_SIZE_M - HALF_EXTENT_M
CELL_CENTRES: Final = np.stack(np.meshgrid(_COORDINATES_M, _COORDINATES_M), axis=-1).reshape(-1, 2)
_CELL_DISTANCES_M: Final = cdist(CELL_CENTRES, CELL_CENTRES)
_MASS_TOLERANCE: Final = 1e-12


class RoleMaps(NamedTuple):
    means: FloatArray  # [role, x or y]
    maps: FloatArray  # [role, cell]; each role's map sums to 1

    def reorder_roles(self, reference_means: FloatArray) -> RoleMaps:
        """Return the roles in the order that best matches `reference_means`."""
        _, order = linear_sum_assignment(cdist(reference_means, self.means, "sqeuclidean"))
        return RoleMaps(self.means[order], self.maps[order])


def build_role_maps(offsets: FloatArray) -> RoleMaps:
    """Build a histogram for each role from [frame, role, x or y] offsets from the centroid."""
    maps = []
    for role_offsets in offsets.swapaxes(0, 1):
        seen_offsets = role_offsets[~np.isnan(role_offsets[:, 0])]
        columns, rows = np.clip((seen_offsets + HALF_EXTENT_M) // CELL_SIZE_M, 0, GRID_SIZE - 1).T
        cells = (rows * GRID_SIZE + columns).astype(int)
        maps.append(np.bincount(cells, minlength=GRID_SIZE**2) / len(cells))
    return RoleMaps(np.nanmean(offsets, axis=0), np.array(maps))


def compute_formation_distance_m(first: RoleMaps, second: RoleMaps) -> float:
    """Return the sum of the Earth Mover's Distances between corresponding roles."""
    total_m = 0.0
    # Mass that two maps share need not move, so only their difference is transported.
    for surplus in first.maps - second.reorder_roles(first.means).maps:
        sources = np.flatnonzero(surplus > _MASS_TOLERANCE)
        sinks = np.flatnonzero(surplus < -_MASS_TOLERANCE)
        if len(sources) and len(sinks):
            distances_m = _CELL_DISTANCES_M[sources[:, None], sinks]
            flows = ot.emd(surplus[sources], -surplus[sinks], distances_m, center_dual=False)
            total_m += float(np.vdot(flows, distances_m))
    return total_m
