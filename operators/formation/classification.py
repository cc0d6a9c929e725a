"""Names a formation and its roles after the template that fits their mean positions best.

A role's slot is the index of the template position that it is assigned to.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.errors import InputError
from touchline.operators.formation.assignment import solve_assignment
from touchline.operators.formation.templates import TEMPLATES, compute_role_positions
from touchline.operators.jit import compile_kernel

MIN_ROLES: Final = 8
MAX_ROLES: Final = 10
_SHORT_TEAM_ITERATIONS: Final = 3

# These three are indexed by [template, slot].
TEMPLATE_POSITIONS: Final = np.array(
    [list(compute_role_positions(lines).values()) for lines in TEMPLATES], np.float64
)
_LINE_INDICES: Final = np.array(
    [np.repeat(range(len(lines)), list(map(len, lines))) for lines in TEMPLATES]
)
ROLE_NAMES: Final = tuple(tuple(compute_role_positions(lines)) for lines in TEMPLATES)


def name_formation(means: FloatArray) -> str:
    """Name the formation in which a team's outfield roles stand.

    The name does not depend on the order of the roles, or on the team's position, length or width.

    Parameters
    ----------
    means : array_like of float, shape (roles, 2)
        The mean positions of 8 to 10 outfield roles in metres, attacking +x.

    Returns
    -------
    str
        The sizes of the lines from the back, such as "4-2-3-1", or "4-4-1" for nine roles.

    Raises
    ------
    InputError
        If `means` has another shape, or a value that is not finite.

    Examples
    --------
    >>> import touchline
    >>> defence = [(-7, -18), (-13, -6), (-13, 6), (-7, 18)]
    >>> midfield = [(6, -16), (-1, -5), (-1, 5), (6, 16)]
    >>> touchline.name_formation([*defence, *midfield, (14, -5), (14, 5)])
    '4-4-2'
    """
    return format_formation_name(*find_best_template(means))


def find_best_template(means: FloatArray) -> tuple[int, tuple[int, ...]]:
    """Return the index of the template with the lowest cost, and each role's slot in it."""
    means = np.array(means, dtype=np.float64, order="C")
    if means.ndim != 2 or means.shape[1] != 2 or not MIN_ROLES <= len(means) <= MAX_ROLES:
        raise InputError(
            f"means must have shape (n, 2) with {MIN_ROLES} to {MAX_ROLES} outfield positions; "
            f"got {means.shape}"
        )
    if not np.isfinite(means).all():
        role = np.isfinite(means).all(axis=1).argmin()
        raise InputError(f"means must be finite; got {means[role].tolist()} for role {role}")
    costs, role_slots = fit_all_templates(means)
    template_index = int(costs.argmin())
    return template_index, tuple(role_slots[template_index].tolist())


@lru_cache(4096)
def format_formation_name(template_index: int, role_slots: tuple[int, ...]) -> str:
    return "-".join(str(encode_formation_name(template_index, np.array(role_slots))))


@compile_kernel
def encode_formation_name(template_index: int, role_slots: IntArray) -> int:
    """Return the sizes of the non-empty lines as decimal digits: 4231 for 4-2-3-1.

    Several templates can have the same name, particularly when a team is short of players.
    """
    digits = 0
    for line_index in range(_LINE_INDICES[template_index, -1] + 1):
        line_size = int(np.sum(_LINE_INDICES[template_index][role_slots] == line_index))
        if line_size:
            digits = 10 * digits + line_size
    return digits


def name_roles(template_index: int, role_slots: Iterable[int]) -> tuple[str, ...]:
    return tuple([ROLE_NAMES[template_index][slot] for slot in role_slots])


@compile_kernel
def fit_all_templates(means: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the cost of each template, and the slots as [template, role]."""
    template_count = len(TEMPLATE_POSITIONS)
    costs = np.empty(template_count)
    role_slots = np.empty((template_count, len(means)), np.int64)
    for template_index in range(template_count):
        costs[template_index], role_slots[template_index] = fit_template(means, template_index)
    return costs, role_slots


@compile_kernel
def fit_template(means: FloatArray, template_index: int) -> tuple[float, IntArray]:
    """Return the cost of the best assignment of roles to the template, and each role's slot."""
    role_slots: IntArray = np.arange(MAX_ROLES)
    # The template is standardised over the filled slots, which for a short team depend on the fit.
    for _ in range(1 if len(means) == MAX_ROLES else _SHORT_TEAM_ITERATIONS):
        role_slots = solve_assignment(_compute_slot_costs(means, template_index, role_slots))
    return compute_template_cost(means, template_index, role_slots), role_slots


@compile_kernel
def compute_template_cost(means: FloatArray, template_index: int, role_slots: IntArray) -> float:
    slot_costs = _compute_slot_costs(means, template_index, role_slots)
    total_cost = 0.0
    for role, slot in enumerate(role_slots):
        total_cost += slot_costs[role, slot]
    return total_cost


@compile_kernel
def _compute_slot_costs(
    means: FloatArray, template_index: int, filled_slots: IntArray
) -> FloatArray:
    """Return squared distances as [role, slot].

    Teams differ in length and width far more than formations do, so each axis is standardised.
    """
    costs = np.zeros((len(means), MAX_ROLES))
    for axis in range(2):
        role_coordinates = means[:, axis]
        role_mean, role_deviation = role_coordinates.mean(), max(role_coordinates.std(), 1e-9)
        slot_coordinates = TEMPLATE_POSITIONS[template_index, :, axis]
        filled_coordinates = slot_coordinates[filled_slots]
        slot_mean, slot_deviation = filled_coordinates.mean(), filled_coordinates.std()
        for role in range(len(means)):
            role_score = (role_coordinates[role] - role_mean) / role_deviation
            for slot in range(MAX_ROLES):
                slot_score = (slot_coordinates[slot] - slot_mean) / slot_deviation
                costs[role, slot] += (role_score - slot_score) ** 2
    return costs
