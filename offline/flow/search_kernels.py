"""Kernels that search the prefix graph for monotone, independent criteria (4.4.2 and 4.4.4).

A *vertex* is a position in every sequence. An *edge* advances every sequence as far as one
criterion extends, and is identified by its flat index in [vertex of the layer, criterion]. A *path*
is the array of its edges' criteria, and each becomes a node of the diagram. The search proceeds
layer by layer, and is exact if the width of a layer is unlimited.
"""

from typing import Any, Final, NamedTuple

import numpy as np

from touchline.offline.flow.transitions import TransitionTable
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.jit import compile_inline_kernel, compile_kernel, to_unsigned

FOUND, NONE_SHORTER, BUDGET_EXHAUSTED = range(3)
ALL_CRITERIA: Final = -1
MAX_DOMINANCE_CHECKS: Final = 64  # More checks per vertex would cost more than they save.


class SegmentBounds(NamedTuple):
    """The minimum numbers of segments from each position to the end of its sequence."""

    total: IntArray
    by_criterion: IntArray  # It is indexed by [position, criterion].


@compile_kernel
def count_min_segments(table: TransitionTable, criterion: int) -> IntArray:
    """Return the fewest segments of `criterion`, or of ALL_CRITERIA, after each position."""
    offsets = table.transition_offsets
    min_counts = np.zeros(len(offsets) - 1, np.int32)
    for position in range(len(min_counts) - 1, -1, -1):
        for transition in range(offsets[position], offsets[position + 1]):
            is_counted = criterion == ALL_CRITERIA or table.criteria[transition] == criterion
            count = min_counts[table.targets[transition]] + (1 if is_counted else 0)
            if transition == offsets[position] or count < min_counts[position]:
                min_counts[position] = count
    return min_counts


@compile_kernel
def compute_node_bound(vertex: IntArray, bounds: SegmentBounds) -> int:
    """Return a lower bound on the number of nodes that are needed after `vertex`.

    A sequence visits a node at most once, so each criterion needs as many nodes as any one
    sequence has segments of it.
    """
    max_total = 0
    max_counts = np.zeros(bounds.by_criterion.shape[1], np.int32)
    for position in vertex:
        max_total = max(max_total, bounds.total[position])
        for criterion in range(len(max_counts)):
            max_counts[criterion] = max(
                max_counts[criterion], bounds.by_criterion[position, criterion]
            )
    return max(max_total, int(max_counts.sum()))


@compile_kernel
def run_beam_search(
    table: TransitionTable, gains: FloatArray, width: int, tail_weight: float
) -> IntArray:
    """Return the path found by keeping the `width` best edges of each layer.

    An edge scores the `gains` of its transitions, plus `tail_weight` times its tail's score.
    """
    layer: IntArray = table.sequence_offsets[:-1].copy().reshape(1, -1)
    scores: FloatArray = np.zeros(1)
    position_hashes = _hash_positions(table)
    steps: list[IntArray] = [np.zeros((0, 2), np.int32)]
    while _find_final_vertex(table, layer) < 0:
        edge_scores, head_hashes = _score_edges(table, layer, gains, position_hashes)
        for vertex in range(len(layer)):
            edge_scores[vertex] += tail_weight * scores[vertex]
        costs = -edge_scores.ravel()
        # Edges can share a head, so more than `width` of them are sorted.
        cutoff_rank = min(4 * width, len(costs) - 1)
        cutoff = np.partition(costs, cutoff_rank)[cutoff_rank]
        candidates = np.flatnonzero((costs <= cutoff) & (costs < np.inf))
        candidates = candidates[np.argsort(costs[candidates], kind="mergesort")]
        edges = _deduplicate_edges(candidates, head_hashes, width)
        scores = -costs[edges]
        steps.append(_decode_edges(edges, table))
        layer = _compute_heads(table, layer, steps[-1])
    return _trace_path(steps, _find_final_vertex(table, layer))


@compile_kernel
def search_exhaustively(
    table: TransitionTable, bounds: SegmentBounds, upper_bound: int, budget: float
) -> tuple[int, IntArray, int]:
    """Search for a path shorter than `upper_bound`, in about `budget` operations at most.

    Return the status, the path, which is empty unless the status is FOUND, and a lower bound.
    """
    layer = table.sequence_offsets[:-1].copy().reshape(1, -1)
    position_hashes = _hash_positions(table)
    steps: list[IntArray] = [np.zeros((0, 2), np.int32)]
    gains = np.ones(len(table.targets))
    lower_bound = compute_node_bound(layer[0], bounds)
    criterion_count = table.criterion_count
    while _find_final_vertex(table, layer) < 0:
        budget -= layer.size * min(criterion_count, 8) * (criterion_count + MAX_DOMINANCE_CHECKS)
        if budget < 0 and lower_bound < upper_bound:
            return BUDGET_EXHAUSTED, np.zeros(0, np.int32), lower_bound
        edge_scores, head_hashes = _score_edges(table, layer, gains, position_hashes)
        edges = np.flatnonzero(edge_scores.ravel() > 0)
        step = _decode_edges(_deduplicate_edges(edges, head_hashes, head_hashes.size), table)
        heads = _compute_heads(table, layer, step)
        head_bounds = np.array([len(steps) + compute_node_bound(head, bounds) for head in heads])
        selected = _remove_dominated(heads, np.flatnonzero(head_bounds < upper_bound))
        if not len(selected):
            return NONE_SHORTER, np.zeros(0, np.int32), upper_bound
        steps.append(step[selected])
        layer = heads[selected]
        lower_bound = max(lower_bound, head_bounds[selected].min())
    return FOUND, _trace_path(steps, _find_final_vertex(table, layer)), len(steps) - 1


@compile_kernel
def assign_nodes(table: TransitionTable, path: IntArray) -> IntArray:
    """Return the index in `path` that covers each position, or -1 for an end position."""
    nodes = np.full(len(table.transition_offsets) - 1, -1, np.int32)
    for position in table.sequence_offsets[:-1]:
        for node, criterion in enumerate(path):
            target = _follow_transition(table, position, criterion)
            nodes[position:target] = node
            position = target
    return nodes


@compile_kernel
def build_subproblem(table: TransitionTable, prefix: IntArray, suffix: IntArray) -> TransitionTable:
    """Return the table of the states that the paths `prefix` and `suffix` leave uncovered."""
    sequence_offsets = [0]
    transition_offsets = [0]
    criteria = [0][:0]  # The slice gives numba the element type of an empty list.
    targets = [0][:0]
    for sequence in range(len(table.sequence_offsets) - 1):
        start = int(table.sequence_offsets[sequence])
        end = int(table.sequence_offsets[sequence + 1] - 1)
        for criterion in prefix:
            start = _follow_transition(table, start, criterion)
        for criterion in suffix[::-1]:
            segment_end = end
            while end > start and _follow_transition(table, end - 1, criterion) >= segment_end:
                end -= 1
        for position in range(start, end):
            for transition in range(
                table.transition_offsets[position], table.transition_offsets[position + 1]
            ):
                criteria.append(table.criteria[transition])
                targets.append(min(table.targets[transition], end) - start + sequence_offsets[-1])
            transition_offsets.append(len(targets))
        if start < end:
            transition_offsets.append(len(targets))
            sequence_offsets.append(len(transition_offsets) - 1)
    return TransitionTable(
        _to_int32_array(sequence_offsets),
        _to_int32_array(transition_offsets),
        _to_int32_array(criteria),
        _to_int32_array(targets),
        table.criterion_count,
    )


@compile_inline_kernel
def _to_int32_array(values: list[int]) -> IntArray:
    return np.array(values).astype(np.int32)


@compile_inline_kernel
def _follow_transition(table: TransitionTable, position: int, criterion: int) -> int:
    """Return the position that `criterion` leads to, or `position` if its state fails it."""
    target = position
    for transition in range(
        table.transition_offsets[to_unsigned(position)],
        table.transition_offsets[to_unsigned(position + 1)],
    ):
        is_match = table.criteria[to_unsigned(transition)] == criterion
        target = table.targets[to_unsigned(transition)] if is_match else target
    return target


@compile_kernel
def _hash_positions(table: TransitionTable) -> IntArray:
    """Return a 64-bit hash of each position. A vertex's hash is the sum over its positions."""
    hashes = np.arange(1, len(table.transition_offsets)) * 0x2545F4914F6CDD1D
    hashes = (hashes ^ (hashes >> 31)) * 0x5851F42D4C957F2D
    return np.asarray(hashes ^ (hashes >> 29))


@compile_kernel
def _score_edges(
    table: TransitionTable, layer: IntArray, gains: FloatArray, position_hashes: IntArray
) -> tuple[FloatArray, IntArray]:
    """Return each edge's gain, which is -inf if it advances no sequence, and its head's hash."""
    _, offsets, criteria, targets, criterion_count = table
    scores = np.zeros((len(layer), criterion_count))
    head_hashes = np.zeros(scores.shape, np.int64)
    for vertex in range(len(layer)):
        tail_hash = 0
        for sequence in range(layer.shape[1]):
            position = layer[vertex, sequence]
            position_hash = position_hashes[to_unsigned(position)]
            tail_hash += position_hash
            for index in range(offsets[to_unsigned(position)], offsets[to_unsigned(position + 1)]):
                transition = to_unsigned(index)
                column = to_unsigned(criteria[transition])
                scores[vertex, column] += gains[transition]
                target_hash = position_hashes[to_unsigned(targets[transition])]
                head_hashes[vertex, column] += target_hash - position_hash
        for criterion in range(criterion_count):
            scores[vertex, criterion] = scores[vertex, criterion] or -np.inf
            head_hashes[vertex, criterion] += tail_hash
    return scores, head_hashes


@compile_kernel
def _deduplicate_edges(edges: IntArray, head_hashes: IntArray, max_count: int) -> IntArray:
    """Keep the first of `edges` to each head, up to `max_count`. This overwrites `edges`."""
    seen_hashes: set[Any] = {0}
    count = 0
    for edge in edges:
        if count < max_count and head_hashes.flat[edge] not in seen_hashes:
            seen_hashes.add(head_hashes.flat[edge])
            edges[count] = edge
            count += 1
    return edges[:count]


@compile_inline_kernel
def _decode_edges(edges: IntArray, table: TransitionTable) -> IntArray:
    """Return a *step*, which has a row (tail vertex, criterion) for each edge."""
    step = np.empty((len(edges), 2), np.int32)
    for index, edge in enumerate(edges):
        step[index, 0], step[index, 1] = divmod(edge, table.criterion_count)
    return step


@compile_kernel
def _compute_heads(table: TransitionTable, layer: IntArray, step: IntArray) -> IntArray:
    heads = np.empty((len(step), layer.shape[1]), np.int32)
    for index in range(len(step)):
        for sequence in range(layer.shape[1]):
            position = layer[step[index, 0], sequence]
            heads[index, sequence] = _follow_transition(table, position, step[index, 1])
    return heads


@compile_kernel
def _remove_dominated(vertices: IntArray, indices: IntArray) -> IntArray:
    """Filter `indices`. A vertex that is nowhere ahead of another ends no sooner (lemma 4.9)."""
    indices = indices[np.argsort(-vertices.sum(axis=1)[indices])]
    count = 0
    for vertex in indices:
        for other in indices[: min(count, MAX_DOMINANCE_CHECKS)]:
            for sequence in range(vertices.shape[1]):
                if vertices[vertex, sequence] > vertices[other, sequence]:
                    break
            else:
                break  # `other` dominates `vertex`.
        else:
            indices[count] = vertex
            count += 1
    return indices[:count]


@compile_kernel
def _find_final_vertex(table: TransitionTable, layer: IntArray) -> int:
    """Return the index of the vertex that is at the end of every sequence, or -1."""
    end_position_sum = table.sequence_offsets.sum() - layer.shape[1]
    for vertex in range(len(layer)):
        if layer[vertex].sum() == end_position_sum:
            return vertex
    return -1


@compile_kernel
def _trace_path(steps: list[IntArray], vertex: int) -> IntArray:
    path = np.empty(len(steps) - 1, np.int32)
    for depth in range(len(path), 0, -1):
        path[depth - 1] = steps[depth][vertex, 1]
        vertex = steps[depth][vertex, 0]
    return path
