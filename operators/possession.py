"""Decides who carries the ball, which team has it, and whether play is live.

A touch is known about 0.3 s late. The carrier cannot wait for that, so the present frame decides.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray, RecordArray
from touchline.operators.encodings import Plain
from touchline.operators.frame_buffer import UNKNOWN, FrameBuffer, find_player_slot
from touchline.operators.frame_operator import FrameOperator, Output, Values
from touchline.operators.jit import compile_kernel
from touchline.operators.match import NO_PLAYER, SIDES
from touchline.operators.passes.touch_detection import (
    AT_FEET_M,
    BALL_LOST_MS,
    HEAD_HEIGHT_M,
    REACH_M,
    find_nearest_slot,
    is_beyond_lines,
)
from touchline.operators.settings import Settings

MAX_CONTROL_SPEED_MPS: Final = 3.0  # A ball that moves this slowly relative to a player is theirs.
# Without the feed's own flag, play counts as stopped only when the ball is clearly out.
DEAD_BALL_MARGIN_M: Final = 1.0


class PossessionOperator(FrameOperator):
    outputs = (
        Output(
            "possession",
            "frame",
            Plain(str),
            "",
            "The team that has the ball: `home` or `away`.",
            columns=(),
        ),
        Output(
            "carrier",
            "frame",
            Plain(int),
            "",
            "The index in the team sheet of the player who carries the ball.",
            columns=(),
        ),
    )
    # `possession_side` is 0, 1 or UNKNOWN.
    intermediates = ("possession_side", "carrier_slot", "is_live")
    state_dtype = np.dtype([("possession_side", "<i8")])

    def __init__(self, frame_buffer: FrameBuffer, settings: Settings) -> None:
        super().__init__(frame_buffer, settings)
        self.state["possession_side"] = UNKNOWN
        self._half_pitch_m = frame_buffer.roster.sheet.pitch.half_size_m

    def process(
        self,
        frame_index: int,
        xy: FloatArray,
        velocity: FloatArray,
        sides: IntArray,
        ball: tuple[float, float, float],
        ball_velocity: tuple[float, float],
        last_toucher: int,
        ball_seen_clock: int,
    ) -> Values:
        carrier_slot, side, is_live = _update_possession(
            self.state,
            self.frame_buffer.frames,
            frame_index,
            xy,
            velocity,
            sides,
            ball,
            ball_velocity,
            last_toucher,
            ball_seen_clock,
            self._half_pitch_m,
        )
        listed = self.frame_buffer.on_pitch.listed
        return {
            "possession": None if side == UNKNOWN else SIDES[side],
            "carrier": None if carrier_slot == NO_PLAYER else listed[carrier_slot],
            "possession_side": side,
            "carrier_slot": carrier_slot,
            "is_live": is_live,
        }


@compile_kernel
def _update_possession(
    states: RecordArray,
    frames: RecordArray,
    frame_index: int,
    xy: FloatArray,
    velocity: FloatArray,
    sides: IntArray,
    ball: tuple[float, float, float],
    ball_velocity: tuple[float, float],
    last_toucher: int,
    ball_seen_clock: int,
    half_pitch_m: tuple[float, float],
) -> tuple[int, int, bool]:
    """Return the carrier's slot, the side in possession, and whether play is live."""
    state = states[0]
    frame = frames[frame_index]
    carrier_slot = NO_PLAYER
    if frame["in_play"] != 0 and not ball[2] > HEAD_HEIGHT_M:
        toucher_slot = find_player_slot(frames, frame_index, last_toucher)
        carrier_slot = _find_carrier_slot(xy, velocity, ball, ball_velocity, toucher_slot)

    is_after_gap = (
        frame_index > 0 and frame["clock"] - frames[frame_index - 1]["clock"] > BALL_LOST_MS
    )
    is_ball_lost = np.isnan(ball[0]) and frame["clock"] - ball_seen_clock > BALL_LOST_MS
    if carrier_slot != NO_PLAYER:
        state["possession_side"] = sides[carrier_slot]
    elif is_after_gap or is_ball_lost:
        state["possession_side"] = UNKNOWN

    side = state["possession_side"] if frame["possession"] == UNKNOWN else frame["possession"]
    if frame["in_play"] != UNKNOWN:
        return carrier_slot, side, frame["in_play"] == 1
    is_out = is_beyond_lines(frame["ball"][0], frame["ball"][1], half_pitch_m, DEAD_BALL_MARGIN_M)
    return carrier_slot, side, not is_out


@compile_kernel
def _find_carrier_slot(
    xy: FloatArray,
    velocity: FloatArray,
    ball: tuple[float, float, float],
    ball_velocity: tuple[float, float],
    toucher_slot: int,
) -> int:
    """The last toucher carries the ball while it is in reach, and else whoever controls it."""
    x, y, _ = ball
    if toucher_slot != NO_PLAYER:
        toucher_xy = xy[toucher_slot : toucher_slot + 1]
        if find_nearest_slot(toucher_xy, x, y, REACH_M) != NO_PLAYER:
            return toucher_slot
    slot = find_nearest_slot(xy, x, y, AT_FEET_M)
    if slot == NO_PLAYER:
        return NO_PLAYER
    relative_vx = ball_velocity[0] - velocity[slot, 0]
    relative_vy = ball_velocity[1] - velocity[slot, 1]
    return NO_PLAYER if relative_vx**2 + relative_vy**2 > MAX_CONTROL_SPEED_MPS**2 else slot
