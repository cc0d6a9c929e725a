"""The exact searches for general criteria (4.4.1) and for monotone, dependent ones (4.4.3)."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from operator import ge
from typing import Final

from touchline.offline.flow.criteria import Criterion, States
from touchline.offline.flow.diagram import FlowDiagram
from touchline.offline.flow.objectives import Step, Vertex, select_path
from touchline.operators.errors import InputError

MAX_EDGES: Final = 20_000_000
MAX_JOINT_TESTS: Final = 5_000_000
MAX_SEGMENTS: Final = 1_000_000


class SearchTooLargeError(InputError):
    """An exact search would exceed the limits on time or memory."""


class PrefixGraph:
    """A vertex is a prefix of every sequence. An edge adds at most one segment to each prefix."""

    def __init__(self, sequences: Sequence[States], criteria: Sequence[Criterion]) -> None:
        self._sequences = sequences
        self._criteria = criteria
        self._lengths = tuple(map(len, sequences))
        self._get_segment_ends = cache(self._find_segment_ends)

    def find_minimal_diagram(
        self, *, is_monotone: bool, objective: str | None, measure: str
    ) -> FlowDiagram:
        """Search breadth first. If `is_monotone`, only the undominated vertices are expanded."""
        self._check_size(is_monotone)
        generate_heads = self._generate_maximal_heads if is_monotone else self._generate_heads
        sink = self._lengths
        layer: list[Vertex] = [(0,) * len(sink)]
        incoming_steps: dict[Vertex, list[Step]] = {layer[0]: []}
        while sink not in incoming_steps:
            new_steps: dict[Vertex, list[Step]] = {}
            for tail, criterion in product(layer, range(len(self._criteria))):
                for head in generate_heads(tail, criterion):
                    # Only an objective needs more than one step into a vertex.
                    if head not in incoming_steps and (objective or head not in new_steps):
                        new_steps.setdefault(head, []).append(Step(tail, criterion, head))
            if not new_steps:
                raise InputError("the criteria cannot segment every sequence")
            incoming_steps |= new_steps
            layer = _remove_dominated([*new_steps]) if is_monotone else [*new_steps]
        return self._build_diagram(select_path(incoming_steps, sink, objective, measure))

    def _build_diagram(self, steps: list[Step]) -> FlowDiagram:
        paths = [
            [
                node
                for node, step in enumerate(steps)
                for _ in range(step.tail[sequence], step.head[sequence])
            ]
            for sequence in range(len(self._sequences))
        ]
        names = [self._criteria[step.criterion].name for step in steps]
        return FlowDiagram(names, paths, lower_bound=len(steps))

    def _list_segment_ends(self, tail: Vertex, criterion: int) -> list[list[int]]:
        return [
            self._get_segment_ends(criterion, sequence, start)
            for sequence, start in enumerate(tail)
        ]

    def _generate_heads(self, tail: Vertex, criterion: int) -> Iterator[Vertex]:
        heads = product(*self._list_segment_ends(tail, criterion))
        if not self._criteria[criterion].joint:
            return heads
        return (head for head in heads if self._is_jointly_fulfilled(criterion, tail, head))

    def _generate_maximal_heads(self, tail: Vertex, criterion: int) -> Iterator[Vertex]:
        if self._criteria[criterion].joint:
            yield from self._generate_envelope(criterion, tail, ())
        else:
            yield tuple(ends[-1] for ends in self._list_segment_ends(tail, criterion))

    def _generate_envelope(
        self, criterion: int, tail: Vertex, fixed_ends: Vertex
    ) -> Iterator[Vertex]:
        """Yield the heads that begin with `fixed_ends` and are maximal in the last sequence."""
        sequence = len(fixed_ends)
        ends = []
        for end in range(tail[sequence], self._lengths[sequence] + 1):
            head = (*fixed_ends, end, *tail[sequence + 1 :])
            # By monotonicity, a longer segment fails too, whatever the later sequences add.
            if not self._is_jointly_fulfilled(criterion, tail, head):
                break
            ends.append(end)
        if sequence == len(tail) - 1:
            yield (*fixed_ends, ends[-1])
        else:
            for end in ends:
                yield from self._generate_envelope(criterion, tail, (*fixed_ends, end))

    def _is_jointly_fulfilled(self, criterion: int, tail: Vertex, head: Vertex) -> bool:
        spans = zip(self._sequences, tail, head, strict=True)
        segments = [states[start:end] for states, start, end in spans if start < end]
        return not segments or bool(self._criteria[criterion].test(segments))

    def _find_segment_ends(self, criterion_index: int, sequence: int, start: int) -> list[int]:
        """Return `start` and each possible end. A joint criterion is not tested here."""
        criterion = self._criteria[criterion_index]
        states = self._sequences[sequence]
        ends = range(start + 1, len(states) + 1)
        return [
            start,
            *(end for end in ends if criterion.joint or criterion.test(states[start:end])),
        ]

    def _check_size(self, is_monotone: bool) -> None:
        segment_counts = [(length + 1) * (length + 2) // 2 for length in self._lengths]
        joint_criterion_count = sum(criterion.joint for criterion in self._criteria)
        joint_test_count = joint_criterion_count * math.prod(segment_counts)
        if is_monotone:  # Only a surface of the grid is visited.
            joint_test_count //= max(self._lengths, default=0) + 1
        vertex_count = math.prod(length + 1 for length in self._lengths)
        if (
            joint_test_count > MAX_JOINT_TESTS
            or vertex_count * len(self._criteria) > MAX_EDGES
            or sum(segment_counts) * len(self._criteria) > MAX_SEGMENTS
            or (not is_monotone and self._count_edges() > MAX_EDGES)
        ):
            raise SearchTooLargeError(
                f"an exact search of {len(self._lengths)} sequences with {sum(self._lengths)} "
                "states exceeds the limits on time and memory: give fewer or shorter sequences, "
                "or use the method 'best' with monotone criteria and no objective"
            )

    def _count_edges(self) -> int:
        return sum(
            math.prod(
                sum(
                    len(self._get_segment_ends(criterion, sequence, start))
                    for start in range(length + 1)
                )
                for sequence, length in enumerate(self._lengths)
            )
            for criterion in range(len(self._criteria))
        )


def _remove_dominated(vertices: list[Vertex]) -> list[Vertex]:
    maximal_vertices: list[Vertex] = []
    for vertex in sorted(vertices, key=sum, reverse=True):
        if not any(all(map(ge, other, vertex, strict=True)) for other in maximal_vertices):
            maximal_vertices.append(vertex)
    return maximal_vertices
