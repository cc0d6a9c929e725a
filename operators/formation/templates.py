"""Templates of the named formations: the mean position of each role.

A template is a list of lines from the back. A line maps role names to (x, y) in metres, attacking
+x with the left wing at +y. Real formations are not grids: full-backs stand ahead of centre-backs,
and a wing-back differs from a wide midfielder only in depth. The common templates follow the
aligned roles of A-League teams that were listed in those formations.
"""

from typing import Final

Line = dict[str, tuple[float, float]]


def _mirror_role(role: str, x: float, y: float) -> Line:
    return {f"L{role}": (x, y), f"R{role}": (x, -y)}


_BACK_FOUR: Final = _mirror_role("CB", -13.5, 6.5) | _mirror_role("B", -6.5, 18)
_BACK_THREE: Final = {"CB": (-13.0, 0.0)} | _mirror_role("CB", -10.5, 11)
_WING_BACKS: Final = _mirror_role("WB", -2.5, 21)
_PIVOT: Final[Line] = {"DM": (-4, 0)}
_STRIKER: Final[Line] = {"CF": (15.5, 0)}

TEMPLATES_BY_NAME: Final[dict[str, list[Line]]] = {
    "4-4-2": [
        _BACK_FOUR,
        _mirror_role("CM", -1.5, 5) | _mirror_role("M", 6.5, 16),
        _mirror_role("F", 14, 5.5),
    ],
    "4-2-3-1": [
        _BACK_FOUR,
        _mirror_role("DM", -2.5, 5),
        {"AM": (8, 0), **_mirror_role("W", 8.5, 16)},
        _STRIKER,
    ],
    "4-3-3": [_BACK_FOUR, _PIVOT | _mirror_role("CM", 3, 8), _STRIKER | _mirror_role("W", 11, 17)],
    "4-1-4-1": [
        _BACK_FOUR,
        _PIVOT,
        _mirror_role("CM", 5.5, 7) | _mirror_role("M", 5.5, 18),
        _STRIKER,
    ],
    "4-1-3-2": [
        _BACK_FOUR,
        _PIVOT,
        {"AM": (7, 0), **_mirror_role("M", 3, 12)},
        _mirror_role("F", 15, 6),
    ],
    "3-4-3": [
        _BACK_THREE,
        _WING_BACKS | _mirror_role("CM", 0, 5.5),
        _STRIKER | _mirror_role("W", 10, 14),
    ],
    "3-5-2": [
        _BACK_THREE,
        _WING_BACKS | _PIVOT | _mirror_role("CM", 4, 9),
        _mirror_role("F", 14, 5.5),
    ],
    "3-4-1-2": [
        _BACK_THREE,
        _WING_BACKS | _mirror_role("CM", -1.5, 6.5),
        {"AM": (7.5, 0)},
        _mirror_role("F", 15, 7),
    ],
}


def _build_asymmetric_4231(y_sign: float) -> list[Line]:
    """Return a 4-2-3-1 whose attacking midfielder plays diagonally behind the striker."""
    defence, pivots, midfield, _ = TEMPLATES_BY_NAME["4-2-3-1"]
    return [defence, pivots, midfield | {"AM": (10, 5 * y_sign)}, {"CF": (15.5, -3.5 * y_sign)}]


TEMPLATES: Final = (
    *TEMPLATES_BY_NAME.values(),
    _build_asymmetric_4231(1),
    _build_asymmetric_4231(-1),
)


def compute_role_positions(lines: list[Line]) -> Line:
    return {role: position for line in lines for role, position in line.items()}
