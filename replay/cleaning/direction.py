"""Infers the direction of attack in each period from the players' and the shots' positions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Final

import numpy as np
from msgspec import structs

from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.inputs import Event, Period
from touchline.operators.match import SIDES, Direction, TeamSheet
from touchline.replay.recording import Recording

SAMPLE_FRAME_COUNT: Final = 500
MIN_IN_VIEW_COUNT: Final = 5
MIN_SEPARATION_M: Final = 10.0
MIN_SHOT_COUNT: Final = 3
OPPOSITE_DIRECTION: Final[dict[Direction, Direction]] = {"right": "left", "left": "right"}


def resolve_directions(recording: Recording) -> Recording:
    """Set every period's direction. The tracking overrides the shots, which override the file."""
    tracked_periods = np.unique(recording.tracking.period).tolist()
    from_tracking = {
        period: direction
        for period in tracked_periods
        if (direction := _infer_period_direction(recording, period))
    }
    recording = _orient_events(recording, from_tracking)
    inferred = _infer_shot_directions(recording.events or ()) | from_tracking
    stated = {period.period: period.home_attacks for period in recording.periods}
    warnings = [
        f"home attacks {direction} in period {period}, not {stated[period]}"
        for period, direction in sorted(inferred.items())
        if stated.get(period, direction) != direction
    ]
    directions = stated | inferred
    for period in tracked_periods:
        if period in directions:
            continue
        other_half = period + 1 if period % 2 else period - 1
        if other_half not in directions:
            raise InputError(
                f"the tracking does not show which way home attacks in period {period}: "
                "set that period's home_attacks in match.json"
            )
        directions[period] = OPPOSITE_DIRECTION[directions[other_half]]
    periods = tuple(Period(period, direction) for period, direction in sorted(directions.items()))
    return replace(recording, periods=periods).add_warnings(*warnings)


def infer_direction(x: FloatArray, sheet: TeamSheet) -> Direction | None:
    """Return the home team's direction from `x` of shape (frames, players), or None if unclear."""
    if not x.size:
        return None
    return _infer_from_goalkeepers(x, sheet) or _infer_from_team_extents(x, sheet)


def rotate_event(event: Event) -> Event:
    """Rotate the event's position by 180 degrees about the centre spot."""
    return structs.replace(event, x=event.x and -event.x, y=event.y and -event.y)


def _infer_period_direction(recording: Recording, period: int) -> Direction | None:
    frame_indexes = np.flatnonzero(recording.tracking.period == period)
    sample_indexes = frame_indexes[:: max(1, len(frame_indexes) // SAMPLE_FRAME_COUNT)]
    return infer_direction(recording.tracking.xy[sample_indexes, :, 0], recording.sheet)


def _infer_from_goalkeepers(x: FloatArray, sheet: TeamSheet) -> Direction | None:
    """Return a direction if each tracked goalkeeper is in the last quarter at a consistent end."""
    is_goalkeeper = np.array([player.goalkeeper for player in sheet.players])
    depths = []  # These are in quarters of the pitch, and positive if home attacks right.
    for sign, side in zip((-1, 1), SIDES, strict=True):
        squad = sheet.get_squad_slice(side)
        goalkeeper_x = x[:, squad][:, is_goalkeeper[squad]]
        if np.isfinite(goalkeeper_x).any():
            depths.append(sign * np.nanmedian(goalkeeper_x) / (sheet.pitch.length_m / 4))
    if depths and (min(depths) > 1 or max(depths) < -1):
        return "right" if depths[0] > 0 else "left"
    return None


def _infer_from_team_extents(x: FloatArray, sheet: TeamSheet) -> Direction | None:
    """Compare the teams' extremes, since the deepest player at an end nearly always defends it."""
    teams_x = [x[:, sheet.get_squad_slice(side)] for side in SIDES]
    in_view_counts = np.minimum(*(np.isfinite(team_x).sum(axis=1) for team_x in teams_x))
    is_usable = in_view_counts >= MIN_IN_VIEW_COUNT
    if not is_usable.any():
        return None
    home_m, away_m = (
        np.mean(np.nanmin(team_x[is_usable], axis=1) + np.nanmax(team_x[is_usable], axis=1))
        for team_x in teams_x
    )
    threshold_m = MIN_SEPARATION_M if is_usable.sum() < 100 else MIN_SEPARATION_M / 4
    if abs(away_m - home_m) > threshold_m:
        return "right" if home_m < away_m else "left"
    return None


def _orient_events(recording: Recording, from_tracking: Mapping[int, Direction]) -> Recording:
    """Rotate the events of each period whose shots contradict the tracking's direction."""
    events = recording.events or ()
    from_shots = _infer_shot_directions(events)
    is_rotated = {
        period: from_shots[period] != direction
        for period, direction in from_tracking.items()
        if period in from_shots
    }
    # A period that cannot be compared is rotated if all the comparable periods are.
    default = bool(is_rotated) and all(is_rotated.values())
    periods = {event.period for event in events if is_rotated.get(event.period, default)}
    if not periods:
        return recording
    events = tuple(rotate_event(event) if event.period in periods else event for event in events)
    return replace(recording, events=events).add_warnings(
        "the events' positions were rotated by 180 degrees to agree with the tracking"
    )


def _infer_shot_directions(events: Iterable[Event]) -> dict[int, Direction]:
    """Return the home team's direction in each period in which enough shots agree on it."""
    rightward_votes = defaultdict(list)
    for event in events:
        if event.is_shot and event.x and event.team:
            rightward_votes[event.period].append((event.x > 0) == (event.team == "home"))
    return {
        period: "right" if np.mean(votes) > 0.5 else "left"
        for period, votes in rightward_votes.items()
        if len(votes) >= MIN_SHOT_COUNT and not 0.2 < np.mean(votes) < 0.8
    }
