"""Schedules and applies a team's substitutions, role swaps and change of formation."""

from collections.abc import Callable
from operator import attrgetter
from typing import Final, NamedTuple

import numpy as np

from touchline.operators.formation.assignment import solve_assignment
from touchline.operators.formation.templates import TEMPLATES_BY_NAME
from touchline.operators.match import TEAM_SIZE
from touchline.replay.simulator.clubs import SQUAD_SIZE
from touchline.replay.simulator.ground_truth import EventLog
from touchline.replay.simulator.world import World

SUBSTITUTION_COUNT: Final = 3
ROLE_SWAP_COUNT: Final = 4
FORMATION_CHANGE_PROBABILITY: Final = 0.5


class _Change(NamedTuple):
    match_fraction: float  # The change is due once this fraction of the match has been played.
    apply: Callable[[], None]


class Coach:
    def __init__(self, world: World, log: EventLog, side: int) -> None:
        self._world = world
        self._log = log
        self._side = side
        self._club = world.clubs[side]
        self._formation = self._club.formation
        self._roles = list(range(TEAM_SIZE))
        self._first_player = side * TEAM_SIZE
        outfield_indexes = world.rng.permutation(range(1, TEAM_SIZE))
        self._indexes_to_substitute: list[int] = outfield_indexes[:SUBSTITUTION_COUNT].tolist()
        self._changes = self._schedule_changes()
        self._update_role_offsets()

    def record_roles(self) -> None:
        self._log.record_roles(self._side, self._formation, self._roles)

    def apply_due_change(self, match_fraction: float) -> None:
        """Apply the next change, if it is due when `match_fraction` of the match is played."""
        if self._changes and self._changes[0].match_fraction <= match_fraction:
            self._changes.pop(0).apply()
            self._update_role_offsets()
            self.record_roles()

    def _schedule_changes(self) -> list[_Change]:
        rng = self._world.rng
        formation_change_count = 1 if rng.random() < FORMATION_CHANGE_PROBABILITY else 0
        fractions_by_action = {
            self._substitute_player: rng.uniform(0.6, 0.9, SUBSTITUTION_COUNT),
            self._swap_roles: rng.uniform(0.1, 0.95, ROLE_SWAP_COUNT),
            self._switch_formation: rng.uniform(0.55, 0.8, formation_change_count),
        }
        changes = [
            _Change(fraction, action)
            for action, fractions in fractions_by_action.items()
            for fraction in fractions
        ]
        return sorted(changes, key=attrgetter("match_fraction"))

    def _update_role_offsets(self) -> None:
        offsets = self._club.compute_role_offsets(self._formation)[self._roles]
        self._world.role_offsets[self._first_player : self._first_player + TEAM_SIZE] = offsets

    def _substitute_player(self) -> None:
        substitute_sheet_index = (self._side + 1) * SQUAD_SIZE - len(self._indexes_to_substitute)
        player = self._first_player + self._indexes_to_substitute.pop()
        self._log.record_substitution(player, substitute_sheet_index)
        self._world.sheet_indexes[player] = substitute_sheet_index

    def _swap_roles(self) -> None:
        """Swap two of the five most advanced roles, which are numbered 6 to 10."""
        first, second = (self._roles.index(role) for role in self._world.rng.permutation(5)[:2] + 6)
        self._roles[first], self._roles[second] = self._roles[second], self._roles[first]

    def _switch_formation(self) -> None:
        """Choose another formation, and assign its roles with the least squared displacement."""
        old_offsets = self._club.compute_role_offsets(self._formation)[self._roles[1:]]
        alternatives = [name for name in TEMPLATES_BY_NAME if name != self._formation]
        self._formation = str(self._world.rng.choice(alternatives))
        new_offsets = self._club.compute_role_offsets(self._formation)[1:]
        distances_m = np.abs(old_offsets[:, None] - new_offsets)
        self._roles[1:] = (solve_assignment(distances_m**2) + 1).tolist()
