"""A match's status and event results as a reader must see them, whatever was repeated or late."""

from collections import defaultdict
from typing import Any

from touchline.operators.engine import EventUpdate
from touchline.operators.results import EventResult, Pass
from touchline.streams.wire.results import MatchStatus, ResultVersion, get_operator_kind


class MatchView:
    """`stamp` is the version of `status`."""

    def __init__(self) -> None:
        self.status: MatchStatus | None = None
        self.stamp = ResultVersion(-1, -1, -1, 0)
        self._updates = defaultdict[str, dict[str, tuple[ResultVersion, EventUpdate]]](dict)
        self._sorted_results: dict[str, list[Any]] = {}

    @property
    def passes(self) -> list[Pass]:
        return self.list_results("pass")

    def list_results(self, kind: str) -> list[Any]:
        """Return the present run's results of one kind, in the order of the match."""
        if kind not in self._sorted_results:
            results = [
                update
                for version, update in self._updates[kind].values()
                if isinstance(update, EventResult) and version.run == self.stamp.run
            ]
            self._sorted_results[kind] = sorted(results, key=lambda result: result.sort_key)
        return self._sorted_results[kind]

    def apply(self, version: ResultVersion, update: EventUpdate | MatchStatus) -> bool:
        """Return whether `update` has changed the view."""
        if isinstance(update, MatchStatus):
            return self._apply_status(version, update)
        kind = get_operator_kind(update)
        previous = self._updates[kind].get(update.key)
        if version < self.stamp[:2] or (previous and version <= previous[0]):
            return False
        self._updates[kind][update.key] = version, update
        self._sorted_results.pop(kind, None)
        return previous is None or previous[1] != update

    def _apply_status(self, version: ResultVersion, status: MatchStatus) -> bool:
        """Drop the results of earlier runs and epochs, since those that hold were sent again."""
        if version <= self.stamp:
            return False
        self.status = status
        self.stamp = version
        for kind, updates in self._updates.items():
            self._updates[kind] = {
                key: entry for key, entry in updates.items() if entry[0] >= version[:2]
            }
        self._sorted_results.clear()
        return True
