"""Makes times count from each period's kick-off, and aligns the events with the tracking."""

from dataclasses import replace
from typing import Final

import numpy as np
from msgspec import structs

from touchline.operators.array_types import FloatArray
from touchline.operators.match import MAX_PERIOD_S, MIN_TIME_S, PERIOD_STARTS_MIN
from touchline.replay.recording import Recording, Tracking, sort_events

CONTROL_RADIUS_M: Final = 2.0
VOTE_TOLERANCE_S: Final = 1.0
MIN_VOTE_COUNT: Final = 8
MIN_OFFSET_S: Final = 1.0  # A smaller offset is tagging error, which the engine tolerates.


def normalize_period_clocks(recording: Recording) -> Recording:
    """Subtract a period's nominal start, such as 45:00, from times that include it."""
    for period, start_min in list(PERIOD_STARTS_MIN.items())[1:]:
        start_s = 60 * start_min
        tracking = recording.tracking
        in_period = tracking.period == period
        if _is_cumulative_clock(tracking.time_s[in_period], start_s):
            time_s = np.where(in_period, tracking.time_s - start_s, tracking.time_s).round(3)
            recording = replace(recording, tracking=replace(tracking, time_s=time_s)).add_warnings(
                f"period {period}'s frames count from {start_min}:00"
            )
        event_times_s = [event.time_s for event in recording.events or () if event.period == period]
        if _is_cumulative_clock(np.array(event_times_s), start_s):
            recording = _shift_events(recording, period, -start_s).add_warnings(
                f"period {period}'s events count from {start_min}:00"
            )
    return recording


def align_event_clocks(recording: Recording) -> Recording:
    """Shift each period's events by their estimated offset from the tracking."""
    if not recording.events:
        return recording
    for period in np.unique(recording.tracking.period).tolist():
        offset_s = _estimate_offset_s(recording, period)
        if offset_s is not None and abs(offset_s) >= MIN_OFFSET_S:
            recording = _shift_events(recording, period, offset_s).add_warnings(
                f"period {period}'s events were moved by {offset_s:+} s to fit the tracking"
            )
    return recording


def _is_cumulative_clock(times_s: FloatArray, start_s: float) -> bool:
    """Return whether `times_s` count from the start of the match, and not of their period."""
    if not len(times_s) or times_s.min() < start_s - 10:
        return False
    # A clip of stoppage time would neither begin so near `start_s` nor end so long after it.
    return bool(times_s.min() < start_s + 10 or times_s.max() > start_s + 1200)


def _shift_events(recording: Recording, period: int, offset_s: float) -> Recording:
    events = []
    for event in recording.events or ():
        if event.period == period:
            time_s = min(max(round(event.time_s + offset_s, 3), MIN_TIME_S), MAX_PERIOD_S)
            event = structs.replace(event, time_s=time_s)
        events.append(event)
    return replace(recording, events=sort_events(events))


def _estimate_offset_s(recording: Recording, period: int) -> float | None:
    """Return the offset with the most votes, or None if it has no clear majority."""
    votes_s = _collect_offset_votes_s(recording, period)
    if len(votes_s) < MIN_VOTE_COUNT:
        return None
    window_starts = np.searchsorted(votes_s, votes_s - VOTE_TOLERANCE_S)
    support = np.searchsorted(votes_s, votes_s + VOTE_TOLERANCE_S) - window_starts
    deviations_s = np.abs(votes_s - votes_s[support.argmax()])
    runner_up_support = support[deviations_s > 5 * VOTE_TOLERANCE_S].max(initial=0)
    if support.max() < max(MIN_VOTE_COUNT, 2 * runner_up_support):
        return None
    return round(float(np.median(votes_s[deviations_s < 2 * VOTE_TOLERANCE_S])), 1)


def _collect_offset_votes_s(recording: Recording, period: int) -> FloatArray:
    """Return the sorted offsets from each pass to every time at which the ball left its passer."""
    start, stop = np.searchsorted(recording.tracking.period, [period, period + 1])
    frames = recording.tracking[start:stop]
    passes = [event for event in recording.events or () if event.period == period and event.is_pass]
    offsets_s = [np.empty(0)]
    for player_index, player in enumerate(recording.sheet.players):
        if pass_times_s := [event.time_s for event in passes if event.player_id == player.id]:
            release_times_s = _find_release_times_s(frames, player_index)
            offsets_s.append(np.subtract.outer(release_times_s, pass_times_s).ravel())
    return np.sort(np.concatenate(offsets_s))


def _find_release_times_s(tracking: Tracking, player_index: int) -> FloatArray:
    """Return the end of each interval in which the ball is near the player."""
    distances_m = np.hypot(*(tracking.xy[:, player_index] - tracking.ball[:, :2]).T)
    control_times_s = tracking.time_s[distances_m < CONTROL_RADIUS_M]
    return np.extract(np.diff(control_times_s, append=np.inf) > VOTE_TOLERANCE_S, control_times_s)
