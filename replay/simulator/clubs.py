"""Defines the fictional clubs and their playing styles."""

from typing import Final, NamedTuple

import numpy as np

from touchline.operators.array_types import ComplexArray
from touchline.operators.formation.templates import TEMPLATES_BY_NAME, compute_role_positions
from touchline.operators.match import Player, Team

SQUAD_SIZE: Final = 16
COLOUR_BY_CLUB: Final = {
    "Harbour": "#2f7de1",
    "Uplands": "#e5484d",
    "Foundry": "#f5a524",
    "Orchard": "#8e4ec6",
    "Lakeside": "#12a5a0",
    "Quarry": "#e8e8e8",
    "Viaduct": "#e93d82",
    "Meadow": "#bdee63",
}
_XY_TO_COMPLEX: Final = np.array([1, 1j])


class Style(NamedTuple):
    width_scale: float
    length_scale: float
    line_offset_m: float  # A positive offset moves the whole team toward the opponents' goal.
    pressing: float  # It ranges from 0 to 1.
    directness: float  # It ranges from 0 to 1.
    mean_hold_s: float  # This is a player's mean time on the ball.


_MIN_STYLE: Final = Style(0.9, 0.9, -3, 0.2, 0.1, 1.6)
_MAX_STYLE: Final = Style(1.1, 1.1, 3, 1, 0.9, 2.8)


class Club(NamedTuple):
    team: Team
    formation: str
    style: Style
    role_deviations: ComplexArray  # They displace each outfield role from its template position.

    def compute_role_offsets(self, formation: str) -> ComplexArray:
        """Return each role's offset from the team's centre, with the attack toward +x.

        Index 0 is the goalkeeper's role, whose offset is unused.
        """
        xy = np.array(list(compute_role_positions(TEMPLATES_BY_NAME[formation]).values()))
        template = xy @ _XY_TO_COMPLEX
        return np.concatenate(([0], template - template.mean() + self.role_deviations))


def create_club(name: str) -> Club:
    """Return the club `name`, whose style does not depend on the match's seed."""
    club_index = list(COLOUR_BY_CLUB).index(name)
    rng = np.random.default_rng(club_index)
    players = tuple(
        Player(f"{name.lower()}-{number}", f"{name} {number}", number, goalkeeper=number == 1)
        for number in range(1, SQUAD_SIZE + 1)
    )
    team = Team(name, players, COLOUR_BY_CLUB[name])
    style = Style(*rng.uniform(_MIN_STYLE, _MAX_STYLE).tolist())
    role_deviations = rng.normal(0, 0.7, (10, 2)) @ _XY_TO_COMPLEX
    return Club(team, list(TEMPLATES_BY_NAME)[club_index], style, role_deviations)
