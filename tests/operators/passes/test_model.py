import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.matches import generate_players
from touchline import InputError, completion_probability
from touchline.operators.passes.model import load_default_model
from touchline.operators.passes.rating.rule import apply_rating_rule

ATTACKING = np.arange(22) < 11


@given(st.integers(0, 10**6))
def test_completion_probability_covers_visible_teammates_and_is_mirror_symmetric(seed):
    xy, velocity = generate_players(seed)
    xy[7] = np.nan
    probabilities = completion_probability(xy, velocity, ATTACKING, 2)
    is_valid = (probabilities > 0) & (probabilities < 1)
    assert np.flatnonzero(is_valid).tolist() == [0, 1, 3, 4, 5, 6, 8, 9, 10]
    assert np.isnan(probabilities).sum() == 13
    mirrored = completion_probability(xy * [1, -1], velocity * [1, -1], ATTACKING, 2)
    assert mirrored == pytest.approx(probabilities, nan_ok=True)


def test_opponent_in_lane_lowers_completion_probability():
    def predict_completion(opponent_xy):
        xy = [(0, 0), (15, 0), opponent_xy]
        return completion_probability(xy, np.zeros((3, 2)), [True, True, False], 0)[1]

    assert predict_completion((10, 0.3)) < predict_completion((10, 12)) - 0.1


def test_completion_probability_rejects_defender_as_passer():
    with pytest.raises(InputError, match=r"`passer`.*got 15"):
        completion_probability(*generate_players(0), ATTACKING, 15)


@pytest.mark.parametrize(
    ("is_complete", "probability", "threat_before", "threat_after", "expected_rating"),
    [
        (True, 0.9, 0.10, 0.14, "good"),
        (True, 0.5, 0.10, 0.10, "good"),
        (True, 0.9, 0.10, 0.13, "ok"),
        (False, 0.4, 0.10, 0.30, "ok"),
        (False, 0.2, 0.10, 0.30, "bad"),
        (False, 0.9, 0.01, 0.02, "bad"),
    ],
)
def test_rating_rule_weighs_threat_gain_against_risk(
    is_complete, probability, threat_before, threat_after, expected_rating
):
    features = {
        "complete": is_complete,
        "completion_probability": probability,
        "threat_before": threat_before,
        "threat_after": threat_after,
    }
    assert apply_rating_rule(features)[0] == expected_rating


@given(st.integers(0, 10**6))
def test_log_odds_equal_sum_of_linear_interpolations(seed):
    model = load_default_model().threat
    names = tuple(model.curves)
    features = np.random.default_rng(seed).uniform(-5, 60, (20, len(names)))
    terms = [
        np.interp(column, curve.knots, curve.log_odds)
        for column, curve in zip(features.T, model.curves.values(), strict=True)
    ]
    assert model.compute_log_odds(features, names) == pytest.approx(model.intercept + sum(terms))
