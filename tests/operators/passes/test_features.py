import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.matches import build_frame, create_engine, generate_players, process_messages
from touchline.operators.inputs import End
from touchline.operators.passes.features.extraction import count_lines_broken
from touchline.operators.passes.features.geometry import (
    compute_option_features,
    compute_position_features,
    to_complex,
)
from touchline.operators.passes.features.schema import (
    ACTIONS,
    FEATURES,
    PassOptionFeatures,
    PositionFeatures,
)
from touchline.operators.space.grid import build_grid
from touchline.operators.space.passing_lanes import find_receivers_by_speed

ATTACKING = np.arange(22) < 11


@given(st.integers(0, 10**6))
def test_option_and_position_features_equal_numpy_reference(seed):
    xy, velocity = generate_players(seed)
    options = compute_option_features(
        to_complex(xy), to_complex(velocity), ATTACKING, 0, (105.0, 68.0)
    )
    option = PassOptionFeatures(*options[1])
    extrapolated_xy = xy + 0.3 * velocity
    pass_vector = extrapolated_xy[1] - xy[0]
    length_m = np.linalg.norm(pass_vector)
    opponent_offsets = extrapolated_xy[11:] - xy[0]
    projections_m = opponent_offsets @ pass_vector / length_m
    is_short_of_target = (projections_m > 0) & (projections_m < length_m)
    angles_deg = np.degrees(np.arccos(projections_m / np.linalg.norm(opponent_offsets, axis=1)))
    marker_distances_m = np.linalg.norm(extrapolated_xy[11:] - extrapolated_xy[1], axis=1)
    expected = {
        "length_m": length_m,
        "target_space_m": min(30, *marker_distances_m),
        "passer_space_m": min(30, *np.linalg.norm(xy[11:] - xy[0], axis=1)),
        "lane_angle_deg": angles_deg[is_short_of_target].min(initial=90),
        "past_offside_line_m": xy[1, 0] - max(np.sort(xy[11:, 0])[-2], xy[0, 0], 0),
        "team_spread_m": xy[:11, 1].std(),
    }
    assert {name: getattr(option, name) for name in expected} == pytest.approx(expected)
    position = PositionFeatures(*compute_position_features(to_complex(xy), ATTACKING, 105.0)[1])
    assert position.opponents_to_goal_line == (xy[11:, 0] > xy[1, 0]).sum()
    assert position.teammates_behind == (xy[:11, 0] < xy[1, 0]).sum()


@pytest.mark.parametrize(
    ("start_x", "end_x", "expected_count"), [(0, 15, 1), (0, 40, 2), (0, 11, 0), (15, 0, 0)]
)
def test_broken_line_has_two_or_more_opponents_and_is_fully_passed(start_x, end_x, expected_count):
    assert count_lines_broken([10, 11, 13, 20, 30, 32], start_x, end_x) == expected_count


def test_scripted_pass_has_expected_features():
    # From the centre spot, h1 plays 20 m to h2, between two opponents and short of a third.
    xy = [(-50, 0), (-0.3, 0), (20.3, 0), (10, 9), (11, -9), (35, 0), (50, 0)]
    ball_xs = np.clip((np.arange(80) - 20) * 1.25, 0, 20)
    frames = [
        build_frame(index / 10, xy, [0, 1, 2, 13, 14, 15, 12], (ball_x, 0))
        for index, ball_x in enumerate(ball_xs.tolist())
    ]
    (pass_,) = process_messages([*frames, End("frames")], create_engine())[1].values()

    assert (pass_.kick_s, pass_.reception_s, pass_.target_id) == (2, 3.6, "h2")
    expected = {
        "pass_distance_m": 20.3,
        "pass_speed_mps": 20.3 / 1.6,
        "pass_angle_deg": 0,
        "opponents_bypassed": 2,
        "lines_broken": 1,
        "opponents_to_goal_line_change": -2,
        "play_first_action": ACTIONS.index("kick-off"),
        "controlled_by_receiver": 1,
        "receiver_possession_s": 2,
        "length_m": 20.6,
        "before_to_goal_m": 52.8,
        "after_to_goal_m": 32.2,
    }
    assert {name: pass_.features[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert pass_.features.keys() == {feature.name for feature in FEATURES}
    assert pass_.reasons[0] == "gained 21 m"


def test_drag_increases_interceptions():
    xy = np.array([(0, 0), (30, 0), (18, 5.0)])
    speeds_mps = np.arange(6.0, 31, 3)
    view = np.empty((0, 3))

    def count_interceptions(drag_per_s):
        receivers = find_receivers_by_speed(
            xy, np.zeros_like(xy), 0, speeds_mps, drag_per_s, view, build_grid(105.0, 68.0)
        )
        return (receivers == 2).sum()

    assert count_interceptions(0.3) > count_interceptions(0.0) > 0
