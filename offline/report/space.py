"""The match report's section on space and pressure."""

from typing import Final

import numpy as np
import polars as pl
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.pitch import draw_pitch
from touchline.offline.plotting.theme import TEAM_COLORS
from touchline.operators.match import PERIOD_STARTS_MIN, SIDES
from touchline.replay.recording import Recording

INTENSITY_BINS: Final = (21, 14)
_MATCH_MINUTE: Final = pl.col("time_s") // 60 + pl.col("period").replace_strict(
    PERIOD_STARTS_MIN, default=120
)
_TIMELINE_TITLES: Final = {
    "space_share": "Share of the pitch, over the last five minutes",
    "possession_share": "Share of possession, over the last five minutes",
    "pressure": "Mean pressure on the team's players",
}


def add_timelines(page: Page, tables: dict[str, pl.DataFrame], recording: Recording) -> None:
    table = _aggregate_by_minute(tables)
    columns = [column for column in _TIMELINE_TITLES if table[column].count()]
    if not columns:
        return
    figure = Figure((10.8, 1.9 * len(columns) + 0.4))
    all_axes = figure.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
    for axes, column in zip(all_axes, columns, strict=True):
        for (side, _), group in table.group_by("team", "period", maintain_order=True):
            axes.plot(group["minute"] + 1, group[column], ".-", color=TEAM_COLORS[side], ms=3)
        axes.set_title(_TIMELINE_TITLES[column], loc="left")
        axes.yaxis.set_major_formatter("{x:.0%}")
        axes.locator_params("x", integer=True)
    for side in SIDES:
        label = f"{side}: {getattr(recording.sheet, side).name}"
        all_axes[-1].plot([], [], color=TEAM_COLORS[side], label=label)
    figure.legend(loc="outside lower center", ncols=2)
    page.add_figure(figure, "Through the match: one value for each minute.", table)


def add_intensity_maps(page: Page, recording: Recording) -> None:
    tracking = recording.tracking[recording.tracking.in_play != 0]
    pitch = recording.sheet.pitch
    x_range = -pitch.length_m / 2, pitch.length_m / 2
    y_range = -pitch.width_m / 2, pitch.width_m / 2
    is_outfield = np.array([not player.goalkeeper for player in recording.sheet.players])
    is_counted = tracking.seen & tracking.on_pitch & is_outfield
    figure = Figure((10.8, 3.8))
    tables = []
    for side, axes in zip(SIDES, figure.subplots(1, 2), strict=True):
        squad = recording.sheet.get_squad_slice(side)
        signs = recording.map_attack_signs(tracking.period, side).to_numpy()
        x, y = (tracking.xy[:, squad] * signs[:, None, None])[is_counted[:, squad]].T
        counts, x_edges, y_edges = np.histogram2d(x, y, INTENSITY_BINS, (x_range, y_range))
        colormap = LinearSegmentedColormap.from_list(side, ["white", TEAM_COLORS[side]])
        axes.imshow(
            counts.T, colormap, origin="lower", extent=(*x_range, *y_range), interpolation="bicubic"
        )
        draw_pitch(axes, pitch).set_title(getattr(recording.sheet, side).name)
        from_x, from_y = np.meshgrid(x_edges[:-1], y_edges[:-1], indexing="ij")
        shares = counts.ravel() / max(1, counts.sum())
        columns = {"from_x": from_x.ravel(), "from_y": from_y.ravel(), "percent": 100 * shares}
        tables.append(pl.DataFrame({"team": side, **columns}))
    caption = "Intensity: where the outfield players were seen. Both teams attack right."
    page.add_figure(figure, caption, pl.concat(tables))


def _aggregate_by_minute(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """Return each team's last windowed shares and mean pressure in each minute."""
    keys = "period", "minute", "team"
    shares = (
        tables["windows"]
        .with_columns(minute=_MATCH_MINUTE)
        .group_by(keys)
        .agg(pl.col("space_share", "possession_share").last())
    )
    pressures = (
        tables["space"]
        .join(tables["players"].select("player_id", "team"), "player_id")
        .with_columns(minute=_MATCH_MINUTE)
        .group_by(keys)
        .agg(pl.mean("pressure"))
    )
    return shares.join(pressures, keys, "left").sort(keys)
