"""Extraction of a match's state sequences: back-line shapes (4.5.4.1) and attacks (4.5.4.2)."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import Final, NamedTuple

import msgspec
import numpy as np

from touchline.offline.clips import Clip
from touchline.offline.formations.halves import Half, analyse_halves
from touchline.offline.possessions import Possession, extract_possessions
from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.inputs import Event
from touchline.operators.match import Side
from touchline.replay.load import load
from touchline.replay.recording import Recording

# These are ranges of the angle, in degrees, from a defender to the next one on their left. They
# overlap, so that a small movement does not start a new segment.
SLOPE_RANGES: Final = {"-": (-90.1, -10), "0": (-30, 30), "+": (10, 90.1)}
# Wing-backs belong to the back line if they defend less than this far ahead of it, on average.
MAX_WING_BACK_OFFSET_M: Final = 6.0
ON_BALL_TYPES: Final = frozenset(
    {"touch", "interception", "clearance", "dribble", "header", "take_on"}
)
STOPPAGE_TYPES: Final = frozenset({"foul", "offside", "period_end", "substitution"})
OPEN_PLAY_PASS_TYPES: Final = frozenset({"pass", "cross"})
MIN_MOVE_DURATION_S: Final = 0.2


class StateSequence(NamedTuple):
    topic: str  # The sequences of one topic form one diagram.
    states: list[set[str]]
    times_s: list[float]  # It holds the start of each state, and then the end of the last.
    clip: Clip
    is_back_line: bool = False


class Thresholds(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The limits that classify the ball's move from one event to the next.

    The first five are speeds toward the opponents' goal, in m/s.
    """

    backward_below: float = 1
    lateral_within: float = 5
    forward_above: float = -1
    forward_below: float = 12
    fast_above: float = 8
    long_m: float = 30
    cross_field_m: float = 20
    cross_field_degrees: float = 10


def load_match_sequences(path: Path, thresholds: Thresholds, provider: str) -> list[StateSequence]:
    """Return the attacks and the back lines of the recording at `path`."""
    recording = load(path, provider=provider)
    back_lines = extract_back_lines(analyse_halves(recording), extract_possessions(recording))
    suffix = " (simulated)" if recording.sheet.simulated else ""
    return [
        sequence._replace(topic=sequence.topic + suffix)
        for sequence in (*extract_attacks(recording, thresholds), *back_lines)
    ]


def extract_attacks(recording: Recording, thresholds: Thresholds) -> Iterator[StateSequence]:
    """Yield a sequence for each shot, with a state for each move of the ball that led to it."""
    for side, events in _group_events_by_shot(recording):
        shot = events[-1]
        team = getattr(recording.sheet, side).name
        attack_sign = recording.get_attack_signs(side).get(shot.period, 0)
        located_events = [
            event for event in events if attack_sign and event.x is not None and event.y is not None
        ]
        states = [
            _classify_move(start, end, attack_sign, thresholds)
            for start, end in pairwise(located_events)
        ]
        states.append({"shot scored" if shot.outcome == "goal" else "shot not scored"})
        times_s = [*(event.time_s for event in located_events[:-1]), shot.time_s, shot.time_s]
        clip = Clip(recording.match_id, "", shot.period, times_s[0], shot.time_s, team)
        venue = "at home" if side == "home" else "away"
        yield StateSequence(f"{team}: attacks ending in a shot, {venue}", states, times_s, clip)


def _group_events_by_shot(recording: Recording) -> Iterator[tuple[Side, list[Event]]]:
    """Yield each shot's side, and that side's uninterrupted events up to and including the shot."""
    attack: list[Event] = []
    for event in recording.events or ():
        if event.type in STOPPAGE_TYPES:
            attack = []
        elif event.team and (event.is_pass or event.is_shot or event.type in ON_BALL_TYPES):
            is_restart = event.is_pass and event.type not in OPEN_PLAY_PASS_TYPES
            if is_restart or (
                attack and (attack[-1].team, attack[-1].period) != (event.team, event.period)
            ):
                attack = []
            attack.append(event)
            if event.is_shot:
                yield event.team, attack
                attack = []


def _classify_move(start: Event, end: Event, attack_sign: int, thresholds: Thresholds) -> set[str]:
    forward_m = attack_sign * ((end.x or 0) - (start.x or 0))
    lateral_m = abs((end.y or 0) - (start.y or 0))
    speed = forward_m / max(MIN_MOVE_DURATION_S, end.time_s - start.time_s)
    angle = math.degrees(math.atan2(abs(forward_m), lateral_m))
    criteria = {
        "backward": speed < thresholds.backward_below,
        "lateral": abs(speed) < thresholds.lateral_within,
        "forward": thresholds.forward_above < speed < thresholds.forward_below,
        "fast forward": speed > thresholds.fast_above,
        "long ball": forward_m > thresholds.long_m,
        "cross-field ball": (
            lateral_m > thresholds.cross_field_m and angle <= thresholds.cross_field_degrees
        ),
    }
    return {name for name, is_fulfilled in criteria.items() if is_fulfilled} or {"other"}


def extract_back_lines(
    halves: list[Half], possessions: list[Possession]
) -> Iterator[StateSequence]:
    """Yield the back line's shape once a second, for each possession of the opponents.

    A possession is skipped unless the whole line is tracked for more than half of it.
    """
    for half in halves:
        opposing_possessions = [
            possession
            for possession in possessions
            if possession.period == half.period and possession.team != half.side
        ]
        rows_by_possession = [
            half.select_rows(possession.start_s, possession.end_s, 1.0)
            for possession in opposing_possessions
        ]
        defending_rows = np.concatenate([np.empty(0, np.int64), *rows_by_possession])
        roles = _find_back_line_roles(half, defending_rows)
        for possession, rows in zip(opposing_possessions, rows_by_possession, strict=True):
            start_s, end_s = possession.start_s, possession.end_s
            tracked_rows = rows[~np.isnan(half.offsets[rows][:, roles]).any(axis=(1, 2))]
            if len(roles) > 1 and len(tracked_rows) > (end_s - start_s) / 2:
                yield StateSequence(
                    topic=f"{half.team}: the back {len(roles)} when defending",
                    states=[classify_back_line(half.offsets[row, roles]) for row in tracked_rows],
                    times_s=[*half.time_s[tracked_rows].tolist(), end_s],
                    clip=Clip(half.match_id, "", half.period, start_s, end_s, half.team),
                    is_back_line=True,
                )


def classify_back_line(positions: FloatArray) -> set[str]:
    """Return the shapes that the defenders' `positions`, of shape (defenders, 2), fulfil.

    A shape has a sign for each adjacent pair, from the team's right. The sign is + if the left
    defender is further forward, - if the right one is, and 0 if they are level.
    """
    forward, leftward = np.diff(positions[positions[:, 1].argsort()], axis=0).T
    signs = [
        [sign for sign, (low, high) in SLOPE_RANGES.items() if low < angle < high]
        for angle in np.degrees(np.arctan2(forward, leftward))
    ]
    return set(map("".join, product(*signs)))


def _find_back_line_roles(half: Half, defending_rows: IntArray) -> list[int]:
    defenders = [
        role
        for role, name in enumerate(half.role_names)
        if name.endswith("CB") or name in ("LB", "RB")
    ]
    wing_backs = [role for role, name in enumerate(half.role_names) if name.endswith("WB")]
    if not (wing_backs and defenders and len(defending_rows)):
        return defenders
    depths = np.ma.masked_invalid(half.offsets[defending_rows, :, 0])
    offset_m = depths[:, wing_backs].mean() - depths[:, defenders].mean()
    return defenders + wing_backs if offset_m < MAX_WING_BACK_OFFSET_M else defenders
