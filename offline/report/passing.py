"""The match report's section on passing."""

from typing import Final

import networkx as nx
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from touchline.offline.clips import Clip
from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.pitch import draw_pitch
from touchline.offline.plotting.theme import TEAM_COLORS
from touchline.offline.report.networks import (
    build_network,
    compute_centralisation,
    compute_centralities,
    count_combinations,
)
from touchline.operators.match import SIDES, Side, format_match_clock
from touchline.replay.recording import Recording

MAX_RANKED_PASSES: Final = 8
MAX_COMBINATIONS: Final = 4  # This many are listed for each team and length.


def orient_passes(passes: pl.DataFrame, recording: Recording) -> pl.DataFrame:
    """Rotate each pass so that its team attacks +x, and add the passer's name as `player`."""
    home_sign = recording.map_attack_signs(passes["period"], "home")
    sign = pl.col("team").replace_strict({"home": 1, "away": -1}) * home_sign
    return passes.with_columns(
        pl.col("start_x", "start_y", "end_x", "end_y") * sign,
        player=pl.col("player_id").replace(_map_player_names(recording)),
    )


def build_pass_clips(passes: pl.DataFrame, recording: Recording) -> list[Clip]:
    return [
        Clip(
            recording.match_id,
            f"{pass_['rating'] or 'unrated'} pass",
            pass_["period"],
            pass_["kick_s"],
            pass_["reception_s"] or pass_["kick_s"],
            getattr(recording.sheet, pass_["team"]).name if pass_["team"] else "",
            pass_["player"] or "",
        )
        for pass_ in passes.iter_rows(named=True)
    ]


def add_best_and_worst(page: Page, passes: pl.DataFrame, recording: Recording) -> None:
    rated_passes = passes.drop_nulls(["rating", "end_x"]).sort("value_added", descending=True)
    rankings = {
        "Best": rated_passes.filter(rating="good")[:MAX_RANKED_PASSES],
        "Worst": rated_passes.filter(rating="bad").reverse()[:MAX_RANKED_PASSES],
    }
    figure = Figure((10.8, 3.8))
    tables = []
    for axes, (title, ranking) in zip(figure.subplots(1, 2), rankings.items(), strict=True):
        draw_pitch(axes, recording.sheet.pitch).set_title(title)
        _draw_ranked_passes(axes, ranking)
        clocks = [
            format_match_clock(time_s, period)
            for time_s, period in ranking["kick_s", "period"].rows()
        ]
        tables.append(
            ranking.with_row_index("rank", 1).with_columns(
                list=pl.lit(title), time=pl.Series(clocks, dtype=pl.String)
            )
        )
    table = pl.concat(tables)
    caption = "Best and worst passes: ranked by value added. Both teams attack right."
    page.add_figure(figure, caption, table)
    summary = table.select(
        "list",
        "rank",
        "time",
        "player",
        "value_added",
        chance="completion_probability",
        why="reasons",
    )
    page.add_table(summary, "best and worst passes")


def add_networks(page: Page, passes: pl.DataFrame, recording: Recording) -> None:
    figure = Figure((10.8, 4))
    edge_rows = []
    centrality_tables = []
    for side, axes in zip(SIDES, figure.subplots(1, 2), strict=True):
        team_passes = passes.filter(team=side)
        team_name = getattr(recording.sheet, side).name
        graph = build_network(team_passes)
        title = f"{team_name}: centralisation {compute_centralisation(graph):.2f}"
        draw_pitch(axes, recording.sheet.pitch).set_title(title)
        _draw_network(axes, graph, team_passes, side, recording)
        edge_rows += [(team_name, *edge) for edge in graph.edges(data="weight")]
        if graph:
            centrality_tables.append(
                compute_centralities(graph).select(
                    pl.lit(team_name).alias("team"),
                    pl.col("player_id").replace(_map_player_names(recording)).alias("player"),
                    pl.exclude("player_id"),
                )
            )
    page.add_figure(
        figure,
        "Passing networks: each player is drawn at the mean origin of their passes.",
        pl.DataFrame(edge_rows, ["team", "passer_id", "receiver_id", "passes"], orient="row"),
    )
    if centrality_tables:
        page.add_table(pl.concat(centrality_tables), "network measures")


def add_combinations(page: Page, passes: pl.DataFrame, recording: Recording) -> None:
    name_by_id = _map_player_names(recording)
    rows = []
    for side in SIDES:
        for pass_count in (2, 3):
            counts = count_combinations(passes.filter(team=side), pass_count)
            for player_ids, count in counts.most_common(MAX_COMBINATIONS):
                if count > 1:
                    names = [name_by_id.get(player_id, player_id) for player_id in player_ids]
                    rows.append((getattr(recording.sheet, side).name, " → ".join(names), count))
    if rows:
        table = pl.DataFrame(rows, ["team", "combination", "times"], orient="row")
        page.add_table(table, "combinations")


def _map_player_names(recording: Recording) -> dict[str, str]:
    return {player.id: player.name or player.id for player in recording.sheet.players}


def _draw_ranked_passes(axes: Axes, passes: pl.DataFrame) -> None:
    for rank, pass_ in enumerate(passes.iter_rows(named=True), 1):
        start = pass_["start_x"], pass_["start_y"]
        end = pass_["end_x"], pass_["end_y"]
        color = TEAM_COLORS[pass_["team"]]
        axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": color, "lw": 1.5})
        circle = {"boxstyle": "circle", "color": color}
        axes.text(*start, str(rank), color="white", size=7, ha="center", va="center", bbox=circle)


def _draw_network(
    axes: Axes, graph: nx.DiGraph, passes: pl.DataFrame, side: Side, recording: Recording
) -> None:
    means = passes.group_by("player_id").agg(pl.mean("start_x", "start_y")).drop_nulls()
    positions = {player_id: (x, y) for player_id, x, y in means.rows() if player_id in graph}
    shirt_numbers = {player.id: player.number for player in recording.sheet.players}
    max_weight = max((weight for *_, weight in graph.edges(data="weight")), default=1)
    for passer, receiver, weight in graph.subgraph(positions).edges(data="weight"):
        axes.plot(
            *np.transpose([positions[passer], positions[receiver]]),
            color=TEAM_COLORS[side],
            lw=5 * weight / max_weight,
            alpha=0.08 + 0.6 * (weight / max_weight) ** 2,
        )
    for player_id, (x, y) in positions.items():
        size = 90 + 900 * graph.degree(player_id, "weight") / graph.size("weight")
        axes.scatter(x, y, s=size, c=TEAM_COLORS[side], edgecolors="white", zorder=3)
        label = str(shirt_numbers.get(player_id) or "")
        axes.text(x, y, label, color="white", size=8, ha="center", va="center")
