import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.matches import get_role_positions
from touchline import InputError, name_formation
from touchline.operators.formation.templates import TEMPLATES_BY_NAME


@given(st.sampled_from(list(TEMPLATES_BY_NAME)), st.integers(0, 10**6))
def test_name_is_invariant_to_order_translation_scale_and_noise(name, seed):
    rng = np.random.default_rng(seed)
    means = rng.permutation(get_role_positions(name)) + rng.normal(0, 0.4, (10, 2))
    assert name_formation(means * rng.uniform(0.8, 1.25, 2) + rng.normal(0, 10, 2)) == name


def test_name_of_a_team_without_one_striker_is_4_4_1():
    lines = [(x, y) for x in (-12, 0) for y in (-19, -6, 6, 19)]
    assert name_formation([*lines, (13, 0)]) == "4-4-1"


@pytest.mark.parametrize("means", [np.zeros((11, 2)), np.full((10, 2), np.nan)])
def test_invalid_means_are_rejected(means):
    with pytest.raises(InputError, match="means"):
        name_formation(means)
