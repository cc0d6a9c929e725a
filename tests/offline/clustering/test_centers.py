from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.offline.clustering.reference import grid_curves
from tests.offline.generators import generate_planted_curves
from touchline import InputError, frechet_matrix, kl_center
from touchline.offline.clustering.simplify import (
    simplify_curve,
    simplify_greedily,
    simplify_min_link,
)

PLANE_AXES = (0, 1)


def compute_distance(first, second):
    return frechet_matrix([first, second], kind="continuous")[0, 1]


def compute_center_distances(curves, centers):
    """Return the distances, indexed by [curve, center]."""
    return frechet_matrix([*curves, *centers], kind="continuous")[: len(curves), len(curves) :]


@given(grid_curves.filter(lambda curve: len(curve) > 1), st.sampled_from([0.31, 0.83, 1.7]))
def test_simplifications_are_within_max_error_and_min_link_is_minimal(curve, max_error):
    greedy = simplify_greedily(curve, max_error, 9, PLANE_AXES)
    min_link = simplify_min_link(curve, max_error, 9, PLANE_AXES)
    assert compute_center_distances([curve], [greedy, min_link]).max() <= max_error + 1e-6

    last = len(curve) - 1
    valid_links = {
        (start, end)
        for start, end in combinations(range(len(curve)), 2)
        if compute_distance(curve[start : end + 1], curve[[start, end]]) <= max_error
    }
    assert len(min_link) == min(
        2 + size
        for size in range(last)
        for inner_vertices in combinations(range(1, last), size)
        if valid_links.issuperset(pairwise([0, *inner_vertices, last]))
    )


@pytest.mark.parametrize("seed", range(10))
def test_simplifications_meet_their_approximation_factors(seed):
    (curve,), (center,) = generate_planted_curves(seed, 1, 61, 1, 6, vertex_noise=0)
    for min_link, factor in ((False, 2), (True, 4)):
        simplified = simplify_curve(curve, 6, min_link, PLANE_AXES)
        assert len(simplified) <= 6
        assert compute_distance(curve, simplified) <= factor * compute_distance(curve, center)


@given(st.lists(grid_curves, min_size=1, max_size=5), st.integers(1, 3), st.integers(2, 4))
def test_radius_is_exact_and_improvement_never_raises_it(curves, k, max_vertices):
    initial = kl_center(curves, k, max_vertices, improve=False)
    improved = kl_center(curves, k, max_vertices, improve=True)
    for result in (initial, improved):
        assert len(result.centers) <= k
        assert max(map(len, result.centers)) <= max_vertices
        distances = compute_center_distances(curves, result.centers)
        assert result.radius == pytest.approx(distances.min(axis=1).max(), abs=1e-6)
        assigned_distances = distances[range(len(curves)), result.labels]
        assert result.radius == pytest.approx(assigned_distances.max(), abs=1e-6)
    assert improved.radius <= initial.radius + 1e-6


def test_exact_selection_is_optimal_and_farthest_first_is_within_twice():
    curves = list(np.random.default_rng(0).normal(size=(9, 3, 2)))
    distances = frechet_matrix(curves, kind="continuous")
    optimum = min(distances[:, centers].min(axis=1).max() for centers in combinations(range(9), 3))
    exact = kl_center(curves, 3, 3, selection="exact", improve=False)
    assert exact.radius == pytest.approx(optimum)
    assert kl_center(curves, 3, 3, improve=False).radius <= 2 * optimum


@pytest.fixture(scope="module")
def planted_instance():
    """Return curves, and their radius around the centers that they were generated from."""
    curves, centers = generate_planted_curves(7, 60, 80, 4, 6)
    return curves, max(compute_center_distances([curve], centers).min() for curve in curves)


@pytest.mark.parametrize("simplification", ["greedy", "min_link"])
@pytest.mark.parametrize("selection", ["farthest", "exact"])
def test_kl_center_approaches_planted_radius(planted_instance, simplification, selection):
    curves, planted_radius = planted_instance
    result = kl_center(curves, 4, 6, simplification=simplification, selection=selection)
    assert result.radius <= 1.2 * planted_radius


def test_kl_center_error_names_invalid_values():
    with pytest.raises(InputError, match="k=0, max_vertices=8"):
        kl_center([[[0, 0]]], 0, 8)
