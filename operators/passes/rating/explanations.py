"""Explains the rating of a pass in football's terms. Each reason is a true statement about it."""

from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum, StrEnum
from typing import Final, NamedTuple

from touchline.operators.passes.rating.rule import DIFFICULT_PASS_PROBABILITY, MIN_THREAT_GAIN
from touchline.operators.results import Rating

MAX_SUPPORTING_REASONS: Final = 2
EASY_PASS_PROBABILITY: Final = 0.88
MARKED_DISTANCE_M: Final = 2.5
UNMARKED_DISTANCE_M: Final = 8.0
MIN_REPORTED_GAIN_M: Final = 5
MIN_REPORTED_BYPASSED_COUNT: Final = 3


class ReasonTemplate(StrEnum):
    """The published texts of the reasons, which are also the keys of their translations."""

    GAINED_DISTANCE = "gained {n} m"
    KEPT_POSSESSION = "kept the ball"
    WENT_BACKWARD = "went back to keep the ball"
    WENT_OUT = "did not stay in play"
    LOST_POSSESSION = "gave the ball away"
    RAISED_THREAT = "made a shot likelier"
    AIMED_FOR_THREAT = "aimed for a dangerous spot"
    LOWERED_THREAT = "took the sting out of the attack"
    LOW_REWARD = "little to gain"
    BROKE_LINE = "broke a line"
    BROKE_LINES = "broke {n} lines"
    BYPASSED_OPPONENTS = "took {n} opponents out"
    HAD_BETTER_OPTION = "a better pass was on"
    UNDER_PRESSURE = "played under pressure"
    RECEIVER_UNMARKED = "found a team-mate in space"
    RECEIVER_MARKED = "to a tightly marked team-mate"
    NOT_CONTROLLED = "the receiver could not keep it"
    DIFFICULT = "a difficult ball"
    EASY = "a simple ball"
    RISKY = "a ball with some risk"

    def format_number(self, number: float) -> str:
        return self.format(n=f"{number:.0f}")


class Polarity(IntEnum):
    """Whether a reason counts for or against the pass."""

    NEGATIVE = -1
    NEUTRAL = 0
    POSITIVE = 1


class Reason(NamedTuple):
    text: str
    polarity: Polarity
    feature_name: str


def explain_rating(
    features: Mapping[str, float],
    rating: Rating,
    compute_importances: Callable[[list[str]], list[float]] | None = None,
) -> tuple[str, ...]:
    """Return the outcome of the pass, followed by the reasons that best support `rating`.

    `compute_importances` maps feature names to their importance for a learned rating. It orders
    reasons of equal polarity, which otherwise keep a fixed order.
    """
    reasons = list(_iterate_reasons(features))
    if compute_importances is None:
        importances = [0.0] * len(reasons)
    else:
        importances = compute_importances([reason.feature_name for reason in reasons])
    polarity = _get_supporting_polarity(rating, is_complete=bool(features["complete"]))
    ranking = sorted(
        range(len(reasons)),
        key=lambda index: (-polarity * reasons[index].polarity, -importances[index]),
    )
    supporting_texts = (reasons[index].text for index in ranking[:MAX_SUPPORTING_REASONS])
    return tuple(map(str, (_describe_outcome(features), *supporting_texts)))


def _get_supporting_polarity(rating: Rating, *, is_complete: bool) -> Polarity:
    if rating == "bad":
        return Polarity.NEGATIVE
    if rating == "ok" and is_complete:
        return Polarity.NEUTRAL
    return Polarity.POSITIVE


def _describe_outcome(features: Mapping[str, float]) -> str:
    if not features["complete"]:
        went_out = features["ends_play"] == 1
        return ReasonTemplate.WENT_OUT if went_out else ReasonTemplate.LOST_POSSESSION
    gain_m = features["before_to_goal_m"] - features["after_to_goal_m"]
    if gain_m >= MIN_REPORTED_GAIN_M:
        return ReasonTemplate.GAINED_DISTANCE.format_number(gain_m)
    if gain_m <= -MIN_REPORTED_GAIN_M:
        return ReasonTemplate.WENT_BACKWARD
    return ReasonTemplate.KEPT_POSSESSION


def _iterate_reasons(features: Mapping[str, float]) -> Iterator[Reason]:
    """Yield at least one reason. A comparison with NaN is false, so nothing unknown is claimed."""
    is_complete = bool(features["complete"])
    threat_gain = features["threat_after"] - features["threat_before"]
    if threat_gain >= MIN_THREAT_GAIN:
        template = ReasonTemplate.RAISED_THREAT if is_complete else ReasonTemplate.AIMED_FOR_THREAT
        yield Reason(template, Polarity.POSITIVE, "threat_after")
    elif not is_complete:
        yield Reason(ReasonTemplate.LOW_REWARD, Polarity.NEGATIVE, "threat_after")
    elif threat_gain <= -MIN_THREAT_GAIN:
        yield Reason(ReasonTemplate.LOWERED_THREAT, Polarity.NEGATIVE, "value_added")

    if (line_count := features["lines_broken"]) >= 1:
        template = ReasonTemplate.BROKE_LINE if line_count == 1 else ReasonTemplate.BROKE_LINES
        yield Reason(template.format_number(line_count), Polarity.POSITIVE, "lines_broken")
    if (bypassed_count := features["opponents_bypassed"]) >= MIN_REPORTED_BYPASSED_COUNT:
        text = ReasonTemplate.BYPASSED_OPPONENTS.format_number(bypassed_count)
        yield Reason(text, Polarity.POSITIVE, "opponents_bypassed")
    if features["has_better_option"]:
        yield Reason(ReasonTemplate.HAD_BETTER_OPTION, Polarity.NEGATIVE, "value_added")
    if features["passer_space_m"] < MARKED_DISTANCE_M:
        yield Reason(ReasonTemplate.UNDER_PRESSURE, Polarity.POSITIVE, "passer_space_m")
    if is_complete and features["after_space_m"] > UNMARKED_DISTANCE_M:
        yield Reason(ReasonTemplate.RECEIVER_UNMARKED, Polarity.POSITIVE, "after_space_m")
    if features["after_space_m"] < MARKED_DISTANCE_M:
        yield Reason(ReasonTemplate.RECEIVER_MARKED, Polarity.NEGATIVE, "after_space_m")
    if is_complete and features["controlled_by_receiver"] == 0:
        yield Reason(ReasonTemplate.NOT_CONTROLLED, Polarity.NEGATIVE, "controlled_by_receiver")

    probability = features["completion_probability"]
    if probability < DIFFICULT_PASS_PROBABILITY:
        is_justified = is_complete or threat_gain >= MIN_THREAT_GAIN
        polarity = Polarity.POSITIVE if is_justified else Polarity.NEGATIVE
        yield Reason(ReasonTemplate.DIFFICULT, polarity, "completion_probability")
    elif probability >= EASY_PASS_PROBABILITY:
        polarity = Polarity.NEUTRAL if is_complete else Polarity.NEGATIVE
        yield Reason(ReasonTemplate.EASY, polarity, "completion_probability")
    else:
        yield Reason(ReasonTemplate.RISKY, Polarity.NEUTRAL, "completion_probability")
