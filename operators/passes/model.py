"""The pass model, stored as plain numbers so that it depends on no library's version."""

from functools import cache
from importlib import resources
from typing import Final, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from touchline.operators.array_types import BoolArray, FloatArray
from touchline.operators.errors import InputError
from touchline.operators.match import Id
from touchline.operators.passes.additive_model import AdditiveLogistic
from touchline.operators.passes.features.geometry import compute_option_features, to_complex
from touchline.operators.passes.features.schema import (
    FEATURES,
    PassOptionFeatures,
    PositionFeatures,
)
from touchline.operators.passes.rating.classifiers import Rater
from touchline.operators.validation import validate_snapshot


class RiskAndReward(NamedTuple):
    """The completion and threat models' predictions for a pass, which are inputs to its rating."""

    completion_probability: float
    threat_before: float
    threat_after: float
    value_added: float


RISK_AND_REWARD_FIELDS: Final[tuple[str, ...]] = RiskAndReward._fields
RATER_INPUTS: Final = (
    *(feature.name for feature in FEATURES if feature.kind != "identifier"),
    *RISK_AND_REWARD_FIELDS,
)


class PassModel(Struct, frozen=True):
    """The content of `model.json`. The field names are part of that format."""

    format: Literal[1]
    id: Id
    completion: AdditiveLogistic  # This predicts that a pass reaches its target.
    threat: AdditiveLogistic  # This predicts that possession in a position leads to a shot.
    card: dict[str, str | int | float]  # The model card describes the training data and scores.
    rater: Rater | None = None  # Without a rater, `apply_rating_rule` rates the passes.

    def __post_init__(self) -> None:
        unknown_names = self.completion.curves.keys() - set(PassOptionFeatures._fields)
        unknown_names |= self.threat.curves.keys() - set(PositionFeatures._fields)
        if unknown_names:
            raise ValueError(f"the model needs an unknown feature, {min(unknown_names)!r}")
        if self.rater is not None:
            _validate_rater(self.rater)

    def predict_completion(self, options: FloatArray) -> FloatArray:
        """Return the completion probability for each row of `PassOptionFeatures`, or NaN."""
        probabilities = self.completion.predict_probability(options, PassOptionFeatures._fields)
        return np.where(np.isnan(options[:, 0]), np.nan, probabilities)

    def predict_threat(self, positions: FloatArray) -> FloatArray:
        """Return the probability of a shot for each row of `PositionFeatures`."""
        return self.threat.predict_probability(positions, PositionFeatures._fields)

    def predict_risk_and_reward(
        self, options: FloatArray, before: FloatArray, after: FloatArray, complete: BoolArray
    ) -> FloatArray:
        """Return one row of `RiskAndReward` for each pass.

        The values are rounded, so that the rating rule can be checked against a result table.
        """
        threat_before = self.predict_threat(before).round(4)
        threat_after = self.predict_threat(after).round(4)
        # A failed pass retains no threat. Unlike `np.where`, the product keeps NaN as unknown.
        value_added = threat_after * complete - threat_before
        return np.column_stack(
            (self.predict_completion(options), threat_before, threat_after, value_added)
        ).round(4)


def _validate_rater(rater: Rater) -> None:
    """Score one dummy pass, so that inconsistent arrays fail on loading and not in a match."""
    try:
        scores = rater.form.compute_scores(rater.inputs.transform(dict.fromkeys(RATER_INPUTS, 0.0)))
    except (LookupError, ValueError) as error:
        raise ValueError(f"the model's rater cannot score a pass: {error!r}") from error
    if scores.shape != (1, len(rater.grades)) or max(rater.grades) >= rater.scale:
        raise ValueError(
            "the model's rater needs one score for each grade, and grades below its scale; "
            f"got {scores.size} scores, grades={rater.grades}, scale={rater.scale}"
        )


@cache
def load_default_model() -> PassModel:
    encoded = (resources.files(__package__) / "default_model.json").read_bytes()
    return msgspec.json.decode(encoded, type=PassModel)


def completion_probability(
    xy: FloatArray,
    velocity: FloatArray,
    attacking: BoolArray,
    passer: int,
    *,
    pitch: tuple[float, float] = (105, 68),
) -> FloatArray:
    """Predict, for each team-mate, the probability that a pass to them now is completed.

    The prediction comes from the default model. The passer's team must attack toward +x.

    Parameters
    ----------
    xy : array_like of float, shape (n, 2)
        The players' positions in metres from the centre spot. NaN marks an unseen player.
    velocity : array_like of float, shape (n, 2)
        The players' velocities in m/s. A player whose velocity is NaN counts as stationary.
    attacking : array_like of bool, shape (n,)
        True for the players of the passer's team.
    passer : int
        The index in `xy` of the player who has the ball.
    pitch : tuple of float, default (105, 68)
        The length and width of the pitch in metres.

    Returns
    -------
    numpy.ndarray of float, shape (n,)
        Probabilities from 0 to 1, with NaN for the passer, opponents and unseen players.

    Raises
    ------
    InputError
        If the shapes disagree, a coordinate exceeds 200 m, or `passer` is not an attacker.

    Examples
    --------
    The passer has two team-mates 15 m away. An opponent blocks the lane to the first.

    >>> import touchline
    >>> xy = [(0, 0), (15, 0), (0, 15), (10, 0.3)]
    >>> attacking = [True, True, True, False]
    >>> probabilities = touchline.completion_probability(xy, [(0, 0)] * 4, attacking, passer=0)
    >>> probabilities.round(2).tolist()
    [nan, 0.7, 0.99, nan]
    """
    xy, velocity = validate_snapshot(xy, velocity)
    attacking = np.array(attacking, dtype=np.bool_)
    if attacking.shape != (len(xy),):
        raise InputError(f"`attacking` must have shape {(len(xy),)}; got {attacking.shape}")
    if not (0 <= passer < len(xy) and attacking[passer]):
        raise InputError(f"`passer` must be the index of an attacking player; got {passer}")
    pitch_size_m = (float(pitch[0]), float(pitch[1]))
    options = compute_option_features(
        to_complex(xy), to_complex(velocity), attacking, int(passer), pitch_size_m
    )
    return load_default_model().predict_completion(options)
