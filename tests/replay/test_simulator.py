"""Tests that simulated matches are reproducible, realistic and consistent with their truth."""

from collections import Counter

import numpy as np
import polars as pl

from touchline.replay.simulator.match import simulate_match

FRAMES_PER_HALF = 27_000


def test_seed_determines_the_match():
    first, repeated, other = (simulate_match(seed, 1).recording for seed in (5, 5, 6))
    assert first.events == repeated.events != other.events
    np.testing.assert_array_equal(first.tracking.xy, repeated.tracking.xy)


def test_match_statistics_are_realistic(whole_match):
    counts = Counter(event.type for event in whole_match.recording.events)
    assert 700 < counts["pass"] < 1300
    assert 10 < counts["shot"] < 50
    assert counts["substitution"] == 6
    assert min(counts[restart] for restart in ("throw_in", "goal_kick", "corner", "free_kick")) > 0
    assert 0.72 < (whole_match.truth["passes"]["outcome"] == "complete").mean() < 0.9
    assert 0.55 < whole_match.recording.tracking.in_play.mean() < 0.8


def test_player_speeds_and_positions_are_realistic(whole_match):
    tracking = whole_match.recording.tracking
    assert len(tracking) == 2 * FRAMES_PER_HALF
    assert (tracking.on_pitch.sum(axis=1) == 22).all()
    half_second_steps = np.diff(tracking.xy[:FRAMES_PER_HALF:5], axis=0)
    speeds_mps = 2 * np.linalg.norm(half_second_steps, axis=2)
    assert 1.4 < np.nanmean(speeds_mps) < 2.4
    assert np.nanmax(speeds_mps) < 10
    assert (np.nanmax(np.abs(tracking.xy), axis=(0, 1)) < (60, 42)).all()


def test_true_passer_is_at_the_ball_at_each_kick(whole_match):
    tracking = whole_match.recording.tracking
    index_by_id = whole_match.recording.sheet.index_by_id
    kicks = whole_match.truth["passes"].select("period", "kick_s", "player_id")
    for period, kick_s, player_id in kicks.rows():
        frame_index = (period - 1) * FRAMES_PER_HALF + round(kick_s * 10)
        passer_xy = tracking.xy[frame_index, index_by_id[player_id]]
        assert np.linalg.norm(passer_xy - tracking.ball[frame_index, :2]) < 2.5


def test_ground_truth_has_role_changes(whole_match):
    role_counts = whole_match.truth["roles"].group_by("player_id").agg(pl.col("role").n_unique())
    assert role_counts["role"].max() > 1
