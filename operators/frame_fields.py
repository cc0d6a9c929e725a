"""Publishes the fields of the frame itself, and gives them to the other operators by name."""

from touchline.operators.encodings import ArrayEncoding, Plain
from touchline.operators.frame_operator import FrameOperator, Output, Values
from touchline.operators.inputs import Frame
from touchline.operators.match import split_clock


class FrameFieldsOperator(FrameOperator):
    outputs = (
        Output("period", "frame", Plain(int), "", "The period, from 1.", columns=()),
        Output(
            "time_s", "frame", Plain(float), "s", "The time since the period began.", columns=()
        ),
        Output(
            "home_attacks_right",
            "frame",
            Plain(bool),
            "",
            "Whether home attacks toward +x.",
            columns=(),
            wire_key="right",
        ),
        Output(
            "in_play",
            "frame",
            Plain(bool),
            "",
            "Whether the feed says the ball is in play.",
            columns=(),
        ),
        Output(
            "players",
            "player",
            ArrayEncoding("i1"),
            "",
            "The player's index in the team sheet. A player's row in this array is their slot.",
            columns=(),
        ),
    )
    # `sides` has 0 for home and 1 for away in each slot. `home_sign` is +1 if home attacks +x.
    intermediates = ("sides", "home_sign", "begins_second")

    def process(self, frame: Frame, frame_index: int) -> Values:
        buffer = self.frame_buffer
        return {
            "period": frame.period,
            "time_s": split_clock(buffer.clock)[1],
            "home_attacks_right": buffer.home_sign > 0,
            "in_play": frame.in_play,
            "players": buffer.on_pitch.players,
            "sides": buffer.on_pitch.sides,
            "home_sign": buffer.home_sign,
            "begins_second": frame_index > 0
            and buffer.clock // 1000 != buffer.previous_clock // 1000,
        }
