"""Injects the faults of real feeds into the scheduled messages of a replay."""

import heapq
import random
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Annotated, Final

import msgspec
from msgspec.structs import replace

from touchline.operators.inputs import End, Event, Frame, Withdrawal
from touchline.replay.messages import ScheduledMessage

CORRECTION_DELAY_S: Final = 5.0
REORDER_DELAY_S: Final = 0.25
SWAP_DURATION_S: Final = 2.0
MAX_EVENT_ID_LENGTH: Final = 100

Seconds = Annotated[float, msgspec.Meta(ge=0, le=3600)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Faults(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The values of `replay --fault NAME=NUMBER`."""

    delay: Seconds = 0  # Every event is delayed by this.
    jitter: Seconds = 0  # Frames and events are delayed by up to this. Frames keep their order.
    loss: Probability = 0  # A frame is dropped.
    duplicates: Probability = 0  # A frame or an event is sent twice.
    reordering: Probability = 0  # A frame or an event is delayed by `REORDER_DELAY_S`.
    swaps: Probability = 0  # At a frame, two players swap identities for `SWAP_DURATION_S`.
    corrections: Probability = 0  # An event is sent with wrong players, and corrected later.
    withdrawals: Probability = 0  # A spurious event accompanies an event, and is withdrawn later.
    seed: int = 0


def inject_faults(
    schedule: Iterable[ScheduledMessage], faults: Faults
) -> Iterator[ScheduledMessage]:
    """Yield `schedule` with `faults` applied, in order of due time and with the `End`s last."""
    injector = _FaultInjector(faults)
    sequence_numbers = count()
    heap: list[tuple[float, int, ScheduledMessage]] = []
    for original in schedule:
        if isinstance(original.message, End):
            last_due_s = max([original.due_s, *(due_s for due_s, *_ in heap)])
            replacements = [ScheduledMessage(last_due_s, original.message)]
        else:
            replacements = injector.perturb_message(original)
        for replacement in replacements:
            heapq.heappush(heap, (replacement.due_s, next(sequence_numbers), replacement))
        while heap and heap[0][0] <= original.due_s:
            yield heapq.heappop(heap)[2]
    yield from (scheduled for *_, scheduled in sorted(heap))


class _FaultInjector:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._random = random.Random(faults.seed)
        self._last_frame_due_s = 0.0
        self._swapped_players: dict[int, int] = {}
        self._swap_end_s = 0.0

    def perturb_message(self, original: ScheduledMessage) -> list[ScheduledMessage]:
        """Return the messages that are sent instead of `original`."""
        message = original.message
        due_s = original.due_s + self._random.uniform(0, self._faults.jitter)
        if isinstance(message, Frame):
            self._last_frame_due_s = due_s = max(due_s, self._last_frame_due_s)
            replacements = []
            if not self._draw_fault(self._faults.loss):
                frame = self._swap_players(message, original.due_s)
                replacements.append(ScheduledMessage(due_s, frame))
        elif isinstance(message, Event):
            replacements = self._perturb_event(message, due_s + self._faults.delay)
        else:
            return [original]
        if self._draw_fault(self._faults.reordering):
            replacements = [
                scheduled._replace(due_s=scheduled.due_s + REORDER_DELAY_S)
                for scheduled in replacements
            ]
        if self._draw_fault(self._faults.duplicates):
            replacements += replacements[-1:]
        return replacements

    def _swap_players(self, frame: Frame, due_s: float) -> Frame:
        if due_s >= self._swap_end_s:
            self._swapped_players = {}
            if len(frame.players) > 1 and self._draw_fault(self._faults.swaps):
                first, second = self._random.sample(frame.players, 2)
                self._swapped_players = {first: second, second: first}
                self._swap_end_s = due_s + SWAP_DURATION_S
        swapped = self._swapped_players
        if not swapped or not swapped.keys() <= set(frame.players):
            return frame
        return replace(frame, players=[swapped.get(player, player) for player in frame.players])

    def _perturb_event(self, event: Event, due_s: float) -> list[ScheduledMessage]:
        correction_due_s = due_s + CORRECTION_DELAY_S
        wrong_event = replace(event, player_id=event.receiver_id, receiver_id=event.player_id)
        if self._draw_fault(self._faults.corrections):
            replacements = [
                ScheduledMessage(due_s, wrong_event),
                ScheduledMessage(correction_due_s, event),
            ]
        else:
            replacements = [ScheduledMessage(due_s, event)]
        if self._draw_fault(self._faults.withdrawals):
            spurious_id = f"withdrawn-{event.event_id}"[:MAX_EVENT_ID_LENGTH]
            replacements += [
                ScheduledMessage(due_s, replace(wrong_event, event_id=spurious_id)),
                ScheduledMessage(correction_due_s, Withdrawal(spurious_id)),
            ]
        return replacements

    def _draw_fault(self, probability: float) -> bool:
        return self._random.random() < probability
