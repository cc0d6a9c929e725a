"""Simulates a whole match, and writes it with its ground truth."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
import polars as pl

from touchline.operators.errors import InputError
from touchline.operators.inputs import Period
from touchline.operators.match import TeamSheet
from touchline.replay.formats.native import write_recording
from touchline.replay.io.tables import Format, write_table
from touchline.replay.recording import Recording
from touchline.replay.simulator.clubs import COLOUR_BY_CLUB, create_club
from touchline.replay.simulator.ground_truth import EventLog
from touchline.replay.simulator.movement import STEP_S
from touchline.replay.simulator.play import PlaySimulator
from touchline.replay.simulator.team_changes import Coach
from touchline.replay.simulator.world import World

MIN_MINUTES: Final = 0.1
MAX_MINUTES: Final = 300


class SimulatedMatch(NamedTuple):
    recording: Recording
    truth: dict[str, pl.DataFrame]

    def write(self, directory: Path, file_format: Format) -> None:
        write_recording(self.recording, directory, file_format)
        truth_directory = directory / "truth"
        truth_directory.mkdir(exist_ok=True)
        for name, table in self.truth.items():
            write_table(table, truth_directory, name, file_format)


def count_frames(minutes: float) -> int:
    if not MIN_MINUTES <= minutes <= MAX_MINUTES:
        raise InputError(f"minutes must be from {MIN_MINUTES} to {MAX_MINUTES}; got {minutes}")
    return 2 * round(minutes * 30 / STEP_S)


def simulate_match(
    seed: int = 0, minutes: float = 90, on_frame: Callable[[], None] = lambda: None
) -> SimulatedMatch:
    """Simulate two equal halves at 10 Hz, and call `on_frame` after each frame."""
    rng = np.random.default_rng(seed)
    frame_count = count_frames(minutes)
    club_names = rng.choice(list(COLOUR_BY_CLUB), 2, replace=False)
    home, away = (create_club(str(name)) for name in club_names)
    sheet = TeamSheet(home=home.team, away=away.team, simulated=True)
    world = World((home, away), frame_count, rng)
    log = EventLog(world, sheet)
    coaches = [Coach(world, log, side) for side in range(2)]

    def apply_team_changes() -> None:
        match_fraction = (world.period - 1) / 2 + world.period_frame_count / frame_count
        for coach in coaches:
            coach.apply_due_change(match_fraction)

    simulator = PlaySimulator(world, log, apply_team_changes)
    for period in (1, 2):
        for _ in islice(simulator.play_period(period), frame_count // 2):
            world.advance_frame()
            if world.period_frame_count == 1:
                for coach in coaches:
                    coach.record_roles()
            on_frame()
    periods = (Period(1, "right"), Period(2, "left"))
    tracking = world.finalize_tracking()
    recording = Recording(f"simulated-{seed}", sheet, periods, tracking, tuple(log.events))
    return SimulatedMatch(recording, log.build_truth_tables())
