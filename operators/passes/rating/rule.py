"""The rating scales, and the rule that rates passes when the model has no learned rater.

No human ratings of passes are public, so the default is a stated rule and not a classifier.
"""

from collections.abc import Mapping
from typing import Final

from touchline.operators.results import Rating

RATINGS: Final[tuple[Rating, ...]] = ("bad", "ok", "good")
# This maps the size of a scale to the names of its grades, from worst to best.
SCALES: Final[dict[int, tuple[str, ...]]] = {
    3: RATINGS,
    6: ("very_bad", "bad", "marginally_bad", "marginally_good", "good", "very_good"),
}
MIN_THREAT_GAIN: Final = 0.04  # A smaller rise in the probability of a shot does not count.
DIFFICULT_PASS_PROBABILITY: Final = 0.65  # A pass less likely to be completed is difficult.


def convert_grade_to_rating(grade: int, scale: int) -> Rating:
    return RATINGS[grade * len(RATINGS) // scale]


def apply_rating_rule(features: Mapping[str, float]) -> tuple[Rating, float]:
    """Return the rating of a pass, and its margin to the next rating in units of threat.

    A completed pass is good if it gains threat, or is difficult and loses none. Otherwise it is ok.
    A failed pass is ok if it aimed to gain threat and the gain was worth the risk. Otherwise it is
    bad.
    """
    probability = features["completion_probability"]
    threat_before = features["threat_before"]
    threat_after = features["threat_after"]
    threat_gain = threat_after - threat_before
    if features["complete"]:
        required_gain = 0 if probability < DIFFICULT_PASS_PROBABILITY else MIN_THREAT_GAIN
        margin = round(threat_gain - required_gain, 4)
        return "good" if margin >= 0 else "ok", abs(margin)
    expected_gain = probability * threat_after - threat_before
    margin = round(min(threat_gain - MIN_THREAT_GAIN, expected_gain), 4)
    return "ok" if margin >= 0 else "bad", abs(margin)
