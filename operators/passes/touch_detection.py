"""Detects touches of the ball, and its flights from one player to the next.

A touch is a peak in the change of the ball's velocity, next to a player. Measuring the velocity
after a frame takes `SPAN_MS`, and recognising a peak takes one frame more, so a touch is annotated
on a frame about 0.3 s after its own.
"""

from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import FloatArray, RecordArray
from touchline.operators.frame_buffer import FrameBuffer, find_player_slot
from touchline.operators.frame_operator import FrameOperator, Values
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import NO_PLAYER
from touchline.operators.motion.ball import estimate_ball_motion
from touchline.operators.settings import Settings

SPAN_MS: Final = 195
REACH_M: Final = (
    2.0  # It covers a leg and the disagreement between the ball's and a player's track.
)
RESTART_REACH_M: Final = 4.0
HEAD_HEIGHT_M: Final = 2.8
MIN_VELOCITY_CHANGE_MPS: Final = 2.0
DRAG_SHARE: Final = 0.2  # Grass, air or a bounce can take this share of a free ball's speed.
AT_FEET_M: Final = 1.2
MIN_FLIGHT_M: Final = 2.0
BALL_LOST_MS: Final = 2000  # If the ball is unseen for longer, anyone may have touched it.
OUT_MARGIN_M: Final = 0.3
IN_STRIDE_MS: Final = 400
# These replace the toucher's index when the ball goes dead or out of sight.
DEAD: Final = -2
LOST: Final = -3

# A frame's annotation has the flight and the touch that became known at that frame. Without one,
# `passer` or `toucher` is NO_PLAYER.
TOUCH_DTYPE: Final = np.dtype(
    [
        ("kick_row", "<i4"),
        ("end_row", "<i4"),
        ("touch_row", "<i4"),
        ("passer", "i1"),
        ("receiver", "i1"),
        ("toucher", "i1"),
    ],
    align=True,
)


class Flight(NamedTuple):
    """The ball's move from one player's last touch to another's first.

    The fields are those of `TOUCH_DTYPE`. If the ball went dead, `receiver` is NO_PLAYER.
    """

    kick_row: int
    end_row: int
    passer: int
    receiver: int


class TouchOperator(FrameOperator):
    intermediates = ("last_toucher", "ball_seen_clock")
    annotation_dtype = TOUCH_DTYPE
    state_dtype = np.dtype(
        [
            ("next_row", "<i8"),  # This is the first frame whose velocity change is not measured.
            ("changes_mps", "<f8", (2,)),  # These are the changes at the two frames before it.
            ("last_toucher", "<i8"),
            ("touch_row", "<i8"),
            ("ball_seen_clock", "<i8"),
        ]
    )

    def __init__(self, frame_buffer: FrameBuffer, settings: Settings) -> None:
        super().__init__(frame_buffer, settings)
        self.state["last_toucher"] = NO_PLAYER
        self._half_pitch_m = frame_buffer.roster.sheet.pitch.half_size_m

    def process(self, frame_index: int) -> Values:
        last_toucher, ball_seen_clock = _detect_touches(
            self.state, self.frame_buffer.frames, self.annotations, frame_index, self._half_pitch_m
        )
        return {"last_toucher": last_toucher, "ball_seen_clock": ball_seen_clock}


@compile_kernel
def measure_velocity_change_mps(frames: RecordArray, row: int) -> float:
    """Return how much more the ball's velocity changes at `row` than a free ball's could.

    The frames up to `SPAN_MS` after `row` must be stored. The result is -inf if it is unknown.
    """
    clock = frames[row]["clock"]
    before = row
    while before > 0 and clock - frames[before]["clock"] < SPAN_MS:
        before -= 1
    after = row
    while frames[after]["clock"] - clock < SPAN_MS:
        after += 1
    incoming_s = (clock - frames[before]["clock"]) / 1000
    outgoing_s = (frames[after]["clock"] - clock) / 1000
    is_dead = frames[before]["in_play"] == 0 or frames[after]["in_play"] == 0
    if is_dead or incoming_s + outgoing_s > BALL_LOST_MS / 1000:
        return -np.inf
    first = estimate_ball_motion(frames, before)
    ball = estimate_ball_motion(frames, row)
    last = estimate_ball_motion(frames, after)
    incoming_vx = (ball.x - first.x) / incoming_s
    incoming_vy = (ball.y - first.y) / incoming_s
    outgoing_vx = (last.x - ball.x) / outgoing_s
    outgoing_vy = (last.y - ball.y) / outgoing_s
    free_mps = MIN_VELOCITY_CHANGE_MPS + DRAG_SHARE * np.sqrt(incoming_vx**2 + incoming_vy**2)
    change_mps = np.sqrt((outgoing_vx - incoming_vx) ** 2 + (outgoing_vy - incoming_vy) ** 2)
    return -np.inf if np.isnan(change_mps - free_mps) else float(change_mps - free_mps)


@compile_kernel
def measure_ball_distance_m(frames: RecordArray, row: int, player: int) -> float:
    """Return NaN if the ball or the player is unseen."""
    slot = find_player_slot(frames, row, player)
    if slot == NO_PLAYER:
        return np.nan
    ball = estimate_ball_motion(frames, row)
    dx = frames[row]["xy"][slot, 0] - ball.x
    dy = frames[row]["xy"][slot, 1] - ball.y
    return float(np.sqrt(dx * dx + dy * dy))


@compile_kernel
def find_nearest_slot(xy: FloatArray, x: float, y: float, max_distance_m: float) -> int:
    nearest_slot = NO_PLAYER
    min_squared_m2 = max_distance_m**2
    for slot in range(len(xy)):
        squared_m2 = (xy[slot, 0] - x) ** 2 + (xy[slot, 1] - y) ** 2
        if squared_m2 <= min_squared_m2:
            nearest_slot = slot
            min_squared_m2 = squared_m2
    return nearest_slot


@compile_inline_kernel
def is_beyond_lines(x: float, y: float, half_pitch_m: tuple[float, float], margin_m: float) -> bool:
    return abs(x) > half_pitch_m[0] + margin_m or abs(y) > half_pitch_m[1] + margin_m


@compile_kernel
def _detect_touches(
    states: RecordArray,
    frames: RecordArray,
    annotations: RecordArray,
    frame_index: int,
    half_pitch_m: tuple[float, float],
) -> tuple[int, int]:
    """Return the last toucher, and the clock at which the ball was last seen."""
    state = states[0]
    annotation = annotations[frame_index]
    annotation["passer"] = annotation["toucher"] = NO_PLAYER
    # An annotation holds one touch, so a second one waits for the next frame.
    while (
        frames[frame_index]["clock"] - frames[state["next_row"]]["clock"] >= SPAN_MS
        and annotation["toucher"] == NO_PLAYER
    ):
        row = state["next_row"]
        before_mps = state["changes_mps"][0]
        change_mps = state["changes_mps"][1]
        after_mps = measure_velocity_change_mps(frames, row)
        if row > 0:
            is_peak = change_mps > 0 and before_mps <= change_mps > after_mps
            _inspect_frame(state, frames, annotation, row - 1, is_peak, half_pitch_m)
        state["changes_mps"][0] = change_mps
        state["changes_mps"][1] = after_mps
        state["next_row"] += 1
    return state["last_toucher"], state["ball_seen_clock"]


@compile_kernel
def _inspect_frame(
    state: np.void,
    frames: RecordArray,
    annotation: np.void,
    row: int,
    is_peak: bool,
    half_pitch_m: tuple[float, float],
) -> None:
    """Advance `state` past `row`, and write any touch or flight that ends there to `annotation`."""
    frame = frames[row]
    ball = estimate_ball_motion(frames, row)
    is_lost = frame["clock"] - state["ball_seen_clock"] > BALL_LOST_MS
    if is_lost and state["last_toucher"] != NO_PLAYER:
        state["last_toucher"] = NO_PLAYER
        annotation["toucher"] = LOST
        annotation["touch_row"] = row - 1
    if not np.isnan(ball.x):
        state["ball_seen_clock"] = frame["clock"]

    previous = frames[max(0, row - 1)]
    has_crossed_line = (
        not np.isnan(previous["ball"][0])
        and not is_beyond_lines(
            previous["ball"][0], previous["ball"][1], half_pitch_m, OUT_MARGIN_M
        )
        and is_beyond_lines(ball.x, ball.y, half_pitch_m, OUT_MARGIN_M)
    )
    is_restart = previous["in_play"] == 0
    if frame["in_play"] == 0 or has_crossed_line:
        _record_touch(state, frames, annotation, row, NO_PLAYER)
    elif (is_lost or is_restart or is_peak) and not ball.z > HEAD_HEIGHT_M:
        xy = frame["xy"][: frame["count"]].astype(np.float64)
        slot = find_nearest_slot(xy, ball.x, ball.y, RESTART_REACH_M if is_restart else REACH_M)
        if slot != NO_PLAYER:
            _record_touch(state, frames, annotation, row, frame["players"][slot])


@compile_kernel
def _record_touch(
    state: np.void, frames: RecordArray, annotation: np.void, row: int, player: int
) -> None:
    """`player` is NO_PLAYER if the ball goes dead at `row`."""
    passer = state["last_toucher"]
    kick_row = state["touch_row"]
    if passer != NO_PLAYER and passer != player:
        end_row = _find_reception_row(frames, kick_row, row, player)
        start = estimate_ball_motion(frames, kick_row)
        end = estimate_ball_motion(frames, end_row)
        if (end.x - start.x) ** 2 + (end.y - start.y) ** 2 >= MIN_FLIGHT_M**2:
            annotation["kick_row"] = kick_row
            annotation["end_row"] = end_row
            annotation["passer"] = passer
            annotation["receiver"] = player
    if player != NO_PLAYER or passer != NO_PLAYER:
        annotation["toucher"] = DEAD if player == NO_PLAYER else player
        annotation["touch_row"] = row
    state["last_toucher"] = player
    state["touch_row"] = row


@compile_kernel
def _find_reception_row(frames: RecordArray, kick_row: int, touch_row: int, player: int) -> int:
    """A ball that is taken in stride hardly changes course, so its first touch shows late."""
    row = touch_row
    while row > kick_row + 1 and measure_ball_distance_m(frames, row - 1, player) <= AT_FEET_M:
        row -= 1
    is_in_stride = frames[touch_row]["clock"] - frames[row]["clock"] > IN_STRIDE_MS
    return row + 1 if is_in_stride else touch_row
