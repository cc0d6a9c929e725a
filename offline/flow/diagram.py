"""The flow diagram, in which every sequence is a path from the source to the sink."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Final, Self

SOURCE: Final = -1
SINK: Final = -2
Edge = tuple[int, int]


@dataclass(frozen=True)
class FlowDiagram:
    """The result of `flow_diagram`: a directed acyclic graph whose nodes are criteria.

    Attributes
    ----------
    nodes : list of hashable
        The criterion name of each node, excluding the source and the sink.
    paths : list of list of int
        For each sequence, the index in `nodes` of each of its states.
    lower_bound : int
        A proven lower bound on the number of nodes of any diagram of these sequences.
    min_flow : int
        The minimum number of sequences on an edge of `edges`. `pruned` sets it.
    """

    nodes: list[Hashable]
    paths: list[list[int]]
    lower_bound: int
    min_flow: int = 1

    @property
    def is_minimal(self) -> bool:
        """Whether it is proven that no diagram has fewer nodes."""
        return len(self.nodes) == self.lower_bound

    @cached_property
    def edges(self) -> dict[Edge, int]:
        """The number of sequences on each edge (tail, head). The source is -1 and the sink -2."""
        flows = Counter(edge for path in self.paths for edge in _iterate_edges(path))
        edges = {edge: flow for edge, flow in flows.items() if flow >= self.min_flow}
        while True:
            has_input = {SOURCE, *(head for _, head in edges)}
            has_output = {SINK, *(tail for tail, _ in edges)}
            connected_edges = {
                (tail, head): flow
                for (tail, head), flow in edges.items()
                if tail in has_input and head in has_output
            }
            if len(connected_edges) == len(edges):
                return edges
            edges = connected_edges

    @cached_property
    def remaining(self) -> list[int]:
        """The indices of the sequences whose whole path is in `edges`."""
        return [
            index
            for index, path in enumerate(self.paths)
            if self.edges.keys() >= set(_iterate_edges(path))
        ]

    def pruned(self, min_flow: int) -> Self:
        """Return a copy without the rare edges.

        Parameters
        ----------
        min_flow : int
            The minimum number of sequences on an edge. Edges that are then on no path from the
            source to the sink are removed too.

        Returns
        -------
        FlowDiagram
            A diagram with the same `nodes` and `paths`, but fewer `edges` and `remaining`.

        Examples
        --------
        >>> import touchline
        >>> diagram = touchline.flow_diagram([[{"pass"}], [{"pass"}], [{"shot"}]])
        >>> diagram.pruned(2).remaining
        [0, 1]
        """
        return replace(self, min_flow=min_flow)


def _iterate_edges(path: Iterable[int]) -> Iterator[Edge]:
    return pairwise([SOURCE, *(node for node, _ in groupby(path)), SINK])
