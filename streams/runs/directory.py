"""Maps recent runs to the partitions that hold them. Each partition has a copy."""

from collections.abc import Iterable
from typing import Final

from msgspec import Struct

MAX_ENTRIES: Final = 1500  # With the longest keys, a manifest still fits in one message.
CLOCK_TOLERANCE_MS: Final = 2000
MAX_RUN_AGE_MS: Final = 3 * 3600 * 1000


class DirectoryEntry(Struct, frozen=True, array_like=True):
    key: bytes
    number: int
    # Results are stamped with the rank. It exceeds `number` only after a feed's clock was set back.
    rank: int
    partition: int
    epoch: int = 0
    started_ms: int = 0

    @property
    def precedence(self) -> tuple[int, int, int]:
        """If two partitions open one run at once, the one whose results are stamped higher wins."""
        return self.rank, self.epoch, -self.partition

    def is_replaced_by(self, number: int, published_ms: int) -> bool:
        """Return whether run `number`, which sent a message at `published_ms`, is the newer run.

        Feeds number their runs by the wall clock. A lower number is therefore newer if it is a
        recent time while this run's number is still in the future.
        """
        latest_ms = published_ms + CLOCK_TOLERANCE_MS
        is_clock_corrected = published_ms - MAX_RUN_AGE_MS < number <= latest_ms < self.number
        return number > self.number or is_clock_corrected


class RunDirectory:
    """The least recently used entry is evicted first."""

    def __init__(self, entries: Iterable[DirectoryEntry] = ()) -> None:
        self._entries: dict[tuple[bytes, int], DirectoryEntry] = {}
        self._newest: dict[bytes, DirectoryEntry] = {}
        for entry in entries:
            self.put_entry(entry)

    def get_entry(self, key: bytes, number: int) -> DirectoryEntry | None:
        entry = self._entries.pop((key, number), None)
        if entry:
            self._entries[key, number] = entry
        return entry

    def get_newest_entry(self, key: bytes) -> DirectoryEntry | None:
        return self._newest.get(key)

    def put_entry(self, entry: DirectoryEntry) -> bool:
        """Store `entry` and return True, unless the stored one for its run takes precedence."""
        current = self.get_entry(entry.key, entry.number)
        if current and current.precedence >= entry.precedence:
            return False
        self._entries[entry.key, entry.number] = entry
        if entry.precedence >= self._newest.get(entry.key, entry).precedence:
            self._newest[entry.key] = entry
        if len(self._entries) > MAX_ENTRIES:
            oldest = self._entries.pop(next(iter(self._entries)))
            if self._newest.get(oldest.key) is oldest:
                del self._newest[oldest.key]
        return True

    def list_entries(self) -> list[DirectoryEntry]:
        return list(self._entries.values())
