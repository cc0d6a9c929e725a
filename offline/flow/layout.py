"""A layered layout of a diagram with few edge crossings, after Sugiyama et al.

A *waypoint* is a node, or a dummy (tail, head, column) where an edge passes through a column.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Final

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression

from touchline.offline.flow.diagram import Edge

SWEEP_COUNT: Final = 12
DUMMY_HEIGHT: Final = 0.22  # A node has height 1.
Point = tuple[int, float]


def compute_routes(edges: Mapping[Edge, int]) -> dict[Edge, list[Point]]:
    """Return the (column, row) of each edge's waypoints. `edges` maps each edge to its flow."""
    generations = nx.topological_generations(nx.DiGraph(list(edges)))
    columns: dict[Hashable, int] = {
        node: column for column, nodes in enumerate(generations) for node in nodes
    }
    routes: dict[Edge, list[Hashable]] = {}
    neighbor_flows: defaultdict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for (tail, head), flow in edges.items():
        dummies = {
            (tail, head, column): column for column in range(columns[tail] + 1, columns[head])
        }
        columns.update(dummies.items())
        routes[tail, head] = [tail, *dummies, head]
        for left, right in pairwise(routes[tail, head]):
            neighbor_flows[left][right] = neighbor_flows[right][left] = flow
    rows = _assign_rows(columns, neighbor_flows)
    return {
        edge: [(columns[waypoint], rows[waypoint]) for waypoint in route]
        for edge, route in routes.items()
    }


def _assign_rows(
    columns: Mapping[Hashable, int], neighbor_flows: Mapping[Hashable, Mapping[Hashable, int]]
) -> dict[Hashable, float]:
    """Sweep back and forth, moving each waypoint to its neighbours' flow-weighted mean row."""
    waypoints_by_column = defaultdict(list)
    for waypoint, column in columns.items():
        waypoints_by_column[column].append(waypoint)
    rows = dict.fromkeys(columns, 0.0)

    def compute_barycenter(waypoint: Hashable) -> float:
        flows = neighbor_flows[waypoint]
        return float(np.average([rows[neighbor] for neighbor in flows], weights=[*flows.values()]))

    for sweep in range(SWEEP_COUNT):
        for column in sorted(waypoints_by_column, reverse=sweep % 2 == 1):
            rows |= _remove_overlaps(
                {waypoint: compute_barycenter(waypoint) for waypoint in waypoints_by_column[column]}
            )
    return rows


def _remove_overlaps(target_rows: dict[Hashable, float]) -> dict[Hashable, float]:
    """Return the rows nearest to `target_rows` that keep their order and do not overlap."""
    waypoints = sorted(target_rows, key=target_rows.__getitem__)
    heights = np.array(
        [DUMMY_HEIGHT if isinstance(waypoint, tuple) else 1.0 for waypoint in waypoints]
    )
    stacked_rows = heights.cumsum() - heights / 2
    shifts = isotonic_regression([target_rows[waypoint] for waypoint in waypoints] - stacked_rows).x
    return dict(zip(waypoints, (stacked_rows + shifts).tolist(), strict=True))
