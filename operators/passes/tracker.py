"""Keeps the passes of a match equal to a pure function of its frames, current tags and pins.

The order in which those inputs arrive therefore has no effect on the final passes.
"""

from collections.abc import Iterable
from typing import Final, override

from touchline.operators.errors import RejectedError
from touchline.operators.event_operator import EventOperator
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.inputs import Event, ModelPin, Start
from touchline.operators.match import MAX_CLOCK_MS, NO_PLAYER, compute_clock_ms, split_clock
from touchline.operators.passes.builder import PassBuilder
from touchline.operators.passes.flight_search import CONTEXT_MS, SEARCH_MS, describe_flight
from touchline.operators.passes.incremental_matching import (
    CONFLICT_WINDOW_MS,
    IncrementalMatcher,
    PassSubject,
)
from touchline.operators.passes.model import PassModel
from touchline.operators.passes.tags import compute_event_clock, resolve_tag
from touchline.operators.passes.touch_detection import TOUCH_DTYPE, Flight
from touchline.operators.results import Pass

MAX_EVENTS_PER_WINDOW: Final = 50  # This bounds the cost of one alignment.
# No frame later than this after an unmatched tag affects its pass.
TAG_LOOKAHEAD_MS: Final = SEARCH_MS + CONTEXT_MS


class PassTracker(EventOperator[PassSubject, Pass]):
    """Decides which passes an input affects, and what each is built from."""

    kind = "pass"
    table_name = "passes"
    result_type = Pass

    def __init__(self, start: Start, frame_buffer: FrameBuffer) -> None:
        super().__init__(start, frame_buffer)
        self._is_tagged = start.passes == "tagged"
        self._builder = PassBuilder(frame_buffer)
        self._matcher = IncrementalMatcher(frame_buffer, on_change=self.mark_dirty)
        self._initial_model: PassModel | None = None
        self._later_models: list[tuple[int, PassModel]] = []  # Each has its first clock.
        self._scanned_frame_count = 0
        self._final_flight_count = 0  # The context of this many flights is stored.
        self._searchable_clock = -MAX_CLOCK_MS  # The lookahead of tags up to here is stored.

    @property
    @override
    def is_ready(self) -> bool:
        return self._initial_model is not None

    @override
    def apply_pin(self, pin: ModelPin) -> None:
        if pin.since is None:
            self._initial_model = self._initial_model or pin.model
            return
        first_clock = compute_clock_ms(*pin.since)
        self._later_models.append((first_clock, pin.model))
        for flight_index, detected in enumerate(self._matcher.flights):
            if detected.kick_clock >= first_clock:
                self.mark_dirty(flight_index)
        self._mark_events_dirty(first_clock, MAX_CLOCK_MS)

    @override
    def upsert_event(self, event: Event) -> None:
        is_tag = self._is_tagged and event.is_pass
        if is_tag:
            self._check_event_limit(event)
        # A correction may turn a pass into another type of event, which then only removes it.
        self._matcher.remove_event(event.event_id)
        if is_tag:
            self._matcher.add_event(event)

    @override
    def withdraw_event(self, event_id: str) -> None:
        self._matcher.remove_event(event_id)

    @override
    def advance_clock(self, clock: int) -> None:
        self._read_new_flights()
        searchable_clock = clock - TAG_LOOKAHEAD_MS
        self._mark_events_dirty(self._searchable_clock + 1, searchable_clock)
        self._searchable_clock = searchable_clock
        flights = self._matcher.flights
        while (
            self._final_flight_count < len(flights)
            and flights[self._final_flight_count].context_end_clock <= clock
        ):
            self.mark_dirty(self._final_flight_count)
            self._final_flight_count += 1

    @override
    def reopen_frames(self, last_clock: int) -> None:
        self._searchable_clock = last_clock - TAG_LOOKAHEAD_MS
        self._mark_events_dirty(self._searchable_clock + 1, MAX_CLOCK_MS)
        flights = self._matcher.flights
        while (
            self._final_flight_count > 0
            and flights[self._final_flight_count - 1].context_end_clock > last_clock
        ):
            self._final_flight_count -= 1
            self.mark_dirty(self._final_flight_count)

    @override
    def defer_updates(self) -> None:
        super().defer_updates()
        if self.is_ready:
            self._matcher.cancel_realignment()

    @override
    def prepare_results(self, subjects: Iterable[PassSubject]) -> None:
        if self.has_pending_republish:  # The alignment around `subjects` may have been deferred.
            self._matcher.schedule_realignment(map(self.get_clock, subjects))
        self._matcher.realign_events()

    @override
    def build_result(self, subject: PassSubject) -> tuple[str, Pass | None]:
        if isinstance(subject, int):
            return self._build_flight_result(subject)
        return self._build_event_result(subject)

    @override
    def get_clock(self, subject: PassSubject) -> int:
        if isinstance(subject, int):
            return self._matcher.flights[subject].kick_clock
        event = self._matcher.event_by_id.get(subject)
        return 0 if event is None else compute_event_clock(event)

    def _build_flight_result(self, flight_index: int) -> tuple[str, Pass | None]:
        """The key names the kick, so that a tag revises the provisional pass of its flight."""
        detected = self._matcher.flights[flight_index]
        period, kick_s = split_clock(detected.kick_clock)
        key = f"kick-{period}-{kick_s:.3f}"
        model = self._get_model(detected.kick_clock)
        is_final = flight_index < self._final_flight_count
        if (event := self._matcher.get_matched_event(flight_index)) is not None:
            tag = resolve_tag(event, self.frame_buffer.roster)
            return key, self._builder.build_matched_pass(
                key, tag, detected, model, is_final=is_final
            )
        if not detected.is_pass_like(self.frame_buffer):
            return key, None
        return key, self._builder.build_detected_pass(
            key, detected, model, is_provisional=self._is_tagged, is_final=is_final
        )

    def _build_event_result(self, event_id: str) -> tuple[str, Pass | None]:
        """An event has a pass under its own key only while it matches no flight."""
        key = f"event-{event_id}"
        event = self._matcher.event_by_id.get(event_id)
        if event is None or self._matcher.is_matched(event_id):
            return key, None
        tag = resolve_tag(event, self.frame_buffer.roster)
        if tag.clock > self._searchable_clock:
            return key, self._builder.build_pending_pass(key, tag)
        return key, self._builder.build_unmatched_pass(key, tag, self._get_model(tag.clock))

    def _read_new_flights(self) -> None:
        annotations = self.frame_buffer.annotations[TOUCH_DTYPE]
        first_row = self._scanned_frame_count
        self._scanned_frame_count = self.frame_buffer.length
        passers = annotations["passer"][first_row : self._scanned_frame_count].tolist()
        for row, passer in enumerate(passers, first_row):
            if passer != NO_PLAYER:
                annotation = annotations[row]
                flight = Flight(*(int(annotation[name]) for name in Flight._fields))
                self._matcher.add_flight(describe_flight(self.frame_buffer.frames, flight))

    def _mark_events_dirty(self, first_clock: int, last_clock: int) -> None:
        for event_id in self._matcher.list_event_ids(first_clock, last_clock):
            self.mark_dirty(event_id)

    def _check_event_limit(self, event: Event) -> None:
        clock = compute_event_clock(event)
        nearby_ids = self._matcher.list_event_ids(
            clock - CONFLICT_WINDOW_MS, clock + CONFLICT_WINDOW_MS
        )
        if sum(event_id != event.event_id for event_id in nearby_ids) >= MAX_EVENTS_PER_WINDOW:
            raise RejectedError(
                "over_limit",
                f"there would be over {MAX_EVENTS_PER_WINDOW} passes within "
                f"{CONFLICT_WINDOW_MS // 1000} s of event {event.event_id!r}",
            )

    def _get_model(self, clock: int) -> PassModel:
        for first_clock, model in reversed(self._later_models):
            if first_clock <= clock:
                return model
        assert self._initial_model is not None
        return self._initial_model
