"""A flow diagram for each topic, as a section of an HTML page, as JSON and as DOT."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Final

import polars as pl

from touchline.offline.clips import Clip
from touchline.offline.flow.diagram import FlowDiagram
from touchline.offline.flow.drawing import render_dot, render_svg
from touchline.offline.flow.match_sequences import StateSequence
from touchline.offline.plotting.html_report import Page
from touchline.operators.match import format_match_clock

MAX_READABLE_EDGES: Final = 45
MAX_DRAWN_EDGES: Final = 2000
MAX_LISTED_CLIPS: Final = 40

Solver = Callable[[list[list[set[str]]]], FlowDiagram]


@dataclass(frozen=True)
class Flow:
    """The diagram of one topic, with the sequences that it was computed from."""

    topic: str
    sequences: list[StateSequence]
    diagram: FlowDiagram

    @cached_property
    def clips(self) -> dict[int, list[Clip]]:
        """A clip of each segment, for each node that remains after pruning."""
        visible_nodes = {head for _, head in self.diagram.edges}
        clips = defaultdict(list)
        for sequence, path in zip(self.sequences, self.diagram.paths, strict=True):
            for node in visible_nodes.intersection(path):
                first_state = path.index(node)
                clip = sequence.clip._replace(
                    code=f"{self.topic}: #{node} {self.diagram.nodes[node]}",
                    start_s=sequence.times_s[first_state],
                    end_s=sequence.times_s[first_state + path.count(node)],
                )
                clips[node].append(clip)
        return dict(sorted(clips.items()))

    def add_to(self, page: Page) -> None:
        """Add the drawing and the table of its nodes to `page`."""
        diagram = self.diagram
        caption = self._format_caption()
        if not 0 < len(diagram.edges) <= MAX_DRAWN_EDGES:
            page.add_text(
                f"{caption} {len(diagram.edges)} edges cannot be drawn: try another --min-flow."
            )
            return
        is_back_line = self.sequences[0].is_back_line
        if is_back_line:
            caption += " The line is seen from its own goal."
        has_several_matches = len({sequence.clip.match_id for sequence in self.sequences}) > 1
        tooltips = {
            node: _format_clip_times(clips, include_match_id=has_several_matches)
            for node, clips in self.clips.items()
        }
        edge_table = pl.DataFrame(
            self._list_edges(), ["from_node", "to_node", "flow"], orient="row"
        )
        svg = render_svg(diagram, tooltips, is_back_line=is_back_line)
        page.add_figure(svg, caption, edge_table)
        rows = [
            (node, str(diagram.nodes[node]), len(clips), tooltips[node])
            for node, clips in self.clips.items()
        ]
        node_table = pl.DataFrame(rows, ["node", "criterion", "sequences", "where"], orient="row")
        page.add_table(node_table, "nodes", "The segments in each node")

    def write(self, stem: Path) -> None:
        """Write the diagram to `stem` with the suffixes .json and .dot."""
        diagram = self.diagram
        content = {
            "topic": self.topic,
            "nodes": diagram.nodes,
            "edges": self._list_edges(),
            "is_minimal": diagram.is_minimal,
            "min_flow": diagram.min_flow,
            "sequences": [
                {
                    "source": sequence.clip.match_id,
                    "period": sequence.clip.period,
                    "start_s": sequence.clip.start_s,
                    "path": path,
                }
                for sequence, path in zip(self.sequences, diagram.paths, strict=True)
            ],
        }
        stem.with_suffix(".json").write_text(json.dumps(content), "utf-8")
        stem.with_suffix(".dot").write_text(render_dot(diagram), "utf-8")

    def _list_edges(self) -> list[tuple[int, int, int]]:
        return [(tail, head, flow) for (tail, head), flow in self.diagram.edges.items()]

    def _format_caption(self) -> str:
        diagram = self.diagram
        bound = (
            "the fewest possible"
            if diagram.is_minimal
            else f"at least {diagram.lower_bound} are needed"
        )
        caption = (
            f"{self.topic}. {len(self.sequences)} sequences in {len(diagram.nodes)} nodes "
            f"({bound})."
        )
        if diagram.min_flow > 1:
            caption += (
                f" Edges of fewer than {diagram.min_flow} are hidden, "
                f"and {len(diagram.remaining)} sequences remain whole."
            )
        return caption


def build_flows(
    sequences: Iterable[StateSequence], solve: Solver, min_flow: int | None = None
) -> list[Flow]:
    """Solve each topic. Without `min_flow`, each diagram is pruned until it is readable."""
    sequences_by_topic = defaultdict(list)
    for sequence in sequences:
        sequences_by_topic[sequence.topic].append(sequence)
    flows = []
    for topic, topic_sequences in sorted(sequences_by_topic.items()):
        diagram = solve([sequence.states for sequence in topic_sequences])
        diagram = diagram.pruned(min_flow) if min_flow else _prune_until_readable(diagram)
        flows.append(Flow(topic, topic_sequences, diagram))
    return flows


def _prune_until_readable(diagram: FlowDiagram) -> FlowDiagram:
    """Prune down to MAX_READABLE_EDGES, but stop before no edge would remain."""
    while len(diagram.edges) > MAX_READABLE_EDGES:
        pruned = diagram.pruned(min(diagram.edges.values()) + 1)
        if not pruned.edges:
            break
        diagram = pruned
    return diagram


def _format_clip_times(clips: list[Clip], *, include_match_id: bool) -> str:
    texts = []
    for clip in clips[:MAX_LISTED_CLIPS]:
        # A sequence from a user's table has period 0, and state numbers instead of times.
        time = (
            format_match_clock(clip.start_s, clip.period) if clip.period else f"at {clip.start_s}"
        )
        texts.append(f"{clip.match_id} {time}" if include_match_id else time)
    omitted_count = len(clips) - len(texts)
    return ", ".join(texts) + (f" and {omitted_count} more" if omitted_count else "")
