"""The table of how far each monotone, independent criterion extends from each state."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from touchline.offline.flow.criteria import Criterion, States
from touchline.operators.array_types import IntArray
from touchline.operators.errors import InputError
from touchline.operators.jit import compile_kernel


class TransitionTable(NamedTuple):
    """The longest segment of each criterion from each position, in compressed sparse row form.

    *Positions* number the states of all sequences, with an end position after each sequence. The
    transitions from position `p` are `range(transition_offsets[p], transition_offsets[p + 1])`.
    """

    sequence_offsets: IntArray  # It holds each sequence's first position, then the position count.
    transition_offsets: IntArray
    criteria: IntArray  # It holds each transition's criterion index.
    targets: IntArray  # It holds the position that each transition leads to.
    criterion_count: int


def build_table_from_sets(sequences: Sequence[States]) -> tuple[TransitionTable, list[Hashable]]:
    """Return the table for states that are sets of criterion names, and those names by index."""
    states: list[Collection[Hashable]] = [
        state for sequence in sequences for state in (*sequence, ())
    ]
    try:
        if any(isinstance(state, str) for state in states):
            raise TypeError("got a string")
        transition_names = [name for state in states for name in state]
        # The iteration order of a set differs between processes.
        names: list[Hashable] = sorted(set(transition_names), key=repr)
        transition_offsets = _compute_offsets(map(len, states))
    except TypeError as error:
        raise InputError(
            f"each state must be a set of criteria, such as {{'a'}}: {error}"
        ) from error
    index_by_name = {name: index for index, name in enumerate(names)}
    criteria = np.array([index_by_name[name] for name in transition_names], np.int32)
    targets = _find_segment_ends(transition_offsets, criteria, len(names))
    return _build_table(sequences, transition_offsets, criteria, targets, len(names)), names


def build_table_from_criteria(
    sequences: Sequence[States], criteria: Sequence[Criterion]
) -> TransitionTable:
    transitions: list[list[tuple[int, int]]] = []
    for states in sequences:
        offset = len(transitions)
        ends = [0] * len(criteria)
        for start in range(len(states)):
            for index, criterion in enumerate(criteria):
                # The criterion is monotone, so a later start never has an earlier end.
                end = max(start, ends[index])
                while end < len(states) and criterion.test(states[start : end + 1]):
                    end += 1
                ends[index] = end
            transitions.append(
                [(index, offset + end) for index, end in enumerate(ends) if end > start]
            )
        transitions.append([])
    pairs = np.array([pair for row in transitions for pair in row], np.int32).reshape(-1, 2)
    criterion_indices, targets = pairs.T.copy()
    transition_offsets = _compute_offsets(map(len, transitions))
    return _build_table(sequences, transition_offsets, criterion_indices, targets, len(criteria))


def _compute_offsets(counts: Iterable[int]) -> IntArray:
    return np.cumsum([0, *counts], dtype=np.int32)


def _build_table(
    sequences: Sequence[States],
    transition_offsets: IntArray,
    criteria: IntArray,
    targets: IntArray,
    criterion_count: int,
) -> TransitionTable:
    """Raise InputError if some state has no transition."""
    sequence_offsets = _compute_offsets(len(states) + 1 for states in sequences)
    end_positions = sequence_offsets[1:] - 1
    dead_ends = np.setdiff1d(np.flatnonzero(np.diff(transition_offsets) == 0), end_positions)
    if len(dead_ends):
        sequence = np.searchsorted(sequence_offsets, dead_ends[0], "right") - 1
        state = dead_ends[0] - sequence_offsets[sequence]
        raise InputError(f"state {state} of sequence {sequence} fulfils no criterion")
    return TransitionTable(sequence_offsets, transition_offsets, criteria, targets, criterion_count)


@compile_kernel
def _find_segment_ends(
    transition_offsets: IntArray, criteria: IntArray, criterion_count: int
) -> IntArray:
    """Return, for each transition, the first later position that lacks its criterion."""
    targets = np.empty(len(criteria), np.int32)
    last_positions = np.full(criterion_count, -1)
    segment_ends = np.zeros(criterion_count, np.int32)
    for position in range(len(transition_offsets) - 2, -1, -1):
        for transition in range(transition_offsets[position], transition_offsets[position + 1]):
            criterion = criteria[transition]
            if not position <= last_positions[criterion] <= position + 1:
                segment_ends[criterion] = position + 1
            last_positions[criterion] = position
            targets[transition] = segment_ends[criterion]
    return targets
