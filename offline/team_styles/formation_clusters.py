"""Clusters formations by complete linkage on the Earth Mover's Distance."""

from itertools import chain
from typing import Final

import numpy as np
from joblib import Parallel, delayed
from scipy.cluster.hierarchy import cut_tree, linkage

from touchline.offline.formations.heat_maps import RoleMaps, compute_formation_distance_m
from touchline.operators.array_types import IntArray

MAX_SERIAL_FORMATIONS: Final = 40  # Up to this many are compared without starting processes.


def cluster_formations(formations: list[RoleMaps], cluster_count: int, job_count: int) -> IntArray:
    """Return each formation's cluster. Clusters are numbered from 0 by descending size."""
    if len(formations) < 2:
        return np.zeros(len(formations), int)
    parallel = Parallel(job_count if len(formations) > MAX_SERIAL_FORMATIONS else 1)
    distance_rows = parallel(
        delayed(_compute_distances)(formation, formations[index + 1 :])
        for index, formation in enumerate(formations)
    )
    tree = linkage(list(chain(*distance_rows)), "complete")
    labels = cut_tree(tree, min(cluster_count, len(formations))).ravel()
    size_ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return np.asarray(size_ranks[labels])


def _compute_distances(formation: RoleMaps, others: list[RoleMaps]) -> list[float]:
    return [compute_formation_distance_m(formation, other) for other in others]
