"""Keeps a formation's name stable while the roles move, and detects when it changes.

The window's roles would hide a change, because each frame is fitted to them and so resembles the
old formation more than it should. The name is therefore based on each player's recent mean
position, regardless of role.

Each template has a score that accumulates, over time, how much better it fits than the templates
of other names (Page's cumulative sum). The name changes when a score reaches CUSUM_THRESHOLD.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray, RecordArray
from touchline.operators.formation.classification import (
    MAX_ROLES,
    TEMPLATE_POSITIONS,
    compute_template_cost,
    encode_formation_name,
    fit_all_templates,
    fit_template,
)
from touchline.operators.formation.templates import TEMPLATES_BY_NAME
from touchline.operators.jit import compile_inline_kernel, compile_kernel

# Positions are averaged by line-up slot, to name the formation, and by role, to name the roles.
_BY_LINEUP_SLOT, _BY_ROLE = range(2)
TIME_CONSTANTS_MS: Final = (20_000, 40_000)
MIN_PLAY_MS: Final = 30_000
NAMING_TIMEOUT_MS: Final = 180_000  # After this much play, the best name is taken at any score.
UPDATE_INTERVAL_MS: Final = 3000

# These are template costs. Without VARIANT_PENALTY, a name with several templates would fit by
# chance more often than the others.
VARIANT_PENALTY: Final = 0.15
REASSIGNMENT_MARGIN: Final = 0.5  # Other role slots must fit this much better to be adopted.
TEMPERATURE: Final = 0.15  # A template whose cost is this much higher is e times less likely.
COST_FLOOR: Final = 0.3  # No team fits a template much better than this for long.

# These are relative costs: costs divided by the lowest cost plus COST_FLOOR, since a team that fits
# no template is weak evidence for any name.
HYSTERESIS_MARGIN: Final = 0.2  # This is subtracted from the cost of the current name.
MAX_ADVANTAGE: Final = 1.0  # The limit prevents one set piece from changing the name by itself.
CUSUM_THRESHOLD: Final = 30.0  # Its unit is relative cost times seconds.
CURRENT_NAME_WEIGHT: Final = 0.3  # This is the current name's share of the baseline cost.

_FIRST_VARIANT_INDEX: Final = len(TEMPLATES_BY_NAME)

# Checkpoints store these bytes.
DETECTOR_DTYPE: Final = np.dtype(
    [
        ("moving_averages", "<f8", (2, MAX_ROLES, 3)),  # The last axis holds x, y and weight.
        ("cusum_scores", "<f8", (len(TEMPLATE_POSITIONS),)),
        ("role_slots", "<i8", (MAX_ROLES,)),
        ("template_index", "<i8"),
        ("is_named", "<i8"),
        ("confidence", "<f8"),
        ("played_ms", "<i8"),
        ("updated_ms", "<i8"),  # This is the value of played_ms at the last update.
    ]
)


@compile_inline_kernel
def observe_frame(
    detector: np.void, points: FloatArray, roles: IntArray, lineup_slots: IntArray, weight_ms: int
) -> None:
    """Add one frame's centred `points` to the detector's exponential moving averages."""
    detector["played_ms"] += weight_ms
    averages = detector["moving_averages"]
    for grouping, time_constant_ms in enumerate(TIME_CONSTANTS_MS):
        smoothing_factor = weight_ms / time_constant_ms
        for player in range(len(points)):
            row = roles[player] if grouping == _BY_ROLE else lineup_slots[player]
            for column, value in enumerate((points[player, 0], points[player, 1], 1.0)):
                residual = value - averages[grouping, row, column]
                averages[grouping, row, column] += smoothing_factor * residual


@compile_kernel
def update_detector(detectors: RecordArray, detector_index: int, role_count: int) -> None:
    """Update a detector's template, role slots and confidence, once per UPDATE_INTERVAL_MS."""
    detector = detectors[detector_index]
    averages = detector["moving_averages"][:, :role_count]
    elapsed_ms = detector["played_ms"] - detector["updated_ms"]
    is_first = detector["updated_ms"] == 0
    if averages[:, :, 2].min() == 0 or (elapsed_ms < UPDATE_INTERVAL_MS and not is_first):
        return
    detector["updated_ms"] = detector["played_ms"]
    means = averages[:, :, :2] / averages[:, :, 2:]
    costs, slots = fit_all_templates(means[_BY_LINEUP_SLOT])
    costs[_FIRST_VARIANT_INDEX:] += VARIANT_PENALTY
    best_index = int(costs.argmin())
    names = np.array([encode_formation_name(index, slots[index]) for index in range(len(costs))])
    _update_scores(detector, costs / (costs[best_index] + COST_FLOOR), names, elapsed_ms / 1000)

    template_index = detector["template_index"]
    is_provisional = not detector["is_named"]
    is_overdue = is_provisional and detector["played_ms"] >= NAMING_TIMEOUT_MS
    is_significant = detector["cusum_scores"][best_index] >= CUSUM_THRESHOLD
    fits_worse = costs[template_index] > costs[best_index] + REASSIGNMENT_MARGIN
    if is_overdue or (is_significant and detector["played_ms"] >= MIN_PLAY_MS):
        detector["cusum_scores"][:] = 0
        detector["is_named"] = 1
        template_index = best_index
    elif is_first or (is_provisional and fits_worse):
        template_index = best_index

    role_slots = detector["role_slots"][:role_count]
    min_cost, best_slots = fit_template(means[_BY_ROLE], template_index)
    current_cost = compute_template_cost(means[_BY_ROLE], template_index, role_slots)
    is_stale = current_cost > min_cost + REASSIGNMENT_MARGIN
    if is_first or is_stale or template_index != detector["template_index"]:
        detector["template_index"] = template_index
        role_slots[:] = best_slots
    detector["confidence"] = _compute_confidence(costs, names, template_index)


@compile_inline_kernel
def _update_scores(
    detector: np.void, relative_costs: FloatArray, names: IntArray, elapsed_s: float
) -> None:
    scores = detector["cusum_scores"]
    current_name = names[detector["template_index"]]
    current_cost = relative_costs[names == current_name].min() - HYSTERESIS_MARGIN
    for index, name in enumerate(names):
        if detector["is_named"] and name == current_name:
            scores[index] = 0.0
            continue
        # The baseline covers every other name, or a team in transition to one formation could be
        # named after an intermediate one.
        baseline_cost = relative_costs[names != name].min()
        if detector["is_named"]:
            baseline_cost += CURRENT_NAME_WEIGHT * (current_cost - baseline_cost)
        advantage = min(baseline_cost - relative_costs[index], MAX_ADVANTAGE)
        scores[index] = max(0.0, scores[index] + advantage * elapsed_s)


@compile_kernel
def _compute_confidence(costs: FloatArray, names: IntArray, template_index: int) -> float:
    """Return the probability of the template's name. A name is as likely as its best template."""
    likelihoods = np.zeros(len(costs))
    for index, name in enumerate(names):
        first_index = np.argmax(names == name)
        likelihood = np.exp((costs.min() - costs[index]) / TEMPERATURE)
        likelihoods[first_index] = max(likelihoods[first_index], likelihood)
    return float(likelihoods[np.argmax(names == names[template_index])] / likelihoods.sum())
