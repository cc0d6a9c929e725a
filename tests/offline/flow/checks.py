"""A validity check for flow diagrams, and a brute-force reference."""

from itertools import count, groupby, pairwise, product
from operator import itemgetter

import networkx as nx

from touchline.offline.flow.diagram import SINK, SOURCE


def assert_valid_diagram(diagram, sequences, criteria=None):
    """Assert that it is acyclic, and that each sequence's segments fulfil the nodes on its path."""
    segments_by_node = {node: [] for node in range(len(diagram.nodes))}
    edges = set()
    for states, path in zip(sequences, diagram.paths, strict=True):
        visited_nodes = []
        for node, pairs in groupby(zip(path, states, strict=True), itemgetter(0)):
            visited_nodes.append(node)
            segments_by_node[node].append([state for _, state in pairs])
        edges.update(pairwise([SOURCE, *visited_nodes, SINK]))
    assert edges == diagram.edges.keys()
    assert nx.is_directed_acyclic_graph(nx.DiGraph(list(edges)))
    assert diagram.lower_bound <= len(diagram.nodes)
    for node, segments in segments_by_node.items():
        assert segments, f"no sequence visits node {node}"
        name = diagram.nodes[node]
        if criteria is None:
            assert all(name in state for segment in segments for state in segment)
        else:
            (criterion,) = (criterion for criterion in criteria if criterion.name == name)
            assert all(map(criterion.test, [segments] if criterion.joint else segments))


def count_min_nodes(sequences):
    """Try every list of criteria, shortest first, until one can segment all the sequences."""
    names = {name for states in sequences for state in states for name in state}

    def can_segment(states, path):
        if not states or not path:
            return not states
        return can_segment(states, path[1:]) or (
            path[0] in states[0] and can_segment(states[1:], path)
        )

    return next(
        size
        for size in count()
        for path in product(names, repeat=size)
        if all(can_segment(states, path) for states in sequences)
    )
