"""(k, ℓ)-center clustering (section 6.4): simplify each curve, select k, and refit those."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import ArrayLike

from touchline.offline.clustering.center_fitting import fit_center, insert_vertex
from touchline.offline.clustering.curves import PackedCurves, get_curve, pack_curves
from touchline.offline.clustering.frechet.continuous import (
    FINE_TOLERANCE,
    compute_frechet_distance,
    is_within_distance,
)
from touchline.offline.clustering.frechet.matrix import frechet_matrix
from touchline.offline.clustering.parallel import map_in_parallel
from touchline.offline.clustering.simplify import simplify_curve
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError, check_choice
from touchline.operators.jit import compile_nogil_kernel

MAX_EXACT_CURVES: Final = 200
ASSIGNMENT_TOLERANCE: Final = 0.02
SELECTION_TOLERANCE: Final = 1e-6
# A center is fitted to this many of its farthest curves, and to as many from the whole cluster.
SAMPLE_SIZE: Final = 16
CONVERGENCE_RATIO: Final = 0.99  # A cluster has converged if a round keeps this much of its radius.
MAX_ROUNDS: Final = 12
# In the first rounds, fitting also restarts from the simplifications of the nearest curves.
RESTART_COUNT: Final = 2
RESTART_ROUNDS: Final = 2
# Plain least squares finds the shape first. Later fits give more weight to the worst points.
REWEIGHTING_SCHEDULE: Final = (0, 0, 0, 2, 6, 12)


@dataclass(frozen=True)
class Centers:
    """The result of `kl_center`.

    Attributes
    ----------
    centers : list of ndarray, each of shape (n_vertices, n_axes)
        At most `k` curves, each of at most `max_vertices` vertices.
    labels : ndarray of int, shape (n_curves,)
        The index in `centers` of each curve's nearest center.
    radius : float
        The maximum continuous Fréchet distance from a curve to its center, in the unit of the
        coordinates.
    """

    centers: list[FloatArray]
    labels: IntArray
    radius: float


def kl_center(
    curves: Iterable[ArrayLike],
    k: int,
    max_vertices: int,
    *,
    simplification: str = "greedy",
    selection: str = "farthest",
    improve: bool = True,
) -> Centers:
    """Cluster curves around at most `k` simple center curves, with a small maximum distance.

    This is the (k, ℓ)-center problem under the continuous Fréchet distance, from chapter 6 of
    M. Horton, Algorithms for the Analysis of Spatio-Temporal Data from Team Sports, 2018. It needs
    no distance matrix, and leaves no outliers.

    Parameters
    ----------
    curves : iterable of array_like, each of shape (n_points, n_axes)
        The curves. They can differ in `n_points`, but not in `n_axes`.
    k : int
        The maximum number of centers, at least 1.
    max_vertices : int
        The maximum number of vertices of a center (ℓ), at least 2.
    simplification : {"greedy", "min_link"}, default "greedy"
        How each curve is reduced to a candidate center: by extending each link as far as
        possible, or by the slower search for the fewest of the curve's own vertices.
    selection : {"farthest", "exact"}, default "farthest"
        How `k` candidates are selected: by farthest-first traversal, a 2-approximation, or by
        integer programming, for at most 200 curves.
    improve : bool, default True
        Whether to refit the selected centers to their clusters, which never raises the radius.

    Returns
    -------
    Centers
        The `centers`, each curve's index into them in `labels`, and the `radius`.

    Examples
    --------
    >>> import touchline
    >>> curves = [[[0, y], [10, y]] for y in (0, 2, 20, 22)]
    >>> result = touchline.kl_center(curves, k=2, max_vertices=2)
    >>> result.labels.tolist(), round(result.radius, 3)
    ([0, 0, 1, 1], 1.0)
    """
    check_choice("simplification", simplification, ("greedy", "min_link"))
    check_choice("selection", selection, ("farthest", "exact"))
    packed = pack_curves(curves)
    curve_count = len(packed.offsets) - 1
    if curve_count < 1 or k < 1 or max_vertices < 2:
        raise InputError(
            "kl_center requires at least one curve, k >= 1 and max_vertices >= 2; "
            f"got {curve_count} curves, k={k}, max_vertices={max_vertices}"
        )
    if selection == "exact" and curve_count > MAX_EXACT_CURVES:
        raise InputError(
            f"selection='exact' accepts at most {MAX_EXACT_CURVES} curves; got {curve_count}: "
            "use 'farthest'"
        )
    min_link = simplification == "min_link"
    candidates = map_in_parallel(
        lambda index: simplify_curve(get_curve(packed, index), max_vertices, min_link, packed.axes),
        range(curve_count),
    )
    select_centers = _select_exactly if selection == "exact" else _select_farthest_first
    distances_by_center = select_centers(candidates, k)
    centers = [candidates[index] for index in distances_by_center]
    labels: IntArray = np.argmin([*distances_by_center.values()], axis=0)
    if improve:
        centers, labels = _improve_centers(packed, candidates, centers, labels, max_vertices)
    labels, _ = _assign_curves(packed, pack_curves(centers), labels)
    used_labels, labels = np.unique(labels, return_inverse=True)
    centers = [centers[label] for label in used_labels]
    radius = max(
        _compute_radius(center, packed, np.flatnonzero(labels == label), np.inf)
        for label, center in enumerate(centers)
    )
    return Centers(centers, labels, radius)


def _select_farthest_first(candidates: list[FloatArray], k: int) -> dict[int, FloatArray]:
    """Select by Gonzalez's rule. Map each selected index to its distances to all candidates."""
    packed = pack_curves(candidates)
    selected: dict[int, FloatArray] = {}
    min_distances = np.full(len(candidates), np.inf)
    while len(selected) < k:
        farthest = int(min_distances.argmax())
        if farthest in selected or min_distances[farthest] == 0:
            break
        selected[farthest] = _compute_center_distances(packed, get_curve(packed, farthest))
        min_distances = np.minimum(min_distances, selected[farthest])
    return selected


def _select_exactly(candidates: list[FloatArray], k: int) -> dict[int, FloatArray]:
    """Bisect for the least radius at which `k` candidates cover all the others.

    Map each selected index to its distances to all candidates.
    """
    from scipy.optimize import Bounds, LinearConstraint, milp  # SciPy is slow to import.

    distances = frechet_matrix(candidates, kind="continuous")
    ones = np.ones(len(candidates))
    radii = np.unique(distances)
    selected = [0]
    while len(radii):
        middle = len(radii) // 2
        coverage = LinearConstraint(distances <= radii[middle], lb=1)
        solution = milp(ones, integrality=ones, bounds=Bounds(0, 1), constraints=coverage)
        cover = np.flatnonzero(solution.x > 0.5)
        if len(cover) <= k:
            selected = cover.tolist()
            radii = radii[:middle]
        else:
            radii = radii[middle + 1 :]
    return {index: distances[index] for index in selected}


def _improve_centers(
    curves: PackedCurves,
    candidates: list[FloatArray],
    centers: list[FloatArray],
    labels: IntArray,
    max_vertices: int,
) -> tuple[list[FloatArray], IntArray]:
    """Alternate between assigning the curves and refitting the centers, until none changes."""
    converged_clusters: set[bytes] = set()

    def refit_center(center: FloatArray, members: IntArray, restart_count: int) -> FloatArray:
        """Return `center` itself unless a fit lowers its radius. `members` is farthest first."""
        cluster_key = np.sort(members).tobytes()
        if not len(members) or cluster_key in converged_clusters:
            return center
        radius = initial_radius = _compute_radius(center, curves, members, np.inf)
        restarts = [candidates[index] for index in members[::-1][:restart_count]]
        sample = np.union1d(members[:SAMPLE_SIZE], members[:: 1 + len(members) // SAMPLE_SIZE])
        for initial_center in (center, *restarts):
            for fit in _generate_fits(initial_center, curves, sample, max_vertices):
                if (fit_radius := _compute_radius(fit, curves, members, radius)) < radius:
                    center = fit
                    radius = fit_radius
        if radius >= CONVERGENCE_RATIO * initial_radius:
            converged_clusters.add(cluster_key)
        return center

    for round_index in range(MAX_ROUNDS):
        labels, distances = _assign_curves(curves, pack_curves(centers), labels)
        farthest_first = np.argsort(-distances)
        restart_count = RESTART_COUNT if round_index < RESTART_ROUNDS else 0
        tasks = [
            (center, farthest_first[labels[farthest_first] == label], restart_count)
            for label, center in enumerate(centers)
        ]
        new_centers = map_in_parallel(lambda task: refit_center(*task), tasks)
        if all(new is old for new, old in zip(new_centers, centers, strict=True)):
            break
        centers = new_centers
    return centers, labels


def _generate_fits(
    center: FloatArray, curves: PackedCurves, members: IntArray, max_vertices: int
) -> Iterator[FloatArray]:
    """Grow `center` to at most twice its vertices, and yield each of its reweighted fits."""
    if len(center) == 1:
        center = np.repeat(center, 2, axis=0)
    for _ in range(min(max_vertices - len(center), len(center))):
        center = insert_vertex(fit_center(center, curves, members, 0), curves, members)
    for reweighting_count in REWEIGHTING_SCHEDULE:
        center = fit_center(center, curves, members, reweighting_count)
        if reweighting_count:
            yield center


@compile_nogil_kernel
def _compute_radius(
    center: FloatArray, curves: PackedCurves, members: IntArray, max_radius: float
) -> float:
    """Return the maximum distance from `center` to `members`, or infinity above `max_radius`."""
    radius = 0.0
    for member in members:
        curve = get_curve(curves, member)
        if radius <= max_radius and not is_within_distance(curve, center, radius, curves.axes):
            radius = compute_frechet_distance(
                curve, center, max_radius, FINE_TOLERANCE, curves.axes
            )
    return radius


@compile_nogil_kernel
def _compute_center_distances(curves: PackedCurves, center: FloatArray) -> FloatArray:
    distances = np.empty(len(curves.offsets) - 1)
    for index in range(len(distances)):
        distances[index] = compute_frechet_distance(
            get_curve(curves, index), center, np.inf, SELECTION_TOLERANCE, curves.axes
        )
    return distances


@compile_nogil_kernel
def _assign_curves(
    curves: PackedCurves, centers: PackedCurves, previous_labels: IntArray
) -> tuple[IntArray, FloatArray]:
    """Return each curve's nearest center, and its distance to within ASSIGNMENT_TOLERANCE.

    Given the distance to the previous center, one decision rules out most of the other centers.
    """
    axes = curves.axes
    labels = previous_labels.copy()
    distances = np.empty(len(labels))
    for index, previous_label in enumerate(previous_labels):
        curve = get_curve(curves, index)
        distances[index] = compute_frechet_distance(
            curve, get_curve(centers, previous_label), np.inf, ASSIGNMENT_TOLERANCE, axes
        )
        for label in range(len(centers.offsets) - 1):
            center = get_curve(centers, label)
            if label != previous_label and is_within_distance(
                curve, center, distances[index], axes
            ):
                best_distance = compute_frechet_distance(
                    curve, get_curve(centers, labels[index]), np.inf, FINE_TOLERANCE, axes
                )
                distance = compute_frechet_distance(
                    curve, center, best_distance, FINE_TOLERANCE, axes
                )
                if distance < best_distance:
                    labels[index] = label
                    distances[index] = distance
    return labels, distances
