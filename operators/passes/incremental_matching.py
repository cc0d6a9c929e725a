"""Keeps the pass events of a match aligned with its flights while both change.

The events are split into groups that cannot compete for a flight. After a change, only the groups
near it are aligned again, which gives the same result as aligning the whole match.
"""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from operator import attrgetter
from typing import Final

from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.inputs import Event
from touchline.operators.passes.flight_search import (
    DetectedFlight,
    infer_outcome,
    is_possible_kicker,
)
from touchline.operators.passes.matching import (
    MATCHING_WINDOW_MS,
    Candidates,
    align_events,
    score_candidate,
)
from touchline.operators.passes.tags import Tag, compute_event_clock, resolve_tag

# Events further apart than this can neither match the same flight nor match flights out of order.
CONFLICT_WINDOW_MS: Final = 2 * MATCHING_WINDOW_MS

type PassSubject = int | str  # This is the index of a flight, or the id of an event.


class IncrementalMatcher:
    """Calls `on_change` with each flight and event that is added, removed or matched anew."""

    def __init__(self, frame_buffer: FrameBuffer, on_change: Callable[[PassSubject], None]) -> None:
        self.flights: list[DetectedFlight] = []
        self.event_by_id: dict[str, Event] = {}
        self._frame_buffer = frame_buffer
        self._on_change = on_change
        self._sorted_events: list[tuple[int, str]] = []  # Each entry is a clock and an event id.
        self._candidates_by_event_id: dict[str, Candidates] = {}  # This is a cache.
        self._flight_index_by_event_id: dict[str, int] = {}
        self._event_id_by_flight_index: dict[int, str] = {}
        self._changed_clocks: list[int] = []

    def add_flight(self, detected: DetectedFlight) -> None:
        """Append a flight, whose kick must not precede that of the last one."""
        clock = detected.kick_clock
        self._on_change(len(self.flights))
        self.flights.append(detected)
        for event_id in self.list_event_ids(clock - MATCHING_WINDOW_MS, clock + MATCHING_WINDOW_MS):
            self._candidates_by_event_id.pop(event_id, None)
        self._changed_clocks.append(clock)

    def add_event(self, event: Event) -> None:
        """Insert an event, whose id must not be present."""
        clock = compute_event_clock(event)
        self.event_by_id[event.event_id] = event
        insort(self._sorted_events, (clock, event.event_id))
        self._changed_clocks.append(clock)
        self._on_change(event.event_id)

    def remove_event(self, event_id: str) -> None:
        """Remove an event, if it is present."""
        event = self.event_by_id.pop(event_id, None)
        if event is None:
            return
        clock = compute_event_clock(event)
        del self._sorted_events[bisect_left(self._sorted_events, (clock, event_id))]
        self._candidates_by_event_id.pop(event_id, None)
        self._unlink_event(event_id)
        self._changed_clocks.append(clock)

    def list_event_ids(self, first_clock: int, last_clock: int) -> list[str]:
        """Return the ids of the events from `first_clock` to `last_clock` inclusive, in order."""
        start, stop = self._find_index_range(first_clock, last_clock)
        return [event_id for _, event_id in self._sorted_events[start:stop]]

    def get_matched_event(self, flight_index: int) -> Event | None:
        event_id = self._event_id_by_flight_index.get(flight_index)
        return None if event_id is None else self.event_by_id[event_id]

    def is_matched(self, event_id: str) -> bool:
        return event_id in self._flight_index_by_event_id

    def schedule_realignment(self, clocks: Iterable[int]) -> None:
        """Have the next `realign_events` also cover the events near `clocks`."""
        self._changed_clocks.extend(clocks)

    def cancel_realignment(self) -> None:
        """Forget the changes so far. The caller must schedule their realignment later."""
        self._changed_clocks.clear()

    def realign_events(self) -> None:
        """Align each group that has an event within `CONFLICT_WINDOW_MS` of a change."""
        aligned_stop = 0
        for clock in sorted(self._changed_clocks):
            start, stop = self._find_index_range(
                clock - CONFLICT_WINDOW_MS, clock + CONFLICT_WINDOW_MS
            )
            start = max(start, aligned_stop)
            if start < stop:
                boundaries = self._find_group_boundaries(start, stop)
                for group_start, group_stop in pairwise(boundaries):
                    self._align_group(group_start, group_stop)
                aligned_stop = boundaries[-1]
        self._changed_clocks.clear()

    def _find_index_range(self, first_clock: int, last_clock: int) -> tuple[int, int]:
        """Return the start and stop in `_sorted_events` of an inclusive range of clocks."""
        events = self._sorted_events
        return bisect_left(events, (first_clock,)), bisect_left(events, (last_clock + 1,))

    def _find_group_boundaries(self, start: int, stop: int) -> list[int]:
        """Return the boundaries of all groups that overlap `_sorted_events[start:stop]`."""
        while not self._is_group_boundary(start):
            start -= 1
        while not self._is_group_boundary(stop):
            stop += 1
        return [start, *filter(self._is_group_boundary, range(start + 1, stop)), stop]

    def _is_group_boundary(self, index: int) -> bool:
        """Whether all candidates of the events before `index` precede all those of the rest."""
        events = self._sorted_events
        if not 0 < index < len(events):
            return True
        start, stop = self._find_index_range(
            events[index][0] - CONFLICT_WINDOW_MS, events[index - 1][0] + CONFLICT_WINDOW_MS
        )
        latest_before = max(self._iterate_candidates(start, index), default=-1)
        return all(after > latest_before for after in self._iterate_candidates(index, stop))

    def _iterate_candidates(self, start: int, stop: int) -> Iterator[int]:
        for _, event_id in self._sorted_events[start:stop]:
            yield from self._get_candidates(event_id)

    def _align_group(self, start: int, stop: int) -> None:
        event_ids = [event_id for _, event_id in self._sorted_events[start:stop]]
        flight_indexes = align_events([self._get_candidates(event_id) for event_id in event_ids])
        for event_id, flight_index in zip(event_ids, flight_indexes, strict=True):
            if flight_index != self._flight_index_by_event_id.get(event_id):
                self._unlink_event(event_id)
                if flight_index is not None:
                    self._link_event(event_id, flight_index)

    def _get_candidates(self, event_id: str) -> Candidates:
        if event_id not in self._candidates_by_event_id:
            tag = resolve_tag(self.event_by_id[event_id], self._frame_buffer.roster)
            self._candidates_by_event_id[event_id] = self._score_nearby_flights(tag)
        return self._candidates_by_event_id[event_id]

    def _score_nearby_flights(self, tag: Tag) -> Candidates:
        get_kick_clock = attrgetter("kick_clock")
        start = bisect_left(self.flights, tag.clock - MATCHING_WINDOW_MS, key=get_kick_clock)
        stop = bisect_right(self.flights, tag.clock + MATCHING_WINDOW_MS, key=get_kick_clock)
        return {
            flight_index: self._score_flight(tag, detected)
            for flight_index, detected in enumerate(self.flights[start:stop], start)
            if is_possible_kicker(self._frame_buffer.frames, detected.flight, tag.passer)
        }

    def _score_flight(self, tag: Tag, detected: DetectedFlight) -> int:
        flight = detected.flight
        return score_candidate(
            detected.kick_clock - tag.clock,
            is_same_passer=flight.passer == tag.passer,
            is_same_receiver=tag.event.receiver_id is not None and flight.receiver == tag.receiver,
            is_same_outcome=infer_outcome(flight, self._frame_buffer.roster.sides) == tag.outcome,
            is_pass_like=detected.is_pass_like(self._frame_buffer),
        )

    def _link_event(self, event_id: str, flight_index: int) -> None:
        if flight_index in self._event_id_by_flight_index:
            self._unlink_event(self._event_id_by_flight_index[flight_index])
        self._flight_index_by_event_id[event_id] = flight_index
        self._event_id_by_flight_index[flight_index] = event_id
        self._on_change(flight_index)

    def _unlink_event(self, event_id: str) -> None:
        self._on_change(event_id)
        flight_index = self._flight_index_by_event_id.pop(event_id, None)
        if flight_index is not None:
            del self._event_id_by_flight_index[flight_index]
            self._on_change(flight_index)
