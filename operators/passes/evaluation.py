"""Measures one flight, predicts its risk and reward, and rates it, in that order."""

import math
from typing import Final, NamedTuple

import numpy as np

from touchline.operators.frame_buffer import FrameBuffer
from touchline.operators.match import NO_PLAYER
from touchline.operators.passes.features.context import build_pass_context
from touchline.operators.passes.features.extraction import extract_features
from touchline.operators.passes.features.frame_view import OrientedFrame
from touchline.operators.passes.features.schema import PassOptionFeatures, PositionFeatures
from touchline.operators.passes.model import PassModel, RiskAndReward
from touchline.operators.passes.rating.predict import (
    RatingPrediction,
    find_better_option,
    predict_rating,
)
from touchline.operators.passes.touch_detection import Flight
from touchline.operators.results import Alternative, UnratedReason

_OFFSIDE_COLUMN: Final = PassOptionFeatures._fields.index("past_offside_line_m")
_TO_GOAL_COLUMN: Final = PositionFeatures._fields.index("to_goal_m")


class PassEvaluation(NamedTuple):
    """The part of a `Pass` that follows from its features and its model."""

    gain_m: float
    target_id: str
    better_option_id: str | None
    options: tuple[Alternative, ...]
    features: dict[str, float]  # This holds the known features of a final pass, and is else empty.
    risk_and_reward: RiskAndReward
    prediction: RatingPrediction


def evaluate_pass(
    frame_buffer: FrameBuffer,
    flight: Flight,
    model: PassModel,
    *,
    is_complete: bool,
    context_end_clock: int | None,
) -> PassEvaluation | UnratedReason:
    """Evaluate a pass, or return the reason why that is impossible.

    `context_end_clock` is None until the frames up to it are stored and the pass is final.
    """
    kick = OrientedFrame(frame_buffer, flight.kick_row, flight.passer)
    if kick.find_visible_slot(flight.passer) == NO_PLAYER:
        return "passer_unseen"
    context = build_pass_context(frame_buffer, flight, kick, is_complete=is_complete)
    if context is None:
        return "target_unknown"
    is_final = context_end_clock is not None

    features = extract_features(
        frame_buffer, context, context_end_clock, include_all=is_final or model.rater is not None
    )

    options, target = context.option_features, context.target_slot
    before, after = context.position_before, context.position_after
    (risk_and_reward_row,) = model.predict_risk_and_reward(
        options[[target]], before[None], after[None], np.array([is_complete])
    )
    risk_and_reward = RiskAndReward(*risk_and_reward_row.tolist())
    probabilities = model.predict_completion(options).round(4)
    threats = model.predict_threat(kick.position_features).round(4)
    is_onside = options[:, _OFFSIDE_COLUMN] <= 0
    better_slot = find_better_option(probabilities, threats, is_onside, target)

    prediction = predict_rating(
        features | risk_and_reward._asdict() | {"has_better_option": better_slot != NO_PLAYER},
        model.rater,
    )

    player_ids = [frame_buffer.roster.ids[player] for player in kick.players.tolist()]
    alternatives = map(
        Alternative, player_ids, probabilities.tolist(), threats.tolist(), strict=True
    )
    return PassEvaluation(
        gain_m=round(float(before[_TO_GOAL_COLUMN] - after[_TO_GOAL_COLUMN]), 2),
        target_id=player_ids[target],
        better_option_id=None if better_slot == NO_PLAYER else player_ids[better_slot],
        options=tuple(
            option for option in alternatives if not math.isnan(option.completion_probability)
        ),
        features=_drop_unknown_features(features) if is_final else {},
        risk_and_reward=risk_and_reward,
        prediction=prediction,
    )


def _drop_unknown_features(features: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in features.items() if not math.isnan(value)}
