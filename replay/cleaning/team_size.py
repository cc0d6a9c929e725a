"""Limits each team to eleven on-pitch players, and adds placeholders for those never seen."""

from dataclasses import replace
from typing import Final

import numpy as np
from msgspec import structs

from touchline.operators.array_types import BoolArray, IntArray, RecordArray
from touchline.operators.errors import InputError
from touchline.operators.match import MAX_SQUAD, SIDES, TEAM_SIZE, Player, Side
from touchline.replay.cleaning.on_pitch import (
    advance_state,
    create_state,
    encode_events,
    measure_outside_m,
    select_starters,
)
from touchline.replay.recording import Recording, Tracking

MIN_SIZE_AFTER_RED_CARDS: Final = 9
# These limit the share of frames with over eleven of a team: on the pitch according to the file,
# and tracked inside the lines.
MAX_STATED_SURPLUS_SHARE: Final = 0.02
MAX_TRACKED_SURPLUS_SHARE: Final = 0.5
MIN_SEEN_SHARE: Final = 0.95  # A team that is seen this often is assumed to be tracked in full.


def normalize_team_sizes(recording: Recording) -> Recording:
    """Derive who is on the pitch, unless the recording states it."""
    if recording.tracking.on_pitch.any():
        for side in SIDES:
            recording = _drop_bench_players(recording, side)
            recording = _limit_on_pitch_count(recording, side)
    else:
        recording = _derive_on_pitch(recording)
    for side in SIDES:
        recording = _add_placeholder_players(recording, side)
    if unknown_ids := recording.unknown_track_ids:
        recording = recording.add_warnings(
            f"{len(unknown_ids)} tracks belong to neither team, such as {unknown_ids[0]!r}, "
            "and are dropped"
        )
    return recording


def _derive_on_pitch(recording: Recording) -> Recording:
    """Apply the live rule to every frame. As in a live feed, only on-pitch players keep an xy."""
    tracking = recording.tracking
    sheet = recording.sheet
    if not len(tracking):
        return recording
    outside_m = measure_outside_m(sheet, tracking.xy)
    seen = tracking.seen
    inside = outside_m <= 0
    events = encode_events(sheet, recording.events or ())
    listed_starters = select_starters(sheet, recording.starters)
    starters = []
    for side in SIDES:
        squad = sheet.get_squad_slice(side)
        recording = _check_surplus(recording, side, inside[:, squad].sum(axis=1))
        if any(player.id in recording.starters for player in sheet.players[squad]):
            starters += [index for index in listed_starters if sheet.get_side(index) == side]
        else:
            starters += _infer_starters(squad, seen, inside, events)
    on_pitch = advance_state(create_state(sheet, starters), events, tracking.clocks, outside_m)
    xy = tracking.xy
    if (seen_off_pitch := seen & ~on_pitch).any():
        xy = xy.copy()
        xy[seen_off_pitch] = np.nan
    return replace(recording, tracking=replace(tracking, xy=xy, on_pitch=on_pitch))


def _infer_starters(
    squad: slice, seen: BoolArray, inside: BoolArray, events: RecordArray
) -> list[int]:
    """Return the indexes of the first eleven seen inside the lines, without their substitutes."""
    first_frames = {
        index: int(inside[:, index].argmax()) if inside[:, index].any() else len(inside)
        for index in range(squad.start, squad.stop)
        if seen[:, index].any()
    }
    substitutions = events[events["is_card"] == 0]
    starters: list[int] = []
    for index in sorted(first_frames, key=first_frames.__getitem__):
        leavers = substitutions["player"][substitutions["substitute"] == index]
        if first_frames[index] == 0 or not np.isin(leavers, starters).any():
            starters.append(index)
    return starters[:TEAM_SIZE]


def _check_surplus(recording: Recording, side: Side, inside_counts: IntArray) -> Recording:
    """Warn of frames with over eleven of `side` inside the lines, and raise if most have."""
    if not (has_surplus := inside_counts > TEAM_SIZE).any():
        return recording
    description = _check_player_counts(
        recording.tracking, side, inside_counts, MAX_TRACKED_SURPLUS_SHARE
    )
    return recording.add_warnings(
        f"{description}; only eleven are kept in {has_surplus.sum()} such frames"
    )


def _check_player_counts(tracking: Tracking, side: Side, counts: IntArray, max_share: float) -> str:
    """Describe the largest of `counts`, or raise if over `max_share` of them exceed eleven."""
    frame_index = int(counts.argmax())
    description = (
        f"the {side} team has {counts[frame_index]} players on the pitch at "
        f"{tracking.time_s[frame_index]} s of period {tracking.period[frame_index]}"
    )
    if (counts > TEAM_SIZE).mean() > max_share:
        raise InputError(f"{description}: check the line-up for referees and opponents")
    return description


def _drop_bench_players(recording: Recording, side: Side) -> Recording:
    """In frames with over eleven of `side` in view, drop the surplus from beyond the lines."""
    tracking = recording.tracking
    pitch = recording.sheet.pitch
    squad = recording.sheet.get_squad_slice(side)
    frame_indexes = np.flatnonzero(tracking.seen[:, squad].sum(axis=1) > TEAM_SIZE)
    if not len(frame_indexes):
        return recording
    xy = tracking.xy[frame_indexes, squad]
    seen = tracking.seen[frame_indexes, squad]
    is_outside = np.max(np.abs(xy) / (pitch.length_m, pitch.width_m), axis=2) > 0.5
    # A player who takes a throw-in is also outside, but in a smaller share of the frames.
    outside_shares = is_outside.sum(axis=0) / np.maximum(1, seen.sum(axis=0))
    ranks = np.argsort(np.argsort(-np.where(is_outside, outside_shares, 0), axis=1), axis=1)
    is_on_bench = is_outside & (ranks < seen.sum(axis=1, keepdims=True) - TEAM_SIZE)
    tracking = replace(tracking, xy=tracking.xy.copy(), on_pitch=tracking.on_pitch.copy())
    tracking.xy[frame_indexes, squad] = np.where(is_on_bench[..., None], np.nan, xy)
    tracking.on_pitch[frame_indexes, squad] &= ~is_on_bench
    return replace(recording, tracking=tracking)


def _limit_on_pitch_count(recording: Recording, side: Side) -> Recording:
    """In frames with over eleven of `side` on the pitch, keep the first eleven, as unseen."""
    tracking = recording.tracking
    squad = recording.sheet.get_squad_slice(side)
    counts = tracking.on_pitch[:, squad].sum(axis=1)
    if not (has_surplus := counts > TEAM_SIZE).any():
        return recording
    description = _check_player_counts(tracking, side, counts, MAX_STATED_SURPLUS_SHARE)
    tracking = replace(tracking, xy=tracking.xy.copy(), on_pitch=tracking.on_pitch.copy())
    tracking.xy[has_surplus, squad] = np.nan
    tracking.on_pitch[:, squad] &= tracking.on_pitch[:, squad].cumsum(axis=1) <= TEAM_SIZE
    return replace(recording, tracking=tracking).add_warnings(
        f"{description}; it counts as unseen in {has_surplus.sum()} such frames"
    )


def _add_placeholder_players(recording: Recording, side: Side) -> Recording:
    """Pad `side` to eleven with unseen players, so that its shares are reported as unknown."""
    tracking = recording.tracking
    sheet = recording.sheet
    squad = sheet.get_squad_slice(side)
    on_pitch = tracking.on_pitch[:, squad]
    team_size = int(on_pitch.sum(axis=1).max(initial=0))
    is_eleven_a_side = max(len(sheet.home.players), len(sheet.away.players)) >= TEAM_SIZE
    if not len(tracking) or team_size == TEAM_SIZE or not is_eleven_a_side:
        return recording
    may_be_short = team_size >= MIN_SIZE_AFTER_RED_CARDS and not recording.unknown_track_ids
    if may_be_short and tracking.seen[:, squad][on_pitch].mean() >= MIN_SEEN_SHARE:
        return recording.add_warnings(f"the {side} team has only {team_size} players")

    team = getattr(sheet, side)
    added_count = min(TEAM_SIZE - team_size, MAX_SQUAD - len(team.players))
    placeholders = (
        Player(f"unseen-{side}-{len(team.players) + index}", "Unseen")
        for index in range(added_count)
    )
    team = structs.replace(team, players=(*team.players, *placeholders))
    sheet = structs.replace(sheet, **{side: team})
    insertion_indexes = [squad.stop] * added_count
    tracking = replace(
        tracking,
        xy=np.insert(tracking.xy, insertion_indexes, np.nan, axis=1),
        on_pitch=np.insert(tracking.on_pitch, insertion_indexes, True, axis=1),
    )
    return replace(recording, sheet=sheet, tracking=tracking).add_warnings(
        f"only {team_size} of the {side} team are ever in view, so the rest count as unseen"
    )
