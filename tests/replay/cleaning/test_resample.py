import numpy as np
import pytest

from touchline.replay.cleaning.resample import resample_tracking
from touchline.replay.recording import Tracking

VELOCITY_MPS = (5, 2)


def build_linear_tracking(rate_hz, duration_s=4):
    tracking = Tracking.create_empty(1, round(rate_hz * duration_s))
    tracking.time_s[:] = (np.arange(len(tracking)) / rate_hz).round(3)
    tracking.xy[:, 0] = tracking.ball[:, :2] = tracking.time_s[:, None] * VELOCITY_MPS
    return tracking


@pytest.mark.parametrize("rate_hz", [5, 12.5, 25, 29.97])
def test_linear_motion_is_preserved_at_10_hz(rate_hz):
    tracking = resample_tracking(build_linear_tracking(rate_hz), 10)
    assert tracking.time_s.tolist() == [index / 10 for index in range(len(tracking))]
    assert len(tracking) >= 39
    expected_xy = tracking.time_s[:, None] * VELOCITY_MPS
    np.testing.assert_allclose(tracking.xy[:, 0], expected_xy, atol=1e-4)


def test_tracking_at_the_target_rate_is_unchanged():
    tracking = build_linear_tracking(10)
    tracking.time_s[:] += 0.03
    assert resample_tracking(tracking, 10) is tracking


def test_gaps_and_jumps_are_not_interpolated():
    tracking = build_linear_tracking(25)
    tracking.ball[tracking.time_s > 0.5, 1] += 30
    tracking = resample_tracking(tracking[np.abs(tracking.time_s - 2) > 0.5], 10)
    assert not (np.abs(tracking.time_s - 2) < 0.5).any()
    assert not ((tracking.ball[:, 1] > 2) & (tracking.ball[:, 1] < 30)).any()
