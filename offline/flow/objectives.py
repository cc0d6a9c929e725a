"""Selection among the shortest paths of the prefix graph, by the load of their nodes (4.5.3)."""

from collections.abc import Callable, Mapping
from operator import ne, sub
from typing import Final, NamedTuple

import numpy as np

Vertex = tuple[int, ...]
PERCENTILES: Final = {"min": 0, "p25": 25, "median": 50, "p75": 75}
OBJECTIVES: Final = (*PERCENTILES, "mean")
# Each function gives one sequence's part of a node's load, from its positions after and before.
MEASURES: Final[dict[str, Callable[[int, int], int]]] = {"sequences": ne, "states": sub}


class Step(NamedTuple):
    """An edge of the prefix graph, which becomes a node of the diagram."""

    tail: Vertex
    criterion: int
    head: Vertex


def select_path(
    incoming_steps: Mapping[Vertex, list[Step]], sink: Vertex, objective: str | None, measure: str
) -> list[Step]:
    """Return the path to `sink` that maximises `objective`, which is the mean load by default.

    `incoming_steps` holds each vertex's steps from the previous layer. A percentile is the load of
    an actual node, and is never interpolated.
    """
    vertices = _list_ancestors(incoming_steps, sink)

    def compute_load(step: Step) -> int:
        return sum(map(MEASURES[measure], step.head, step.tail, strict=True))

    if objective not in PERCENTILES or len(vertices) == 1:
        return _find_heaviest_path(incoming_steps, vertices, compute_load)

    def maximize_nodes_with_load(min_load: int) -> list[Step]:
        return _find_heaviest_path(
            incoming_steps, vertices, lambda step: compute_load(step) >= min_load
        )

    def compute_percentile(path: list[Step]) -> float:
        loads = [compute_load(step) for step in path]
        return float(np.percentile(loads, PERCENTILES[objective], method="lower"))

    # All paths are equally long, so a percentile reaches a load exactly when enough nodes do.
    loads = sorted({compute_load(step) for vertex in vertices for step in incoming_steps[vertex]})
    return max(map(maximize_nodes_with_load, loads), key=compute_percentile)


def _list_ancestors(incoming_steps: Mapping[Vertex, list[Step]], sink: Vertex) -> list[Vertex]:
    """Return the vertices on paths to `sink`, layer by layer from `sink` back to the source."""
    vertices = [sink]
    visited = {sink}
    for vertex in vertices:  # The list is also the queue of this breadth-first search.
        for step in incoming_steps[vertex]:
            if step.tail not in visited:
                visited.add(step.tail)
                vertices.append(step.tail)
    return vertices


def _find_heaviest_path(
    incoming_steps: Mapping[Vertex, list[Step]],
    vertices: list[Vertex],
    get_weight: Callable[[Step], int],
) -> list[Step]:
    """`vertices` is the result of `_list_ancestors`."""
    totals = {vertices[-1]: 0}
    best_steps = {}

    def compute_total(step: Step) -> int:
        return totals[step.tail] + get_weight(step)

    for vertex in reversed(vertices[:-1]):
        best_steps[vertex] = max(incoming_steps[vertex], key=compute_total)
        totals[vertex] = compute_total(best_steps[vertex])
    path = []
    vertex = vertices[0]
    while vertex in best_steps:
        path.append(best_steps[vertex])
        vertex = path[-1].tail
    return path[::-1]
