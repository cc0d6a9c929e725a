"""The heuristics and the bounded exact search for monotone, independent criteria.

`search_kernels` defines the terms vertex, edge and path.
"""

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Final

import numpy as np

from touchline.offline.flow.diagram import FlowDiagram
from touchline.offline.flow.search_kernels import (
    ALL_CRITERIA,
    BUDGET_EXHAUSTED,
    FOUND,
    SegmentBounds,
    assign_nodes,
    build_subproblem,
    compute_node_bound,
    count_min_segments,
    run_beam_search,
    search_exhaustively,
)
from touchline.offline.flow.transitions import TransitionTable
from touchline.operators.array_types import IntArray
from touchline.operators.errors import InputError

HEURISTICS: Final = ("state", "sequence")

# Budgets count operations and not seconds, so that a result does not depend on the machine.
SHORT_PROOF_BUDGET: Final = 3e8
LONG_PROOF_BUDGET: Final = 5e10
MAX_LONG_PROOF_VERTICES: Final = 1e8
BEAM_BUDGET: Final = 4e7
REFINEMENT_BUDGET: Final = 1.2e6  # This limits the number of subpaths times the number of states.
MAX_BEAM_WIDTH: Final = 1500
REFINEMENT_BEAM_WIDTH: Final = 40
MAX_TABLE_CELLS: Final = 2e7
WEIGHT_EXPONENT: Final = 4.0


def solve_by_heuristic(
    table: TransitionTable, names: Sequence[Hashable], heuristic: str, width: int
) -> FlowDiagram:
    if width * len(table.sequence_offsets) * max(1, table.criterion_count) > 10 * MAX_TABLE_CELLS:
        raise InputError(
            f"width={width} is too large for {len(table.sequence_offsets) - 1} sequences and "
            f"{table.criterion_count} criteria"
        )
    lower_bound = compute_node_bound(table.sequence_offsets[:-1], _compute_bounds(table))
    return _build_diagram(table, names, _run_heuristic(table, heuristic, width), lower_bound)


def solve_by_search(
    table: TransitionTable, names: Sequence[Hashable], *, require_minimal: bool
) -> FlowDiagram:
    """Improve on both heuristics, and then try to prove or reach the minimum."""
    bounds = _compute_bounds(table)
    source = table.sequence_offsets[:-1]
    path = min((_run_heuristic(table, heuristic, 1) for heuristic in HEURISTICS), key=len)
    cost_per_vertex = len(table.sequence_offsets) + 8 * table.criterion_count
    width = min(MAX_BEAM_WIDTH, 1 + int(BEAM_BUDGET / (1 + len(path) * cost_per_vertex)))
    beam_path = _merge_nodes(table, _run_weighted_beam(table, width, WEIGHT_EXPONENT))
    path = _refine_path(table, min(path, beam_path, key=len), compute_node_bound(source, bounds))

    log_vertex_count = sum(map(math.log, bounds.total[source] + 1))
    is_small = log_vertex_count < math.log(MAX_LONG_PROOF_VERTICES)
    budget = LONG_PROOF_BUDGET if require_minimal and is_small else SHORT_PROOF_BUDGET
    status, shorter_path, lower_bound = search_exhaustively(table, bounds, len(path), budget)
    if require_minimal and status == BUDGET_EXHAUSTED:
        raise InputError(
            f"an exact search of these {len(source)} sequences exceeds its work limit: "
            "use the method 'best'"
        )
    return _build_diagram(table, names, shorter_path if status == FOUND else path, lower_bound)


def _list_origins(table: TransitionTable) -> IntArray:
    """Return the position that each transition starts from."""
    transition_counts = np.diff(table.transition_offsets)
    return np.repeat(np.arange(len(transition_counts)), transition_counts)


def _run_heuristic(table: TransitionTable, heuristic: str, width: int) -> IntArray:
    """Greedily follow the edges that advance the most states, or the most sequences.

    A transition from x to x' gains x' − x states. Horton (2018) subtracts one more, with which
    advancing by a single state would gain nothing.
    """
    if heuristic == "state":
        gains = (table.targets - _list_origins(table)).astype(np.float64)
    else:
        gains = np.ones(len(table.targets))
    return run_beam_search(table, gains, width, 0.0)


def _run_weighted_beam(table: TransitionTable, width: int, exponent: float) -> IntArray:
    """Minimise the sum over the sequences of their remaining segments to the power `exponent`."""
    weights = count_min_segments(table, ALL_CRITERIA).astype(np.float64) ** exponent
    # The constant makes the gain of every transition positive.
    gains = weights[_list_origins(table)] - weights[table.targets] + 1e-3
    return run_beam_search(table, gains, width, 1.0)


def _refine_path(table: TransitionTable, path: IntArray, lower_bound: int) -> IntArray:
    """Search random subpaths again. With both ends fixed, most sequences drop out."""
    rng = np.random.default_rng(0)
    for _ in range(min(4 * len(path), int(REFINEMENT_BUDGET / len(table.transition_offsets)))):
        if len(path) == lower_bound:
            break
        length = math.ceil(len(path) * rng.uniform(0.1, 0.3))
        start = max(0, int(rng.integers(len(path))) - length // 2)
        prefix = path[:start]
        suffix = path[start + length :]
        subproblem = build_subproblem(table, prefix, suffix)
        exponent = rng.uniform(1, WEIGHT_EXPONENT)
        subpath = _run_weighted_beam(subproblem, REFINEMENT_BEAM_WIDTH, exponent)
        if len(prefix) + len(subpath) + len(suffix) <= len(path):
            path = _merge_nodes(table, np.concatenate((prefix, subpath, suffix)))
    return path


def _compute_bounds(table: TransitionTable) -> SegmentBounds:
    """The bounds by criterion are omitted if they would exceed MAX_TABLE_CELLS."""
    total = count_min_segments(table, ALL_CRITERIA)
    fits_in_memory = table.criterion_count * len(total) < MAX_TABLE_CELLS
    by_criterion = np.empty((len(total), table.criterion_count if fits_in_memory else 0), np.int32)
    for criterion in range(by_criterion.shape[1]):
        by_criterion[:, criterion] = count_min_segments(table, criterion)
    return SegmentBounds(total, by_criterion)


def _merge_nodes(table: TransitionTable, path: IntArray) -> IntArray:
    """Merge pairs of nodes of one criterion while neither is reachable from the other."""
    while True:
        nodes = assign_nodes(table, path)
        descendants = _find_descendants(nodes, len(path))
        for first, second in pairwise(np.argsort(path, kind="stable").tolist()):
            if path[first] == path[second] and not descendants[first] >> second & 1:
                between = range(first + 1, second)
                before = [node for node in between if not descendants[first] >> node & 1]
                after = [node for node in between if descendants[first] >> node & 1]
                path = path[[*range(first), *before, first, *after, *range(second + 1, len(path))]]
                break
        else:
            return path[np.unique(nodes[nodes >= 0])]


def _find_descendants(nodes: IntArray, node_count: int) -> list[int]:
    """Return the bit set of the nodes reachable from each node, given each position's node."""
    is_edge = (nodes[:-1] >= 0) & (nodes[1:] > nodes[:-1])
    edges = np.unique(nodes[:-1][is_edge].astype(np.int64) * node_count + nodes[1:][is_edge])
    descendants = [1 << node for node in range(node_count)]
    for edge in edges[::-1].tolist():
        descendants[edge // node_count] |= descendants[edge % node_count]
    return descendants


def _build_diagram(
    table: TransitionTable, names: Sequence[Hashable], path: IntArray, lower_bound: int
) -> FlowDiagram:
    nodes = assign_nodes(table, path).tolist()
    paths = [nodes[start : end - 1] for start, end in pairwise(table.sequence_offsets.tolist())]
    return FlowDiagram([names[criterion] for criterion in path], paths, lower_bound)
