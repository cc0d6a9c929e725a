"""The matrix of pairwise distances between curves."""

from collections.abc import Callable, Iterable
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from touchline.offline.clustering.curves import PackedCurves, pack_curves
from touchline.offline.clustering.frechet.continuous import compute_continuous_distances
from touchline.offline.clustering.frechet.discrete import compute_discrete_distances
from touchline.offline.clustering.frechet.hausdorff import compute_hausdorff_distances
from touchline.offline.clustering.parallel import map_in_parallel
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError, check_choice

MAX_CURVES: Final = 15_000  # The matrix then takes 1.8 GB.
_TASK_COUNT: Final = 64
_ROW_FUNCTIONS: Final[dict[str, Callable[[PackedCurves, int, IntArray], FloatArray]]] = {
    "discrete": compute_discrete_distances,
    "continuous": compute_continuous_distances,
    "hausdorff": compute_hausdorff_distances,
}


def frechet_matrix(curves: Iterable[ArrayLike], *, kind: str = "discrete") -> FloatArray:
    """Compute the distance between every pair of curves, on all cores.

    Parameters
    ----------
    curves : iterable of array_like, each of shape (n_points, n_axes)
        At most 15,000 curves. They can differ in `n_points`, but not in `n_axes`.
    kind : {"discrete", "continuous", "hausdorff"}, default "discrete"
        The discrete Fréchet distance, which couples the curves' points in order; the continuous
        Fréchet distance, which also uses the edges between them, to a relative error of 1e-11; or
        the Hausdorff distance between the sets of points, which ignores their order.

    Returns
    -------
    ndarray of float64, shape (n_curves, n_curves)
        The symmetric distance matrix, in the unit of the coordinates.

    Examples
    --------
    >>> import touchline
    >>> curves = [[[0, 0], [8, 0]], [[0, 3], [4, 3], [8, 3]]]
    >>> touchline.frechet_matrix(curves).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    >>> touchline.frechet_matrix(curves, kind="continuous").tolist()
    [[0.0, 3.0], [3.0, 0.0]]
    """
    check_choice("kind of distance", kind, _ROW_FUNCTIONS)
    compute_row = _ROW_FUNCTIONS[kind]
    packed = pack_curves(curves)
    indices_by_length = np.argsort(np.diff(packed.offsets))
    curve_count = len(indices_by_length)
    if curve_count > MAX_CURVES:
        raise InputError(f"frechet_matrix accepts at most {MAX_CURVES} curves; got {curve_count}")
    distances = np.zeros((curve_count, curve_count))

    def fill_rows(first_rank: int) -> None:
        # A row's cost grows with its rank, so each task takes ranks from the whole range.
        for rank in range(first_rank, curve_count, _TASK_COUNT):
            index = indices_by_length[rank]
            shorter = indices_by_length[:rank]
            distances[index, shorter] = distances[shorter, index] = compute_row(
                packed, index, shorter
            )

    map_in_parallel(fill_rows, range(min(curve_count, _TASK_COUNT)))
    return distances


def normalize_by_median(distances: FloatArray) -> FloatArray:
    """Divide by the off-diagonal median, so that an opening cost is independent of the unit."""
    off_diagonal = distances[np.tri(len(distances), k=-1, dtype=np.bool_)]
    scale = (np.median(off_diagonal) or off_diagonal.max()) if off_diagonal.size else 0.0
    return distances / (scale or 1.0)
