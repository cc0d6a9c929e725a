"""The criteria that the segments of a sequence can fulfil."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

States = Sequence[Any]


@dataclass(frozen=True)
class Criterion:
    """A condition that the segments in one node of a flow diagram must fulfil.

    Parameters
    ----------
    name : hashable
        The label of the nodes that use this criterion.
    test : callable
        The predicate. It receives a segment, which is a list of consecutive states.
    monotone : bool, default False
        Whether an input that passes `test` still passes when segments are shortened or removed.
        Monotone criteria allow much faster methods.
    joint : bool, default False
        Whether `test` instead receives the list of all the segments in a node.

    Examples
    --------
    >>> import touchline
    >>> slow = touchline.Criterion("slow", lambda speeds: max(speeds) < 4, monotone=True)
    >>> fast = touchline.Criterion("fast", lambda speeds: min(speeds) >= 4, monotone=True)
    >>> touchline.flow_diagram([[1, 2, 7], [3, 6, 8]], criteria=[slow, fast]).nodes
    ['slow', 'fast']
    """

    name: Hashable
    test: Callable[[Any], object]
    monotone: bool = False
    joint: bool = False


def build_membership_criteria(names: Iterable[Hashable]) -> list[Criterion]:
    """Return a criterion for each name, for states that are sets of names."""
    return [Criterion(name, partial(_is_in_every_state, name), monotone=True) for name in names]


def _is_in_every_state(name: Hashable, segment: States) -> bool:
    return all(name in state for state in segment)
