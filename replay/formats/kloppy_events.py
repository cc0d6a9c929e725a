"""Translates kloppy's events to Touchline's event types and outcomes."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Final

import numpy as np
from kloppy import domain

from touchline.operators.array_types import FloatArray

_RESTART_TYPES: Final = {
    "KICK_OFF": "kick_off",
    "THROW_IN": "throw_in",
    "FREE_KICK": "free_kick",
    "GOAL_KICK": "goal_kick",
    "CORNER_KICK": "corner",
}
_EVENT_TYPES: Final = {
    "SHOT": "shot",
    "DUEL": "tackle",
    "INTERCEPTION": "interception",
    "CLEARANCE": "clearance",
    "FOUL_COMMITTED": "foul",
    "SUBSTITUTION": "substitution",
    **dict.fromkeys(("RECOVERY", "MISCONTROL", "TAKE_ON", "GOALKEEPER"), "touch"),
}
_GENERIC_TYPES: Final = {
    "tacklinggame": "tackle",
    "offside": "offside",
    **dict.fromkeys(("otherballaction", "touch", "ball touch", "block"), "touch"),
}
_CARD_TYPES: Final = {
    "FIRST_YELLOW": "yellow_card",
    "SECOND_YELLOW": "second_yellow_card",
    "RED": "red_card",
}


def iter_event_rows(
    events: list[Any], to_metres: Callable[[FloatArray], FloatArray]
) -> Iterator[dict[str, Any]]:
    """Yield a row of the events table for each event. A repeated id gets a numeric suffix."""
    id_counts = Counter[str]()
    for event in events:
        event_id = str(event.event_id)
        id_counts[event_id] += 1
        if id_counts[event_id] > 1:
            event_id = f"{event_id}-{id_counts[event_id]}"
        point = event.coordinates or domain.Point(np.nan, np.nan)
        x, y = to_metres(np.array([point.x, point.y], float)).round(2).tolist()
        receiver = getattr(event, "receiver_player", getattr(event, "replacement_player", None))
        yield {
            "event_id": event_id,
            "period": event.period.id,
            "time_s": round(event.timestamp.total_seconds(), 3),
            "type": translate_event_type(event),
            "team": event.team and ("home" if event.team.ground == domain.Ground.HOME else "away"),
            "player_id": event.player and str(event.player.player_id),
            "receiver_id": receiver and str(receiver.player_id),
            "outcome": _translate_outcome(event),
            **({} if np.isnan(x) else {"x": x, "y": y}),
        }


def correct_event_period(event: Any, periods: list[Any]) -> Any:
    """Move an event with a negative timestamp to the period that contains it.

    kloppy assigns an event that was appended to its file to the last period, whenever it happened.
    """
    if event.period and event.timestamp.total_seconds() < 0:
        time = event.period.start_timestamp + event.timestamp
        for period in periods:
            if period.end_timestamp and period.start_timestamp <= time <= period.end_timestamp:
                return replace(event, period=period, timestamp=time - period.start_timestamp)
    return event


def translate_event_type(event: Any) -> str | None:
    """Return Touchline's event type, or None for a redundant type such as a carry."""
    match event.event_type.name:
        case "PASS":
            names = [getattr(qualifier.value, "name", "") for qualifier in event.qualifiers or ()]
            if restarts := [_RESTART_TYPES[name] for name in names if name in _RESTART_TYPES]:
                return restarts[0]
            return "cross" if "CROSS" in names else "pass"
        case "SHOT" if event.result == domain.ShotResult.OWN_GOAL:
            return "own_goal"
        case "CARD":
            return _CARD_TYPES.get(getattr(event.card_type, "name", ""))
        case "GENERIC":
            return _GENERIC_TYPES.get(str(event.event_name).lower())
    return _EVENT_TYPES.get(event.event_type.name)


def _translate_outcome(event: Any) -> str | None:
    if event.result is None or event.event_type.name not in ("PASS", "SHOT"):
        return None
    if event.result.name in ("OUT", "OFFSIDE"):
        return "incomplete"
    return str(event.result.name).lower()
