"""Geometric measures of a team's outfield players in one frame."""

from typing import Final

import numpy as np

from touchline.operators.array_types import BoolArray, FloatArray, IntArray, RecordArray
from touchline.operators.convex_hull import compute_hull_area, sort_points
from touchline.operators.jit import compile_kernel

SHAPE_MEASURES: Final = (
    "centroid_x",
    "centroid_y",
    "length_m",
    "width_m",
    "hull_m2",
    "stretch_m",  # This is the players' mean distance from the centroid.
    "back_line_m",  # This is measured from the team's own goal line.
    "template_distance_m",  # This is the players' mean distance from their roles.
)
_CENTROID_X, _CENTROID_Y, _LENGTH, _WIDTH, _HULL_AREA, _STRETCH, _BACK_LINE = range(7)

# The goalkeeper is the player with the lowest x, attacking +x, after two adjustments. An unseen
# player counts as standing near the team's own goal, and so is chosen if nobody is seen there.
UNSEEN_PLAYER_X_M: Final = -45.0
# This is subtracted for a goalkeeper on the team sheet. It exceeds any distance on a pitch.
LISTED_GOALKEEPER_OFFSET_M: Final = 1000.0


@compile_kernel
def find_outfield_slots(
    frames: RecordArray,
    frame_index: int,
    xy: FloatArray,
    side: int,
    sides: IntArray,
    is_goalkeeper: BoolArray,
) -> IntArray:
    """Return the frame's slots that hold players of `side`, except the goalkeeper's.

    The goalkeeper is the deepest player for whom `is_goalkeeper` is set, or else the deepest.
    """
    frame = frames[frame_index]
    attack_sign = frame["home_sign"] if side == 0 else -frame["home_sign"]
    slots = np.empty(frame["count"], np.int64)
    slot_count = 0
    goalkeeper_index = 0
    lowest_x = np.inf
    for slot in range(frame["count"]):
        player = frame["players"][slot]
        if sides[player] != side:
            continue
        x = UNSEEN_PLAYER_X_M if np.isnan(xy[slot, 0]) else xy[slot, 0] * attack_sign
        if is_goalkeeper[player]:
            x -= LISTED_GOALKEEPER_OFFSET_M
        if x < lowest_x:
            goalkeeper_index = slot_count
            lowest_x = x
        slots[slot_count] = slot
        slot_count += 1
    for index in range(goalkeeper_index + 1, slot_count):
        slots[index - 1] = slots[index]
    return slots[: max(0, slot_count - 1)]


@compile_kernel
def measure_shape(
    points: FloatArray, back_line_size: int, half_length_m: float, shape: FloatArray
) -> None:
    """Write all SHAPE_MEASURES but the last to `shape`. `points` attack +x, and are reordered."""
    x, y = points[:, 0], points[:, 1]
    centroid_x, centroid_y = x.mean(), y.mean()
    sort_points(points)
    stretch_m = 0.0
    for player in range(len(points)):
        distance_m = np.sqrt((x[player] - centroid_x) ** 2 + (y[player] - centroid_y) ** 2)
        stretch_m += distance_m / len(points)
    shape[_CENTROID_X] = centroid_x
    shape[_CENTROID_Y] = centroid_y
    shape[_LENGTH] = np.ptp(x)
    shape[_WIDTH] = np.ptp(y)
    shape[_HULL_AREA] = compute_hull_area(points)
    shape[_STRETCH] = stretch_m
    shape[_BACK_LINE] = x[:back_line_size].mean() + half_length_m
