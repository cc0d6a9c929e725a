"""Builds the page and the tables of formation clusters, team identity and styles."""

from collections import Counter
from math import ceil

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from touchline.offline.formations.figures import ROLE_COLORS, configure_role_axes
from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.theme import apply_theme
from touchline.offline.team_styles import identity
from touchline.offline.team_styles.descriptors import TeamMatch
from touchline.offline.team_styles.formation_clusters import cluster_formations
from touchline.operators.errors import InputError


@apply_theme()
def build_styles_report(
    matches: list[TeamMatch], cluster_count: int, style_count: int, job_count: int
) -> tuple[Page, dict[str, pl.DataFrame]]:
    """Return the page, and its tables by file stem."""
    for (match_id, _), count in Counter((match.match_id, match.team) for match in matches).items():
        if count > 1:
            raise InputError(f"two of the recordings have the match id {match_id!r}")
    page = Page(f"Team styles over {len({match.match_id for match in matches})} matches")
    if any(match.is_simulated for match in matches):
        page.add_text("These figures come from simulated matches.")
    tables = {"formation_clusters": _add_formations(page, matches, cluster_count, job_count)}
    if identifiable := identity.select_identifiable(matches):
        tables |= _add_identity(page, identifiable, style_count)
    else:
        page.add_text(
            f"Team identity needs two teams with {identity.MIN_MATCHES} recorded matches each."
        )
    return page, tables


def _add_formations(
    page: Page, matches: list[TeamMatch], cluster_count: int, job_count: int
) -> pl.DataFrame:
    halves = [half for match in matches for half in match.formations]
    if not halves:
        raise InputError("no half has a formation of ten outfield players")
    labels = cluster_formations([half.roles for half in halves], cluster_count, job_count)
    table = pl.DataFrame(
        [
            (match.match_id, match.team, half.period, half.name)
            for match in matches
            for half in match.formations
        ],
        ["match_id", "team", "period", "name"],
        orient="row",
    ).with_columns(cluster=labels + 1)
    row_count = ceil((labels.max() + 1) / 3)
    figure = Figure((10.8, 3.9 * row_count))
    rows = []
    for label in range(labels.max() + 1):
        members = [halves[index] for index in np.flatnonzero(labels == label)]
        reference_means = members[0].roles.means
        means = np.array([half.roles.reorder_roles(reference_means).means for half in members])
        name, name_count = Counter(half.name for half in members).most_common(1)[0]
        title = f"Cluster {label + 1}: {name} in {name_count} of {len(members)}"
        axes = configure_role_axes(figure.add_subplot(row_count, 3, label + 1), title)
        colors = np.tile(ROLE_COLORS, (len(means), 1))
        axes.scatter(means[..., 0], means[..., 1], s=22, c=colors, alpha=0.6)
        axes.plot(*np.median(means, axis=0).T, "k+")
        rows += [
            (label + 1, half_number, *mean)
            for half_number, role_means in enumerate(means, 1)
            for mean in role_means
        ]
    page.add_heading("Formations")
    page.add_figure(
        figure,
        "Formation clusters: grouped by the Earth Mover's Distance. Crosses are medians.",
        pl.DataFrame(rows, ["cluster", "half", "x", "y"], orient="row"),
    )
    page.add_table(table, "formation clusters")
    return table


def _add_identity(
    page: Page, matches: list[TeamMatch], style_count: int
) -> dict[str, pl.DataFrame]:
    descriptors = identity.build_descriptors(matches)
    combined = descriptors[identity.COMBINED_DESCRIPTOR]
    table = pl.DataFrame(
        {
            "match_id": [match.match_id for match in matches],
            "team": [match.team for match in matches],
            "style": identity.cluster_styles(combined, matches, style_count) + 1,
            **{
                name: identity.predict_teams(descriptor, matches)
                for name, descriptor in descriptors.items()
            },
        }
    )
    accuracies = table.select((pl.col(*descriptors) == pl.col("team")).mean()).unpivot(
        variable_name="descriptor", value_name="accuracy"
    )
    page.add_heading("Team identity")
    page.add_text(
        "Accuracy is how often a descriptor identifies the team in a held-out match. "
        f"A random guess is right 1 time in {table['team'].n_unique()}."
    )
    page.add_table(accuracies, "identity")
    page.add_heading("Styles")
    caption = "Styles through the season: k-means clusters of the features that separate the teams."
    page.add_figure(_plot_styles(table), caption, table)
    return {"identity": accuracies, "styles": table}


def _plot_styles(table: pl.DataFrame) -> Figure:
    teams = sorted(set(table["team"]))
    figure = Figure((10.8, 0.35 * len(teams) + 0.9))
    axes = figure.add_subplot(xlabel="each team's matches, in the order given")
    for row, team in enumerate(teams):
        for column, style in enumerate(table.filter(team=team)["style"], 1):
            color = ROLE_COLORS[(style - 1) % len(ROLE_COLORS)]
            axes.scatter(column, row, s=200, marker="s", color=color)
            axes.text(column, row, str(style), color="white", ha="center", va="center")
    axes.set_yticks(range(len(teams)), teams)
    axes.set(xticks=[], ylim=(len(teams) - 0.4, -0.6))
    return figure
