"""Converts a pass event of the feed to the engine's clock, player indexes and outcomes."""

from typing import Final, NamedTuple

from touchline.operators.inputs import Event
from touchline.operators.match import NO_PLAYER, compute_clock_ms
from touchline.operators.results import Outcome
from touchline.operators.roster import Roster

PASS_OUTCOME_BY_EVENT_OUTCOME: Final[dict[str | None, Outcome]] = {
    "complete": "complete",
    "incomplete": "incomplete",
    "offside": "incomplete",
    "blocked": "incomplete",
}


class Tag(NamedTuple):
    """A pass event. A player whom the event or the team sheet omits is `NO_PLAYER`."""

    event: Event
    clock: int
    passer: int
    receiver: int
    outcome: Outcome | None


def resolve_tag(event: Event, roster: Roster) -> Tag:
    """Look up the players of `event`. A correction of the team sheet can change the result."""
    return Tag(
        event,
        clock=compute_event_clock(event),
        passer=roster.index_by_id.get(event.player_id or "", NO_PLAYER),
        receiver=roster.index_by_id.get(event.receiver_id or "", NO_PLAYER),
        outcome=PASS_OUTCOME_BY_EVENT_OUTCOME.get(event.outcome),
    )


def compute_event_clock(event: Event) -> int:
    return compute_clock_ms(event.period, event.time_s)
