"""Applies the rule for who is on the pitch to a live feed, one frame at a time."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from touchline.operators.array_types import FloatArray
from touchline.operators.inputs import Event
from touchline.operators.match import TeamSheet
from touchline.replay.cleaning.on_pitch import (
    LINE_UP_EVENT_TYPES,
    advance_state,
    create_state,
    encode_events,
    measure_outside_m,
    remap_state,
    restore_state,
    select_starters,
)

Position = Sequence[float | None] | None


class LineUp:
    """Tracks who is on the pitch. A team with under eleven `starters` gets placeholders."""

    def __init__(self, sheet: TeamSheet, starters: Iterable[str] = ()) -> None:
        self._sheet = sheet
        self._index_by_id = sheet.index_by_id
        self._state = create_state(sheet, select_starters(sheet, starters))
        self._events: dict[str, Event] = {}
        self._encode_events()
        # Calls with no frames load the kernels, so that the first frame does not wait for them.
        outside_m = measure_outside_m(sheet, np.empty((0, len(self._index_by_id), 2)))
        advance_state(self._state, self._event_table, np.empty(0, np.int64), outside_m)
        self.restore(())

    def apply_event(self, event: Event) -> None:
        """Add `event`, or correct the event with its id. It applies from the event's clock."""
        self.withdraw_event(event.event_id)
        if event.type in LINE_UP_EVENT_TYPES:
            self._events[event.event_id] = event
            self._encode_events()

    def withdraw_event(self, event_id: str) -> None:
        if self._events.pop(event_id, None):
            self._encode_events()

    def locate_players(self, positions: Mapping[str, Position]) -> FloatArray:
        """Return xy[player of the sheet, 2], with NaN for the unseen. Other ids are ignored."""
        xy = np.full((len(self._index_by_id), 2), np.nan)
        for player_id, position in positions.items():
            if position is not None and player_id in self._index_by_id:
                xy[self._index_by_id[player_id]] = position[0], position[1]
        xy[~np.isfinite(xy).all(axis=1)] = np.nan
        return xy

    def advance(self, clock_ms: int, xy: FloatArray) -> list[int]:
        """Return the sorted sheet indexes of those on the pitch. `clock_ms` must increase."""
        clocks = np.array([clock_ms], np.int64)
        outside_m = measure_outside_m(self._sheet, xy[None])
        on_pitch = advance_state(self._state, self._event_table, clocks, outside_m)
        indexes: list[int] = np.flatnonzero(on_pitch).tolist()
        return indexes

    def restore(self, frames: Iterable[tuple[int, Mapping[str, bool]]]) -> None:
        """Continue from the last `RESTORE_SPAN_MS` of published frames, given oldest first.

        Each frame is its clock and, for each on-pitch player's id, whether he was seen. Apply the
        match's events first. Ids that are no longer in the sheet are ignored.
        """
        published = list(frames)
        on_pitch, seen = np.zeros((2, len(published), len(self._index_by_id)), np.bool_)
        for frame_index, (_, seen_by_id) in enumerate(published):
            for player_id in seen_by_id.keys() & self._index_by_id.keys():
                cell = frame_index, self._index_by_id[player_id]
                on_pitch[cell] = True
                seen[cell] = seen_by_id[player_id]
        clocks = np.array([clock for clock, _ in published], np.int64)
        restore_state(self._state, self._event_table, clocks, on_pitch, seen)

    def replace_sheet(self, sheet: TeamSheet) -> None:
        """Change to a corrected `sheet`. Each player's state follows his id."""
        self._state = remap_state(self._state, self._sheet, sheet)
        self._sheet = sheet
        self._index_by_id = sheet.index_by_id
        self._encode_events()

    def _encode_events(self) -> None:
        self._event_table = encode_events(self._sheet, self._events.values())
