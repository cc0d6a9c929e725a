"""Lists the phrases that graphics show, and applies the operator's translations to them.

Each phrase is its own translation key, in which {n} stands for a number.
"""

import re
from collections.abc import Mapping
from typing import Final

from touchline.operators.passes.rating.explanations import ReasonTemplate

PHRASES: Final = (
    *("Space control", "Pressure on the ball", "Open lanes", "Formations"),
    *("Change of shape", "Last five minutes", "Space", "Possession", "Best passers"),
    *("Good passes", "Most pressed", "Chance of completion"),
    *("Good pass", "OK pass", "Bad pass", "Freeze frame", "Replay"),
    *("Simulated match", "Ball estimated"),
    *map(str, ReasonTemplate),
)
RATING_PHRASES: Final = {"good": "Good pass", "ok": "OK pass", "bad": "Bad pass"}


def translate_phrase(text: str, translations: Mapping[str, str]) -> str:
    """Translate `text`, and keep the number in it. A phrase with no translation is unchanged."""
    number = re.search(r"\d+", text)
    phrase = text.replace(number[0], "{n}") if number else text
    return translations.get(phrase, phrase).replace("{n}", number[0] if number else "")
