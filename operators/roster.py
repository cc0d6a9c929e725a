"""The players of a run, by indexes that stay the same when its team sheet is corrected."""

from collections.abc import Collection
from typing import Final

import numpy as np
from msgspec.structs import asdict, replace

from touchline.operators.errors import RejectedError
from touchline.operators.match import MAX_SQUAD, SIDES, IndexedSheet, Team, TeamSheet

MAX_PLAYERS: Final = 2 * MAX_SQUAD


class Roster:
    """`sides` and `goalkeepers` are updated in place, so kernels' callers may keep them."""

    def __init__(self, sheet: TeamSheet) -> None:
        self.sides = np.zeros(MAX_PLAYERS, np.int64)
        self.goalkeepers = np.zeros(MAX_PLAYERS, np.bool_)
        self.set_sheet(IndexedSheet(**asdict(sheet)))

    def set_sheet(self, sheet: IndexedSheet) -> None:
        self.sheet = sheet
        self.ids = [player.id for player in sheet.players]
        self.index_by_id = sheet.index_by_id
        for index, player in enumerate(sheet.players):
            self.sides[index] = SIDES.index(sheet.get_side(index))
            self.goalkeepers[index] = player.goalkeeper

    def merge_correction(self, correction: TeamSheet, played: Collection[int]) -> IndexedSheet:
        """Return the sheet with `correction` applied. `played` has the indexes of stored frames.

        A player whom the correction omits stays on the sheet, since results may name them.
        """
        if correction.pitch != self.sheet.pitch:
            raise RejectedError("invalid", "a corrected start cannot change the pitch's size")
        for index, player in enumerate(correction.players):
            known_index = self.index_by_id.get(player.id, -1)
            if (
                known_index in played
                and correction.get_side(index) != SIDES[self.sides[known_index]]
            ):
                raise RejectedError(
                    "invalid", f"player {player.id!r} has already played for the other team"
                )
        listed_ids = [player.id for player in correction.players]
        home = _append_omitted_players(correction.home, self.sheet.home, listed_ids)
        away = _append_omitted_players(correction.away, self.sheet.away, listed_ids)
        order = tuple(dict.fromkeys([*self.ids, *listed_ids]))
        if order == tuple(player.id for player in home.players + away.players):
            order = ()
        return replace(self.sheet, home=home, away=away, order=order)


def _append_omitted_players(corrected: Team, current: Team, listed_ids: Collection[str]) -> Team:
    omitted = [player for player in current.players if player.id not in listed_ids]
    players = (*corrected.players, *omitted)
    if len(players) > MAX_SQUAD:
        raise RejectedError("over_limit", f"a team lists at most {MAX_SQUAD} players in one run")
    return replace(corrected, players=players)
