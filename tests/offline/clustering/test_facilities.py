import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.offline.clustering.reference import compute_optimal_cost
from tests.offline.generators import generate_blobs, load_hurricanes, load_or_library
from touchline import InputError, cluster_quality, facility_location, frechet_matrix
from touchline.offline.clustering.facilities.affinity import Messages
from touchline.offline.clustering.facilities.problem import Problem
from touchline.offline.clustering.facilities.solve import HEURISTICS, METHODS
from touchline.offline.clustering.frechet.matrix import normalize_by_median


@given(
    st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 7), st.sampled_from([1e-6, 1, 1e9])
)
def test_every_method_is_feasible_and_bounded_at_any_scale(
    seed, client_count, facility_count, scale
):
    rng = np.random.default_rng(seed)
    distances = rng.integers(0, 9, (client_count, facility_count)) * scale
    opening_costs = rng.integers(0, 9, facility_count) * scale
    outlier_count = rng.integers(client_count)
    optimum = compute_optimal_cost(distances, opening_costs, outlier_count)
    for method in METHODS:
        result = facility_location(
            distances, opening_costs, outliers=outlier_count, method=method, iterations=200
        )
        served = np.flatnonzero(result.labels >= 0)
        assert len(served) == client_count - outlier_count
        assert set(result.labels[served]) == set(result.exemplars)
        connection_cost = distances[served, result.labels[served]].sum()
        assert result.cost == pytest.approx(connection_cost + opening_costs[result.exemplars].sum())
        assert result.lower_bound <= optimum * (1 + 1e-9)
        if method in ("best", "exact"):
            assert result.cost == pytest.approx(optimum)
            assert result.gap < 1e-6


def test_hurricanes_are_solved_optimally_and_heuristics_come_close(data):
    distances = normalize_by_median(frechet_matrix(load_hurricanes(data)))
    best = facility_location(distances, 5, outliers=60)
    assert len(best.exemplars) == 5
    assert round(best.cost, 4) == round(best.lower_bound, 4) == 98.1687
    results = {
        method: facility_location(distances, 5, outliers=60, method=method, step=0.05, trace=True)
        for method in HEURISTICS
    }
    assert all(result.cost < 1.02 * best.cost for result in results.values())
    assert results["ap"].series["alpha"].shape == (results["ap"].iterations, 280)
    assert 0 < results["lh2"].natural_outliers < 60
    lh1_quality = cluster_quality(results["lh1"], distances, 5)
    lh2_quality = cluster_quality(results["lh2"], distances, 5)
    assert lh2_quality["positive_outliers"] < lh1_quality["positive_outliers"]


def test_or_library_instances_reach_published_optima(data):
    instances = list(load_or_library(data))
    assert instances
    for name, distances, opening_costs, optimum in instances:
        cost = facility_location(distances, opening_costs).cost
        assert cost == pytest.approx(optimum, rel=1e-9), name


@pytest.mark.parametrize("seed", range(4))
def test_best_agrees_with_highs_where_relaxation_has_gap(seed):
    distances = np.random.default_rng(seed).uniform(1, 2, (40, 30))
    best = facility_location(distances, 2, outliers=seed, method="best")
    exact = facility_location(distances, 2, outliers=seed, method="exact")
    assert best.cost == pytest.approx(exact.cost)
    assert best.lower_bound <= exact.cost * (1 + 1e-9)


def test_separated_clusters_are_recovered():
    distances, truth = generate_blobs(1, sigma=0.01)
    quality = cluster_quality(facility_location(distances, 5, outliers=20), distances, 5, truth)
    assert min(quality["v_measure"], quality["jaccard"]) > 0.9


def test_messages_match_their_equations():
    rng = np.random.default_rng(0)
    distances = rng.random((7, 5))
    opening_costs = rng.random(5)
    messages = Messages(Problem(distances, opening_costs, outlier_count=2), damping=0.8)
    alpha = np.zeros((7, 5))
    eta = np.zeros((7, 5))
    chi = np.zeros(7)
    omega = np.zeros(7)
    for _ in range(9):
        for client, facility in np.ndindex(7, 5):
            support = np.delete(np.maximum(eta - distances, 0)[:, facility], client).sum()
            shortfall = max(opening_costs[facility] - support, 0)
            alpha[client, facility] = 0.8 * alpha[client, facility] - 0.2 * shortfall
        for client, facility in np.ndindex(7, 5):
            best_score = max(np.delete((alpha - distances)[client], facility).max(), omega[client])
            eta[client, facility] = 0.8 * eta[client, facility] - 0.2 * best_score
        chi = 0.8 * chi - 0.2 * (alpha - distances).max(axis=1)
        second_largest = np.array([np.sort(np.delete(chi, client))[-2] for client in range(7)])
        omega = 0.8 * omega - 0.2 * second_largest
        messages.send()
    np.testing.assert_allclose([messages.alpha, messages.eta], [alpha, eta], atol=1e-12)


@pytest.mark.parametrize(
    ("distances", "opening_cost", "outlier_count", "expected_message"),
    [
        ([[np.nan]], 1, 0, "distances must be finite"),
        ([[1]], -1, 0, "opening_cost must be finite"),
        ([[1]], 1, 1, "outliers must be from 0 to 0"),
        ([[1]], [1, 2], 0, "opening_cost must be a number"),
    ],
)
def test_invalid_instance_error_names_parameter(
    distances, opening_cost, outlier_count, expected_message
):
    with pytest.raises(InputError, match=expected_message):
        facility_location(distances, opening_cost, outliers=outlier_count)
