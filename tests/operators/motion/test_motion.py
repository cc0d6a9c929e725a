from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.matches import build_frame, build_frame_buffer, list_messages, process_messages
from touchline.operators.motion.ball import estimate_ball_motion
from touchline.operators.motion.players import estimate_player_motion
from touchline.replay.cleaning import resample

VELOCITY = np.array([4.0, -3.0])


def estimate_last_player_motion(times_s, positions):
    frame_buffer = build_frame_buffer(
        build_frame(time_s, [position]) for time_s, position in zip(times_s, positions, strict=True)
    )
    xy, velocity = estimate_player_motion(frame_buffer.frames, frame_buffer.length - 1)
    return xy[0], velocity[0]


def estimate_last_ball_motion(positions):
    frame_buffer = build_frame_buffer(
        build_frame(index / 10, [], ball=position) for index, position in enumerate(positions)
    )
    return estimate_ball_motion(frame_buffer.frames, frame_buffer.length - 1)


@given(st.integers(0, 10**6), st.sampled_from([10, 12.5, 25, 29.97]))
def test_velocity_is_the_least_squares_slope_of_the_last_half_second(seed, rate_hz):
    rng = np.random.default_rng(seed)
    times_s = ((np.arange(40) + rng.uniform(0, 0.5, 40)) / rate_hz).round(3)
    positions = times_s[:, None] * VELOCITY + rng.normal(0, 0.05, (40, 2))
    is_recent = (times_s[-1] - times_s).round(3) <= 0.5
    slope = np.polyfit(times_s[is_recent], positions[is_recent], 1)[0]
    assert estimate_last_player_motion(times_s, positions)[1] == pytest.approx(slope, abs=1e-4)


@pytest.mark.parametrize("offset_m", [np.nan, 30.0])
@pytest.mark.parametrize("frame_indices", [[17], [15, 16], slice(0, 17)])
def test_velocity_ignores_gaps_spikes_and_identity_swaps(frame_indices, offset_m):
    times_s = np.arange(20) / 10
    positions = times_s[:, None] * VELOCITY
    positions[frame_indices] += offset_m
    assert estimate_last_player_motion(times_s, positions)[1] == pytest.approx(VELOCITY, abs=1e-4)


def test_position_after_an_impossible_jump_is_unknown():
    assert np.isnan(estimate_last_player_motion([0, 0.1, 0.2], [(0, 0), (0.1, 0), (40, 0)])).all()


def test_velocity_ignores_samples_older_than_one_second():
    xy, velocity = estimate_last_player_motion([0, 0.1, 1.2], [(0, 0), (0.5, 0), (5, 0)])
    assert xy.tolist() == [5, 0]
    assert np.isnan(velocity).all()


def test_velocity_follows_a_player_whose_slot_changes():
    frame_buffer = build_frame_buffer(
        [build_frame(0, [(0, 0), (9, 9)], [1, 2]), build_frame(0.1, [(9, 9), (0.5, 0)], [2, 1])]
    )
    assert estimate_player_motion(frame_buffer.frames, 1)[1] == pytest.approx(
        np.array([[0, 0], [5, 0]])
    )


def test_ball_velocity_changes_in_the_first_frame_after_a_kick():
    assert estimate_last_ball_motion([(0, 0)] * 5 + [(2.5, 0)]).vx == pytest.approx(25)


@pytest.mark.parametrize("rate_hz", [10, 25, 100, 200])
@pytest.mark.parametrize("gap_s", [0, 0.4])
def test_ball_velocity_is_measured_at_any_rate_and_across_a_gap(rate_hz, gap_s):
    times_s = np.arange(rate_hz + 1) / rate_hz
    positions = times_s[:, None] * VELOCITY
    positions[(times_s > 1 - gap_s) & (times_s < 1)] = np.nan
    frame_buffer = build_frame_buffer(
        build_frame(time_s, [], ball=position)
        for time_s, position in zip(times_s, positions, strict=True)
    )
    ball = estimate_ball_motion(frame_buffer.frames, frame_buffer.length - 1)
    assert (ball.vx, ball.vy) == pytest.approx(VELOCITY, abs=1e-4)


def test_passes_and_carriers_of_a_real_match_are_similar_at_high_rates(koeln, monkeypatch):
    monkeypatch.setattr(resample, "MAX_RATE_HZ", 200)

    def analyse_at_rate(rate_hz):
        tracking = resample.resample_tracking(koeln.tracking[koeln.tracking.time_s < 60], rate_hz)
        frames, passes = process_messages(
            list_messages(replace(koeln, tracking=tracking, events=None))
        )
        return {result.time_s: result.carrier for result in frames}, list(passes.values())

    expected_carriers, expected_passes = analyse_at_rate(25)
    assert len(expected_passes) > 10
    for rate_hz in (100, 200):
        carriers, passes = analyse_at_rate(rate_hz)
        assert len(carriers.items() & expected_carriers.items()) > 0.95 * len(expected_carriers)
        assert [(result.player_id, result.receiver_id) for result in passes] == [
            (result.player_id, result.receiver_id) for result in expected_passes
        ]


def test_ball_spike_is_replaced_by_extrapolation():
    ball = estimate_last_ball_motion([(0, 0), (1, 0), (2, 0), (30, 20)])
    assert (ball.x, ball.y, ball.vx) == pytest.approx((3, 0, 10))
