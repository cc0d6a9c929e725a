"""Builds a recording from the messages of one run. It inverts `schedule_messages`."""

from collections.abc import Container, Iterable
from contextlib import suppress

import numpy as np

from touchline.operators.errors import RejectedError
from touchline.operators.frame_intake import FrameIntake
from touchline.operators.inputs import (
    Event,
    Frame,
    Input,
    ModelPin,
    Period,
    Start,
    Switch,
    Withdrawal,
)
from touchline.replay.recording import Recording, Tracking, sort_events, split_clocks
from touchline.streams.kafka.topics import InputRecord
from touchline.streams.runs.feed_gate import FeedGate, GateState
from touchline.streams.wire.inputs import decode_header, decode_input


def record_run(
    match_id: str, records: Iterable[InputRecord], rejected: Container[tuple[str, int]]
) -> Recording | None:
    """Return the recording of one run, or None if the run has no accepted start.

    `records` has the records of the frames topic and then those of the events topic. `rejected`
    has the topic and offset of each record that a worker rejected.
    """
    recorder = None
    gate = None
    for record in records:
        try:
            message = decode_input(record.value)[1]
        except RejectedError:
            header = decode_header(record.value)
            if gate and header.kind == "start":
                gate.block_source(header.source)
            continue
        if gate:
            gate.push_message(record, message)
        elif isinstance(message, Start) and (record.topic, record.offset) not in rejected:
            recorder = _Recorder(message, rejected)
            gate = FeedGate(GateState(), recorder)
    return recorder.build_recording(match_id) if recorder else None


class _Recorder:
    """Collects the messages that a `FeedGate` would deliver to a worker's engine."""

    def __init__(self, start: Start, rejected: Container[tuple[str, int]]) -> None:
        self._is_tagged = start.passes == "tagged"
        self._rejected = rejected
        self._intake = FrameIntake(start)
        self._periods: dict[int, Period] = {}
        self._events: dict[str, Event] = {}
        self._first_pin: ModelPin | None = None
        self._later_pins: list[ModelPin] = []

    def deliver_message(self, record: InputRecord, message: Input) -> bool:
        # A rejected start still defines the player indexes of its source's frames.
        if (record.topic, record.offset) in self._rejected and not isinstance(message, Start):
            return False
        with suppress(RejectedError):
            self._apply_message(message)
            return True
        return False

    def reject_message(self, record: InputRecord, error: RejectedError) -> None:
        """Do nothing, since a worker has already written `record` to the rejects topic."""

    def build_recording(self, match_id: str) -> Recording:
        events = sort_events(map(self._intake.convert_event, self._events.values()))
        return Recording(
            match_id,
            self._intake.frame_buffer.roster.sheet.to_team_sheet(),
            tuple(self._periods.values()),
            self._build_tracking(),
            events if events or self._is_tagged else None,
            tuple(filter(None, [self._first_pin, *self._later_pins])),
        )

    def _apply_message(self, message: Input) -> None:
        buffer = self._intake.frame_buffer
        match message:
            case Frame(period):
                self._intake.append_frame(message)
                self._periods[period] = Period(period, "right" if buffer.home_sign > 0 else "left")
            case Start():
                self._intake.apply_start(message)
            case Period(period, home_attacks):
                self._intake.apply_period(message)
                self._periods.setdefault(period, Period(period, home_attacks))
            case Event(event_id):
                self._events[event_id] = message
            case Withdrawal(event_id):
                self._events.pop(event_id, None)
            case ModelPin(since=None):
                self._first_pin = self._first_pin or message
            case ModelPin():
                self._later_pins.append(message)
            case Switch():
                self._later_pins.append(message.to_pin(buffer.clock))

    def _build_tracking(self) -> Tracking:
        buffer = self._intake.frame_buffer
        rows = buffer.frames[: buffer.length]
        index_by_id = buffer.roster.sheet.to_team_sheet().index_by_id
        sheet_indexes = np.array([index_by_id[player_id] for player_id in buffer.roster.ids], int)
        tracking = Tracking.create_empty(len(index_by_id), len(rows))
        tracking.period[:], tracking.time_s[:] = split_clocks(rows["clock"])
        is_occupied = np.arange(rows["players"].shape[1]) < rows["count"][:, None]
        frame_indexes, slots = np.nonzero(is_occupied)
        player_indexes = sheet_indexes[rows["players"][frame_indexes, slots]]
        tracking.xy[frame_indexes, player_indexes] = rows["xy"][frame_indexes, slots]
        tracking.on_pitch[frame_indexes, player_indexes] = True
        for name in ("ball", "in_play", "possession"):
            getattr(tracking, name)[:] = rows[name]
        return tracking
