"""The causal rule for who is on the pitch, shared by live feeds and recordings.

The state is a function of the events, the current line-up, and which on-pitch players were seen in
the last `RESTORE_SPAN_MS`. Published frames hold all of that, so a restarted feed can rebuild it.
"""

from collections.abc import Collection, Iterable
from typing import Any, Final, NamedTuple

import numpy as np

from touchline.operators.array_types import BoolArray, FloatArray, IntArray, RecordArray
from touchline.operators.errors import InputError
from touchline.operators.inputs import Event
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import (
    MIN_TIME_S,
    NO_PLAYER,
    PERIOD_MS,
    SIDES,
    TEAM_SIZE,
    TeamSheet,
    compute_clock_ms,
)

SENDING_OFF_TYPES: Final = frozenset({"red_card", "second_yellow_card"})
LINE_UP_EVENT_TYPES: Final = SENDING_OFF_TYPES | {"substitution"}

RESTORE_SPAN_MS: Final = 300_000
# Durations are summed over the current and the previous bucket, which fit in RESTORE_SPAN_MS.
BUCKET_MS: Final = 120_000
MAX_STEP_MS: Final = 2_000  # A longer step between frames is a gap, and adds no duration.
MAX_UNSEEN_SHARE: Final = 0.15  # A frame with at most this share unseen (3 of 22) is a full view.
MISSING_TIMEOUT_MS: Final = 60_000
ANNOUNCED_TIMEOUT_MS: Final = 3_000  # This applies while an event says that a player is leaving.
ANNOUNCEMENT_SPAN_MS: Final = 300_000
SUBSTITUTION_SPAN_MS: Final = 60_000  # For this long, a substitution overrules the tracking.

_NEVER_MS: Final = -(2**60)
_UNKNOWN_SIDE: Final = 2

_PLAYER_DTYPE: Final = np.dtype(
    [
        ("side", np.int64),
        ("is_goalkeeper", np.bool_),
        ("is_on_pitch", np.bool_),
        ("is_seen", np.bool_),
        ("is_sent_off", np.bool_),
        ("was_sent_off", np.bool_),
        ("outside_m", np.float64),  # This is the distance beyond the lines, and negative inside.
        ("last_seen_ms", np.int64),
        ("missing_ms", np.int64),  # This is the duration of full views since last_seen_ms.
        ("previous_missing_ms", np.int64),
        ("substituted_ms", np.int64),
        ("substitute", np.int64),
    ],
    align=True,
)
_TEAM_DTYPE: Final = np.dtype([("card_count", np.int64), ("unnamed_card_ms", np.int64)])
# The view balance is the duration of full views minus that of partial views.
_VIEW_DTYPE: Final = np.dtype(
    [(name, np.int64) for name in ("clock_ms", "balance_ms", "previous_balance_ms")]
)
_EVENT_DTYPE: Final = np.dtype(
    [(name, np.int64) for name in ("clock_ms", "is_card", "side", "player", "substitute")]
)


class OnPitchState(NamedTuple):
    players: RecordArray  # There is one record for each player of the team sheet.
    teams: RecordArray  # The three records are for home, away and cards that name no team.
    view: RecordArray  # There is one record.


def create_state(sheet: TeamSheet, starter_indexes: Collection[int]) -> OnPitchState:
    """Return the state before the first frame."""
    players = np.zeros(len(sheet.players), _PLAYER_DTYPE)
    players["side"][sheet.get_squad_slice("away")] = 1
    players["is_goalkeeper"] = [player.goalkeeper for player in sheet.players]
    players["is_on_pitch"][list(starter_indexes)] = True
    players["last_seen_ms"] = _NEVER_MS
    return OnPitchState(
        players, np.zeros(3, _TEAM_DTYPE), np.array([(_NEVER_MS, 0, 0)], _VIEW_DTYPE)
    )


def remap_state(state: OnPitchState, old_sheet: TeamSheet, sheet: TeamSheet) -> OnPitchState:
    """Return `state` for a corrected `sheet`. Placeholders replace removed on-pitch players."""
    players = create_state(sheet, ()).players
    indexes = sheet.index_by_id
    fields = [name for name in _PLAYER_DTYPE.names or () if name not in ("side", "is_goalkeeper")]
    removed_counts = [0, 0]
    added_indexes = set(indexes.values())
    for player, record in zip(old_sheet.players, state.players, strict=True):
        if player.id in indexes:
            players[fields][indexes[player.id]] = record[fields]
            added_indexes.remove(indexes[player.id])
        elif record["is_on_pitch"]:
            removed_counts[record["side"]] += 1
    for side, removed_count in enumerate(removed_counts):
        squad = np.flatnonzero((players["side"] == side) & ~players["is_sent_off"]).tolist()
        team = [index for index in squad if players["is_on_pitch"][index]]
        team.sort(key=lambda index: -players["last_seen_ms"][index])
        # An added player is most likely the removed one under a corrected id.
        candidates = sorted(squad, key=lambda index: index not in added_indexes)
        team = _pad_team(sheet, team, candidates, min(TEAM_SIZE, len(team) + removed_count))
        players["is_on_pitch"][squad] = np.isin(squad, team)
    return state._replace(players=players)


def select_starters(sheet: TeamSheet, starter_ids: Iterable[str]) -> list[int]:
    """Return the indexes of `starter_ids`, cut or padded with placeholders to eleven a team."""
    indexes = sheet.index_by_id
    listed_ids = set(starter_ids)
    if unknown_ids := listed_ids - indexes.keys():
        raise InputError(f"the starter {min(unknown_ids)!r} is in neither team")
    starters: list[int] = []
    for side in SIDES:
        squad = range(len(indexes))[sheet.get_squad_slice(side)]
        listed = [index for index in squad if sheet.players[index].id in listed_ids]
        starters += _pad_team(sheet, listed, squad, TEAM_SIZE)
    return starters


def _pad_team(sheet: TeamSheet, team: list[int], candidates: Iterable[int], size: int) -> list[int]:
    """Cut or pad the indexes in `team` to `size`, with one goalkeeper if `candidates` allow."""
    others = [index for index in candidates if index not in team]
    goalkeepers = [index for index in others if sheet.players[index].goalkeeper]
    outfield = [index for index in others if index not in goalkeepers]
    missing_count = 0 if any(sheet.players[index].goalkeeper for index in team) else 1
    return [*team, *goalkeepers[:missing_count], *outfield, *goalkeepers[missing_count:]][:size]


def encode_events(sheet: TeamSheet, events: Iterable[Event]) -> RecordArray:
    """Return the sendings-off and substitutions in clock order, without those of unknown ids."""
    indexes = sheet.index_by_id
    rows = []
    for event in events:
        if event.type not in LINE_UP_EVENT_TYPES:
            continue
        is_card = event.type in SENDING_OFF_TYPES
        player = indexes.get(event.player_id or "", NO_PLAYER)
        if player != NO_PLAYER or (is_card and event.player_id is None):
            side = SIDES.index(event.team) if event.team else _UNKNOWN_SIDE
            substitute = indexes.get(event.receiver_id or "", NO_PLAYER)
            clock = compute_clock_ms(event.period, event.time_s)
            rows.append((clock, is_card, side, player, substitute))
    return np.array(sorted(rows), _EVENT_DTYPE)


def measure_outside_m(sheet: TeamSheet, xy: FloatArray) -> FloatArray:
    """Return the distance of each position beyond the lines: negative inside, NaN if unseen."""
    xy = xy.astype(np.float32, copy=False)  # Recordings have this precision, so live frames do too.
    outside_m: FloatArray = np.maximum(
        np.abs(xy[..., 0]) - sheet.pitch.length_m / 2, np.abs(xy[..., 1]) - sheet.pitch.width_m / 2
    )
    return outside_m


def advance_state(
    state: OnPitchState, events: RecordArray, clocks: IntArray, outside_m: FloatArray
) -> BoolArray:
    """Update `state` with frames of increasing `clocks`, and return on_pitch[frame, player]."""
    on_pitch = np.empty(outside_m.shape, np.bool_)
    _advance_frames(*state, events, clocks, np.ascontiguousarray(outside_m), on_pitch)
    return on_pitch


def restore_state(
    state: OnPitchState, events: RecordArray, clocks: IntArray, on_pitch: BoolArray, seen: BoolArray
) -> None:
    """Update a new `state` with published frames, whose masks are [frame, player]."""
    _restore_frames(*state, events, clocks, on_pitch, seen)


@compile_kernel
def _advance_frames(
    players: RecordArray,
    teams: RecordArray,
    view: RecordArray,
    events: RecordArray,
    clocks: IntArray,
    outside_m: FloatArray,
    on_pitch: BoolArray,
) -> None:
    event_count = 0
    for frame_index in range(len(clocks)):
        clock = clocks[frame_index]
        previous_event_count = event_count
        while event_count < len(events) and events[event_count]["clock_ms"] <= clock:
            event_count += 1
        if frame_index == 0 or event_count > previous_event_count:
            _read_events(players, teams, events, clock)
            _apply_named_cards(players, teams)
        has_newcomer = has_unseen = False
        for index in range(len(players)):
            player = players[index]
            player["outside_m"] = outside_m[frame_index, index]
            player["is_seen"] = np.isfinite(player["outside_m"])
            has_newcomer |= player["is_seen"] and not player["is_on_pitch"]
            has_unseen |= player["is_on_pitch"] and not player["is_seen"]
        _rotate_buckets(players, view[0], clock)
        if has_newcomer:
            _add_newcomers(players, teams, clock)
        if has_unseen and view[0]["balance_ms"] + view[0]["previous_balance_ms"] > 0:
            _remove_missing_player(players, teams, clock)
        _record_frame(players, view[0], clock)
        for index in range(len(players)):
            on_pitch[frame_index, index] = players[index]["is_on_pitch"]


@compile_kernel
def _restore_frames(
    players: RecordArray,
    teams: RecordArray,
    view: RecordArray,
    events: RecordArray,
    clocks: IntArray,
    on_pitch: BoolArray,
    seen: BoolArray,
) -> None:
    for frame_index in range(len(clocks)):
        for index in range(len(players)):
            players[index]["is_on_pitch"] = on_pitch[frame_index, index]
            players[index]["is_seen"] = seen[frame_index, index]
        _rotate_buckets(players, view[0], clocks[frame_index])
        _record_frame(players, view[0], clocks[frame_index])
    _read_events(players, teams, events, view[0]["clock_ms"])


@compile_kernel
def _read_events(players: RecordArray, teams: RecordArray, events: RecordArray, clock: int) -> None:
    """Recompute every field that derives from the events up to `clock`."""
    for player in players:
        player["was_sent_off"] = player["is_sent_off"]
        player["is_sent_off"] = False
        player["substituted_ms"] = _NEVER_MS
        player["substitute"] = NO_PLAYER
    for team in teams:
        team["card_count"] = 0
        team["unnamed_card_ms"] = _NEVER_MS
    for event in events:
        if event["clock_ms"] > clock:
            break
        if event["player"] == NO_PLAYER:
            teams[event["side"]]["card_count"] += 1
            teams[event["side"]]["unnamed_card_ms"] = event["clock_ms"]
            continue
        player = players[event["player"]]
        if event["is_card"]:
            if not player["is_sent_off"] and player["substituted_ms"] == _NEVER_MS:
                teams[player["side"]]["card_count"] += 1
            player["is_sent_off"] = True
        else:
            player["substituted_ms"] = event["clock_ms"]
            player["substitute"] = event["substitute"]
            if event["substitute"] != NO_PLAYER:
                players[event["substitute"]]["substituted_ms"] = _NEVER_MS


@compile_kernel
def _apply_named_cards(players: RecordArray, teams: RecordArray) -> None:
    """Remove the sent-off players, and reinstate those whose card was withdrawn or corrected."""
    for player in players:
        if player["is_sent_off"]:
            player["is_on_pitch"] = False
    for player in players:
        is_undone = player["was_sent_off"] and not player["is_sent_off"]
        if is_undone and _has_vacancy(players, teams, player["side"]):
            player["is_on_pitch"] = True


@compile_kernel
def _count_vacancies(players: RecordArray, teams: RecordArray, side: int) -> int:
    """Return the team's size under its cards minus its on-pitch count, which can be negative."""
    squad_size = on_pitch_count = 0
    for player in players:
        squad_size += player["side"] == side
        on_pitch_count += player["side"] == side and player["is_on_pitch"]
    return int(min(squad_size, TEAM_SIZE) - teams[side]["card_count"] - on_pitch_count)


@compile_kernel
def _count_match_vacancies(players: RecordArray, teams: RecordArray) -> int:
    """Return both teams' vacancies minus the cards that name no team."""
    count = 0
    for side in range(2):
        count += max(0, _count_vacancies(players, teams, side))
    return int(count - teams[_UNKNOWN_SIDE]["card_count"])


@compile_kernel
def _has_vacancy(players: RecordArray, teams: RecordArray, side: int) -> bool:
    return _count_vacancies(players, teams, side) > 0 and _count_match_vacancies(players, teams) > 0


@compile_kernel
def _is_replaced(players: RecordArray, player: Any, since_ms: int) -> bool:
    """Return whether `player` was substituted from `since_ms` on, by one now on the pitch."""
    if player["substituted_ms"] < since_ms or player["substitute"] == NO_PLAYER:
        return False
    return bool(players[player["substitute"]]["is_on_pitch"])


@compile_kernel
def _is_newcomer(players: RecordArray, index: int, clock: int) -> bool:
    """Return whether the player at `index` is off the pitch and is seen coming on."""
    player = players[index]
    if player["is_on_pitch"] or player["is_sent_off"] or not player["is_seen"]:
        return False
    if _is_replaced(players, player, clock - SUBSTITUTION_SPAN_MS):
        return False
    # Optical tracking hands a track over while the substitute still waits beyond the touchline.
    is_handed_over = False
    for other in players:
        if other["substituted_ms"] != _NEVER_MS and other["substitute"] == index:
            is_handed_over |= other["is_on_pitch"] and not other["is_seen"]
    return bool(is_handed_over or player["outside_m"] <= 0)


@compile_kernel
def _add_newcomers(players: RecordArray, teams: RecordArray, clock: int) -> None:
    for index in range(len(players)):
        newcomer = players[index]
        if not _is_newcomer(players, index, clock):
            continue
        on_pitch_count = seen_count = 0
        for player in players:
            if player["side"] == newcomer["side"]:
                on_pitch_count += player["is_on_pitch"]
                seen_count += player["is_seen"]
        # A vacancy may be due to a card with no event. So when the team has as many tracks as
        # on-pitch players, the newcomer is a substitute, and the team stays short.
        if seen_count < on_pitch_count and _has_vacancy(players, teams, newcomer["side"]):
            newcomer["is_on_pitch"] = True
            continue
        leaver = _find_leaver(players, index, clock, on_pitch_count >= TEAM_SIZE)
        if leaver != NO_PLAYER:
            players[leaver]["is_on_pitch"] = False
        newcomer["is_on_pitch"] = leaver != NO_PLAYER or on_pitch_count < TEAM_SIZE


@compile_kernel
def _find_leaver(players: RecordArray, newcomer_index: int, clock: int, is_team_full: bool) -> int:
    """Return the index of the team-mate whom the newcomer replaces, or NO_PLAYER."""
    newcomer = players[newcomer_index]
    leaver = NO_PLAYER
    best_rank = (9, 0.0, 0)  # A rank is a priority and two tie-breakers, and the lowest wins.
    for index in range(len(players)):
        player = players[index]
        if not player["is_on_pitch"] or player["side"] != newcomer["side"]:
            continue
        is_substituted = player["substituted_ms"] != _NEVER_MS
        is_named = is_substituted and player["substitute"] == newcomer_index
        unseen_ms = min(clock - player["last_seen_ms"], RESTORE_SPAN_MS)
        is_other_role = player["is_goalkeeper"] != newcomer["is_goalkeeper"]
        if is_substituted and not player["is_seen"]:
            rank = (0, -1.0 if is_named else 0.0, -unseen_ms)
        elif is_named and clock - player["substituted_ms"] <= SUBSTITUTION_SPAN_MS:
            rank = (1, 0.0, 0)
        elif not player["is_seen"]:
            # A goalkeeper who is never seen may be a placeholder, so he must be replaceable.
            is_placeholder = player["is_goalkeeper"] and unseen_ms == RESTORE_SPAN_MS
            priority = 3 if is_other_role and not is_placeholder else 2
            rank = (priority, -float(unseen_ms), int(is_other_role))
        elif is_team_full and player["outside_m"] > 0:
            rank = (4, -player["outside_m"], 0)
        else:
            continue
        if rank < best_rank:
            leaver = index
            best_rank = rank
    return leaver


@compile_kernel
def _is_card_pending(players: RecordArray, teams: RecordArray, side: int, clock: int) -> bool:
    """Return whether a recent card with no player may still take a player of `side` off."""
    # The player may leave during an interval, so a card is also recent early in a later period.
    # A kernel cannot call `split_clock`, so the period's start is computed here.
    period_start_ms = (clock - 1000 * MIN_TIME_S) // PERIOD_MS * PERIOD_MS
    since_ms = clock - ANNOUNCEMENT_SPAN_MS
    if period_start_ms >= since_ms:
        since_ms = _NEVER_MS + 1
    if teams[side]["unnamed_card_ms"] >= since_ms and _count_vacancies(players, teams, side) < 0:
        return True
    is_recent = teams[_UNKNOWN_SIDE]["unnamed_card_ms"] >= since_ms
    return bool(is_recent and _count_match_vacancies(players, teams) < 0)


@compile_kernel
def _remove_missing_player(players: RecordArray, teams: RecordArray, clock: int) -> None:
    """Remove the player who has been missing longest, among those past their timeout."""
    leaver = NO_PLAYER
    longest_ms = ANNOUNCED_TIMEOUT_MS - 1
    for index in range(len(players)):
        player = players[index]
        missing_ms = player["missing_ms"] + player["previous_missing_ms"]
        if not player["is_on_pitch"] or player["is_seen"] or missing_ms <= longest_ms:
            continue
        # A wide camera can omit a goalkeeper for minutes, so only an event takes him off.
        if (
            (missing_ms >= MISSING_TIMEOUT_MS and not player["is_goalkeeper"])
            or _is_card_pending(players, teams, player["side"], clock)
            or _is_replaced(players, player, clock - ANNOUNCEMENT_SPAN_MS)
        ):
            leaver = index
            longest_ms = missing_ms
    if leaver != NO_PLAYER:
        players[leaver]["is_on_pitch"] = False


@compile_inline_kernel
def _rotate_buckets(players: RecordArray, view: Any, clock: int) -> None:
    elapsed_count = clock // BUCKET_MS - view["clock_ms"] // BUCKET_MS
    if elapsed_count:
        view["previous_balance_ms"] = view["balance_ms"] if elapsed_count == 1 else 0
        view["balance_ms"] = 0
        for player in players:
            player["previous_missing_ms"] = player["missing_ms"] if elapsed_count == 1 else 0
            player["missing_ms"] = 0


@compile_kernel
def _record_frame(players: RecordArray, view: Any, clock: int) -> None:
    """Update the durations, from only what a published frame holds."""
    step_ms = clock - view["clock_ms"] if clock - view["clock_ms"] <= MAX_STEP_MS else 0
    view["clock_ms"] = clock
    home_count = away_count = home_seen_count = away_seen_count = 0
    for player in players:
        if player["is_on_pitch"] and player["side"] == 0:
            home_count += 1
            home_seen_count += player["is_seen"]
        elif player["is_on_pitch"]:
            away_count += 1
            away_seen_count += player["is_seen"]
    # A team with nobody in view is not tracked, as with one club's GPS data, and is not counted.
    tracked_count = (home_count if home_seen_count else 0) + (away_count if away_seen_count else 0)
    unseen_count = tracked_count - home_seen_count - away_seen_count
    is_full_view = tracked_count > 0 and unseen_count <= MAX_UNSEEN_SHARE * tracked_count
    if tracked_count:
        view["balance_ms"] += step_ms if is_full_view else -step_ms
    for player in players:
        if player["is_seen"] or not player["is_on_pitch"]:
            player["last_seen_ms"] = clock if player["is_on_pitch"] else _NEVER_MS
            player["missing_ms"] = player["previous_missing_ms"] = 0
        elif is_full_view and (unseen_count == 1 or not player["is_goalkeeper"]):
            is_team_tracked = (away_seen_count if player["side"] else home_seen_count) > 0
            player["missing_ms"] += step_ms if is_team_tracked else 0
