"""Computes the features of every possible pass in one frame.

Positions and velocities are complex numbers, x + yj, and the passer's team attacks +x.
"""

from typing import Final

import numpy as np

from touchline.operators.array_types import BoolArray, ComplexArray, FloatArray
from touchline.operators.jit import compile_kernel
from touchline.operators.passes.features.schema import PassOptionFeatures, PositionFeatures
from touchline.operators.space.motion_models import DRAG_PER_S, TOP_SPEED_MPS

BALL_SPEED_MPS: Final = 15.0
EXTRAPOLATION_S: Final = 0.3  # Players are moved ahead at their velocity for this time.
CROWD_RADIUS_M: Final = 8.0
LANE_HALF_WIDTH_M: Final = 2.5
MAX_LANE_MARGIN_M: Final = 8.0
MAX_SPACE_M: Final = 30.0
PENALTY_AREA_HALF_WIDTH_M: Final = 20.16
_OPTION_FEATURE_COUNT: Final = len(PassOptionFeatures._fields)
_POSITION_FEATURE_COUNT: Final = len(PositionFeatures._fields)


def to_complex(xy: FloatArray) -> ComplexArray:
    return np.ascontiguousarray(xy, np.float64).view(np.complex128)[:, 0]


@compile_kernel
def compute_option_features(
    positions: ComplexArray,
    velocities: ComplexArray,
    attacking: BoolArray,
    passer: int,
    pitch_size_m: tuple[float, float],
) -> FloatArray:
    """Return a row of `PassOptionFeatures` for each player as the target.

    The rows of the passer, opponents and unseen players are NaN.
    """
    features = np.full((len(positions), _OPTION_FEATURE_COUNT), np.nan)
    velocities = np.array([velocity if np.isfinite(velocity) else 0j for velocity in velocities])
    visible = [slot for slot in range(len(positions)) if np.isfinite(positions[slot])]
    teammates = [slot for slot in visible if attacking[slot]]
    opponents = [slot for slot in visible if not attacking[slot]]
    if passer not in teammates:
        return features

    goal_line_x = pitch_size_m[0] / 2
    touchline_y = pitch_size_m[1] / 2
    start = positions[passer]
    presser_offset, presser_velocity, passer_crowd = _measure_neighbours(
        positions, velocities, opponents, start, 0.0
    )
    presser_direction = _normalize_vector(presser_offset)
    _, _, passer_team_crowd = _measure_neighbours(positions, velocities, teammates, start, 0.0)
    team_x, team_vx, team_spread_m = _measure_team(positions, velocities, teammates)
    opponent_speeds_mps = [abs(velocities[slot]) for slot in opponents]
    opponents_speed_mps = sum(opponent_speeds_mps) / max(1, len(opponents))
    offside_x = max(_find_second_last_x(positions, opponents, goal_line_x), start.real, 0.0)

    for target in teammates:
        if target == passer:
            continue
        target_velocity = velocities[target]
        end = positions[target] + target_velocity * EXTRAPOLATION_S
        length_m = abs(end - start)
        direction = _normalize_vector(end - start)
        marker_offset, marker_velocity, target_crowd = _measure_neighbours(
            positions, velocities, opponents, end, EXTRAPOLATION_S
        )
        marker_direction = _normalize_vector(marker_offset)
        _, _, target_team_crowd = _measure_neighbours(
            positions, velocities, teammates, end, EXTRAPOLATION_S
        )
        drift_s = _compute_drift_s(EXTRAPOLATION_S + length_m / BALL_SPEED_MPS)
        arrival_offset, _, _ = _measure_neighbours(
            positions, velocities, opponents, positions[target] + target_velocity * drift_s, drift_s
        )
        lane_angle_deg, lane_margin_m, lane_crowd = _measure_lane(
            positions, velocities, opponents, start, end
        )
        option = PassOptionFeatures(
            length_m=length_m,
            forward_share=direction.real,
            inward_share=-direction.imag * np.sign(start.imag),
            passer_to_goal_line_m=goal_line_x - start.real,
            passer_to_touchline_m=touchline_y - abs(start.imag),
            target_to_goal_line_m=goal_line_x - end.real,
            target_to_touchline_m=touchline_y - abs(end.imag),
            past_offside_line_m=positions[target].real - offside_x,
            target_space_m=abs(marker_offset),
            arrival_space_m=abs(arrival_offset),
            marker_behind=_project_onto(marker_direction, direction),
            marker_closing_mps=_project_onto(target_velocity - marker_velocity, marker_direction),
            target_crowd=target_crowd,
            target_support=target_team_crowd - 1,
            passer_space_m=abs(presser_offset),
            presser_ahead=_project_onto(presser_direction, direction),
            presser_closing_mps=_project_onto(
                velocities[passer] - presser_velocity, presser_direction
            ),
            presser_speed_mps=abs(presser_velocity),
            passer_crowd=passer_crowd,
            passer_support=passer_team_crowd - 1,
            lane_angle_deg=lane_angle_deg,
            lane_margin_m=lane_margin_m,
            lane_crowd=lane_crowd,
            target_receding_mps=_project_onto(target_velocity, direction),
            target_crossing_mps=abs(_project_onto(target_velocity, direction * 1j)),
            target_run_mps=target_velocity.real,
            passer_speed_mps=abs(velocities[passer]),
            passer_along_mps=_project_onto(velocities[passer], direction),
            attack_flow_mps=team_vx,
            opponents_speed_mps=opponents_speed_mps,
            team_spread_m=team_spread_m,
            team_ahead_m=team_x - start.real,
        )
        for column, value in enumerate(option):
            features[target, column] = value
    return features


@compile_kernel
def compute_position_features(
    positions: ComplexArray, attacking: BoolArray, pitch_length_m: float
) -> FloatArray:
    """Return a row of `PositionFeatures` for each player, as if that player had the ball.

    The rows of opponents and unseen players are NaN.
    """
    features = np.full((len(positions), _POSITION_FEATURE_COUNT), np.nan)
    goal_line_x = pitch_length_m / 2
    for slot, position in enumerate(positions):
        if not attacking[slot] or not np.isfinite(position):
            continue
        in_triangle_count = goal_side_count = behind_count = 0.0
        space_m = MAX_SPACE_M
        for other_slot, other in enumerate(positions):
            if attacking[other_slot]:
                if other.real < position.real:
                    behind_count += 1
                continue
            # The progress is 0 level with the player, and 1 on the goal line.
            progress = (other.real - position.real) / max(goal_line_x - position.real, 0.1)
            if progress > 0:
                goal_side_count += 1
            triangle_axis_y = position.imag * (1 - progress)
            if abs(other.imag - triangle_axis_y) < PENALTY_AREA_HALF_WIDTH_M * progress:
                in_triangle_count += 1
            distance_m = abs(other - position)
            if distance_m < space_m:
                space_m = distance_m
        row = PositionFeatures(
            to_goal_m=abs(goal_line_x - position),
            off_centre_m=abs(position.imag),
            opponents_to_goal=in_triangle_count,
            opponents_to_goal_line=goal_side_count,
            teammates_behind=behind_count,
            space_m=space_m,
        )
        for column, value in enumerate(row):
            features[slot, column] = value
    return features


@compile_kernel
def compute_interception_margin_m(
    position: complex, velocity: complex, start: complex, end: complex, ball_speed_mps: float
) -> float:
    """Return the distance by which a player misses a pass from `start` to `end`.

    It is measured at the point of the pass nearest to them, and is negative if they get there.
    """
    direction = _normalize_vector(end - start)
    ball_distance_m = min(max(_project_onto(position - start, direction), 0.0), abs(end - start))
    ball_time_s = ball_distance_m / ball_speed_mps
    drift_s = _compute_drift_s(ball_time_s)
    gap_m = abs(position + velocity * drift_s - start - ball_distance_m * direction)
    return gap_m - TOP_SPEED_MPS * (ball_time_s - drift_s)


@compile_kernel
def _measure_lane(
    positions: ComplexArray,
    velocities: ComplexArray,
    opponents: list[int],
    start: complex,
    end: complex,
) -> tuple[float, float, float]:
    """Return `lane_angle_deg`, `lane_margin_m` and `lane_crowd` of a pass from `start` to `end`."""
    max_cosine = 0.0
    min_margin_m = MAX_LANE_MARGIN_M
    crowd = 0.0
    direction = _normalize_vector(end - start)
    length_m = abs(end - start)
    for slot in opponents:
        position, velocity = positions[slot], velocities[slot]
        # The real part is along the pass, and the imaginary part is across it.
        offset = (position + velocity * EXTRAPOLATION_S - start) * direction.conjugate()
        if 0 < offset.real < length_m:
            max_cosine = max(max_cosine, offset.real / abs(offset))
            margin_m = compute_interception_margin_m(position, velocity, start, end, BALL_SPEED_MPS)
            min_margin_m = min(min_margin_m, margin_m)
            crowd += np.exp(-((offset.imag / LANE_HALF_WIDTH_M) ** 2))
    return np.degrees(np.arccos(max_cosine)), min_margin_m, crowd


@compile_kernel
def _measure_neighbours(
    positions: ComplexArray,
    velocities: ComplexArray,
    slots: list[int],
    origin: complex,
    extrapolation_s: float,
) -> tuple[complex, complex, float]:
    """Measure the players in `slots` around `origin`, after moving them by `extrapolation_s`.

    Return the offset of the nearest, that player's velocity, and a Gaussian-weighted count of all.
    """
    nearest_offset = complex(MAX_SPACE_M)
    nearest_velocity = 0j
    crowd = 0.0
    for slot in slots:
        offset = positions[slot] + velocities[slot] * extrapolation_s - origin
        squared_distance = offset.real**2 + offset.imag**2
        crowd += np.exp(-squared_distance / CROWD_RADIUS_M**2)
        if squared_distance < nearest_offset.real**2 + nearest_offset.imag**2:
            nearest_offset = offset
            nearest_velocity = velocities[slot]
    return nearest_offset, nearest_velocity, crowd


@compile_kernel
def _measure_team(
    positions: ComplexArray, velocities: ComplexArray, slots: list[int]
) -> tuple[float, float, float]:
    """Return the mean x, the mean x velocity and the standard deviation of y of `slots`."""
    centroid = 0j
    mean_vx = 0.0
    for slot in slots:
        centroid += positions[slot] / len(slots)
        mean_vx += velocities[slot].real / len(slots)
    y_variance = 0.0
    for slot in slots:
        y_variance += (positions[slot] - centroid).imag ** 2 / len(slots)
    return centroid.real, mean_vx, np.sqrt(y_variance)


@compile_kernel
def _find_second_last_x(positions: ComplexArray, opponents: list[int], goal_line_x: float) -> float:
    """Return the x of the second-last opponent, or `goal_line_x` if there are fewer than two."""
    last_x = second_last_x = -goal_line_x
    for slot in opponents:
        x = positions[slot].real
        second_last_x = max(second_last_x, min(last_x, x))
        last_x = max(last_x, x)
    return second_last_x if len(opponents) > 1 else goal_line_x


@compile_kernel
def _compute_drift_s(duration_s: float) -> float:
    """Return the factor from a coasting player's velocity to their displacement in `duration_s`."""
    return float((1 - np.exp(-DRAG_PER_S * duration_s)) / DRAG_PER_S)


@compile_kernel
def _normalize_vector(vector: complex) -> complex:
    return vector / max(abs(vector), 1e-9)


@compile_kernel
def _project_onto(vector: complex, direction: complex) -> float:
    """Return the component of `vector` along the unit vector `direction`."""
    return vector.real * direction.real + vector.imag * direction.imag
