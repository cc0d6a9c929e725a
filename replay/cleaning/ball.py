"""Interpolates a ball between the events' players, for tracking that has no ball."""

from dataclasses import replace
from itertools import zip_longest
from typing import Final, NamedTuple

import numpy as np
from msgspec import structs

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.match import compute_clock_ms
from touchline.replay.recording import Recording

PASS_SPEED_MPS: Final = 13.0
MAX_TOUCH_INTERVAL_MS: Final = 15_000  # The ball is not interpolated across a longer interval.
RECEIVER_HOLD_MS: Final = 4000  # This applies when no touch follows within that interval.
OFF_BALL_EVENT_TYPES: Final = frozenset(
    {
        "foul",
        "offside",
        "substitution",
        "yellow_card",
        "second_yellow_card",
        "red_card",
        "period_end",
    }
)


class _Touch(NamedTuple):
    clock: int
    player_index: int
    receiver_index: int | None


def interpolate_ball(recording: Recording) -> Recording:
    """Move the ball from each event's player to the next event's player, who then carries it."""
    tracking = recording.tracking
    if not len(tracking) or not recording.events or not np.isnan(tracking.ball[:, 0]).all():
        return recording
    clocks = tracking.clocks
    ball = tracking.ball.copy()
    touches = _list_touches(recording)
    for touch, next_touch in zip_longest(touches, touches[1:]):
        if next_touch and next_touch.clock - touch.clock <= MAX_TOUCH_INTERVAL_MS:
            receiver_index = next_touch.player_index
            end_clock = next_touch.clock
        else:
            receiver_index = touch.receiver_index
            end_clock = touch.clock + RECEIVER_HOLD_MS
        start, stop = np.searchsorted(clocks, [touch.clock, end_clock])
        if receiver_index is not None and start != stop:
            ball[start:stop, :2] = _interpolate_pass(
                tracking.xy[start, touch.player_index],
                tracking.xy[start:stop, receiver_index],
                clocks[start:stop],
            )
    return replace(
        recording,
        tracking=replace(tracking, ball=ball),
        sheet=structs.replace(recording.sheet, ball_interpolated=True),
    ).add_warnings("there is no ball track, so the ball is interpolated between the events")


def _list_touches(recording: Recording) -> list[_Touch]:
    index_by_id = recording.sheet.index_by_id
    return [
        _Touch(
            compute_clock_ms(event.period, event.time_s),
            index_by_id[event.player_id],
            index_by_id.get(event.receiver_id or ""),
        )
        for event in recording.events or ()
        if event.player_id in index_by_id and event.type not in OFF_BALL_EVENT_TYPES
    ]


def _interpolate_pass(origin: FloatArray, receiver_xy: FloatArray, clocks: IntArray) -> FloatArray:
    """Return the ball's xy at `clocks`: a straight flight, and then the receiver's position."""
    elapsed_s = (clocks - clocks[0]) / 1000
    distance_m = np.linalg.norm(receiver_xy[0] - origin)
    flight_s = min(distance_m / PASS_SPEED_MPS, max(0.1, elapsed_s[-1] - 0.3))
    progress = np.minimum(1, elapsed_s / max(flight_s, 0.1))[:, None]
    destination = receiver_xy[min(np.searchsorted(elapsed_s, flight_s), len(receiver_xy) - 1)]
    return np.where(progress < 1, origin + progress * (destination - origin), receiver_xy)
