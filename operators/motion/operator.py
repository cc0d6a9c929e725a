"""Publishes the positions and velocities of the players and the ball."""

from touchline.operators.array_types import FloatArray, RecordArray
from touchline.operators.encodings import FixedPointArray
from touchline.operators.frame_operator import FrameOperator, Output, Values
from touchline.operators.jit import compile_kernel
from touchline.operators.motion.ball import estimate_ball_motion
from touchline.operators.motion.players import estimate_player_motion


class MotionOperator(FrameOperator):
    outputs = (
        Output(
            "ball",
            "frame",
            FixedPointArray(100),
            "m",
            "The ball's x, y and z. A spike is replaced by where the ball was heading.",
            columns=(),
        ),
        Output("xy", "player", FixedPointArray(100, 100), "m", "The player's x and y.", columns=()),
        Output(
            "velocity",
            "player",
            FixedPointArray(100, 100),
            "m/s",
            "The player's velocity along x and y, fitted to the last half second.",
            columns=(),
        ),
    )
    intermediates = ("ball_velocity",)

    def process(self, frame_index: int) -> Values:
        xy, velocity, ball, ball_velocity = _estimate_motion(self.frame_buffer.frames, frame_index)
        return {"xy": xy, "velocity": velocity, "ball": ball, "ball_velocity": ball_velocity}


@compile_kernel
def _estimate_motion(
    frames: RecordArray, frame_index: int
) -> tuple[FloatArray, FloatArray, tuple[float, float, float], tuple[float, float]]:
    xy, velocity = estimate_player_motion(frames, frame_index)
    ball = estimate_ball_motion(frames, frame_index)
    return xy, velocity, (ball.x, ball.y, ball.z), (ball.vx, ball.vy)
