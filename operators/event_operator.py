"""The base class of operators whose results depend on events.

An event can arrive late, be corrected or be withdrawn, so such a result is never append-only. It is
identified by its operator's `kind` and its key, and a later result with that identity replaces it.

A subclass only marks what an input may have changed, and builds a result on request:

    hook (upsert_event, advance_clock, ...) -> mark_dirty(subject)
    collect_updates -> build_result(subject) -> a new or revised result, a `Withdrawn`, or nothing

An operator saves no state. A restore repeats its inputs, then republishes the results in batches.
"""

# The hooks are optional, so they are empty without being abstract.
# ruff: noqa: B027

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import ClassVar

from msgspec import Struct
from msgspec.msgpack import encode

from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.inputs import Event, ModelPin, Start
from touchline.operators.results import EventResult


class Withdrawn(Struct, frozen=True):
    """Retracts the result that was published with this `kind` and `key`."""

    kind: str
    key: str


class EventOperator[Subject: Hashable, Result: EventResult](ABC):
    """Publishes, revises, withdraws and republishes one kind of result for one run.

    A `Subject` is whatever the subclass builds one result from, such as an event id.
    """

    kind: ClassVar[str]  # The name of one result in messages, such as "pass".
    table_name: ClassVar[str]  # The name of the result table, such as "passes".
    result_type: ClassVar[type[EventResult]]

    def __init__(self, start: Start, frame_buffer: FrameBuffer) -> None:
        self.start = start
        self.frame_buffer = frame_buffer
        self._dirty: dict[Subject, None] = {}  # A dict keeps the order of updates deterministic.
        self._deferred: list[Subject] = []  # These are sorted by clock.
        # Only digests are kept, because the passes of one match would take 8 MB.
        self._digest_by_key: dict[str, int] = {}

    @abstractmethod
    def build_result(self, subject: Subject) -> tuple[str, Result | None]:
        """Return the key of `subject` and its current result, or None if it has no result."""

    @abstractmethod
    def get_clock(self, subject: Subject) -> int:
        """Return the match clock of `subject` in ms. Any value will do for a withdrawn subject."""

    @property
    def is_ready(self) -> bool:
        """Whether results can be built. While this is false, dirty subjects accumulate."""
        return True

    def upsert_event(self, event: Event) -> None:
        """Handle a new event, or a correction, which may change any field but `event_id`."""

    def withdraw_event(self, event_id: str) -> None:
        """Handle the withdrawal of an event, which this operator may never have seen."""

    def apply_pin(self, pin: ModelPin) -> None:
        """Handle the choice of a model for the match, or for its part from `pin.since`."""

    def advance_clock(self, clock: int) -> None:
        """Handle the fact that all frames up to `clock` are stored and annotated.

        This is called after each frame, so it must be cheap. It is called only once for the frames
        that a restore loads, and with `MAX_CLOCK_MS` when no more frames are expected.
        """

    def reopen_frames(self, last_clock: int) -> None:
        """Undo `advance_clock(MAX_CLOCK_MS)`, because frames follow the one at `last_clock`."""

    def prepare_results(self, subjects: Iterable[Subject]) -> None:
        """Do shared work before the dirty `subjects` are built. It may mark others as dirty."""

    def mark_dirty(self, subject: Subject) -> None:
        """Have the next `collect_updates` rebuild the result of `subject`."""
        self._dirty[subject] = None

    def collect_updates(self) -> list[Result | Withdrawn]:
        """Rebuild the dirty subjects, and return what differs from the published results."""
        if not self._dirty or not self.is_ready:
            return []
        self.prepare_results(list(self._dirty))
        updates: list[Result | Withdrawn] = []
        for subject in self._dirty:
            key, result = self.build_result(subject)
            if result is None:
                if self._digest_by_key.pop(key, None) is not None:
                    updates.append(Withdrawn(self.kind, key))
            elif (digest := hash(encode(result))) != self._digest_by_key.get(key):
                self._digest_by_key[key] = digest
                updates.append(result)
        self._dirty.clear()
        return updates

    def defer_updates(self) -> None:
        """Leave the dirty subjects to `republish_results`, unless the operator is not ready.

        A restore calls this once. Rebuilding a whole match takes about a second, and live frames
        must not wait for it.
        """
        if self.is_ready:
            self._deferred = sorted(self._dirty, key=self.get_clock)
            self._dirty.clear()

    @property
    def has_pending_republish(self) -> bool:
        return bool(self._deferred)

    def republish_results(self, count: int) -> list[Result | Withdrawn]:
        """Rebuild the `count` latest deferred subjects, and return their updates."""
        first_index = max(0, len(self._deferred) - count)
        for subject in self._deferred[first_index:]:
            self.mark_dirty(subject)
        updates = self.collect_updates()
        del self._deferred[first_index:]
        return updates
