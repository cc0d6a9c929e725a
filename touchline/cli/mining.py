"""The commands `flow` and `cluster`, which find patterns in matches or in a user's table."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from touchline.cli import options

if TYPE_CHECKING:
    from touchline.offline.mining_job import MiningJob, ProgressCallback

app = typer.Typer()
Sources = Annotated[
    list[Path], typer.Argument(help="Recordings, directories of recordings, or one table file.")
]


@app.command("flow")
def draw_flow_diagrams(
    sources: Sources,
    output_directory: options.Out = Path("flow"),
    method: Annotated[
        Literal["best", "exact", "state", "sequence"],
        options.create_option(
            "method",
            "Search method. best is minimal where a short search can prove it. exact is minimal "
            "or fails. state and sequence are greedy heuristics that advance the most states or "
            "the most sequences in each step.",
        ),
    ] = "best",
    width: Annotated[
        int,
        options.create_option(
            "width", "Number of edges that the state or sequence heuristic keeps per step.", min=1
        ),
    ] = 1,
    objective: Annotated[
        Literal["min", "p25", "median", "p75", "mean"] | None,
        options.create_option(
            "objective",
            "Among the minimal diagrams, select the one that maximises this statistic of the "
            "number of sequences per node.",
        ),
    ] = None,
    min_flow: Annotated[
        int | None,
        options.create_option(
            "min-flow",
            "Hide the edges that fewer sequences take. The default leaves about 45 edges at most.",
            min=1,
        ),
    ] = None,
    thresholds: Annotated[
        list[str] | None,
        options.create_option(
            "threshold",
            "Set a threshold that classifies the moves of an attack, such as long_m=40. "
            "Repeat the option for several.",
            metavar="NAME=NUMBER",
        ),
    ] = None,
    clips: options.Clips = None,
    video_offsets: options.VideoOffsets = None,
    jobs: options.Jobs = -1,
    dask: options.Dask = "",
    provider: options.Provider = "",
) -> None:
    """Draw each team's attacks and its back line as flow diagrams."""
    from touchline.offline.flow.command import write_flow_diagrams
    from touchline.offline.flow.match_sequences import Thresholds
    from touchline.offline.flow.solve import flow_diagram

    job = _build_job(sources, output_directory, clips, video_offsets, jobs, dask, provider)
    solve = partial(flow_diagram, method=method, width=width, objective=objective)
    write_flow_diagrams(job, options.parse_named_numbers(thresholds, Thresholds), solve, min_flow)
    job.on_summary(f"Wrote flow.html, with JSON and DOT, to {output_directory}")


@app.command("cluster")
def cluster_runs(
    sources: Sources,
    output_directory: options.Out = Path("clusters"),
    team: Annotated[
        str,
        options.create_option("team", "Keep one team's runs: home, away, or part of its name."),
    ] = "",
    roles: Annotated[
        list[str] | None,
        options.create_option(
            "role", "Keep the runs of the roles with this suffix, such as LW, or M for midfielders."
        ),
    ] = None,
    endings: Annotated[
        list[str] | None,
        options.create_option(
            "ending", "Keep the possessions with this ending: goal, shot, lost or stoppage."
        ),
    ] = None,
    min_distance: Annotated[
        float,
        options.create_option(
            "min-distance", "Distance in metres that a run must get from its first point."
        ),
    ] = 15,
    method: Annotated[
        Literal["best", "lh1", "lh2", "ap", "exact", "centers"],
        options.create_option(
            "method",
            "Clustering method. Five solve facility location with outliers: best by branch and "
            "bound, exact by integer programming, ap by affinity propagation, and lh1 and lh2 by "
            "the two Lagrangian heuristics of M. Horton, Algorithms for the Analysis of "
            "Spatio-Temporal Data from Team Sports, 2018. centers is (k, l)-center clustering, "
            "which fits --clusters curves of --vertices vertices and leaves no outliers.",
        ),
    ] = "best",
    distance: Annotated[
        Literal["discrete", "continuous", "hausdorff"],
        options.create_option(
            "distance",
            "Distance between curves: discrete Fréchet, continuous Fréchet, or Hausdorff.",
        ),
    ] = "discrete",
    opening_cost: Annotated[
        float | None,
        options.create_option(
            "opening-cost",
            "Cost of a cluster, in median distances. A higher cost gives fewer clusters.",
            min=0,
        ),
    ] = None,
    outlier_count: Annotated[
        int | None,
        options.create_option(
            "outliers", "Number of curves to leave unclustered. The default is 5% of them.", min=0
        ),
    ] = None,
    max_centers: Annotated[
        int,
        options.create_option(
            "clusters", "Maximum number of clusters for --method centers.", min=1
        ),
    ] = 6,
    max_vertices: Annotated[
        int,
        options.create_option(
            "vertices",
            "Maximum number of vertices of a centre or of a drawn exemplar.",
            min=2,
            max=200,
        ),
    ] = 8,
    diagnostics: Annotated[
        bool,
        options.create_option(
            "diagnostics", "Also run lh1, lh2 and ap, and plot their variables per iteration."
        ),
    ] = False,
    file_format: options.Format = "csv",
    clips: options.Clips = None,
    video_offsets: options.VideoOffsets = None,
    jobs: options.Jobs = -1,
    dask: options.Dask = "",
    provider: options.Provider = "",
) -> None:
    """Find each team's typical runs in possession, and its unusual ones."""
    from touchline.offline.clustering.command import write_clusters
    from touchline.offline.clustering.report import ClusteringConfig
    from touchline.offline.clustering.trajectories import TrajectoryFilter

    job = _build_job(sources, output_directory, clips, video_offsets, jobs, dask, provider)
    trajectory_filter = TrajectoryFilter(
        team, tuple(roles or ()), tuple(map(str.lower, endings or ())), min_distance
    )
    config = ClusteringConfig(
        method, distance, opening_cost, outlier_count, max_centers, max_vertices, diagnostics
    )
    write_clusters(job, trajectory_filter, config, file_format)
    job.on_summary(f"Wrote clusters.html and its table to {output_directory}")


def _build_job(
    sources: list[Path],
    output_directory: Path,
    clips_path: Path | None,
    video_offsets_s: list[float] | None,
    process_count: int,
    dask_address: str,
    provider: str,
) -> MiningJob:
    """Return a job that reports to the terminal."""
    from touchline.cli.terminal import print_line, print_warning, show_progress
    from touchline.offline.mining_job import MiningJob

    @contextmanager
    def track_progress(label: str) -> Iterator[ProgressCallback]:
        with show_progress(label) as bar:
            yield bar.show

    return MiningJob(
        sources=sources,
        provider=provider,
        process_count=process_count,
        dask_address=dask_address,
        output_directory=output_directory,
        clips_path=clips_path,
        video_offsets_s=video_offsets_s or (),
        on_summary=print_line,
        on_warning=print_warning,
        track_progress=track_progress,
    )
