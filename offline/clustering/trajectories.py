"""Extraction of the curves to cluster: players' runs during their team's possessions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Final, NamedTuple, get_args

import numpy as np

from touchline.offline.clips import Clip
from touchline.offline.formations.halves import Half, analyse_halves
from touchline.offline.possessions import Ending, Possession, extract_possessions
from touchline.operators.array_types import FloatArray
from touchline.operators.errors import check_choice
from touchline.operators.match import SIDES, Pitch
from touchline.replay.load import load
from touchline.replay.recording import Recording

SAMPLE_INTERVAL_S: Final = 0.5
MIN_TRACKED_FRACTION: Final = 0.8


class Trajectory(NamedTuple):
    group: str  # The trajectories of one group are clustered together.
    curve: FloatArray  # It has shape (points, 2), with the attack toward +x.
    clip: Clip
    role: str = ""
    ending: str = ""
    pitch: Pitch | None = None  # A curve from a user's table has none.


@dataclass(frozen=True)
class TrajectoryFilter:
    """The conditions on a trajectory. An empty field accepts every value."""

    team: str = ""  # It is "home", "away", or a part of a team's name.
    roles: tuple[str, ...] = ()  # These are suffixes, so "M" accepts every role that ends in M.
    endings: tuple[str, ...] = ()  # "shot" also accepts a goal.
    min_distance_m: float = 15.0  # A run must get this far from its first point.

    def __post_init__(self) -> None:
        for ending in self.endings:
            check_choice("ending", ending, get_args(Ending))

    def accept(self, half: Half, role: str, possession: Possession, curve: FloatArray) -> bool:
        team = self.team.casefold()
        endings = {possession.ending, possession.ending.replace("goal", "shot")}
        return (
            (team == half.side if team in SIDES else team in half.team.casefold())
            and (not self.roles or role.endswith(tuple(map(str.upper, self.roles))))
            and (not self.endings or not endings.isdisjoint(self.endings))
            and np.hypot(*(curve - curve[0]).T).max() >= self.min_distance_m
        )


def load_trajectories(
    path: Path, trajectory_filter: TrajectoryFilter, provider: str
) -> list[Trajectory]:
    recording = load(path, provider=provider)
    halves = analyse_halves(recording)
    possessions = extract_possessions(recording)
    return list(extract_trajectories(recording, halves, possessions, trajectory_filter))


def extract_trajectories(
    recording: Recording,
    halves: list[Half],
    possessions: list[Possession],
    trajectory_filter: TrajectoryFilter,
) -> Iterator[Trajectory]:
    """Yield the runs of the outfield players who are tracked for most of a possession.

    A run has the role that its player usually holds at the start of the possession.
    """
    for half in halves:
        group = f"{half.team} (simulated)" if recording.sheet.simulated else half.team
        for possession in possessions:
            if (possession.team, possession.period) != (half.side, half.period):
                continue
            start_s, end_s = possession.start_s, possession.end_s
            if not len(rows := half.select_rows(start_s, end_s, SAMPLE_INTERVAL_S)):
                continue
            positions = half.offsets[rows] + half.centroids[rows, None]
            for role, player in zip(half.role_names, half.usual_holders[rows[0]], strict=True):
                curve = positions[(half.holders[rows] == player) & ~np.isnan(positions[..., 0])]
                if len(curve) * SAMPLE_INTERVAL_S < MIN_TRACKED_FRACTION * (end_s - start_s):
                    continue
                if trajectory_filter.accept(half, role, possession, curve):
                    name = recording.get_player_name(player)
                    clip = Clip(half.match_id, "", half.period, start_s, end_s, half.team, name)
                    yield Trajectory(
                        group, curve, clip, role, possession.ending, recording.sheet.pitch
                    )
