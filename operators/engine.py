"""The engine takes one match's messages and returns its results, with no I/O and no clock."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, Final

import numpy as np
from msgspec import Struct, field

from touchline.operators.errors import RejectedError
from touchline.operators.event_operator import EventOperator, Withdrawn
from touchline.operators.frame_buffer import FRAME_DTYPE, decode_frame_record
from touchline.operators.frame_intake import FrameIntake
from touchline.operators.frame_operator import FrameOperator
from touchline.operators.frame_pipeline import FramePipeline
from touchline.operators.inputs import (
    End,
    Event,
    Frame,
    Input,
    Leave,
    ModelPin,
    Period,
    Start,
    Withdrawal,
)
from touchline.operators.match import MAX_CLOCK_MS, IndexedSheet
from touchline.operators.registry import EVENT_OPERATORS, FRAME_OPERATORS
from touchline.operators.results import EventResult, FrameResult
from touchline.operators.settings import Settings

# A restore processes the frames since the last snapshot of the operators' state again.
SNAPSHOT_INTERVAL_FRAMES: Final = 100

EventUpdate = EventResult | Withdrawn
Result = FrameResult | EventUpdate


class EngineCheckpoint(Struct, frozen=True, gc=False):
    """Consecutive frames and, at intervals, the operators' state after the last of them.

    The bytes are memory views, so that a restore copies them only once.
    """

    frames: memoryview = field(name="rows")
    state_version: int = field(name="derived_version")
    annotations: memoryview = field(name="notes")
    state: tuple[memoryview, ...]
    corrected_sheet: IndexedSheet | None = None
    clock_starts_s: dict[int, float] = {}


class Engine:
    """Runs all registered operators, unless a caller that needs fewer results selects some."""

    def __init__(
        self,
        start: Start,
        settings: Settings,
        frame_operators: Sequence[type[FrameOperator]] = FRAME_OPERATORS,
        event_operators: Sequence[type[EventOperator[Any, Any]]] = EVENT_OPERATORS,
    ) -> None:
        self.has_model = False
        self.is_suspended = False  # Every source has left, and the results are final for now.
        self.correction_count = 0
        self._intake = FrameIntake(start)
        self._buffer = self._intake.frame_buffer
        self._pipeline = FramePipeline(frame_operators, self._buffer, settings)
        self._event_operators = [operator(start, self._buffer) for operator in event_operators]
        self._events: dict[str, Event] = {}  # They keep the times that the feed gave them.
        self._ended_topics: set[str] = set()

    @property
    def sheet(self) -> IndexedSheet:
        return self._buffer.roster.sheet

    @property
    def frame_count(self) -> int:
        return self._buffer.length

    @property
    def clock(self) -> int:
        """The clock of the last frame, or 0 before the first."""
        return self._buffer.clock

    @property
    def has_pending_republish(self) -> bool:
        return any(operator.has_pending_republish for operator in self._event_operators)

    @property
    def is_finished(self) -> bool:
        """Whether no result can change any more. A worker's pin may follow the feed's ends."""
        return len(self._ended_topics) == 2 and self.has_model

    def process(self, message: Input) -> list[Result]:
        """Return the results that `message` causes, or raise `RejectedError` if it does not fit."""
        results: list[Result] = []
        if isinstance(message, Frame):
            results.append(self._process_frame(message))
        else:
            self._apply_message(message)
        for operator in self._event_operators:
            results += operator.collect_updates()
        return results

    def save(self, first_frame: int, *, is_corrected: bool = False) -> EngineCheckpoint:
        """Save the frames from index `first_frame`.

        `is_corrected` says that the sheet has changed since the previous call. The state is then
        saved too, so that a restore never processes a frame again with a later sheet.
        """
        snapshot_count = self.frame_count // SNAPSHOT_INTERVAL_FRAMES
        is_snapshot_due = is_corrected or snapshot_count > first_frame // SNAPSHOT_INTERVAL_FRAMES
        frames, annotations = self._buffer.save_chunk(first_frame)
        return EngineCheckpoint(
            frames,
            self._pipeline.state_version,
            annotations,
            self._pipeline.save_state() if is_snapshot_due else (),
            self.sheet if is_corrected else None,
            dict(self._intake.clock_starts_s),
        )

    def restore(self, checkpoints: list[EngineCheckpoint], messages: Iterable[Input]) -> None:
        """Fill a new engine from its checkpoints and all its `messages` other than frames.

        The results that depend on events are left for `republish_results`.
        """
        for checkpoint in checkpoints:
            self._intake.clock_starts_s |= checkpoint.clock_starts_s
            if checkpoint.corrected_sheet:
                self._buffer.roster.set_sheet(checkpoint.corrected_sheet)
        loaded_count = self._load_last_snapshot(checkpoints)
        frame_bytes = b"".join(checkpoint.frames for checkpoint in checkpoints[loaded_count:])
        for record in np.frombuffer(frame_bytes, FRAME_DTYPE):
            frame = decode_frame_record(record)
            self._pipeline.process_frame(
                frame, self._buffer.append(frame, int(record["home_sign"]))
            )
        if self.frame_count:
            self._advance_clock(self.clock)
        for message in messages:
            if isinstance(message, Start):
                self._intake.register_source(message)
            else:
                with suppress(RejectedError):  # It was also refused when it first came.
                    self._apply_message(message)
        for operator in self._event_operators:
            operator.defer_updates()

    def republish_results(self, count: int) -> list[EventUpdate]:
        """Return up to `count` results of each kind that a restore deferred, the newest first."""
        pending = (operator for operator in self._event_operators if operator.has_pending_republish)
        return [update for operator in pending for update in operator.republish_results(count)]

    def _load_last_snapshot(self, checkpoints: list[EngineCheckpoint]) -> int:
        """Load up to the last state of the present version, and return how many checkpoints."""
        version = self._pipeline.state_version
        usable = list(
            takewhile(lambda checkpoint: checkpoint.state_version == version, checkpoints)
        )
        while usable and not usable[-1].state:
            usable.pop()
        if usable:
            self._buffer.load_chunks([(chunk.frames, chunk.annotations) for chunk in usable])
            self._pipeline.load_state(usable[-1].state)
        return len(usable)

    def _process_frame(self, frame: Frame) -> FrameResult:
        if "frames" in self._ended_topics:
            raise RejectedError("after_end", "a frame came after the end of the frames")
        clock_start_count = len(self._intake.clock_starts_s)
        frame_index = self._intake.append_frame(frame)
        result = self._pipeline.process_frame(frame, frame_index)
        if self.is_suspended:
            self.is_suspended = False
            for operator in self._event_operators:
                operator.reopen_frames(self._buffer.previous_clock)
        if len(self._intake.clock_starts_s) > clock_start_count:
            self._reapply_events(lambda event: event.period == frame.period)
        self._advance_clock(self.clock)
        return result

    def _apply_message(self, message: Input) -> None:
        match message:
            case Start():
                self._correct_sheet(message)
            case Period():
                self._intake.apply_period(message)
            case Event() | Withdrawal() if "events" in self._ended_topics:
                raise RejectedError("after_end", "an event came after the end of the events")
            case Event(event_id):
                self._upsert_event(message)
                self._events[event_id] = message
            case Withdrawal(event_id):
                self._events.pop(event_id, None)
                for operator in self._event_operators:
                    operator.withdraw_event(event_id)
            case ModelPin(_, since):
                self.has_model |= since is None
                for operator in self._event_operators:
                    operator.apply_pin(message)
            case Leave():
                self.is_suspended = True
                self._advance_clock(MAX_CLOCK_MS)
            case End(topic):
                self._ended_topics.add(topic)
                if topic == "frames":
                    self._advance_clock(MAX_CLOCK_MS)

    def _advance_clock(self, clock: int) -> None:
        for operator in self._event_operators:
            operator.advance_clock(clock)

    def _upsert_event(self, event: Event) -> None:
        converted = self._intake.convert_event(event)
        for operator in self._event_operators:
            operator.upsert_event(converted)

    def _correct_sheet(self, start: Start) -> None:
        new_ids = self._intake.apply_start(start)
        if new_ids is not None:
            self.correction_count += 1
            self._reapply_events(lambda event: bool(new_ids & {event.player_id, event.receiver_id}))

    def _reapply_events(self, is_affected: Callable[[Event], bool]) -> None:
        for event in filter(is_affected, self._events.values()):
            with suppress(RejectedError):  # It exceeds the limit on passes at its new time.
                self._upsert_event(event)
