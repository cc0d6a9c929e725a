"""Assembles the one-page report on a match, which an analyst can send to a coach."""

from itertools import chain
from typing import Final

import polars as pl

from touchline.offline.clips import Clip
from touchline.offline.clustering.report import ClusteringConfig, add_clusters
from touchline.offline.clustering.trajectories import TrajectoryFilter, extract_trajectories
from touchline.offline.flow.match_sequences import Thresholds, extract_attacks, extract_back_lines
from touchline.offline.flow.report import build_flows
from touchline.offline.flow.solve import flow_diagram
from touchline.offline.formations import figures
from touchline.offline.formations.halves import Half, analyse_halves
from touchline.offline.plotting.html_report import Page
from touchline.offline.plotting.theme import apply_theme
from touchline.offline.possessions import Possession, extract_possessions
from touchline.offline.report import passing, space
from touchline.operators.match import SIDES, Side
from touchline.replay.recording import Recording

# With fewer trajectories from attacks that ended in a shot, those of all possessions are clustered.
MIN_SHOT_TRAJECTORIES: Final = 40


@apply_theme()
def build_match_report(
    recording: Recording, tables: dict[str, pl.DataFrame]
) -> tuple[Page, list[Clip]]:
    """Return the page and its clips, given the result `tables` of `recording`.

    A section is omitted if the recording has no data for it.
    """
    sheet = recording.sheet
    passes = passing.orient_passes(tables["passes"], recording)
    page = Page(f"{sheet.title} (simulated)" if sheet.simulated else sheet.title)
    page.add_table(_build_summary(recording, tables), "summary")
    if recording.warnings:
        page.add_text(f"Warnings from reading the data: {'; '.join(recording.warnings)}.")
    if len(recording.tracking):
        page.add_heading("Space and pressure")
        space.add_timelines(page, tables, recording)
        space.add_intensity_maps(page, recording)
    if len(passes):
        page.add_heading("Passing")
        if passes["rating"].count():
            passing.add_best_and_worst(page, passes, recording)
        passing.add_networks(page, passes, recording)
        passing.add_combinations(page, passes, recording)
    if halves := analyse_halves(recording):
        page.add_heading("Formations")
        figures.add_formations(page, halves)
        figures.add_film_strip(page, recording, halves)
        figures.add_role_timelines(page, recording, halves)
        figures.add_touches(page, recording, halves, passes)
        figures.add_variations(page, halves)
    possessions = extract_possessions(recording)
    clips = passing.build_pass_clips(passes, recording)
    clips += _add_flow_diagrams(page, recording, halves, possessions)
    for side in SIDES:
        clips += _add_trajectory_clusters(page, recording, halves, possessions, side)
    page.add_heading("Players")
    page.add_table(tables["players"].drop("player_id"), "players")
    return page, clips


def _add_flow_diagrams(
    page: Page, recording: Recording, halves: list[Half], possessions: list[Possession]
) -> list[Clip]:
    plays = [*extract_attacks(recording, Thresholds()), *extract_back_lines(halves, possessions)]
    if plays:
        page.add_heading("How play flowed")
    clips: list[Clip] = []
    for flow in build_flows(plays, flow_diagram):
        flow.add_to(page)
        clips += chain(*flow.clips.values())
    return clips


def _add_trajectory_clusters(
    page: Page, recording: Recording, halves: list[Half], possessions: list[Possession], side: Side
) -> list[Clip]:
    shot_filter = TrajectoryFilter(side, endings=("shot",))
    trajectories = list(extract_trajectories(recording, halves, possessions, shot_filter))
    scope = "in attacks that ended in a shot"
    if len(trajectories) < MIN_SHOT_TRAJECTORIES:
        team_filter = TrajectoryFilter(side)
        trajectories = list(extract_trajectories(recording, halves, possessions, team_filter))
        scope = "in possession"
    if not trajectories:
        return []
    page.add_heading(f"{getattr(recording.sheet, side).name}: runs {scope}")
    _, clips = add_clusters(page, trajectories, ClusteringConfig())
    return clips


def _build_summary(recording: Recording, tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    rows = []
    for side in SIDES:
        passes = tables["passes"].filter(team=side)
        shapes = tables["teams"].filter(team=side)
        shots = [event for event in recording.events or () if event.is_shot and event.team == side]
        rows.append(
            {
                "team": getattr(recording.sheet, side).name,
                "shots": None if recording.events is None else len(shots),
                "passes": len(passes),
                "completed": passes["outcome"].eq("complete").sum(),
                "rated": passes["rating"].count(),
                "good": passes["rating"].eq("good").sum(),
                "bad": passes["rating"].eq("bad").sum(),
                **{name: shapes[name].mean() for name in ("length_m", "width_m", "back_line_m")},
            }
        )
    return pl.DataFrame(rows)
