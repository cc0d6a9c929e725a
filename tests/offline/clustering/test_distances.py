import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.offline.clustering.reference import (
    compute_all_pairs,
    compute_discrete_frechet,
    compute_hausdorff,
    grid_curves,
    resample_curve,
)
from touchline import InputError, frechet_matrix
from touchline.offline.clustering.frechet.bounds import UNRESOLVED, try_squared_distance_bound
from touchline.offline.clustering.frechet.discrete import MIN_POINTS_FOR_CUTS

PLANE_AXES = (0, 1)


def assert_discrete_matrix_is_exact(curves):
    expected = compute_all_pairs(compute_discrete_frechet, curves)
    np.testing.assert_allclose(frechet_matrix(curves), expected, rtol=1e-14)


@pytest.mark.parametrize("axis_count", [1, 2, 3])
def test_discrete_matrix_is_exact_across_blocks_and_lengths(axis_count):
    rng = np.random.default_rng(axis_count)
    assert_discrete_matrix_is_exact(
        [rng.normal(size=(rng.integers(1, 12), axis_count)).cumsum(0) + 1e6 for _ in range(70)]
    )


@pytest.mark.parametrize("scale", [1e-40, 1e-7, 1, 1e25])
def test_discrete_matrix_is_exact_for_near_ties_at_any_scale(scale):
    rng = np.random.default_rng(0)
    lattice_walks = rng.normal(size=(12, 40, 2)).cumsum(1).round()
    noise = rng.normal(0, 1e-9, lattice_walks.shape)
    assert_discrete_matrix_is_exact(scale * (lattice_walks + noise))


def test_discrete_matrix_is_exact_for_long_curves_by_bounds_and_by_dynamic_program():
    rng = np.random.default_rng(0)
    curves = [
        rng.normal(size=(MIN_POINTS_FOR_CUTS + extra_points, 2)).cumsum(0)
        for extra_points in (9, -200, 0, 1, 2, 3, 4)
    ]
    is_resolved = [
        try_squared_distance_bound(curves[0], other, PLANE_AXES, MIN_POINTS_FOR_CUTS) != UNRESOLVED
        for other in curves[2:]
    ]
    assert 0 < sum(is_resolved) < len(is_resolved)
    assert_discrete_matrix_is_exact(curves)


@given(st.integers(0, 10**6), st.integers(0, 2), st.booleans())
def test_bound_is_exact_or_unresolved(seed, smoothness, has_ties):
    rng = np.random.default_rng(seed)
    curves = [rng.normal(size=(rng.integers(1, 40), 2)) for _ in range(2)]
    for _ in range(smoothness):
        curves = [curve.cumsum(axis=0) for curve in curves]
    if has_ties:
        curves = [curve.round() for curve in curves]
    squared_distance = try_squared_distance_bound(*curves, PLANE_AXES, rng.choice([0, 1, 99]))
    expected = compute_discrete_frechet(*curves) ** 2
    assert squared_distance in (UNRESOLVED, pytest.approx(expected, rel=1e-12))


@given(st.lists(grid_curves, min_size=1, max_size=3))
def test_hausdorff_matrix_matches_definition(curves):
    expected = compute_all_pairs(compute_hausdorff, curves)
    np.testing.assert_allclose(frechet_matrix(curves, kind="hausdorff"), expected)


@given(grid_curves, grid_curves)
def test_continuous_distance_is_limit_of_discrete_distance(first, second):
    continuous = frechet_matrix([first, second], kind="continuous")[0, 1]
    discrete = frechet_matrix([resample_curve(first, 0.01), resample_curve(second, 0.01)])[0, 1]
    assert continuous - 1e-6 <= discrete <= continuous + 0.01


def test_continuous_distance_of_backtracking_is_half_its_length():
    straight = [[0, 0], [10, 0]]
    backtracking = [[0, 0], [8, 0], [2, 0], [10, 0]]
    assert frechet_matrix([straight, backtracking], kind="continuous")[0, 1] == pytest.approx(3)


@pytest.mark.parametrize("invalid_curve", [[], [[0, np.nan]], [[0, 0, 0]], [0, 1]])
def test_invalid_curve_error_names_its_index(invalid_curve):
    with pytest.raises(InputError, match="curve 1"):
        frechet_matrix([[[0, 0]], invalid_curve])
