"""Resamples tracking to another frame rate."""

from typing import Final

import numpy as np

from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.errors import InputError
from touchline.operators.match import compute_clock_ms
from touchline.operators.motion.ball import MAX_BALL_SPEED_MPS
from touchline.operators.motion.players import JUMP_TOLERANCE_M, MAX_PLAYER_SPEED_MPS
from touchline.replay.recording import Tracking, split_clocks

MAX_RATE_HZ: Final = 60
RATE_TOLERANCE: Final = 0.02
# An interval between frames that exceeds either limit is a gap.
MAX_MEDIAN_STEPS: Final = 2.5
MAX_STEP_MS: Final = 1000


def resample_tracking(tracking: Tracking, rate_hz: float) -> Tracking:
    """Interpolate linearly between adjacent frames, but never across a gap, a restart or a jump."""
    if not 1 <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"the rate must be 1 to {MAX_RATE_HZ} Hz; got {rate_hz}")
    clocks = tracking.clocks
    median_step_ms = np.median(np.diff(clocks)) if len(clocks) > 1 else 1000 / rate_hz
    if abs(median_step_ms * rate_hz / 1000 - 1) < RATE_TOLERANCE or median_step_ms > MAX_STEP_MS:
        return tracking

    target_clocks = _build_target_clocks(tracking, rate_hz)
    start_indexes = np.searchsorted(clocks, target_clocks, "right") - 1
    end_indexes = np.searchsorted(clocks, target_clocks)
    span_ms = clocks[end_indexes % len(clocks)] - clocks[start_indexes]
    max_span_ms = min(MAX_MEDIAN_STEPS * median_step_ms, MAX_STEP_MS)
    is_covered = (start_indexes >= 0) & (end_indexes < len(clocks)) & (span_ms <= max_span_ms)
    target_clocks = target_clocks[is_covered]
    span_ms = span_ms[is_covered]
    start = tracking[start_indexes[is_covered]]
    end = tracking[end_indexes[is_covered]]

    weights = ((target_clocks - start.clocks) / np.maximum(span_ms, 1)).astype(np.float32)
    max_player_step_m = MAX_PLAYER_SPEED_MPS * span_ms / 1000 + JUMP_TOLERANCE_M
    max_ball_step_m = np.where(
        start.in_play == end.in_play, MAX_BALL_SPEED_MPS * span_ms / 1000 + JUMP_TOLERANCE_M, 0
    )
    period, time_s = split_clocks(target_clocks)
    return Tracking(
        period,
        time_s,
        _interpolate_xy(start.xy, end.xy, weights[:, None, None], max_player_step_m[:, None]),
        start.on_pitch,
        _interpolate_xy(start.ball, end.ball, weights[:, None], max_ball_step_m),
        start.in_play,
        start.possession,
    )


def _build_target_clocks(tracking: Tracking, rate_hz: float) -> IntArray:
    """Return the clocks at the multiples of 1 / `rate_hz` that span each period's frames."""
    clocks = []
    for period in np.unique(tracking.period).tolist():
        first_tick, last_tick = tracking.time_s[tracking.period == period][[0, -1]] * rate_hz
        times_ms = np.rint(np.arange(np.floor(first_tick), last_tick + 1) * 1000 / rate_hz)
        clocks.append(compute_clock_ms(period, 0) + times_ms.astype(np.int64))
    return np.concatenate(clocks)


def _interpolate_xy(
    start: FloatArray, end: FloatArray, weights: FloatArray, max_step_m: FloatArray
) -> FloatArray:
    """Interpolate, but keep an object at `start` if `end` is NaN or over `max_step_m` away."""
    step = np.nan_to_num(end - start)
    is_plausible: BoolArray = np.hypot(step[..., 0], step[..., 1]) <= max_step_m
    step[~is_plausible] = 0
    return start + step * weights
