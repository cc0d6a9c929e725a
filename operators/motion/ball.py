"""The ball's position and velocity at a frame.

A kick changes the velocity instantly, so it is smoothed as little as possible.
"""

from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import RecordArray
from touchline.operators.frame_buffer import MIN_FRAME_MS
from touchline.operators.jit import compile_kernel
from touchline.operators.motion.track import AGE_S, TRACK_COLUMN_COUNT, X, Y, is_jump, is_spike

MAX_BALL_SPEED_MPS: Final = 45.0
SPIKE_TOLERANCE_M: Final = 1.0
MAX_SAMPLE_AGE_MS: Final = 500
MIN_SPAN_S: Final = 0.095  # Velocity is measured over at least this time, at any frame rate.
_MAX_SAMPLES: Final = MAX_SAMPLE_AGE_MS // MIN_FRAME_MS + 1  # This covers the highest frame rate.


class Ball(NamedTuple):
    """A position in metres and a velocity in metres per second. Unknown values are NaN."""

    x: float
    y: float
    z: float
    vx: float
    vy: float


@compile_kernel
def estimate_ball_motion(frames: RecordArray, frame_index: int) -> Ball:
    """Return the ball at `frame_index`. A spike is replaced by extrapolating earlier samples."""
    frame = frames[frame_index]
    if np.isnan(frame["ball"][0]):
        return Ball(np.nan, np.nan, np.nan, np.nan, np.nan)
    track = np.empty((_MAX_SAMPLES, TRACK_COLUMN_COUNT))
    sample_count = 0
    for past_index in range(frame_index, max(-1, frame_index - _MAX_SAMPLES), -1):
        past_frame = frames[past_index]
        age_ms = frame["clock"] - past_frame["clock"]
        # Feeds leave a dead ball where it stopped, then move it to the restart in one frame.
        if age_ms > MAX_SAMPLE_AGE_MS or past_frame["in_play"] != frame["in_play"]:
            break
        if not np.isnan(past_frame["ball"][0]):
            track[sample_count, AGE_S] = age_ms / 1000
            track[sample_count, X] = past_frame["ball"][0]
            track[sample_count, Y] = past_frame["ball"][1]
            sample_count += 1

    newest = 1 if is_spike(track, sample_count, MAX_BALL_SPEED_MPS, SPIKE_TOLERANCE_M) else 0
    age_s = track[newest, AGE_S]
    x, y, z = track[newest, X], track[newest, Y], np.float64(frame["ball"][2])
    for older in range(newest + 1, sample_count):
        span_s = track[older, AGE_S] - age_s
        if span_s < MIN_SPAN_S:
            continue
        if not is_jump(track, newest, older, MAX_BALL_SPEED_MPS, SPIKE_TOLERANCE_M):
            vx, vy = (x - track[older, X]) / span_s, (y - track[older, Y]) / span_s
            return Ball(x + vx * age_s, y + vy * age_s, z, vx, vy)
    return Ball(x, y, z, np.nan, np.nan)
