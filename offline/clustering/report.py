"""The clusters of a group of trajectories, as a section of an HTML page and as a table."""

from collections import Counter
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
import polars as pl

from touchline.offline.clips import Clip
from touchline.offline.clustering import figures
from touchline.offline.clustering.facilities.metrics import cluster_quality
from touchline.offline.clustering.facilities.problem import Problem
from touchline.offline.clustering.facilities.solve import HEURISTICS, facility_location
from touchline.offline.clustering.frechet.matrix import frechet_matrix, normalize_by_median
from touchline.offline.clustering.kl_center import kl_center
from touchline.offline.clustering.simplify import simplify_curve
from touchline.offline.clustering.trajectories import Trajectory
from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.theme import apply_theme
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError
from touchline.operators.match import format_match_clock

MAX_CLUSTER_PANELS: Final = 23
MAX_TRACED_CURVES: Final = 3000
MAX_LISTED_ROWS: Final = 200


@dataclass(frozen=True)
class ClusteringConfig:
    """The options of `touchline cluster` that control the clustering."""

    method: str = "best"  # It is a method of `facility_location`, or "centers" for `kl_center`.
    distance: str = "discrete"
    opening_cost: float | None = None  # Its unit is the median distance.
    outlier_count: int | None = None
    max_centers: int = 6
    max_vertices: int = 8
    diagnostics: bool = False


class _Solution(NamedTuple):
    labels: IntArray
    centers: dict[int, FloatArray]  # It maps each label to the curve that is drawn for it.
    exemplars: list[int]
    summary: str
    problem: Problem | None = None


@apply_theme()
def add_clusters(
    page: Page, trajectories: list[Trajectory], config: ClusteringConfig
) -> tuple[pl.DataFrame, list[Clip]]:
    """Cluster the `trajectories` of one group, and add the figure and tables to `page`.

    Return a table row and a clip for each trajectory. Clusters are numbered from 0 by descending
    size, and outliers have the number -1.
    """
    curves = [trajectory.curve for trajectory in trajectories]
    solve = _solve_kl_center if config.method == "centers" else _solve_facility_location
    solution = solve(curves, config)
    sizes = Counter(solution.labels[solution.labels >= 0].tolist()).most_common()
    cluster_by_label = {-1: -1} | {label: cluster for cluster, (label, _) in enumerate(sizes)}
    clusters = np.array([cluster_by_label[label] for label in solution.labels])
    table = _build_table(trajectories, clusters, solution.exemplars)

    titles = []
    centers = []
    for cluster, (label, size) in enumerate(sizes[:MAX_CLUSTER_PANELS]):
        example = f", like {_format_name(trajectories[label])}" if solution.exemplars else ""
        titles.append(f"{cluster}: {size} curves{example}")
        centers.append(solution.centers[label])
    if outlier_count := (clusters < 0).sum():
        titles.append(f"{outlier_count} outliers")
    pitch = trajectories[0].pitch
    orientation = ", attacking to the right" if pitch else ""
    caption = (
        f"{trajectories[0].group}. {len(curves)} curves in {len(sizes)} clusters{orientation}. "
        f"{solution.summary}"
    )
    page.add_figure(figures.draw_clusters(curves, clusters, centers, titles, pitch), caption, table)
    _add_exemplars_and_outliers(page, table)
    if config.diagnostics and solution.problem:
        _add_diagnostics(page, solution.problem)

    clips = [
        trajectory.clip._replace(code=f"run cluster {cluster}" if cluster >= 0 else "unusual run")
        for trajectory, cluster in zip(trajectories, clusters, strict=True)
    ]
    return table, clips


def _solve_kl_center(curves: list[FloatArray], config: ClusteringConfig) -> _Solution:
    result = kl_center(curves, config.max_centers, config.max_vertices)
    summary = f"Every curve is within {result.radius:.3g} of its centre."
    return _Solution(result.labels, dict(enumerate(result.centers)), [], summary)


def _solve_facility_location(curves: list[FloatArray], config: ClusteringConfig) -> _Solution:
    if config.diagnostics and len(curves) > MAX_TRACED_CURVES:
        raise InputError(
            f"--diagnostics accepts at most {MAX_TRACED_CURVES} curves; got {len(curves)}"
        )
    distances = normalize_by_median(frechet_matrix(curves, kind=config.distance))
    # The default grows with the number of curves, or more curves would only give more clusters.
    cost = max(2.0, len(curves) / 56) if config.opening_cost is None else config.opening_cost
    outlier_count = len(curves) // 20 if config.outlier_count is None else config.outlier_count
    result = facility_location(distances, cost, outliers=outlier_count, method=config.method)

    proof = "proven optimal" if result.gap < 1e-8 else f"within {result.gap:.2%} of a proven bound"
    summary = f"At {cost:.3g} for each cluster, the cost is {result.cost:.4f}: {proof}."
    if result.natural_outliers:
        summary += f" Of the outliers, {result.natural_outliers} are distinctly the most distant."
    exemplars = result.exemplars.tolist()
    centers = {
        index: simplify_curve(
            np.array(curves[index], order="C"), config.max_vertices, min_link=False, axes=(0, 1)
        )
        for index in exemplars
    }
    problem = Problem(distances, np.full(len(curves), cost), outlier_count)
    return _Solution(result.labels, centers, exemplars, summary, problem)


def _add_exemplars_and_outliers(page: Page, table: pl.DataFrame) -> None:
    rows = (
        table.filter(pl.col("is_exemplar") | (pl.col("cluster") < 0))
        .sort(-pl.col("is_exemplar").cast(int), "cluster")
        .drop("group", "period", "start_s", "end_s", strict=False)
        .head(MAX_LISTED_ROWS)
    )
    if len(rows):
        page.add_table(rows, "exemplars and outliers", "Exemplars and outliers")


def _add_diagnostics(page: Page, problem: Problem) -> None:
    """Run each heuristic with a trace, and add their quality and their variables to `page`."""
    distances, opening_costs, outlier_count = problem
    results = {
        method: facility_location(
            distances, opening_costs, outliers=outlier_count, method=method, step=0.05, trace=True
        )
        for method in HEURISTICS
    }
    rows = [
        {"method": method, "cost": result.cost, **cluster_quality(result, distances, opening_costs)}
        for method, result in results.items()
    ]
    page.add_table(pl.DataFrame(rows), "methods")
    figures.add_dual_variables(page, results["lh1"], results["lh2"])
    figures.add_cluster_formation(page, results["lh2"])
    if results["ap"].series:
        figures.add_beliefs(page, results["ap"])


def _format_name(trajectory: Trajectory) -> str:
    clip = trajectory.clip
    if not trajectory.pitch:
        return clip.match_id
    return f"{clip.player} ({trajectory.role}), {format_match_clock(clip.start_s, clip.period)}"


def _build_table(
    trajectories: list[Trajectory], clusters: IntArray, exemplars: list[int]
) -> pl.DataFrame:
    return pl.DataFrame([_build_row(trajectory) for trajectory in trajectories]).with_columns(
        cluster=clusters, is_exemplar=np.isin(np.arange(len(trajectories)), exemplars)
    )


def _build_row(trajectory: Trajectory) -> dict[str, object]:
    clip = trajectory.clip
    if not trajectory.pitch:
        return {"id": clip.match_id}
    return {
        "group": trajectory.group,
        "match_id": clip.match_id,
        "player": clip.player,
        "role": trajectory.role,
        "clock": format_match_clock(clip.start_s, clip.period),
        "period": clip.period,
        "start_s": clip.start_s,
        "end_s": clip.end_s,
        "ending": trajectory.ending,
    }
