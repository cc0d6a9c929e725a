"""The work of `touchline cluster`: read the curves, cluster each group, and write the outputs."""

from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl

from touchline.offline.clips import Clip
from touchline.offline.clustering.report import ClusteringConfig, add_clusters
from touchline.offline.clustering.trajectories import (
    Trajectory,
    TrajectoryFilter,
    load_trajectories,
)
from touchline.offline.mining_job import MiningJob
from touchline.offline.plotting.html_report import Page
from touchline.operators.errors import InputError
from touchline.replay.io.tables import read_table, write_table


def write_clusters(
    job: MiningJob,
    trajectory_filter: TrajectoryFilter,
    config: ClusteringConfig,
    file_format: Literal["parquet", "csv"],
) -> None:
    """Write clusters.html, and a table with the cluster of each curve."""
    with job.open_outputs("cluster", ["clusters.html", f"clusters.{file_format}"]) as outputs:
        trajectories = job.read_sources(
            read_curve_table,
            partial(load_trajectories, trajectory_filter=trajectory_filter, provider=job.provider),
        )
        if not trajectories:
            raise InputError("no tracked run matches --team, --role, --ending and --min-distance")
        page = Page("Typical and unusual runs")
        tables = []
        for group in sorted({trajectory.group for trajectory in trajectories}):
            page.add_heading(group)
            members = [trajectory for trajectory in trajectories if trajectory.group == group]
            with job.track_progress("Clustering"):
                table, clips = add_clusters(page, members, config)
            tables.append(table)
            outputs.clips.extend(clips)
            cluster_count = table["cluster"].to_numpy().max() + 1
            job.on_summary(f"{group}: {len(table)} curves in {cluster_count} clusters")
        page.write(outputs.directory / "clusters.html")
        write_table(pl.concat(tables), outputs.directory, "clusters", file_format)


def read_curve_table(path: Path) -> list[Trajectory]:
    """Read a user's table with a row for each point, ordered by `step` if it has that column."""
    table = read_table(
        path, {"id": "id", "x": "number", "y": "number"}, {"step": "number"}, "id x y"
    )
    if "step" in table.columns:
        table = table.sort("step", maintain_order=True)
    if len(single_points := table.filter(pl.col("id").is_unique())):
        raise InputError(
            f"{path}: curve {single_points['id'][0]!r} has one point: is it a row of totals?"
        )
    if table.is_empty():
        raise InputError(f"{path} has no curve")
    return [
        Trajectory(
            group=path.stem,
            curve=rows.select("x", "y").to_numpy(),
            clip=Clip(rows["id"][0], "", 0, 0, 0, ""),
        )
        for rows in table.partition_by("id")
    ]
