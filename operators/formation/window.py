"""One team's roles over a sliding window (Bialkowski et al. 2016, sections 4.1 and 5.1).

    ──────┬──────────── 300 s ────────────┬───── 60 s ─────┬──▶ match time
      frames leave the sums     and the role durations    each frame is assigned once, and
                                                           enters both

Once a second the sums become the template that the next second's frames are assigned to, which is
one step of the paper's EM. The sums are integers, so a frame that leaves the window cancels exactly
what it added. A window starts when all outfield players are seen, and then needs only six in view.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray, RecordArray
from touchline.operators.formation.alignment import build_mahalanobis_form, compute_mahalanobis_cost
from touchline.operators.formation.assignment import solve_assignment
from touchline.operators.formation.change_detection import observe_frame
from touchline.operators.formation.classification import MAX_ROLES, MIN_ROLES
from touchline.operators.frame_buffer import (
    UNKNOWN,
    WINDOW_MS,
    compute_attack_sign,
    compute_frame_weight_ms,
)
from touchline.operators.jit import compile_inline_kernel, compile_kernel
from touchline.operators.match import MAX_ON_PITCH, NO_PLAYER
from touchline.operators.roster import MAX_PLAYERS

ROLE_WINDOW_MS: Final = 60_000
ROLE_HYSTERESIS_MS: Final = 10_000  # A player's time in a new role must exceed the old by this.
RESIZE_MS: Final = 10_000  # A team that is short for less live play is only substituting a player.
PRIOR_MS: Final = 5000.0  # The previous template has the weight of this much play.
PRIOR_SPREAD_M: Final = 7.0
MIN_IN_VIEW: Final = 6
ROLE_SWITCH_COST: Final = 2.0  # It applies while the centroid has to be estimated.
NO_ROLE: Final = -1

PHASE_COUNT: Final = 3
ALL_PLAY, IN_POSSESSION, OUT_OF_POSSESSION = range(PHASE_COUNT)
WEIGHT, X, Y, XX, XY, YY = range(6)

TEAM_DTYPE: Final = np.dtype(
    [
        ("sums", "<i8", (PHASE_COUNT, MAX_ROLES, 6)),  # They are in milliseconds and centimetres.
        ("covered_ms", "<i8", (PHASE_COUNT,)),
        ("template", "<f8", (MAX_ROLES, 5)),  # A row has a mean x and y, and a covariance.
        ("role_durations_ms", "<i4", (MAX_PLAYERS, MAX_ROLES)),
        ("holders", "<i8", (MAX_ROLES,)),
        ("usual_holders", "<i8", (MAX_ROLES,)),
        ("lineup_slot_holders", "<i8", (MAX_ROLES,)),
        ("role_count", "<i8"),
        ("oldest_row", "<i8"),
        ("oldest_duration_row", "<i8"),
        ("resized_ms", "<i8"),
    ]
)
ROLE_ANNOTATION_DTYPE: Final = np.dtype(
    [
        ("centroids", "<f4", (2, 2)),  # Each team's is in its own attacking direction.
        ("roles", "i1", (MAX_ON_PITCH,)),  # A slot that is not in the sums has NO_ROLE.
        ("possession_side", "i1"),
        ("is_live", "i1"),
    ],
    align=True,
)


@compile_kernel
def evict_frames(
    team: np.void,
    side: int,
    frames: RecordArray,
    annotations: RecordArray,
    frame_index: int,
    sides: IntArray,
) -> None:
    clock = frames[frame_index]["clock"]
    while clock - frames[team["oldest_duration_row"]]["clock"] >= ROLE_WINDOW_MS:
        _accumulate_durations(
            team, side, frames, annotations, team["oldest_duration_row"], sides, -1
        )
        team["oldest_duration_row"] += 1
    while clock - frames[team["oldest_row"]]["clock"] >= WINDOW_MS:
        _accumulate_positions(team, side, frames, annotations, team["oldest_row"], sides, -1)
        team["oldest_row"] += 1


@compile_kernel
def add_frame(
    team: np.void,
    detectors: RecordArray,
    side: int,
    frames: RecordArray,
    annotations: RecordArray,
    frame_index: int,
    sides: IntArray,
    outfield_slots: IntArray,
    seen_slots: IntArray,
) -> float:
    """Assign the seen players to roles, and return their mean distance from those roles.

    The result is NaN if the frame cannot be used.
    """
    frame = frames[frame_index]
    annotation = annotations[frame_index]
    team["holders"][:] = NO_PLAYER
    if not MIN_ROLES <= len(outfield_slots) <= MAX_ROLES or len(seen_slots) < MIN_IN_VIEW:
        return np.nan
    is_fully_seen = len(seen_slots) == len(outfield_slots)
    weight_ms = compute_frame_weight_ms(frames, frame_index) if annotation["is_live"] else 0
    players = frame["players"][seen_slots]
    points = frame["xy"][seen_slots].astype(np.float64) * compute_attack_sign(frame, side)
    if len(outfield_slots) != team["role_count"]:
        team["resized_ms"] += weight_ms
        is_brief = team["role_count"] > 0 and team["resized_ms"] < RESIZE_MS
        if is_brief or not (weight_ms and is_fully_seen):
            return np.nan
        _reset_window(team, detectors, frame_index, points, players)
    team["resized_ms"] = 0

    template = team["template"][: team["role_count"]]
    usual_roles = np.full(len(players), NO_ROLE)
    if not is_fully_seen:
        _find_usual_roles(team, players, usual_roles)
        if (usual_roles == NO_ROLE).all():
            return np.nan
    _subtract_centroid(points, template, usual_roles, annotation["centroids"][side], is_fully_seen)
    roles = solve_assignment(_compute_costs(points, template, usual_roles))

    total_distance_m = 0.0
    for index, role in enumerate(roles):
        team["holders"][role] = players[index]
        annotation["roles"][seen_slots[index]] = role if weight_ms else NO_ROLE
        dx = points[index, 0] - template[role, 0]
        dy = points[index, 1] - template[role, 1]
        total_distance_m += np.sqrt(dx**2 + dy**2)
    slot_holders = team["lineup_slot_holders"][: team["role_count"]]
    lineup_slots = assign_lineup_slots(slot_holders, frame["players"], outfield_slots, seen_slots)
    for phase in _iterate_phases(annotation, side):
        observe_frame(detectors[phase], points, roles, lineup_slots, weight_ms)
    _accumulate_positions(team, side, frames, annotations, frame_index, sides, 1)
    _accumulate_durations(team, side, frames, annotations, frame_index, sides, 1)
    return total_distance_m / len(players)


@compile_kernel
def compute_roles(team: np.void, phase: int) -> FloatArray:
    """Return a row for each role, laid out as the template's. An unseen role's row is NaN."""
    roles = np.empty((team["role_count"], 5))
    for role in range(len(roles)):
        sums = team["sums"][phase, role]
        x = sums[X] / sums[WEIGHT] / 100
        y = sums[Y] / sums[WEIGHT] / 100
        squared_weight = sums[WEIGHT] * 100.0**2
        roles[role] = (
            x,
            y,
            sums[XX] / squared_weight - x * x,
            sums[XY] / squared_weight - x * y,
            sums[YY] / squared_weight - y * y,
        )
    for axis in range(2):
        roles[:, axis] -= np.nanmean(roles[:, axis])
    return roles


@compile_kernel
def update_template(team: np.void, outfield_players: IntArray) -> None:
    """Move the template toward the window's roles, and update the roles' usual holders."""
    roles = compute_roles(team, ALL_PLAY)
    if not np.isnan(roles.sum()):
        for role in range(len(roles)):
            weight_ms = team["sums"][ALL_PLAY, role, WEIGHT]
            template = team["template"][role]
            prior = (template[0], template[1], PRIOR_SPREAD_M**2, 0.0, PRIOR_SPREAD_M**2)
            for column in range(5):
                weighted_sum = weight_ms * roles[role, column] + PRIOR_MS * prior[column]
                template[column] = weighted_sum / (weight_ms + PRIOR_MS)
    if len(outfield_players) == len(roles):
        costs = np.empty((len(roles), len(roles)))
        for role in range(len(roles)):
            for index, player in enumerate(outfield_players):
                costs[role, index] = -team["role_durations_ms"][player, role]
                if team["usual_holders"][role] == player:
                    costs[role, index] -= ROLE_HYSTERESIS_MS
        team["usual_holders"][: len(roles)] = outfield_players[solve_assignment(costs)]


@compile_kernel
def assign_lineup_slots(
    slot_holders: IntArray, players: IntArray, outfield_slots: IntArray, seen_slots: IntArray
) -> IntArray:
    """Return each seen player's lineup slot, and update `slot_holders`.

    A player keeps one lineup slot, and a substitute takes the one that has been vacated.
    """
    lineup_slots = np.empty(len(seen_slots), np.int64)
    for index, slot in enumerate(seen_slots):
        lineup_slot = 0
        while lineup_slot < len(slot_holders) and slot_holders[lineup_slot] != players[slot]:
            lineup_slot += 1
        if lineup_slot == len(slot_holders):
            lineup_slot = [holder in players[outfield_slots] for holder in slot_holders].index(
                False
            )
        lineup_slots[index] = lineup_slot
        slot_holders[lineup_slot] = players[slot]
    return lineup_slots


@compile_kernel
def _reset_window(
    team: np.void, detectors: RecordArray, frame_index: int, points: FloatArray, players: IntArray
) -> None:
    """Start an empty window whose roles are where the players stand."""
    team["role_count"] = len(points)
    team["oldest_row"] = team["oldest_duration_row"] = frame_index
    team["sums"][:] = 0
    team["covered_ms"][:] = 0
    team["role_durations_ms"][:] = 0
    detectors.view(np.uint8)[:] = 0
    for role, player in enumerate(players):
        x = points[role, 0] - points[:, 0].mean()
        y = points[role, 1] - points[:, 1].mean()
        team["template"][role] = x, y, PRIOR_SPREAD_M**2, 0.0, PRIOR_SPREAD_M**2
        team["usual_holders"][role] = team["lineup_slot_holders"][role] = player


@compile_inline_kernel
def _find_usual_roles(team: np.void, players: IntArray, usual_roles: IntArray) -> None:
    for index in range(len(players)):
        for role in range(team["role_count"]):
            if team["usual_holders"][role] == players[index]:
                usual_roles[index] = role


@compile_inline_kernel
def _subtract_centroid(
    points: FloatArray,
    template: FloatArray,
    usual_roles: IntArray,
    centroid: FloatArray,
    is_fully_seen: bool,
) -> None:
    """Fill `centroid`. If some players are unseen, the others' usual roles say where it is."""
    for axis in range(2):
        total = 0.0
        count = 0
        for index in range(len(points)):
            if is_fully_seen:
                total += points[index, axis]
                count += 1
            elif usual_roles[index] != NO_ROLE:
                total += points[index, axis] - template[usual_roles[index], axis]
                count += 1
        centroid[axis] = total / count
        for index in range(len(points)):
            points[index, axis] -= centroid[axis]


@compile_inline_kernel
def _compute_costs(points: FloatArray, template: FloatArray, usual_roles: IntArray) -> FloatArray:
    costs = np.empty((len(points), len(template)))
    for role in range(len(template)):
        form = build_mahalanobis_form(template, role)
        for index in range(len(points)):
            costs[index, role] = compute_mahalanobis_cost(form, points[index, 0], points[index, 1])
            if usual_roles[index] != role:
                costs[index, role] += ROLE_SWITCH_COST
    return costs


@compile_inline_kernel
def _iterate_phases(annotation: np.void, side: int) -> range:
    """A frame counts toward all play and, if possession is known, toward one other phase."""
    if annotation["possession_side"] == UNKNOWN:
        return range(ALL_PLAY, ALL_PLAY + 1, 1)
    phase = IN_POSSESSION if annotation["possession_side"] == side else OUT_OF_POSSESSION
    return range(ALL_PLAY, phase + 1, phase)


@compile_kernel
def _accumulate_positions(
    team: np.void,
    side: int,
    frames: RecordArray,
    annotations: RecordArray,
    row: int,
    sides: IntArray,
    sign: int,
) -> None:
    """Add the frame at `row` to the sums if `sign` is 1, and remove it if `sign` is -1."""
    frame = frames[row]
    annotation = annotations[row]
    weight_ms = sign * compute_frame_weight_ms(frames, row)
    attack_sign = compute_attack_sign(frame, side)
    centroid = annotation["centroids"][side]
    for phase in _iterate_phases(annotation, side):
        has_roles = False
        for slot in range(frame["count"]):
            role = annotation["roles"][slot]
            if role != NO_ROLE and sides[frame["players"][slot]] == side:
                x = round((float(frame["xy"][slot, 0]) * attack_sign - centroid[0]) * 100)
                y = round((float(frame["xy"][slot, 1]) * attack_sign - centroid[1]) * 100)
                for column, term in enumerate((1, x, y, x * x, x * y, y * y)):
                    team["sums"][phase, role, column] += weight_ms * term
                has_roles = True
        if has_roles:
            team["covered_ms"][phase] += weight_ms


@compile_inline_kernel
def _accumulate_durations(
    team: np.void,
    side: int,
    frames: RecordArray,
    annotations: RecordArray,
    row: int,
    sides: IntArray,
    sign: int,
) -> None:
    weight_ms = sign * compute_frame_weight_ms(frames, row)
    for slot in range(frames[row]["count"]):
        player = frames[row]["players"][slot]
        role = annotations[row]["roles"][slot]
        if role != NO_ROLE and sides[player] == side:
            team["role_durations_ms"][player, role] += weight_ms
