"""The errors that a user can correct, as opposed to bugs."""

from collections.abc import Collection


class TouchlineError(Exception):
    """An error whose message names the cause in one line.

    Examples
    --------
    >>> import touchline
    >>> issubclass(touchline.InputError, touchline.TouchlineError)
    True
    """


class InputError(TouchlineError, ValueError):
    """A file or an argument that cannot be used. It is a `TouchlineError` and a `ValueError`.

    Examples
    --------
    >>> import touchline
    >>> try:
    ...     touchline.load("no-such-match")
    ... except touchline.InputError as error:
    ...     print(error)
    no directory no-such-match
    """


class RejectedError(InputError):
    """A message that was refused, which leaves its match as it was.

    `reason` is one of a few fixed words, so that it can label a metric.
    """

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def check_choice(parameter: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"the {parameter} is one of {', '.join(choices)}, not {value!r}")
