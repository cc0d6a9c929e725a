"""Figures of clusters and of the heuristics' variables (figures 5.5, 5.9, 5.10 and 5.12)."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy.special import expit

from touchline.offline.clustering.facilities.solve import Clustering
from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.pitch import draw_pitch
from touchline.operators.array_types import BoolArray, FloatArray, IntArray
from touchline.operators.match import Pitch

CLUSTER_COLORS: Final = colormaps["tab10"]([0, 1, 2, 4, 5, 6, 8, 9])  # These omit red and grey.
HIGHLIGHT_COLOR: Final = "#c0261b"
BACKGROUND_LINE_COLOR: Final = "#8794a3"
CENTER_COLOR: Final = "#17202a"
MAX_DRAWN_LINES: Final = 120
MAX_DRAWN_ITERATIONS: Final = 150
PANELS_PER_ROW: Final = 3


def draw_clusters(
    curves: Sequence[FloatArray],
    labels: IntArray,
    centers: Sequence[FloatArray],
    titles: Sequence[str],
    pitch: Pitch | None,
) -> Figure:
    """Draw a panel for each of `centers`, and one for the outliers if `titles` has one more."""
    row_count = math.ceil(len(titles) / PANELS_PER_ROW)
    figure = Figure((11, 2.7 * row_count))
    all_points = np.concatenate(curves)
    for panel, title in enumerate(titles):
        axes = figure.add_subplot(row_count, PANELS_PER_ROW, panel + 1)
        axes.set_title(title, fontsize=9)
        if pitch:
            draw_pitch(axes, pitch)
        else:
            axes.update_datalim(all_points)
            axes.set_aspect("equal")
        label = panel if panel < len(centers) else -1
        members = _subsample_lines(np.flatnonzero(labels == label))
        _draw_lines(axes, [curves[index] for index in members], _get_color(label), 0.35)
        if label >= 0:
            _draw_center(axes, centers[label])
    return figure


def add_dual_variables(page: Page, lh1: Clustering, lh2: Clustering) -> None:
    """Plot the traces of the two Lagrangian heuristics."""
    figure = Figure((11, 5.5))
    for row, method, result in zip(figure.subplots(2, 3), ("LH1", "LH2"), (lh1, lh2), strict=True):
        is_outlier = result.labels < 0
        highlights = {"lambda": is_outlier, "delta": is_outlier, "mu": _mask_exemplars(result)}
        for axes, (name, is_highlighted) in zip(row, highlights.items(), strict=True):
            _plot_series(axes, result.series[name], is_highlighted, f"{method}: {name}")
    caption = (
        "Dual variables: the multipliers (lambda), surpluses (delta) and reduced costs (mu) of "
        "the Lagrangian heuristics LH1 and LH2. Outliers and exemplars are red."
    )
    page.add_figure(figure, caption, _build_final_values(lh2))


def add_cluster_formation(page: Page, lh2: Clustering) -> None:
    figure = Figure((11, 3.2))
    mean_axes, outlier_axes = figure.subplots(1, 2)
    multipliers = lh2.series["lambda"]
    for index, label in enumerate([*lh2.exemplars, -1]):
        if (is_member := lh2.labels == label).any():
            color = _get_color(index if label >= 0 else -1)
            mean_axes.plot(multipliers[:, is_member].mean(axis=1), color=color)
    mean_axes.set(title="Mean lambda of each cluster, and of the outliers", xlabel="iteration")
    outlier_multipliers = multipliers[:, lh2.labels < 0]
    is_highlighted = np.ones(outlier_multipliers.shape[1], np.bool_)
    _plot_series(outlier_axes, outlier_multipliers, is_highlighted, "Each outlier's lambda")
    caption = (
        "Cluster formation. A dense cluster has a low mean, and a distinct one converges early."
    )
    page.add_figure(figure, caption, _build_final_values(lh2))


def add_beliefs(page: Page, result: Clustering) -> None:
    """Plot the trace of affinity propagation."""
    figure = Figure((11, 3.2))
    series = result.series
    is_outlier = result.labels < 0
    panels = (
        (np.exp(series["alpha"]), _mask_exemplars(result), "Is an exemplar (alpha)"),
        (expit(series["rho"]), is_outlier, "Joins a cluster (rho)"),
        (expit(series["chi"] + series["omega"]), is_outlier, "Is an outlier (chi and omega)"),
    )
    for axes, panel in zip(figure.subplots(1, 3), panels, strict=True):
        _plot_series(axes, *panel)
    caption = "Affinity propagation's beliefs, as probabilities. Exemplars and outliers are red."
    page.add_figure(figure, caption, _build_final_values(result))


def _get_color(cluster: int) -> object:
    return HIGHLIGHT_COLOR if cluster < 0 else CLUSTER_COLORS[cluster % len(CLUSTER_COLORS)]


def _mask_exemplars(result: Clustering) -> BoolArray:
    return np.isin(np.arange(len(result.labels)), result.exemplars)


def _subsample_lines(indices: IntArray) -> list[int]:
    return [int(index) for index in indices[:: 1 + len(indices) // MAX_DRAWN_LINES]]


def _draw_lines(axes: Axes, lines: Sequence[FloatArray], color: object, alpha: float) -> None:
    axes.add_collection(LineCollection(lines, colors=color, linewidths=0.7, alpha=alpha, zorder=3))
    axes.autoscale_view()


def _draw_center(axes: Axes, center: FloatArray) -> None:
    curve = _smooth_corners(center)
    axes.plot(*curve.T, color=CENTER_COLOR, linewidth=2.2, zorder=4)
    arrow_style = {
        "arrowstyle": "-|>",
        "color": CENTER_COLOR,
        "mutation_scale": 16,
        "shrinkA": 0,
        "shrinkB": 0,
    }
    axes.annotate("", curve[-1], curve[-2], zorder=4, arrowprops=arrow_style)


def _plot_series(axes: Axes, values: FloatArray, is_highlighted: BoolArray, title: str) -> None:
    """Plot a line for each column of `values`, which is indexed by [iteration, point]."""
    iterations = np.arange(0, len(values), 1 + len(values) // MAX_DRAWN_ITERATIONS)
    for mask, color, alpha in (
        (~is_highlighted, BACKGROUND_LINE_COLOR, 0.3),
        (is_highlighted, HIGHLIGHT_COLOR, 0.7),
    ):
        lines: list[FloatArray] = [
            np.column_stack((iterations, values[iterations, point]))
            for point in _subsample_lines(np.flatnonzero(mask))
        ]
        _draw_lines(axes, lines, color, alpha)
    axes.set(title=title, xlabel="iteration")


def _build_final_values(result: Clustering) -> pl.DataFrame:
    final_values = {name: values[-1] for name, values in result.series.items()}
    return pl.DataFrame({"label": result.labels} | final_values)


def _smooth_corners(curve: FloatArray) -> FloatArray:
    """Apply Chaikin's corner cutting, and keep the endpoints."""
    for _ in range(3):
        cuts = np.stack(
            (0.75 * curve[:-1] + 0.25 * curve[1:], 0.25 * curve[:-1] + 0.75 * curve[1:]), 1
        )
        curve = np.concatenate((curve[:1], cuts.reshape(-1, 2), curve[-1:]))
    return curve
