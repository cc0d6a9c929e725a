"""Scores and aligns pass events against the flights that they may describe.

People tag a pass up to four seconds early or late, but in the right order, and a player's next kick
can be nearer to the event than the right one. Events and flights are therefore aligned as two
sequences, and not paired by nearest time.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import Final, NamedTuple

MATCHING_WINDOW_MS: Final = 4000
# A bonus is the extra time difference that a flight makes up for by agreeing with the event.
RECEIVER_BONUS_MS: Final = 3000
AGREEMENT_BONUS_MS: Final = 1500

# This maps the index of each flight that an event may match, ascending, to a positive score.
type Candidates = dict[int, int]


class _Alignment(NamedTuple):
    """A linked list of matched pairs, from the last pair backward."""

    total_score: int
    flight_index: int
    event_index: int
    previous: _Alignment | None


def score_candidate(
    time_difference_ms: int,
    *,
    is_same_passer: bool,
    is_same_receiver: bool,
    is_same_outcome: bool,
    is_pass_like: bool,
) -> int:
    """Score a flight against an event, in ms. It is positive within `MATCHING_WINDOW_MS`."""
    score = MATCHING_WINDOW_MS + 1 - abs(time_difference_ms)
    if is_same_receiver:
        score += RECEIVER_BONUS_MS
    agreement_count = sum((is_same_passer, is_same_outcome, is_pass_like))
    return score + AGREEMENT_BONUS_MS * agreement_count


def align_events(candidates_by_event: Sequence[Candidates]) -> list[int | None]:
    """Return a flight index or None for each event, ascending, with the highest total score."""
    get_total_score = attrgetter("total_score")
    alignments = [_Alignment(total_score=0, flight_index=-1, event_index=-1, previous=None)]
    for event_index, candidates in enumerate(candidates_by_event):
        # Taking the latest flight first means that an alignment never holds one event twice.
        for flight_index, score in reversed(candidates.items()):
            previous = max(
                (alignment for alignment in alignments if alignment.flight_index < flight_index),
                key=get_total_score,
            )
            alignments.append(
                _Alignment(previous.total_score + score, flight_index, event_index, previous)
            )
    flight_indexes: list[int | None] = [None] * len(candidates_by_event)
    best = max(alignments, key=get_total_score)
    while best.previous is not None:
        flight_indexes[best.event_index] = best.flight_index
        best = best.previous
    return flight_indexes
