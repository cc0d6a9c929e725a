"""Groups the touches around a pass into nested sequences.

A *play* is the touches since the ball was last dead or out of sight. A *possession* is a run of
touches by one team within a play, and a *carry* is a run of touches by one player.
"""

import math
from collections.abc import Callable
from itertools import takewhile
from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import IntArray, RecordArray
from touchline.operators.frame_buffer import FrameBuffer, find_first_frame_index, find_player_slot
from touchline.operators.jit import compile_kernel
from touchline.operators.match import NO_PLAYER, split_clock
from touchline.operators.passes.features.schema import Action, PostReceptionFeatures
from touchline.operators.passes.flight_search import NO_ROW
from touchline.operators.passes.touch_detection import DEAD, TOUCH_DTYPE, Flight

MAX_PLAY_MS: Final = 300_000
RESTART_TOLERANCE_M: Final = 2.0  # A restart this near to a pitch marking is taken from it.
MAX_GOAL_KICK_DEPTH_M: Final = 7
MAX_GOAL_KICK_OFFSET_M: Final = 10


class Touch(NamedTuple):
    row: int
    player: int  # A negative value marks that the ball went dead or out of sight.


class TouchSequence(NamedTuple):
    """A sequence up to and including the kick."""

    start_clock: int
    touch_count: int

    @property
    def start_s(self) -> float:
        return split_clock(self.start_clock)[1]


class KickSequences(NamedTuple):
    """The three sequences that a kick belongs to."""

    carry: TouchSequence
    possession: TouchSequence
    play: TouchSequence
    possession_first_action: Action
    play_first_action: Action
    carry_distance_m: float


class TouchHistory:
    """The touches from `MAX_PLAY_MS` before a flight that had been detected by `last_clock`."""

    def __init__(self, frame_buffer: FrameBuffer, flight: Flight, last_clock: int) -> None:
        self._sheet = frame_buffer.roster.sheet
        self._frames = frame_buffer.frames
        self._flight = flight
        self._stop_row = find_first_frame_index(self._frames, frame_buffer.length, last_clock + 1)
        first_clock = self._get_clock(flight.kick_row) - MAX_PLAY_MS
        first_row = find_first_frame_index(self._frames, self._stop_row, first_clock)
        annotations = frame_buffer.annotations[TOUCH_DTYPE][first_row : self._stop_row]
        touch_indexes = np.flatnonzero(annotations["toucher"] != NO_PLAYER)
        self._touch_rows = annotations["touch_row"][touch_indexes]
        self._touchers = annotations["toucher"][touch_indexes]

    def find_kick_sequences(self) -> KickSequences:
        kick = Touch(self._flight.kick_row, self._flight.passer)
        side = self._sheet.get_side(kick.player)
        earlier_indexes = np.flatnonzero(self._touch_rows < kick.row)
        stoppages = np.flatnonzero(self._touchers[earlier_indexes] < 0)
        if len(stoppages):  # No touch before the last stoppage belongs to the play.
            earlier_indexes = earlier_indexes[stoppages[-1] :]

        # These lists run backward in time from the kick.
        touches = [kick, *reversed(self._list_touches(earlier_indexes))]
        play = _take_touches_while(touches, lambda player: player >= 0)
        possession = _take_touches_while(play, lambda player: self._sheet.get_side(player) == side)
        carry = _take_touches_while(possession, lambda player: player == kick.player)
        was_dead = len(touches) > len(play) and touches[len(play)].player == DEAD
        restart = self._classify_restart(play[-1].row, was_dead=was_dead)
        return KickSequences(
            carry=TouchSequence(self._get_clock(carry[-1].row), len(carry)),
            possession=TouchSequence(self._get_clock(possession[-1].row), len(possession)),
            play=TouchSequence(self._get_clock(play[-1].row), len(play)),
            possession_first_action=restart if possession == play else "won ball",
            play_first_action=restart,
            carry_distance_m=_measure_path_m(self._frames, kick.player, carry[-1].row, kick.row),
        )

    def measure_receiver_carry(self, *, is_complete: bool) -> PostReceptionFeatures:
        end_row = self._flight.end_row
        receiver = self._flight.receiver
        if not is_complete:
            return PostReceptionFeatures(0, 0, 0, 0)
        if end_row == NO_ROW or receiver == NO_PLAYER:
            return PostReceptionFeatures(math.nan, math.nan, math.nan, math.nan)
        later_indexes = np.flatnonzero(self._touch_rows > end_row)
        touches = [Touch(end_row, receiver), *self._list_touches(later_indexes)]
        carry = _take_touches_while(touches, lambda player: player == receiver)
        if len(carry) == len(touches):  # The receiver still has the ball at the last frame.
            is_retained = True
            last_row = max(end_row, self._stop_row - 1)
        else:
            next_player = touches[len(carry)].player
            side = self._sheet.get_side(receiver)
            is_retained = next_player >= 0 and self._sheet.get_side(next_player) == side
            last_row = carry[-1].row
        return PostReceptionFeatures(
            controlled_by_receiver=len(carry) > 1 or is_retained,
            receiver_touches=len(carry),
            receiver_distance_m=_measure_path_m(self._frames, receiver, end_row, last_row),
            receiver_possession_s=(self._get_clock(last_row) - self._get_clock(end_row)) / 1000,
        )

    def _list_touches(self, indexes: IntArray) -> list[Touch]:
        rows = self._touch_rows[indexes].tolist()
        players = self._touchers[indexes].tolist()
        return list(map(Touch, rows, players, strict=True))

    def _classify_restart(self, row: int, *, was_dead: bool) -> Action:
        """Classify the first touch of a play by the position of the ball at `row`."""
        x, y = np.abs(self._frames["ball"][row, :2]).tolist()
        if math.hypot(x, y) < RESTART_TOLERANCE_M:
            return "kick-off"
        if not was_dead or math.isnan(x):
            return "unknown"
        to_goal_line_m = self._sheet.pitch.length_m / 2 - x
        if y > self._sheet.pitch.width_m / 2 - RESTART_TOLERANCE_M:
            return "corner" if to_goal_line_m < RESTART_TOLERANCE_M else "throw-in"
        if to_goal_line_m < MAX_GOAL_KICK_DEPTH_M and y < MAX_GOAL_KICK_OFFSET_M:
            return "goal kick"
        return "free kick"

    def _get_clock(self, row: int) -> int:
        return int(self._frames["clock"][row])


def _take_touches_while(touches: list[Touch], predicate: Callable[[int], bool]) -> list[Touch]:
    """Return the leading `touches` whose player satisfies `predicate`."""
    return list(takewhile(lambda touch: predicate(touch.player), touches))


@compile_kernel
def _measure_path_m(frames: RecordArray, player: int, first_row: int, last_row: int) -> float:
    """Return the distance that `player` covers from `first_row` to `last_row` inclusive."""
    distance_m = 0.0
    previous_position = complex(np.nan)
    for row in range(first_row, last_row + 1):
        slot = find_player_slot(frames, row, player)
        position = complex(frames[row]["xy"][slot, 0], frames[row]["xy"][slot, 1])
        if slot != NO_PLAYER and np.isfinite(position):
            if np.isfinite(previous_position):
                distance_m += abs(position - previous_position)
            previous_position = position
    return distance_m
