"""The work of `touchline flow`: read the sequences, solve each topic, and write the outputs."""

from functools import partial
from pathlib import Path

from touchline.offline.clips import Clip
from touchline.offline.flow.match_sequences import StateSequence, Thresholds, load_match_sequences
from touchline.offline.flow.report import Flow, Solver, build_flows
from touchline.offline.mining_job import MiningJob
from touchline.offline.plotting.html_report import Page
from touchline.operators.errors import InputError
from touchline.replay.io.tables import read_table


def write_flow_diagrams(
    job: MiningJob, thresholds: Thresholds, solve: Solver, min_flow: int | None
) -> None:
    """Write flow.html, and flow-N.json and flow-N.dot for each topic."""
    with job.open_outputs("flow", ["flow.html", "flow-1.json", "flow-1.dot"]) as outputs:
        sequences = job.read_sources(
            read_sequence_table,
            partial(load_match_sequences, thresholds=thresholds, provider=job.provider),
        )
        if not sequences:
            raise InputError("the recordings have no shot event and no tracked back line")
        page = Page("Flow diagrams")
        for number, flow in enumerate(build_flows(sequences, solve, min_flow), 1):
            page.add_heading(flow.topic)
            flow.add_to(page)
            flow.write(outputs.directory / f"flow-{number}")
            outputs.clips.extend(clip for clips in flow.clips.values() for clip in clips)
            job.on_summary(f"flow-{number}: {_summarize_flow(flow)}")
        page.write(outputs.directory / "flow.html")


def read_sequence_table(path: Path) -> list[StateSequence]:
    """Read a user's table, which has a row for each criterion that a state fulfils."""
    table = read_table(
        path,
        {"sequence": "id", "state": "integer", "criterion": "text"},
        {},
        "sequence state criterion",
    )
    if table.is_empty():
        raise InputError(f"{path} has no sequence")
    states = table.group_by("sequence", "state").agg("criterion").sort("sequence", "state")
    sequences = states.group_by("sequence", maintain_order=True).all()
    return [
        StateSequence(
            topic=path.stem,
            states=list(map(set, criteria)),
            times_s=[*state_numbers, state_numbers[-1]],
            clip=Clip(sequence_id, "", 0, state_numbers[0], state_numbers[-1], ""),
        )
        for sequence_id, state_numbers, criteria in sequences.iter_rows()
    ]


def _summarize_flow(flow: Flow) -> str:
    diagram = flow.diagram
    return (
        f"{flow.topic}: {len(diagram.nodes)} nodes{', minimal' if diagram.is_minimal else ''}; "
        f"{len(diagram.remaining)} of {len(flow.sequences)} sequences are drawn whole"
    )
