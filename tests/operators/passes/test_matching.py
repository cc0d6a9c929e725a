from itertools import pairwise, product

from hypothesis import given
from hypothesis import strategies as st

from touchline.operators.passes.matching import align_events

CANDIDATES = st.dictionaries(st.integers(0, 5), st.integers(1, 9), max_size=3).map(
    lambda candidates: dict(sorted(candidates.items()))
)


def score_alignment(candidates_by_event, flight_indexes):
    """Return the total score, or -1 if the flights are not in ascending order."""
    matched_indexes = [index for index in flight_indexes if index is not None]
    if any(index >= next_index for index, next_index in pairwise(matched_indexes)):
        return -1
    return sum(
        candidates[index]
        for candidates, index in zip(candidates_by_event, flight_indexes, strict=True)
        if index is not None
    )


@given(st.lists(CANDIDATES, max_size=5))
def test_alignment_scores_as_high_as_exhaustive_search(candidates_by_event):
    alignments = product(*([None, *candidates] for candidates in candidates_by_event))
    best_score = max(score_alignment(candidates_by_event, alignment) for alignment in alignments)
    assert score_alignment(candidates_by_event, align_events(candidates_by_event)) == best_score
