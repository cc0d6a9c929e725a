"""Rendering of a diagram as SVG, with nodes and edges sized by their flow, and as Graphviz DOT."""

import textwrap
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate, chain, pairwise
from typing import Final, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from touchline.offline.flow.diagram import SINK, SOURCE, Edge, FlowDiagram
from touchline.offline.flow.layout import compute_routes
from touchline.offline.plotting.theme import TEAM_COLORS

COLUMN_WIDTH_PX: Final = 124
ROW_HEIGHT_PX: Final = 96
MARGIN_PX: Final = 56
TERMINAL_LABELS: Final = {SOURCE: "start", SINK: "end"}
_DEPTH_CHANGES: Final = {"-": -1, "0": 0, "+": 1}
# Labels and tooltips come from users' data, so every variable is escaped.
_TEMPLATES: Final = Environment(
    loader=PackageLoader("touchline.offline.flow"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)

_Pixel = tuple[int, int]


class _EdgeShape(NamedTuple):
    start: _Pixel
    curves: list[tuple[int, ...]]  # Each holds the six coordinates of a cubic Bézier curve.
    flow: int
    width: float


class _NodeShape(NamedTuple):
    node_id: int
    is_terminal: bool
    position: _Pixel
    flow: int
    scale: float
    tooltip: str
    label_lines: list[str]
    defenders: list[_Pixel]  # If there are any, they are drawn instead of the label.


def render_svg(diagram: FlowDiagram, tooltips: Mapping[int, str], *, is_back_line: bool) -> str:
    """If `is_back_line`, the node names are back-line shapes, and are drawn as defenders."""
    routes = _compute_pixel_routes(diagram)
    max_flow = max(diagram.edges.values())
    edges = []
    positions = {}
    for (tail, head), route in routes.items():
        edges.append(_build_edge_shape(route, diagram.edges[tail, head], max_flow))
        positions[tail] = route[0]
        positions[head] = route[-1]

    node_flows = Counter(node for path in diagram.paths for node in {*path, SOURCE, SINK})
    nodes = []
    for node, position in positions.items():
        label = _get_label(diagram, node)
        is_terminal = node in TERMINAL_LABELS
        shape = _NodeShape(
            node_id=node,
            is_terminal=is_terminal,
            position=position,
            flow=node_flows[node],
            scale=0.75 + 0.45 * (node_flows[node] / node_flows[SOURCE]) ** 0.5,
            tooltip=tooltips.get(node, label),
            label_lines=textwrap.wrap(label, 11, max_lines=2, placeholder="…"),
            defenders=_locate_defenders(label) if is_back_line and not is_terminal else [],
        )
        nodes.append(shape)

    width, height = (MARGIN_PX + max(axis) for axis in zip(*chain(*routes.values()), strict=True))
    return _TEMPLATES.get_template("diagram.svg.j2").render(
        width=width, height=height, color=TEAM_COLORS["home"], edges=edges, nodes=nodes
    )


def render_dot(diagram: FlowDiagram) -> str:
    lines = ["digraph flow {", "rankdir=LR"]
    for node in sorted({node for edge in diagram.edges for node in edge}):
        label = _get_label(diagram, node).replace("\\", "\\\\").replace('"', '\\"')
        lines.append(f'{node} [label="{label}"]')
    lines += [f"{tail} -> {head} [label={flow}]" for (tail, head), flow in diagram.edges.items()]
    return "\n".join([*lines, "}", ""])


def _get_label(diagram: FlowDiagram, node: int) -> str:
    return TERMINAL_LABELS.get(node) or str(diagram.nodes[node])


def _compute_pixel_routes(diagram: FlowDiagram) -> dict[Edge, list[_Pixel]]:
    routes = compute_routes(diagram.edges)
    top = min(row for route in routes.values() for _, row in route)
    return {
        edge: [
            (MARGIN_PX + COLUMN_WIDTH_PX * column, round(MARGIN_PX + ROW_HEIGHT_PX * (row - top)))
            for column, row in route
        ]
        for edge, route in routes.items()
    }


def _build_edge_shape(route: list[_Pixel], flow: int, max_flow: int) -> _EdgeShape:
    half_column = COLUMN_WIDTH_PX // 2
    curves: list[tuple[int, ...]] = [
        (x + half_column, y, x + half_column, next_y, next_x, next_y)
        for (x, y), (next_x, next_y) in pairwise(route)
    ]
    return _EdgeShape(route[0], curves, flow, width=1 + 17 * (flow / max_flow))


def _locate_defenders(shape: str) -> list[_Pixel]:
    """Return the defenders' positions in a node, with the team's own goal at the bottom."""
    depths = list(accumulate((_DEPTH_CHANGES[sign] for sign in shape), initial=0))
    middle_depth = (min(depths) + max(depths)) / 2
    depth_scale = min(11, 26 / max(1, max(depths) - min(depths)))
    return [
        (round(28 - 56 * index / len(shape)), round(-9 - depth_scale * (depth - middle_depth)))
        for index, depth in enumerate(depths)
    ]
