"""Outlier tests on a track: one object's recent samples, newest first, as rows of age, x and y."""

from typing import Final

from touchline.operators.array_types import FloatArray
from touchline.operators.jit import compile_inline_kernel

AGE_S, X, Y = range(3)
TRACK_COLUMN_COUNT: Final = 3


@compile_inline_kernel
def is_jump(
    track: FloatArray, newer: int, older: int, max_speed_mps: float, tolerance_m: float
) -> bool:
    """Test whether two samples are over `tolerance_m` farther apart than `max_speed_mps` allows."""
    dx, dy = track[newer, X] - track[older, X], track[newer, Y] - track[older, Y]
    max_distance_m = max_speed_mps * (track[older, AGE_S] - track[newer, AGE_S]) + tolerance_m
    return bool(dx * dx + dy * dy > max_distance_m * max_distance_m)


@compile_inline_kernel
def is_spike(
    track: FloatArray, sample_count: int, max_speed_mps: float, tolerance_m: float
) -> bool:
    """Test whether the newest sample is a jump from each of the two samples before it.

    A one-frame outlier and a lasting displacement therefore each invalidate only one frame.
    """
    is_outlier = sample_count > 1
    for older in range(1, min(sample_count, 3)):
        is_outlier &= is_jump(track, 0, older, max_speed_mps, tolerance_m)
    return is_outlier
