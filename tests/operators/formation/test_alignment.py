import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.operators.formation import reference
from tests.support.matches import get_role_positions
from touchline import InputError, align_roles


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(60, 200), st.integers(3, 10), st.floats(1, 9))
def test_roles_match_the_reference_and_entropy_never_rises(seed, frame_count, role_count, noise_m):
    offsets = np.random.default_rng(seed).normal(0, noise_m, (frame_count, role_count, 2))
    xy = get_role_positions("4-4-2")[:role_count] + offsets
    alignment = align_roles(xy)
    assert np.array_equal(alignment.roles, reference.align_roles(xy)[0])
    assert (np.diff(alignment.entropies) <= 1e-9).all()


def test_roles_of_a_real_team_match_the_reference(koeln):
    outfield = [
        index
        for index, player in enumerate(koeln.sheet.home.players)
        if koeln.tracking.on_pitch[0, index] and not player.goalkeeper
    ]
    xy = koeln.tracking.xy[::5, outfield].astype(float)
    assert np.array_equal(align_roles(xy).roles, reference.align_roles(xy)[0])


def test_roles_follow_a_swap_and_skip_a_frame_with_an_unseen_player():
    template = get_role_positions("3-4-3")
    xy = template + np.random.default_rng(0).normal(0, 1, (500, 10, 2))
    xy[350:, [0, 9]] = xy[350:, [9, 0]]
    xy[7, 3] = np.nan
    roles, means, covariances, _ = align_roles(xy)
    assert roles[[0, 7, 499]].tolist() == [list(range(10)), [-1] * 10, [9, *range(1, 9), 0]]
    assert means == pytest.approx(template - template.mean(axis=0), abs=0.2)
    assert covariances.mean(axis=0) == pytest.approx(0.9 * np.eye(2), abs=0.1)


@pytest.mark.parametrize("xy", [np.zeros((5, 10)), np.full((5, 10, 2), np.nan)])
def test_invalid_positions_are_rejected(xy):
    with pytest.raises(InputError, match="xy"):
        align_roles(xy)
