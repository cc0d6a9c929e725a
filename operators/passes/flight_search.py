"""Finds and classifies a flight of the ball in the stored frames."""

from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import BoolArray, ComplexArray, IntArray, RecordArray
from touchline.operators.frame_buffer import FrameBuffer, find_first_frame_index
from touchline.operators.jit import compile_kernel
from touchline.operators.match import NO_PLAYER
from touchline.operators.motion.ball import estimate_ball_motion
from touchline.operators.passes.matching import MATCHING_WINDOW_MS
from touchline.operators.passes.touch_detection import (
    AT_FEET_M,
    REACH_M,
    SPAN_MS,
    Flight,
    measure_ball_distance_m,
)
from touchline.operators.results import Outcome

NO_ROW: Final = -1
CONTEXT_MS: Final = 2000  # Frames affect a pass for this long after the end of its flight.
LAUNCH_MS: Final = 300  # The launch velocity is measured over this time.

MAX_FLIGHT_MS: Final = 4000  # `search_flight` looks for the reception for this long after a kick.
# `search_flight` reads no frame later than this after a tag.
SEARCH_MS: Final = MATCHING_WINDOW_MS + MAX_FLIGHT_MS
SEARCH_REACH_M: Final = 3.0
TAG_TOLERANCE_MS: Final = 500

MIN_PASS_MPS: Final = 5.0
MIN_PASS_M: Final = 3.0
MIN_LOST_PASS_MPS: Final = 8.0  # A slower ball to an opponent is a heavy touch or a tackle.
MAX_SHOT_DISTANCE_M: Final = 30.0
MIN_SHOT_MPS: Final = 15.0
MAX_SHOT_OFFSET_M: Final = 7.0  # This is from the centre of the goal, and includes wide shots.


class DetectedFlight(NamedTuple):
    """A flight and its clocks. No frame after `context_end_clock` affects its pass."""

    flight: Flight
    kick_clock: int
    context_end_clock: int

    def is_pass_like(self, frame_buffer: FrameBuffer) -> bool:
        """Whether the flight is long and fast enough for a pass, and is not a shot."""
        roster = frame_buffer.roster
        pitch_length_m = float(roster.sheet.pitch.length_m)
        return _is_pass_like(frame_buffer.frames, self.flight, roster.sides, pitch_length_m)


def describe_flight(frames: RecordArray, flight: Flight) -> DetectedFlight:
    clocks = frames["clock"]
    last_row = flight.kick_row if flight.end_row == NO_ROW else flight.end_row
    return DetectedFlight(flight, int(clocks[flight.kick_row]), int(clocks[last_row]) + CONTEXT_MS)


def infer_outcome(flight: Flight, sides: IntArray) -> Outcome:
    if flight.receiver != NO_PLAYER and sides[flight.receiver] == sides[flight.passer]:
        return "complete"
    return "incomplete"


def is_possible_kicker(frames: RecordArray, flight: Flight, player: int) -> bool:
    """Whether `player` is the detected passer, or another who could reach the ball at the kick.

    In a challenge, the player nearest to the ball is often not the one who played it.
    """
    if player == flight.passer:
        return True
    return player != flight.receiver and _is_ball_near(frames, flight.kick_row, player, REACH_M)


@compile_kernel
def measure_launch_velocity(
    frames: RecordArray, kick_row: int, end_row: int
) -> tuple[float, float]:
    """Return the ball's mean velocity over `LAUNCH_MS`, or up to `end_row` if that is sooner."""
    kick_clock = frames[kick_row]["clock"]
    row = min(find_first_frame_index(frames, end_row, kick_clock + LAUNCH_MS), end_row)
    start = estimate_ball_motion(frames, kick_row)
    end = estimate_ball_motion(frames, row)
    duration_s = (frames[row]["clock"] - kick_clock) / 1000
    return (end.x - start.x) / duration_s, (end.y - start.y) / duration_s


@compile_kernel
def find_intended_target(
    positions: ComplexArray,
    velocities: ComplexArray,
    attacking: BoolArray,
    passer_slot: int,
    launch_velocity: complex,
) -> int:
    """Return the slot of the team-mate whose run the ball was aimed at, or `NO_PLAYER`."""
    target_slot = NO_PLAYER
    min_cost = np.inf
    speed_mps = abs(launch_velocity)
    for slot in range(len(positions)):
        offset = positions[slot] - positions[passer_slot]
        if np.isfinite(velocities[slot]):
            offset += velocities[slot] * min(abs(offset) / max(speed_mps, 1.0), 1.5)
        # A pass is aimed to within about 10°, and struck to arrive within about two seconds.
        aim_error = np.angle(offset * launch_velocity.conjugate()) / np.radians(10)
        cost = aim_error**2 + (abs(offset) / speed_mps / 2) ** 2
        if attacking[slot] and slot != passer_slot and cost < min_cost:
            target_slot = slot
            min_cost = cost
    return target_slot


@compile_kernel
def search_flight(
    frames: RecordArray, frame_count: int, tag_clock: int, passer: int, receiver: int
) -> Flight:
    """Search for the flight of a tag that matches no detected one. A missing row is `NO_ROW`.

    The kick is the frame at which the ball, near `passer`, gains most speed, less a penalty for the
    time from `tag_clock`. If the ball is not tracked at all, it is the frame at `tag_clock`.
    """
    frame_count = find_first_frame_index(frames, frame_count, tag_clock + SEARCH_MS + 1)
    first_row = find_first_frame_index(frames, frame_count, tag_clock - MATCHING_WINDOW_MS)
    kick_row = NO_ROW
    best_score = -np.inf
    is_ball_tracked = False
    for row in range(first_row, frame_count):
        time_difference_ms = frames[row]["clock"] - tag_clock
        if time_difference_ms > MATCHING_WINDOW_MS:
            break
        is_ball_tracked |= not np.isnan(frames[row]["ball"][0])
        later_row = find_first_frame_index(frames, frame_count, frames[row]["clock"] + SPAN_MS)
        if later_row < frame_count and _is_ball_near(frames, row, passer, SEARCH_REACH_M):
            before = estimate_ball_motion(frames, row)
            after = estimate_ball_motion(frames, later_row)
            speed_before_mps = np.nan_to_num(np.hypot(before.vx, before.vy))
            speed_gain_mps = np.hypot(after.vx, after.vy) - 0.5 * speed_before_mps
            score = speed_gain_mps - 3 * abs(time_difference_ms) / 1000
            if score > best_score:
                kick_row = row
                best_score = score
    if not is_ball_tracked:
        return Flight(find_nearest_row(frames, frame_count, tag_clock), NO_ROW, passer, receiver)
    if kick_row == NO_ROW:
        return Flight(NO_ROW, NO_ROW, passer, receiver)
    stop_clock = frames[kick_row]["clock"] + MAX_FLIGHT_MS
    stop_row = find_first_frame_index(frames, frame_count, stop_clock)
    end_row = find_arrival_row(frames, kick_row + 1, stop_row, receiver)
    return Flight(kick_row, end_row, passer, receiver)


@compile_kernel
def find_arrival_row(frames: RecordArray, first_row: int, stop_row: int, player: int) -> int:
    """Return the row before `stop_row` at which the ball arrives at `player`, or `NO_ROW`.

    It arrives once it is within `REACH_M`, and is either at the player's feet or comes no closer.
    """
    arrival_row = NO_ROW
    min_distance_m = REACH_M
    for row in range(first_row, stop_row):
        distance_m = measure_ball_distance_m(frames, row, player)
        if distance_m < min_distance_m:
            arrival_row = row
            min_distance_m = distance_m
        if arrival_row != NO_ROW and (arrival_row != row or min_distance_m < AT_FEET_M / 2):
            break
    return arrival_row


@compile_kernel
def find_nearest_row(frames: RecordArray, frame_count: int, clock: int) -> int:
    """Return the row nearest to `clock`, or `NO_ROW` if none is within `TAG_TOLERANCE_MS`."""
    next_row = find_first_frame_index(frames, frame_count, clock)
    nearest_row = NO_ROW
    min_difference_ms = TAG_TOLERANCE_MS + 1
    for row in range(max(0, next_row - 1), min(frame_count, next_row + 1)):
        difference_ms = abs(frames[row]["clock"] - clock)
        if difference_ms < min_difference_ms:
            nearest_row = row
            min_difference_ms = difference_ms
    return nearest_row


@compile_kernel
def _is_pass_like(
    frames: RecordArray, flight: Flight, sides: IntArray, pitch_length_m: float
) -> bool:
    start = estimate_ball_motion(frames, flight.kick_row)
    end = estimate_ball_motion(frames, flight.end_row)
    if (end.x - start.x) ** 2 + (end.y - start.y) ** 2 < MIN_PASS_M**2:
        return False
    vx, vy = measure_launch_velocity(frames, flight.kick_row, flight.end_row)
    speed_mps = np.sqrt(vx * vx + vy * vy)
    side = sides[flight.passer]
    if flight.receiver != NO_PLAYER and sides[flight.receiver] == side:
        return bool(speed_mps >= MIN_PASS_MPS)
    home_sign = frames[flight.kick_row]["home_sign"]
    attack_sign = home_sign if side == 0 else -home_sign
    to_goal_line_m = pitch_length_m / 2 * attack_sign - start.x
    is_shot = (
        to_goal_line_m * vx > 0
        and abs(start.y + to_goal_line_m * vy / vx) < MAX_SHOT_OFFSET_M
        and speed_mps >= MIN_SHOT_MPS
        and to_goal_line_m**2 + start.y**2 < MAX_SHOT_DISTANCE_M**2
    )
    return bool(speed_mps >= MIN_LOST_PASS_MPS and not is_shot)


@compile_kernel
def _is_ball_near(frames: RecordArray, row: int, player: int, max_distance_m: float) -> bool:
    """Whether the ball is in play and within `max_distance_m` of `player`."""
    return bool(
        frames[row]["in_play"] != 0
        and measure_ball_distance_m(frames, row, player) <= max_distance_m
    )
