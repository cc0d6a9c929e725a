"""Figures of formations and roles. Both teams attack to the right, except in the film strip."""

from math import ceil
from typing import Final

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from sklearn.cluster import KMeans

from touchline.offline.formations.halves import Half
from touchline.offline.formations.heat_maps import (
    CELL_CENTRES,
    GRID_SIZE,
    HALF_EXTENT_M,
    build_role_maps,
)
from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.pitch import draw_pitch
from touchline.offline.plotting.theme import TEAM_COLORS
from touchline.operators.array_types import FloatArray
from touchline.operators.match import PERIOD_STARTS_MIN, format_match_clock
from touchline.replay.recording import Recording

ROLE_COLORS: Final = np.array([colormaps["tab10"](role) for role in range(10)])
VARIATION_COUNT: Final = 4
MAX_KMEANS_FRAMES: Final = 3000
STRIP_INTERVAL_S: Final = 300
STRIP_COLUMN_COUNT: Final = 5
MAX_TOUCH_OFFSET_S: Final = 0.5  # A touch that is further from a frame of live play is omitted.


def configure_role_axes(axes: Axes, title: str) -> Axes:
    """Set up `axes` for positions in metres from a team's centroid."""
    axes.set(xlim=(-30, 30), ylim=(-35, 35), aspect="equal", xticks=[], yticks=[], title=title)
    axes.spines[:].set(visible=True, color="#d5dbe1")
    return axes


def add_formations(page: Page, halves: list[Half]) -> None:
    figure = Figure((2.7 * len(halves), 5.8))
    axes_columns = figure.subplots(2, len(halves), squeeze=False).T
    role_rows = []
    cell_rows = []
    for half, (upper_axes, lower_axes) in zip(halves, axes_columns, strict=True):
        title = f"{half.team}\nperiod {half.period}: {half.name}"
        _draw_role_ellipses(configure_role_axes(upper_axes, title), half)
        maps = build_role_maps(half.offsets).maps
        _draw_heat_maps(lower_axes, maps)
        for role_name, mean, covariance, shares in zip(
            half.role_names, half.means, half.covariances, maps, strict=True
        ):
            role_rows.append(
                (half.team, half.period, half.name, role_name, *mean, *covariance.flat[[0, 1, 3]])
            )
            cell_rows += [
                (half.team, half.period, role_name, *CELL_CENTRES[cell], shares[cell])
                for cell in np.flatnonzero(shares)
            ]
    role_columns = ["team", "period", "name", "role", "x", "y", "cov_xx", "cov_xy", "cov_yy"]
    cell_columns = ["team", "period", "role", "cell_x", "cell_y", "share"]
    role_table = pl.DataFrame(role_rows, role_columns, orient="row")
    cell_table = pl.DataFrame(cell_rows, cell_columns, orient="row")
    page.add_figure(
        figure,
        "Each half's roles: as Gaussians at one standard deviation, and as heat maps.",
        pl.concat([role_table, cell_table], how="diagonal"),
    )


def add_variations(page: Page, halves: list[Half]) -> None:
    figure = Figure((10.8, 2.75 * len(halves)))
    axes_rows = figure.subplots(len(halves), VARIATION_COUNT, squeeze=False)
    rows = []
    for half, axes_row in zip(halves, axes_rows, strict=True):
        stride = 1 + len(half.offsets) // MAX_KMEANS_FRAMES
        frames = np.where(np.isnan(half.offsets), half.means, half.offsets)[::stride]
        kmeans = KMeans(VARIATION_COUNT, n_init=3, random_state=0)
        kmeans.fit(frames.reshape(len(frames), -1))
        shares = np.bincount(kmeans.labels_, minlength=VARIATION_COUNT) / len(frames)
        for rank, (axes, cluster) in enumerate(zip(axes_row, np.argsort(-shares), strict=True), 1):
            offsets = kmeans.cluster_centers_[cluster].reshape(-1, 2)
            configure_role_axes(axes, f"{shares[cluster]:.0%}")
            for mean, offset, color in zip(half.means, offsets, ROLE_COLORS, strict=False):
                segment = np.transpose([mean, offset])
                axes.plot(*segment, "o-", color=color, markevery=[1], ms=9, lw=1)
            rows += [
                (half.team, half.period, rank, shares[cluster], role_name, *offset)
                for role_name, offset in zip(half.role_names, offsets, strict=True)
            ]
        axes_row[0].set_ylabel(f"{half.team}, period {half.period}")
    page.add_figure(
        figure,
        "Variations: four k-means clusters of frames, with a line from each role's mean.",
        pl.DataFrame(
            rows, ["team", "period", "variation", "share", "role", "x", "y"], orient="row"
        ),
    )


def add_film_strip(page: Page, recording: Recording, halves: list[Half]) -> None:
    intervals = sorted(
        {
            (half.period, int(interval))
            for half in halves
            for interval in np.unique(half.time_s // STRIP_INTERVAL_S)
        }
    )
    row_count = ceil(len(intervals) / STRIP_COLUMN_COUNT)
    figure = Figure((10.8, 1.75 * row_count))
    rows = []
    for panel, (period, interval) in enumerate(intervals, 1):
        start_s = interval * STRIP_INTERVAL_S
        axes = figure.add_subplot(row_count, STRIP_COLUMN_COUNT, panel)
        draw_pitch(axes, recording.sheet.pitch)
        axes.set_title(f"from {format_match_clock(start_s, period)}", size=8, pad=0)
        for half in (half for half in halves if half.period == period):
            is_in_interval = half.time_s // STRIP_INTERVAL_S == interval
            positions = (half.offsets + half.centroids[:, None])[is_in_interval]
            counts = np.isfinite(positions).sum(axis=0)
            means = np.nansum(positions, axis=0) / np.where(counts, counts, np.nan)
            if half.side == "away":
                means = -means
            axes.scatter(means[:, 0], means[:, 1], s=16, c=TEAM_COLORS[half.side], zorder=2)
            rows += [
                (period, start_s, half.team, role_name, *mean)
                for role_name, mean in zip(half.role_names, means, strict=True)
            ]
    page.add_figure(
        figure,
        "Film strip: each role's mean position over five minutes. The home team attacks right.",
        pl.DataFrame(rows, ["period", "from_s", "team", "role", "x", "y"], orient="row"),
    )


def add_role_timelines(page: Page, recording: Recording, halves: list[Half]) -> None:
    figure = Figure((10.8, 2.2 * len(halves)))
    tables = []
    for half, axes in zip(halves, figure.subplots(len(halves), squeeze=False)[:, 0], strict=True):
        seconds, first_frames = np.unique(half.time_s.astype(int), return_index=True)
        holders = half.usual_holders[first_frames]
        players = list(dict.fromkeys(holders.ravel().tolist()))
        player_names = [recording.get_player_name(player) for player in players]
        roles = np.full((len(players), len(seconds)), -1)  # -1 selects the transparent colour.
        holder_rows = np.vectorize(players.index)(holders)
        roles[holder_rows, np.arange(len(seconds))[:, None]] = range(holders.shape[1])
        # A second without live play shows the roles of the next second that has some.
        dense_roles = roles[:, np.searchsorted(seconds, np.arange(seconds[0], seconds[-1] + 1))]
        start_min, end_min = seconds[[0, -1]] / 60 + PERIOD_STARTS_MIN.get(half.period, 120)
        axes.imshow(
            np.vstack((ROLE_COLORS, np.zeros(4)))[dense_roles],
            aspect="auto",
            extent=(start_min, end_min, len(players) - 0.5, -0.5),
            interpolation="none",
        )
        axes.set_yticks(range(len(players)), player_names, size=8)
        axes.set_title(f"{half.team}, period {half.period}", loc="left")
        _add_role_legend(axes, half)
        is_new_role = (np.diff(roles, prepend=-1) != 0) & (roles >= 0)
        player_indices, second_indices = np.nonzero(is_new_role)
        columns = {
            "team": half.team,
            "period": half.period,
            "from_s": seconds[second_indices],
            "player": np.take(player_names, player_indices),
            "role": np.take(half.role_names, roles[player_indices, second_indices]),
        }
        tables.append(pl.DataFrame(columns))
    caption = "Role timelines: each player's role by match minute, smoothed over one minute."
    page.add_figure(figure, caption, pl.concat(tables))


def add_touches(page: Page, recording: Recording, halves: list[Half], passes: pl.DataFrame) -> None:
    """Plot the kick and the reception of each pass, in the colour of the player's role."""
    kicks = passes.select("period", time_s="kick_s", player_id="player_id")
    receptions = passes.select("period", time_s="reception_s", player_id="receiver_id")
    all_touches = pl.concat([kicks, receptions]).drop_nulls()
    index_by_id = recording.sheet.index_by_id
    row_count = ceil(len(halves) / 2)
    figure = Figure((10.8, 3.4 * row_count))
    rows = []
    for panel, half in enumerate(halves, 1):
        axes = draw_pitch(figure.add_subplot(row_count, 2, panel), recording.sheet.pitch)
        touches = all_touches.filter(period=half.period)
        times_s = touches["time_s"].to_numpy()
        players = np.array(
            [index_by_id.get(player_id, -1) for player_id in touches["player_id"]], int
        )
        frames = np.searchsorted(half.time_s, times_s - 0.001).clip(max=len(half.time_s) - 1)
        has_frame = np.abs(half.time_s[frames] - times_s) < MAX_TOUCH_OFFSET_S
        matched, roles = np.nonzero((half.holders[frames] == players[:, None]) & has_frame[:, None])
        positions = half.offsets[frames[matched], roles] + half.centroids[frames[matched]]
        x, y = positions.T
        axes.scatter(x, y, s=11, c=ROLE_COLORS[roles], zorder=2, linewidths=0)
        axes.set_title(f"{half.team}, period {half.period}")
        _add_role_legend(axes, half)
        rows += [
            (
                half.team,
                half.period,
                half.time_s[frames[touch]],
                recording.get_player_name(players[touch]),
                half.role_names[role],
                *position,
            )
            for touch, role, position in zip(matched, roles, positions, strict=True)
        ]
    page.add_figure(
        figure,
        "Touches: coloured by the player's role at that moment.",
        pl.DataFrame(rows, ["team", "period", "time_s", "player", "role", "x", "y"], orient="row"),
    )


def _draw_role_ellipses(axes: Axes, half: Half) -> None:
    for name, mean, covariance, color in zip(
        half.role_names, half.means, half.covariances, ROLE_COLORS, strict=False
    ):
        axes.add_patch(_build_ellipse(mean, covariance, color))
        axes.text(mean[0], mean[1], name, ha="center", va="center", size=8, weight="bold")


def _build_ellipse(mean: FloatArray, covariance: FloatArray, color: FloatArray) -> Ellipse:
    variances, directions = np.linalg.eigh(covariance)
    width, height = 2 * np.sqrt(np.abs(variances))
    angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
    return Ellipse((mean[0], mean[1]), width, height, angle=angle, color=tuple(color), alpha=0.35)


def _draw_heat_maps(axes: Axes, maps: FloatArray) -> None:
    """Colour each cell by the role that is densest in it, relative to that role's peak."""
    densities = (maps / maps.max(axis=1, keepdims=True)).reshape(-1, GRID_SIZE, GRID_SIZE)
    image = ROLE_COLORS[densities.argmax(axis=0)]
    image[..., 3] = densities.max(axis=0) ** 2
    extent = (-HALF_EXTENT_M, HALF_EXTENT_M, -HALF_EXTENT_M, HALF_EXTENT_M)
    axes.imshow(image, origin="lower", extent=extent, interpolation="bicubic")
    configure_role_axes(axes, "")


def _add_role_legend(axes: Axes, half: Half) -> None:
    for name, color in zip(half.role_names, ROLE_COLORS, strict=False):
        axes.plot([], [], "s", color=color, label=name)
    axes.legend(
        loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7, handletextpad=0, labelspacing=0.3
    )
