"""Applies the cleaning steps in order."""

from touchline.replay.cleaning.ball import interpolate_ball
from touchline.replay.cleaning.clocks import align_event_clocks, normalize_period_clocks
from touchline.replay.cleaning.coordinates import normalize_coordinates
from touchline.replay.cleaning.direction import resolve_directions
from touchline.replay.cleaning.merge import merge_events
from touchline.replay.cleaning.sentinels import remove_sentinels
from touchline.replay.cleaning.team_size import normalize_team_sizes
from touchline.replay.recording import Recording


def clean_recording(recording: Recording, tagged: Recording | None) -> Recording:
    """Return `recording` with its faults corrected, and with the events of `tagged` if given."""
    if recording.pins and not tagged:
        return recording  # An export records what went on air, so it must not change.
    recording = _normalize_recording(recording)
    if tagged:
        recording = merge_events(recording, _normalize_recording(tagged))
    # Cards and substitutions take effect at their timestamps, so the clocks are aligned first.
    recording = align_event_clocks(recording)
    recording = normalize_team_sizes(recording)
    return interpolate_ball(recording)


def _normalize_recording(recording: Recording) -> Recording:
    """Apply the steps that each source needs before it can be merged with another."""
    recording = normalize_coordinates(recording)
    recording = remove_sentinels(recording)
    recording = normalize_period_clocks(recording)
    return resolve_directions(recording)
