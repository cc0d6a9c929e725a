import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from tests.operators.space import reference
from tests.support.matches import build_frame, build_sheet, create_engine, generate_players
from touchline.operators.convex_hull import compute_hull_area, sort_points
from touchline.operators.space.grid import build_grid
from touchline.operators.space.passing_lanes import DIRECTION_COUNT, SPEEDS_MPS, find_open_sectors
from touchline.operators.space.visibility import compute_view, is_in_view

PLAYERS = [*range(11), *range(12, 23)]
SIDES = np.repeat([0, 1], 11)
seeds = st.integers(0, 10**6)


def process_frame(xy, ball=(3, 4), pitch=(105, 68), period=1):
    """Return the frame's result and its decoded cell owners."""
    engine = create_engine(build_sheet(pitch=pitch))
    result = engine.process(build_frame(0, xy, PLAYERS, ball, period))[0]
    return result, np.repeat(*result.runs).reshape(result.grid)


def is_in_hull(hull, points):
    return (points @ hull.equations[:, :2].T + hull.equations[:, 2] < 1e-9).all(axis=-1)


@settings(max_examples=30)
@given(seeds, st.sampled_from([(105, 68), (100.4, 64.5), (60, 40)]), st.sampled_from([1, 2]))
def test_areas_and_pressure_match_their_definitions(seed, pitch, period):
    xy, _ = generate_players(seed, pitch=pitch)
    result, owners = process_frame(xy, pitch=pitch, period=period)
    for player, side in enumerate(SIDES):
        goal = (pitch[0] / 2 * (-1) ** (side + period + 1), 0)
        areas_m2 = reference.compute_areas(owners, player, goal, (3, 4), pitch)
        pressure = reference.compute_pressure(owners, result.xy, SIDES, player, (3, 4), pitch)
        assert result.areas_m2[player] == pytest.approx(areas_m2, rel=1e-4)
        assert result.pressure[player] == pytest.approx(pressure)
    assert result.team_areas_m2[:, 0].sum() == pytest.approx(pitch[0] * pitch[1])


def test_pressure_rises_as_an_opponent_approaches():
    def measure_pressure(distance_m):
        frame = build_frame(0, [(0, 0), (distance_m, 0)], [1, 13])
        return create_engine().process(frame)[0].pressure[0]

    assert measure_pressure(20) < measure_pressure(6) < measure_pressure(2)


@given(seeds)
def test_areas_are_known_only_inside_the_hull_when_a_player_is_unseen(seed):
    xy, _ = generate_players(seed)
    xy[5] = np.nan
    result, owners = process_frame(xy)
    is_outside = ~is_in_hull(
        ConvexHull(np.delete(result.xy, 5, 0)), reference.compute_cell_centres()
    )
    assert set(np.flatnonzero(np.isnan(result.areas_m2[:, 0]))) == {5, *owners[is_outside].tolist()}
    assert np.isnan(result.team_areas_m2).all()
    assert np.isnan(result.pressure[5])


@given(seeds)
def test_hull_area_and_view_match_scipy_with_duplicate_and_collinear_points(seed):
    points = np.vstack(
        ([[1, 1], [1, 2], [2, 1]], np.random.default_rng(seed).integers(0, 5, (8, 2)))
    )
    points = points.astype(float)
    hull = ConvexHull(points)
    view = compute_view(np.vstack((points, [np.nan, np.nan])))
    probes = np.mgrid[-1:6, -1:6].reshape(2, -1).T.astype(float)
    assert [is_in_view(view, x, y) for x, y in probes] == is_in_hull(hull, probes).tolist()
    sort_points(points)
    assert compute_hull_area(points) == pytest.approx(hull.volume)


@pytest.mark.parametrize("seen_xy", [[], [(0, 0)], [(-1, 0), (1, 0)], [(0, 0)] * 3])
def test_view_is_empty_with_too_few_seen_players(seen_xy):
    assert not is_in_view(compute_view(np.array([*seen_xy, (np.nan, np.nan)])), 0.0, 0.0)


def test_unseen_ball_leaves_pressure_and_ball_weighted_areas_unknown():
    result, _ = process_frame(generate_players(0)[0], ball=(None, None))
    assert np.isnan(result.pressure).all()
    assert np.isfinite(result.areas_m2[:, :2]).all()
    assert np.isnan(result.areas_m2[:, 2]).all()


@settings(max_examples=10)
@given(seeds)
def test_open_sectors_match_a_simulation_of_each_pass(seed):
    xy, velocity = generate_players(seed, pitch=(90, 60))
    sectors = find_open_sectors(xy, velocity, SIDES, 3, np.empty((0, 3)), build_grid(105, 68))
    actual = {
        (speed_mps, (first_direction + offset) % DIRECTION_COUNT): player
        for player, speed_mps, first_direction, width in sectors.tolist()
        for offset in range(width)
    }
    receivers = {
        (speed_mps, direction): reference.find_receiver(xy, velocity, 3, speed_mps, direction)
        for speed_mps in SPEEDS_MPS
        for direction in range(DIRECTION_COUNT)
    }
    assert actual == {key: player for key, player in receivers.items() if player in range(11)}
