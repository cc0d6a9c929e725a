"""Extracts the features of one pass that was played. NaN means unknown."""

import cmath
import math
from typing import Final

import numpy as np

from touchline.operators.array_types import FloatArray, IntArray
from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.match import NO_PLAYER, split_clock
from touchline.operators.passes.features.context import PassContext
from touchline.operators.passes.features.frame_view import OrientedFrame
from touchline.operators.passes.features.geometry import compute_interception_margin_m
from touchline.operators.passes.features.schema import (
    ACTIONS,
    FEATURES,
    KickFeatures,
    PositionFeatures,
    PostReceptionFeatures,
    ReceptionFeatures,
)
from touchline.operators.passes.features.sequences import KickSequences, TouchHistory
from touchline.operators.space.areas import AREA
from touchline.operators.space.passing_lanes import (
    DIRECTION_COUNT,
    FOOT_REACH_M,
    find_receivers_by_speed,
)

# The thesis samples 360 directions and 150 speeds up to 150 km/h. These speeds cover real passes.
SAMPLED_SPEEDS_MPS: Final = np.arange(6.0, 31.0, 3.0)
ROLLING_DRAG_PER_S: Final = 0.3
MAX_LINE_DEPTH_M: Final = 4.0

_FEATURE_NAMES: Final = tuple(feature.name for feature in FEATURES)
_UNKNOWN_KICK: Final = KickFeatures(*[math.nan] * len(KickFeatures._fields))
_UNKNOWN_RECEPTION: Final = ReceptionFeatures(*[math.nan] * len(ReceptionFeatures._fields))
_UNKNOWN_POST_RECEPTION: Final = PostReceptionFeatures(math.nan, math.nan, math.nan, math.nan)


def extract_features(
    frame_buffer: FrameBuffer,
    context: PassContext,
    context_end_clock: int | None,
    *,
    include_all: bool,
) -> dict[str, float]:
    """Return every feature by name, rounded to four decimals.

    Without `include_all`, only those that the rule and the reasons need are computed, which is a
    tenth of the work. `PostReceptionFeatures` also need `context_end_clock`.
    """
    kick = _UNKNOWN_KICK
    reception = _extract_reception_features(context, include_all=include_all)
    post_reception = _UNKNOWN_POST_RECEPTION
    if include_all:
        last_clock = frame_buffer.clock if context_end_clock is None else context_end_clock
        touch_history = TouchHistory(frame_buffer, context.flight, last_clock)
        kick = _extract_kick_features(context, touch_history.find_kick_sequences())
        if context_end_clock is not None:
            post_reception = touch_history.measure_receiver_carry(is_complete=context.is_complete)
    # The groups are in the order of `FEATURES`.
    values = np.concatenate(
        (
            context.option_features[context.target_slot],
            context.position_before,
            kick,
            context.position_after,
            reception,
            post_reception,
        )
    )
    return dict(zip(_FEATURE_NAMES, values.round(4).tolist(), strict=True))


def count_lines_broken(opponent_xs: list[float], start_x: float, end_x: float) -> int:
    """Count the lines that a pass breaks, given the opponents' x in ascending order.

    A line is two or more opponents within `MAX_LINE_DEPTH_M`. A pass breaks it by starting short of
    its mean and ending beyond its last player.
    """
    lines: list[list[float]] = []
    for x in opponent_xs:
        if lines and x - lines[-1][0] <= MAX_LINE_DEPTH_M:
            lines[-1].append(x)
        else:
            lines.append([x])
    return sum(
        len(line) > 1 and start_x < sum(line) / len(line) and line[-1] < end_x for line in lines
    )


def _extract_kick_features(context: PassContext, sequences: KickSequences) -> KickFeatures:
    kick = context.kick
    passer_slot = context.passer_slot
    position = kick.positions[passer_slot]
    period, time_s = split_clock(kick.clock)
    receivers = _find_receivers(kick, passer_slot, SAMPLED_SPEEDS_MPS, ROLLING_DRAG_PER_S)
    reachable_slots = list(set(receivers.ravel().tolist()) - {NO_PLAYER})
    carry, possession, play = sequences.carry, sequences.possession, sequences.play
    return KickFeatures(
        half=period,
        time_s=time_s,
        player_sequence_id=carry.start_s,
        possession_sequence_id=possession.start_s,
        play_sequence_id=play.start_s,
        player_sequence_index=carry.touch_count,
        possession_sequence_index=possession.touch_count,
        play_sequence_index=play.touch_count,
        starts_possession=possession.touch_count == 1,
        starts_play=play.touch_count == 1,
        possession_first_action=ACTIONS.index(sequences.possession_first_action),
        play_first_action=ACTIONS.index(sequences.play_first_action),
        passer_touches=carry.touch_count - 1,
        passer_distance_m=sequences.carry_distance_m,
        passer_possession_s=(kick.clock - carry.start_clock) / 1000,
        passer_x_m=position.real,
        passer_y_m=position.imag,
        passer_to_own_goal_line_m=kick.pitch_size_m[0] / 2 + position.real,
        facing_angle_deg=_compute_angle_deg(kick.velocities[passer_slot]),
        passer_area_m2=kick.space.areas_m2[passer_slot, AREA],
        receiver_area_m2=kick.space.areas_m2[context.receiver_slot, AREA],
        team_area_m2=kick.space.team_areas_m2[0, AREA],
        passer_pressure=kick.space.pressure[passer_slot],
        supporting_players=kick.attacking[reachable_slots].sum(),
        receivable_pass_variation=float(np.mean(receivers == context.target_slot)),
    )


def _extract_reception_features(context: PassContext, *, include_all: bool) -> ReceptionFeatures:
    kick, arrival = context.kick, context.arrival
    features = _UNKNOWN_RECEPTION._replace(
        complete=context.is_complete, ends_possession=not context.is_complete
    )
    if arrival is None or cmath.isnan(arrival.ball):
        return features

    bypassed_count = broken_line_count = 0
    if context.is_complete:
        start_x = float(kick.xy[context.passer_slot, 0])
        end_x = arrival.ball.real
        opponent_xs = np.sort(kick.xy[~kick.attacking, 0]).tolist()
        bypassed_count = sum(start_x < x < end_x for x in opponent_xs)
        broken_line_count = count_lines_broken(opponent_xs, start_x, end_x)
    features = features._replace(
        ends_play=context.flight.receiver == NO_PLAYER,
        opponents_bypassed=bypassed_count,
        lines_broken=broken_line_count,
    )
    if include_all:
        features = _add_flight_features(features, context, arrival)
        features = _add_change_features(features, context, arrival)
    return features


def _add_flight_features(
    features: ReceptionFeatures, context: PassContext, arrival: OrientedFrame
) -> ReceptionFeatures:
    """Set the features of the ball's path, and of the players who could reach it."""
    kick = context.kick
    receiver_slot = context.receiver_slot
    start = complex(kick.positions[context.passer_slot])
    end = arrival.ball
    duration_s = (arrival.clock - kick.clock) / 1000
    speed_mps = max(1.0, abs(end - start) / duration_s)
    receiver_to_ball = end - kick.positions[receiver_slot]
    receiver_turn = receiver_to_ball * kick.velocities[receiver_slot].conjugate()
    velocities = np.where(np.isnan(kick.velocities), 0, kick.velocities)
    opponents = zip(
        kick.positions[~kick.attacking].tolist(), velocities[~kick.attacking].tolist(), strict=True
    )
    interceptor_count = sum(
        compute_interception_margin_m(position, velocity, start, end, speed_mps) < FOOT_REACH_M
        for position, velocity in opponents
    )
    receivers = _find_receivers(kick, context.passer_slot, np.array([speed_mps]), drag_per_s=0.0)
    return features._replace(
        receiver_x_m=end.real,
        receiver_y_m=end.imag,
        pass_distance_m=abs(end - start),
        pass_speed_mps=speed_mps,
        pass_angle_deg=_compute_angle_deg(end - start),
        receiver_angle_deg=_compute_angle_deg(receiver_turn),
        receiver_to_ball_m=abs(receiver_to_ball),
        reachable_angle_deg=(receivers == receiver_slot).sum() * 360 / DIRECTION_COUNT,
        opponents_to_receiver=interceptor_count,
    )


def _add_change_features(
    features: ReceptionFeatures, context: PassContext, arrival: OrientedFrame
) -> ReceptionFeatures:
    """Set the features that compare the reception with the kick."""
    kick = context.kick
    change = PositionFeatures(*(context.position_after - context.position_before))
    passer_area_m2, _ = _get_area_and_pressure(arrival, int(kick.players[context.passer_slot]))
    receiver_area_m2, receiver_pressure = _get_area_and_pressure(
        arrival, int(kick.players[context.receiver_slot])
    )
    team_area_m2 = arrival.space.team_areas_m2[0, AREA]
    return features._replace(
        opponents_to_goal_change=change.opponents_to_goal,
        opponents_to_goal_line_change=change.opponents_to_goal_line,
        teammates_behind_change=change.teammates_behind,
        passer_area_change_m2=passer_area_m2 - kick.space.areas_m2[context.passer_slot, AREA],
        receiver_area_change_m2=receiver_area_m2 - kick.space.areas_m2[context.receiver_slot, AREA],
        team_area_change_m2=team_area_m2 - kick.space.team_areas_m2[0, AREA],
        receiver_pressure=receiver_pressure,
        pressure_change=receiver_pressure - kick.space.pressure[context.passer_slot],
    )


def _find_receivers(
    kick: OrientedFrame, passer_slot: int, speeds_mps: FloatArray, drag_per_s: float
) -> IntArray:
    """Return the slot that reaches the ball first, for each speed and direction of a pass."""
    return find_receivers_by_speed(
        kick.xy, kick.velocity_xy, passer_slot, speeds_mps, drag_per_s, kick.space.view, kick.grid
    )


def _get_area_and_pressure(frame: OrientedFrame, player: int) -> tuple[float, float]:
    slot = frame.find_visible_slot(player)
    if slot == NO_PLAYER:
        return math.nan, math.nan
    return frame.space.areas_m2[slot, AREA], frame.space.pressure[slot]


def _compute_angle_deg(vector: complex) -> float:
    return math.degrees(cmath.phase(vector))
