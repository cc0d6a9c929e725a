"""Formats the summary of a recording that `touchline inspect` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from touchline.operators.inputs import Event, Period
from touchline.operators.match import SIDES, Side, format_match_clock
from touchline.replay.recording import Recording, Tracking

_LISTED_EVENT_TYPE_COUNT = 6


def describe_recording(recording: Recording) -> Iterator[str]:
    """Yield the summary's lines, each of which is a label and a description."""
    for label, description in _iter_rows(recording):
        yield f"{label:9} {description}"


def _iter_rows(recording: Recording) -> Iterator[tuple[str, str]]:
    sheet = recording.sheet
    source = f"{recording.source}, simulated" if sheet.simulated else recording.source
    yield "match", f"{recording.match_id}, from {source}"
    for side in SIDES:
        yield side, _describe_team(recording, side)
    yield "pitch", f"{sheet.pitch.length_m:g} by {sheet.pitch.width_m:g} m"
    yield "tracking", _describe_tracking(recording.tracking)
    if settings := recording.settings:
        yield "settings", f"--cell {settings.cell_m:g} --motion-model {settings.motion_model}"
    for period in recording.periods:
        yield f"period {period.period}", _describe_period(period, recording.tracking)
    yield "events", _describe_events(recording.events)
    for warning in recording.warnings:
        yield "warning", warning


def _describe_team(recording: Recording, side: Side) -> str:
    team = getattr(recording.sheet, side)
    seen = recording.tracking.seen[:, recording.sheet.get_squad_slice(side)]
    return f"{team.name}: {len(team.players)} listed, {seen.any(axis=0).sum()} tracked"


def _describe_tracking(tracking: Tracking) -> str:
    if len(tracking) < 2:
        return f"{len(tracking)} frames"
    return f"{len(tracking)} frames at {tracking.rate_hz:.4g} Hz"


def _describe_period(period: Period, tracking: Tracking) -> str:
    direction = f"home attacks {period.home_attacks}"
    frames = tracking[tracking.period == period.period]
    if not len(frames):
        return direction
    start, end = map(format_match_clock, frames.time_s[[0, -1]])
    player_share = (frames.seen & frames.on_pitch).sum() / max(1, int(frames.on_pitch.sum()))
    ball_share = np.isfinite(frames.ball[:, 0]).mean()
    return (
        f"{direction}; {start} to {end}; players in view {player_share:.0%}, ball {ball_share:.0%}"
    )


def _describe_events(events: Sequence[Event] | None) -> str:
    if events is None:
        return "none, so passes are detected from the tracking"
    counts = Counter(event.type for event in events).most_common(_LISTED_EVENT_TYPE_COUNT)
    return f"{len(events)}: " + ", ".join(f"{count} {event_type}" for event_type, count in counts)
