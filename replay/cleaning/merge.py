"""Merges one source's events into another source's tracking."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Final

from msgspec import structs

from touchline.operators.errors import InputError
from touchline.operators.inputs import Event, Period
from touchline.operators.match import SIDES, Player, Side, Team, TeamSheet
from touchline.replay.cleaning.direction import OPPOSITE_DIRECTION, rotate_event
from touchline.replay.recording import Recording

NAME_SIMILARITY_THRESHOLD: Final = 0.8


def merge_events(tracked: Recording, tagged: Recording) -> Recording:
    """Return `tracked` with the events of `tagged`, translated to its teams, ids and directions.

    The directions of both recordings must have been resolved.
    """
    is_swapped = _is_home_team_swapped(tracked.sheet, tagged.sheet)
    side_map = dict(zip(SIDES, SIDES[::-1] if is_swapped else SIDES, strict=True))
    id_map = _match_player_ids(tracked.sheet, tagged.sheet, side_map)
    unmatched_names = _check_unmatched_players(tracked, tagged, id_map)

    tracked_directions = {period.period: period.home_attacks for period in tracked.periods}
    rotated_periods = set()
    untracked_periods = []
    for period in tagged.periods:
        direction = OPPOSITE_DIRECTION[period.home_attacks] if is_swapped else period.home_attacks
        if period.period not in tracked_directions:
            untracked_periods.append(Period(period.period, direction))
        elif direction != tracked_directions[period.period]:
            rotated_periods.add(period.period)

    def translate_event(event: Event) -> Event:
        player_id = event.player_id
        return structs.replace(
            rotate_event(event) if event.period in rotated_periods else event,
            team=event.team and side_map[event.team],
            player_id=player_id and id_map.get(player_id, f"unmatched-{player_id}"),
            receiver_id=event.receiver_id and id_map.get(event.receiver_id),
        )

    warnings = list(tagged.warnings)
    if is_swapped:
        warnings.append("the events have the other team at home")
    if unmatched_names:
        warnings.append(f"in the events, but not tracked: {', '.join(unmatched_names)}")
    return replace(
        tracked,
        periods=(*tracked.periods, *untracked_periods),
        events=tuple(map(translate_event, tagged.events or ())),
        source=f"{tracked.source} and {tagged.source}",
    ).add_warnings(*warnings)


def _is_home_team_swapped(tracked: TeamSheet, tagged: TeamSheet) -> bool:
    """Return whether the sheets disagree on the home team, as is common at neutral grounds."""
    direct = _score_teams(tracked.home, tagged.home) + _score_teams(tracked.away, tagged.away)
    swapped = _score_teams(tracked.away, tagged.home) + _score_teams(tracked.home, tagged.away)
    return swapped > direct


def _match_player_ids(
    tracked: TeamSheet, tagged: TeamSheet, side_map: Mapping[Side, Side]
) -> dict[str, str]:
    """Map the ids of `tagged` to those of `tracked`, omitting players with no counterpart."""
    return {
        player.id: counterpart.id
        for tagged_side, tracked_side in side_map.items()
        for player in getattr(tagged, tagged_side).players
        if (counterpart := _find_counterpart(player, getattr(tracked, tracked_side).players))
    }


def _check_unmatched_players(
    tracked: Recording, tagged: Recording, id_map: Mapping[str, str]
) -> list[str]:
    """Return the names of the events' unmatched players, or raise InputError if most are."""
    player_ids = {
        player_id
        for event in tagged.events or ()
        for player_id in (event.player_id, event.receiver_id)
        if player_id
    }
    name_by_id = {player.id: player.name for player in tagged.sheet.players}
    names = [name_by_id.get(player_id) or player_id for player_id in player_ids - id_map.keys()]
    if len(names) > len(player_ids) / 2:
        raise InputError(
            f"the events, of {tagged.sheet.title}, do not fit the tracking, of "
            f"{tracked.sheet.title}: {len(names)} of {len(player_ids)} players are unmatched"
        )
    return sorted(names)


def _find_counterpart(player: Player, squad: Sequence[Player]) -> Player | None:
    """Match `player` by shirt number or, where either source has no number, by id or surname."""
    same_number = [
        other for other in squad if player.number is not None and other.number == player.number
    ]
    unnumbered = [other for other in squad if None in (other.number, player.number)]
    for candidates in (
        [other for other in same_number + unnumbered if other.id == player.id],
        same_number,
        [other for other in unnumbered if _has_similar_surname(other, player)],
    ):
        if len(candidates) == 1:
            return candidates[0]
    return None


def _score_teams(tracked: Team, tagged: Team) -> int:
    """Return a score that increases with the evidence that the two are the same team."""
    score = 10 if _is_similar_name(tracked.name, tagged.name) else 0
    for player in tagged.players:
        if counterpart := _find_counterpart(player, tracked.players):
            is_confirmed = player.id == counterpart.id or _has_similar_surname(player, counterpart)
            score += 3 if is_confirmed else 1
    return score


def _has_similar_surname(first: Player, second: Player) -> bool:
    return _is_similar_name(first.name.rpartition(" ")[2], second.name.rpartition(" ")[2])


def _is_similar_name(first: str, second: str) -> bool:
    if not first or not second:
        return False
    first, second = (unicodedata.normalize("NFKD", name.casefold()) for name in (first, second))
    return SequenceMatcher(None, first, second).ratio() > NAME_SIMILARITY_THRESHOLD
