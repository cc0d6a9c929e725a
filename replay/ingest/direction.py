"""Decides a live period's direction of play from its metadata and the teams' positions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Final

from touchline.operators.array_types import FloatArray
from touchline.operators.errors import InputError
from touchline.operators.inputs import Period
from touchline.operators.match import Direction, TeamSheet
from touchline.replay.cleaning.direction import OPPOSITE_DIRECTION, infer_direction

VOTE_INTERVAL_MS: Final = 1000
MIN_OVERRIDE_VOTES: Final = 20
MIN_OVERRIDE_FRACTION: Final = 0.9


class DirectionTracker:
    """Takes a vote from one frame a second. Only a large majority overrides a direction."""

    def __init__(self, on_warning: Callable[[str], None]) -> None:
        self._on_warning = on_warning
        self._directions: dict[int, Direction] = {}
        self._votes = defaultdict[int, Counter[Direction]](Counter)
        self._last_vote_clock = 0

    def set_directions(self, periods: Iterable[Period]) -> None:
        self._directions |= {period.period: period.home_attacks for period in periods}

    def determine_direction(
        self, period: int, clock: int, x: FloatArray, sheet: TeamSheet
    ) -> Direction:
        """Return home's direction, given a frame's `x` for each player of `sheet`."""
        other_half = period + 1 if period % 2 else period - 1
        direction = self._directions.get(period)
        if direction and clock - self._last_vote_clock < VOTE_INTERVAL_MS:
            return direction
        self._last_vote_clock = clock
        vote = infer_direction(x[None], sheet)
        if direction is None and vote is None and other_half in self._directions:
            direction = OPPOSITE_DIRECTION[self._directions[other_half]]
        direction = direction or vote
        if direction is None:
            raise InputError(
                f"the match has no home_attacks for period {period}, and the players' positions "
                "do not show which way home attacks"
            )
        if vote:
            votes = self._votes[period]
            votes[vote] += 1
            required_count = max(MIN_OVERRIDE_VOTES, MIN_OVERRIDE_FRACTION * votes.total())
            if vote != direction and votes[vote] >= required_count:
                self._on_warning(f"home attacks {vote} in period {period}, not {direction}")
                direction = vote
                if other_half > period:
                    self._directions[other_half] = OPPOSITE_DIRECTION[vote]
        self._directions[period] = direction
        return direction
