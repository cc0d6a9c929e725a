from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.operators.space import reference
from tests.support.matches import generate_players, list_messages, process_messages
from touchline import InputError, dominant_regions
from touchline.operators.space.motion_models import MotionModel

MODELS = get_args(MotionModel)
seeds = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def real_frames(koeln):
    return process_messages(list_messages(koeln))[0][500::3000]


@pytest.mark.parametrize("model", MODELS)
def test_regions_of_real_frames_match_the_reference(real_frames, model):
    for frame in real_frames:
        expected = reference.compute_cell_owners(frame.xy, frame.velocity, model)
        assert np.mean(dominant_regions(frame.xy, frame.velocity, model=model) == expected) >= 0.999


@settings(max_examples=20)
@given(seeds, st.sampled_from(MODELS), st.integers(1, 24), st.sampled_from([0.7, 1.0, 2.5]))
def test_regions_match_the_reference_on_any_pitch_at_any_speed(seed, model, player_count, cell_m):
    pitch = tuple(np.random.default_rng(seed).uniform(40, 70, 2) * cell_m**0.5)
    xy, velocity = generate_players(seed, player_count, pitch)
    expected = reference.compute_cell_owners(xy, velocity, model, pitch, cell_m)
    actual = dominant_regions(xy, velocity, pitch=pitch, cell_m=cell_m, model=model)
    assert np.mean(actual == expected) >= 0.997


@given(seeds, st.sampled_from(MODELS), st.sampled_from([22, 63]))
@settings(max_examples=30)
def test_regions_of_stationary_players_are_voronoi_cells(seed, model, player_count):
    xy, velocity = generate_players(seed, player_count, top_speed=0)
    expected = reference.compute_cell_owners(xy, velocity, "voronoi")
    assert np.mean(dominant_regions(xy, velocity, model=model) == expected) >= 0.9995


@given(seeds, st.integers(0, 21))
def test_unseen_player_is_treated_as_absent(seed, unseen_player):
    xy, velocity = generate_players(seed)
    seen_players = np.delete(np.arange(22), unseen_player)
    expected = seen_players[dominant_regions(xy[seen_players], velocity[seen_players])]
    xy[unseen_player] = np.nan
    assert np.array_equal(dominant_regions(xy, velocity), expected)


def test_rows_ascend_in_y_and_columns_in_x():
    owners = dominant_regions([[-30, -20], [30, -20], [0, 25]], np.zeros((3, 2)))
    assert owners.shape == (68, 105)
    assert (owners[0, 0], owners[0, -1], owners[-1, 52]) == (0, 1, 2)


def test_no_cell_is_owned_when_every_player_is_unseen():
    assert (dominant_regions(np.full((2, 2), np.nan), np.zeros((2, 2))) == -1).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"xy": [[0, 0, 0]]}, r"\(n, 2\)"),
        ({"xy": [[5000, 100]]}, "metres.*5000"),
        ({"xy": np.zeros((64, 2)), "velocity": np.zeros((64, 2))}, "at most 63 players; got 64"),
        ({"cell_m": 0}, "cell"),
        ({"pitch": (10500, 6800)}, "pitch"),
        ({"model": "newton"}, "newton"),
    ],
)
def test_invalid_argument_is_named_in_the_error(arguments, message):
    with pytest.raises(InputError, match=message):
        dominant_regions(**{"xy": [[0, 0]], "velocity": [[0, 0]], **arguments})
