"""Scenarios at 1 Hz in which frame indexes are seconds. Home is 0 to 13, and away is 14 to 27."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.matches import build_sheet
from touchline.operators.inputs import Event
from touchline.replay.cleaning.team_size import normalize_team_sizes
from touchline.replay.recording import Recording, Tracking

SHEET = build_sheet(14)
INSIDE = (1, 1)
OUTSIDE = (0, 36)
UNSEEN = np.nan


@pytest.fixture
def xy():
    positions = np.full((600, 28, 2), np.nan, np.float32)
    positions[:, :11] = positions[:, 14:25] = INSIDE
    return positions


def create_card(time_s, player_id=None, team=None, event_type="red_card"):
    return Event(f"card-{time_s}", 1, time_s, event_type, team, player_id)


def create_substitution(time_s, leaver_id, substitute_id):
    return Event(f"for-{leaver_id}", 1, time_s, "substitution", "home", leaver_id, substitute_id)


def derive_recording(xy, *events, starters=(), half_time_index=600):
    indexes = np.arange(len(xy))
    period = 1 + indexes // half_time_index
    time_s = 1.0 * (indexes % half_time_index)
    tracking = replace(Tracking.create_empty(28, len(xy)), xy=xy, period=period, time_s=time_s)
    return normalize_team_sizes(
        Recording("match", SHEET, (), tracking, events, starters=tuple(starters))
    )


def list_changes(xy, *events, **options):
    """Return (frame index, '+id' or '-id') for every change of the line-up."""
    steps = np.diff(derive_recording(xy, *events, **options).tracking.on_pitch.astype(int), axis=0)
    return [
        (int(frame) + 1, ("+" if steps[frame, player] > 0 else "-") + SHEET.players[player].id)
        for frame, player in np.argwhere(steps)
    ]


def hide_half_of_the_players(xy):
    xy[:, 6:11][np.arange(600) % 200 >= 10] = UNSEEN
    xy[:, 20:25][np.arange(600) % 200 >= 10] = UNSEEN


def test_unseen_players_are_on_the_pitch(xy):
    expected = ~np.isnan(xy[..., 0])
    xy[:50, 2] = xy[100:150, 3] = xy[580:, 4] = xy[200:, 0] = UNSEEN
    assert np.array_equal(derive_recording(xy).tracking.on_pitch, expected)


def test_listed_starters_are_on_the_pitch_until_others_are_seen(xy):
    xy[:20, 10] = UNSEEN
    starters = [f"h{number}" for number in (*range(10), 13)]
    assert list_changes(xy, starters=starters) == [(20, "+h10"), (20, "-h13")]


def test_substitute_in_a_team_of_ten_is_not_inferred_to_be_a_starter(xy):
    xy[:, 10] = UNSEEN
    xy[30:, 5] = UNSEEN
    xy[30:, 11] = INSIDE
    assert list_changes(xy, create_substitution(30, "h5", "h11")) == [(30, "-h5"), (30, "+h11")]


def test_wrongly_inferred_leaver_is_corrected_and_is_not_the_goalkeeper(xy):
    xy[130:160, 0] = xy[140:160, 2] = xy[150:, 5] = UNSEEN
    xy[150:, 11] = INSIDE
    assert list_changes(xy) == [(150, "-h2"), (150, "+h11"), (160, "+h2"), (160, "-h5")]


@pytest.mark.parametrize(("event_times_s", "expected_s"), [((), 155), ((148,), 150)])
def test_overlapping_substitute_enters_at_the_event_or_when_the_leaver_is_unseen(
    xy, event_times_s, expected_s
):
    xy[155:, 5] = UNSEEN
    xy[150:, 11] = INSIDE
    substitutions = [create_substitution(time_s, "h5", "h11") for time_s in event_times_s]
    assert list_changes(xy, *substitutions) == [(expected_s, "-h5"), (expected_s, "+h11")]
    (warning,) = derive_recording(xy, *substitutions).warnings
    assert warning.endswith("at 150.0 s of period 1; only eleven are kept in 5 such frames")


def test_named_substitute_takes_over_a_track_beyond_the_touchline(xy):
    xy[150:, 5] = UNSEEN
    xy[150:, 11] = OUTSIDE
    xy[170:, 11] = INSIDE
    assert list_changes(xy, create_substitution(140, "h5", "h11")) == [(150, "-h5"), (150, "+h11")]


def test_substitution_that_names_the_wrong_leaver_does_not_exclude_him(xy):
    xy[150:, 6] = UNSEEN
    xy[150:, 11] = INSIDE
    assert list_changes(xy, create_substitution(149, "h5", "h11"))[2:] == [
        (210, "+h5"),
        (210, "-h6"),
    ]


def test_tracked_bench_is_off_the_pitch(xy):
    xy[:, 11:14] = OUTSIDE
    xy[20:30, 3] = UNSEEN
    xy[150:, 5] = OUTSIDE
    xy[150:, 11] = INSIDE
    assert list_changes(xy) == [(150, "-h5"), (150, "+h11")]
    assert not derive_recording(xy).tracking.seen[150:, 5].any()


@pytest.mark.parametrize("event_type", ["red_card", "second_yellow_card"])
def test_named_card_acts_from_its_time_on_a_tracked_player(xy, event_type):
    assert list_changes(xy, create_card(100, "h5", event_type=event_type)) == [(100, "-h5")]


@pytest.mark.parametrize("player_id", ["h5", "h13", "coach"])
def test_card_for_the_bench_removes_no_player(xy, player_id):
    xy[30:, 5] = UNSEEN
    xy[30:, 11] = INSIDE
    xy[105:140, 7] = UNSEEN
    events = create_substitution(30, "h5", "h11"), create_card(100, player_id, "home")
    assert list_changes(xy, *events) == [(30, "-h5"), (30, "+h11")]


@pytest.mark.parametrize("team", ["home", None])
@pytest.mark.parametrize("player", [0, 5])
@pytest.mark.parametrize(("unseen_from_s", "expected_s"), [(90, 100), (100, 103), (220, 223)])
def test_unnamed_card_removes_one_missing_player(xy, team, player, unseen_from_s, expected_s):
    xy[unseen_from_s:, player] = xy[250:280, 7] = xy[250:280, 20] = UNSEEN
    assert list_changes(xy, create_card(100, team=team)) == [(expected_s, f"-h{player}")]


def test_unnamed_card_ignores_the_other_team_and_expires(xy):
    xy[100:130, 20] = xy[450:480, 5] = UNSEEN
    assert list_changes(xy, create_card(100, team="home")) == []


def test_unnamed_card_before_half_time_acts_after_it(xy):
    xy[300:, 5] = UNSEEN
    assert list_changes(xy, create_card(299), half_time_index=300) == [(304, "-h5")]


def test_missing_player_is_off_after_a_minute_and_the_team_stays_short(xy):
    xy[100:, 5] = UNSEEN
    xy[300:, 6] = UNSEEN
    xy[300:, 11] = INSIDE
    assert list_changes(xy) == [(160, "-h5"), (300, "-h6"), (300, "+h11")]


def test_team_stays_short_while_one_of_two_substitutes_waits_outside(xy):
    xy[100:, 5] = xy[300:, 6] = xy[303:, 7] = UNSEEN
    xy[300:, 11] = OUTSIDE
    xy[315:, 11] = INSIDE
    xy[303:, 12] = INSIDE
    assert list_changes(xy)[1:] == [(303, "-h6"), (303, "+h12"), (315, "-h7"), (315, "+h11")]


def test_missing_player_returns(xy):
    xy[100:200, 5] = UNSEEN
    assert list_changes(xy) == [(160, "-h5"), (200, "+h5")]


def test_missing_player_is_off_when_only_one_team_is_tracked(xy):
    xy[100:, 5] = xy[:, 14:] = UNSEEN
    assert list_changes(xy) == [(160, "-h5")]


def test_empty_frames_add_no_missing_time(xy):
    xy[130:, 5] = xy[150:220] = UNSEEN
    assert list_changes(xy) == [(260, "-h5")]


def test_wide_shot_in_broadcast_tracking_removes_no_player(xy):
    hide_half_of_the_players(xy)
    xy[100:, 5] = UNSEEN
    assert list_changes(xy, create_card(190)) == []


def test_substitute_in_broadcast_tracking_does_not_replace_a_sent_off_player(xy):
    hide_half_of_the_players(xy)
    xy[100:, 3] = UNSEEN
    xy[150:, 7] = UNSEEN
    xy[250:, 11] = INSIDE
    assert list_changes(xy, create_card(100, "h3")) == [(100, "-h3"), (250, "-h7"), (250, "+h11")]
