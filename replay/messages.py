"""Converts a recording into the messages that a live feed would have sent."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from operator import itemgetter
from typing import Final, NamedTuple

import numpy as np
from msgspec import structs

from touchline.operators.errors import InputError
from touchline.operators.frame_buffer import UNKNOWN
from touchline.operators.inputs import End, Event, Frame, Input, Start
from touchline.operators.match import PERIOD_STARTS_MIN, SIDES, compute_clock_ms, split_clock
from touchline.replay.recording import Recording, Tracking

PERIOD_BREAK_S: Final = 2.0  # The interval between two periods is shortened to this.
MAX_BATCH_FRAMES: Final = 100
_END_MESSAGES: Final = (End("frames"), End("events"))


class ScheduledMessage(NamedTuple):
    due_s: float  # It is measured from the start of the feed, at real-time speed.
    message: Input


def schedule_messages(recording: Recording) -> Iterator[ScheduledMessage]:
    """Yield all messages of `recording` in order, each with the time at which it is due.

    Events before the first frame or after the last are due without a delay.
    """
    for opening_message in _list_opening_messages(recording):
        yield ScheduledMessage(0.0, opening_message)

    frame_clocks = recording.tracking.clocks.tolist()
    frames = zip(frame_clocks, iterate_frames(recording.tracking), strict=True)
    events = ((_compute_event_clock(event), event) for event in recording.events or ())
    merged: Iterable[tuple[int, Frame | Event]] = heapq.merge(frames, events, key=itemgetter(0))
    due_ms = 0.0
    previous_clock = None
    for clock, message in merged:
        is_paced = not frame_clocks or frame_clocks[0] < clock <= frame_clocks[-1]
        if previous_clock is not None and is_paced:
            is_same_period = split_clock(previous_clock)[0] == message.period
            due_ms += clock - previous_clock if is_same_period else PERIOD_BREAK_S * 1000
        previous_clock = clock
        yield ScheduledMessage(due_ms / 1000, message)
    for end in _END_MESSAGES:
        yield ScheduledMessage(due_ms / 1000, end)


def build_start(recording: Recording) -> Start:
    return Start(recording.sheet, "detected" if recording.events is None else "tagged")


def count_messages(recording: Recording) -> int:
    """Return how many messages `schedule_messages` yields."""
    control_count = len(_list_opening_messages(recording)) + len(_END_MESSAGES)
    return control_count + len(recording.tracking) + len(recording.events or ())


def iterate_frames(tracking: Tracking) -> Iterator[Frame]:
    """Yield a message for each frame.

    Frames with the same line-up are converted to lists in batches, which is several times faster.
    """
    is_changed = (tracking.on_pitch[1:] != tracking.on_pitch[:-1]).any(axis=1)
    line_up_changes = np.flatnonzero(is_changed) + 1
    boundaries = {*range(0, len(tracking), MAX_BATCH_FRAMES), *line_up_changes, len(tracking)}
    for start, stop in pairwise(sorted(boundaries)):
        batch = tracking[start:stop]
        players = np.flatnonzero(batch.on_pitch[0]).tolist()
        batch_x, batch_y = batch.xy[:, players].transpose(2, 0, 1)
        columns = (
            batch.period,
            batch.time_s,
            batch_x,
            batch_y,
            batch.ball,
            batch.in_play,
            batch.possession,
        )
        rows = zip(*(column.tolist() for column in columns), strict=True)
        for period, time_s, x, y, ball, in_play, possession in rows:
            yield Frame(
                period,
                time_s,
                players,
                x,
                y,
                tuple(ball),
                None if in_play == UNKNOWN else bool(in_play),
                None if possession == UNKNOWN else SIDES[possession],
            )


def skip_to_minute(recording: Recording, minute: float) -> Recording:
    """Return `recording` from `minute` of the stadium clock, on which 45 starts the second half."""
    if minute <= 0:
        return recording
    recorded_periods = {period.period for period in recording.periods}
    started_periods = {period for period, start in PERIOD_STARTS_MIN.items() if start <= minute}
    period = max(recorded_periods & started_periods, default=1)
    clock = compute_clock_ms(period, (minute - PERIOD_STARTS_MIN[period]) * 60)
    tracking = recording.tracking[recording.tracking.clocks >= clock]
    events = recording.events
    if events is not None:
        events = tuple(event for event in events if _compute_event_clock(event) >= clock)
    if not len(tracking) and not events:
        raise InputError(f"the recording ends before minute {minute:g}")
    return replace(recording, tracking=tracking, events=events)


def _list_opening_messages(recording: Recording) -> list[Input]:
    # The model pins come first, so that they are in the log before a worker can append one.
    return [
        *recording.pins,
        build_start(recording),
        *(structs.replace(period, clock_start_s=0.0) for period in recording.periods),
    ]


def _compute_event_clock(event: Event) -> int:
    return compute_clock_ms(event.period, event.time_s)
