"""Finds a match's possessions in its tracking, and how each ended."""

from itertools import pairwise
from typing import Final, Literal, NamedTuple

import numpy as np

from touchline.operators.frame_buffer import UNKNOWN
from touchline.operators.inputs import Event
from touchline.operators.match import SIDES, Side
from touchline.replay.analyse import extract_frame_results
from touchline.replay.recording import Recording

Ending = Literal["goal", "shot", "lost", "stoppage"]
MIN_DURATION_S: Final = 3.0
MAX_GAP_MS: Final = 2000
MIN_TIME_TO_SHOT_S: Final = 1.0
MAX_SHOT_OFFSET_S: Final = 3.0  # A shot's tagged time may lie this far outside its possession.


class Possession(NamedTuple):
    team: Side
    period: int
    start_s: float
    end_s: float
    ending: Ending


def extract_possessions(recording: Recording) -> list[Possession]:
    """Return those of at least `MIN_DURATION_S`. Without events, none is known to end in a shot."""
    tracking = recording.tracking
    teams = (frame.possession for frame in extract_frame_results(recording, ["possession"]))
    sides = np.array([SIDES.index(team) if team else UNKNOWN for team in teams], np.int8)
    sides[tracking.in_play == 0] = UNKNOWN
    precedes_gap = np.append(np.diff(tracking.clocks) > MAX_GAP_MS, True)
    boundaries = np.flatnonzero(precedes_gap[:-1] | (np.diff(sides) != 0)) + 1
    possessions = []
    for first, stop in pairwise([0, *boundaries, len(sides)] if len(sides) else []):
        start_s, end_s = tracking.time_s[[first, stop - 1]].tolist()
        if sides[first] != UNKNOWN and end_s - start_s >= MIN_DURATION_S:
            is_stopped = precedes_gap[stop - 1] or sides[stop] == UNKNOWN
            ending: Ending = "stoppage" if is_stopped else "lost"
            period = int(tracking.period[first])
            possessions.append(Possession(SIDES[sides[first]], period, start_s, end_s, ending))
    for event in recording.events or ():
        if event.is_shot:
            _mark_shot(possessions, event)
    return possessions


def _mark_shot(possessions: list[Possession], shot: Event) -> None:
    """End the shooting team's nearest possession with `shot`, if one is near enough."""
    offsets_s = {
        index: max(
            0, possession.start_s + MIN_TIME_TO_SHOT_S - shot.time_s, shot.time_s - possession.end_s
        )
        for index, possession in enumerate(possessions)
        if (possession.team, possession.period) == (shot.team, shot.period)
    }
    nearest = min(offsets_s, key=offsets_s.__getitem__, default=None)
    if nearest is not None and offsets_s[nearest] <= MAX_SHOT_OFFSET_S:
        ending: Ending = "goal" if shot.outcome == "goal" else "shot"
        possessions[nearest] = possessions[nearest]._replace(ending=ending)
