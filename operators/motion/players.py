"""The players' positions and velocities at a frame, from that frame and the second before it."""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, RecordArray
from touchline.operators.frame_buffer import find_player_slot
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.motion.track import AGE_S, TRACK_COLUMN_COUNT, X, Y, is_jump, is_spike

MAX_SAMPLE_AGE_MS: Final = 1000
FIT_WINDOW_MS: Final = 500
MIN_FIT_SAMPLES: Final = 3  # If FIT_WINDOW_MS holds fewer, as after a gap, older ones are added.
MAX_PLAYER_SPEED_MPS: Final = 12.0
# A displacement that exceeds a sprint's by NOISE_M is excluded from the velocity fit. If it exceeds
# it by SPIKE_TOLERANCE_M, the position is discarded too.
JUMP_TOLERANCE_M: Final = 0.5
SPIKE_TOLERANCE_M: Final = 2.0


@compile_kernel
def estimate_player_motion(frames: RecordArray, frame_index: int) -> tuple[FloatArray, FloatArray]:
    """Return positions and velocities as [slot, axis]. Unknown values are NaN."""
    frame = frames[frame_index]
    xy = np.full((frame["count"], 2), np.nan)
    velocity = np.full((frame["count"], 2), np.nan)
    oldest_clock = frame["clock"] - MAX_SAMPLE_AGE_MS
    oldest_index = frame_index
    while oldest_index > 0 and frames[oldest_index - 1]["clock"] >= oldest_clock:
        oldest_index -= 1
    track = np.empty((frame_index - oldest_index + 1, TRACK_COLUMN_COUNT))
    for slot in range(frame["count"]):
        if np.isnan(frame["xy"][slot, 0]):
            continue
        sample_count = _fill_track(track, frames, frame_index, oldest_index, slot)
        if not is_spike(track, sample_count, MAX_PLAYER_SPEED_MPS, SPIKE_TOLERANCE_M):
            xy[slot, 0], xy[slot, 1] = track[0, X], track[0, Y]
            velocity[slot, 0], velocity[slot, 1] = _fit_velocity(track, sample_count)
    return xy, velocity


@compile_inline_kernel
def _fill_track(
    track: FloatArray, frames: RecordArray, frame_index: int, oldest_index: int, slot: int
) -> int:
    """Write the recent samples of the player in `slot` to `track`, and return their number."""
    player = frames[frame_index]["players"][slot]
    sample_count = 0
    for past_index in range(frame_index, oldest_index - 1, -1):
        past_frame = frames[past_index]
        age_ms = frames[frame_index]["clock"] - past_frame["clock"]
        if age_ms > FIT_WINDOW_MS and sample_count >= MIN_FIT_SAMPLES:
            break
        has_same_slot = slot < past_frame["count"] and past_frame["players"][slot] == player
        past_slot = slot if has_same_slot else find_player_slot(frames, past_index, player)
        if past_slot >= 0 and not np.isnan(past_frame["xy"][past_slot, 0]):
            track[sample_count, AGE_S] = age_ms / 1000
            track[sample_count, X] = past_frame["xy"][past_slot, 0]
            track[sample_count, Y] = past_frame["xy"][past_slot, 1]
            sample_count += 1
    return sample_count


@compile_inline_kernel
def _fit_velocity(track: FloatArray, sample_count: int) -> tuple[float, float]:
    """Fit one slope by least squares, with a separate intercept for each segment between jumps."""
    sum_tt = sum_tx = sum_ty = 0.0
    segment_size = sum_t = sum_x = sum_y = 0.0
    for sample in range(sample_count):
        time_s = -track[sample, AGE_S]
        segment_size += 1
        sum_t += time_s
        sum_x += track[sample, X]
        sum_y += track[sample, Y]
        sum_tt += time_s * time_s
        sum_tx += time_s * track[sample, X]
        sum_ty += time_s * track[sample, Y]
        is_last = sample + 1 == sample_count
        if is_last or is_jump(track, sample, sample + 1, MAX_PLAYER_SPEED_MPS, JUMP_TOLERANCE_M):
            sum_tt -= sum_t * sum_t / segment_size
            sum_tx -= sum_t * sum_x / segment_size
            sum_ty -= sum_t * sum_y / segment_size
            segment_size = sum_t = sum_x = sum_y = 0.0
    if sum_tt < 1e-9:
        return np.nan, np.nan
    vx, vy = sum_tx / sum_tt, sum_ty / sum_tt
    scale = min(1.0, MAX_PLAYER_SPEED_MPS / np.sqrt(vx * vx + vy * vy))
    return vx * scale, vy * scale
