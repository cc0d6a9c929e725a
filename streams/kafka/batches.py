"""Makes aiokafka's consumers skip a record batch that they cannot decode.

By default aiokafka raises from the fetch, drops what that fetch had read from other partitions,
and meets the same batch again after a restart.
"""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords

logger = logging.getLogger(__name__)


class _BatchIterator:
    """Wraps aiokafka's `MemoryRecords`, and remembers the batch that is being decoded."""

    def __init__(self, records: Any) -> None:
        self._records = records
        self.has_next = records.has_next
        self.current: Any = None

    def next_batch(self) -> Any:
        self.current = None
        self.current = self._records.next_batch()
        return self.current


def ensure_batches_are_skipped() -> None:
    if fetcher.PartitionRecords is PartitionRecords:
        skip_undecodable_batches()


def skip_undecodable_batches(on_skip: Callable[[], None] = lambda: None) -> None:
    """Apply to every consumer of this process. Each batch is logged and reported once."""

    @lru_cache(maxsize=1024)
    def report_batch(topic_partition: TopicPartition, first: int, last: int, cause: str) -> None:
        message = "%s partition %d: skipping offsets %d to %d, which cannot be decoded: %s"
        logger.error(message, *topic_partition, first, last, cause)
        on_skip()

    class SkippingRecords(PartitionRecords):  # type: ignore[misc]
        _records: Any
        next_fetch_offset: int

        def _unpack_records(self) -> Iterator[Any]:
            self._records = batches = _BatchIterator(self._records)
            try:
                yield from super()._unpack_records()
            except Exception as error:
                # The next fetch starts after this batch, or after one offset if it has no header.
                first = self.next_fetch_offset
                self.next_fetch_offset = max(first + 1, getattr(batches.current, "next_offset", 0))
                report_batch(self._tp, first, self.next_fetch_offset - 1, repr(error))

    fetcher.PartitionRecords = SkippingRecords
