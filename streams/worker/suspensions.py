"""Tracks which partitions have failed, and when each is due to be restored again."""

import logging
import time
from dataclasses import dataclass, field
from typing import Final

from aiokafka.errors import (
    KafkaError,
    MessageSizeTooLargeError,
    OffsetOutOfRangeError,
    RecordListTooLargeError,
)

from touchline.streams.worker import metrics

MIN_BACKOFF_S: Final = 1.0
MAX_BACKOFF_S: Final = 15.0
RECOVERED_AFTER_S: Final = 60.0  # A failure after so long without one is a new incident.
_REASONS: Final[dict[type, metrics.ErrorReason]] = {
    MessageSizeTooLargeError: "too_large",
    RecordListTooLargeError: "too_large",
    OffsetOutOfRangeError: "offset_out_of_range",
}

logger = logging.getLogger(__name__)


@dataclass
class _Incident:
    retry_time_s: float = 0.0
    backoff_s: float = MIN_BACKOFF_S
    logged_errors: set[type] = field(default_factory=set)


class Suspensions:
    def __init__(self) -> None:
        self.partitions: set[int] = set()
        self._incidents: dict[int, _Incident] = {}

    def add_failure(self, partition: int, error: Exception) -> None:
        """Count every failure, and log each type of error once in an incident."""
        now_s = time.monotonic()
        incident = self._incidents.get(partition)
        if incident is None or now_s > incident.retry_time_s + RECOVERED_AFTER_S:
            incident = self._incidents[partition] = _Incident()
        incident.retry_time_s = now_s + incident.backoff_s
        incident.backoff_s = min(2 * incident.backoff_s, MAX_BACKOFF_S)
        self.partitions.add(partition)
        reason = _REASONS.get(type(error), "internal")
        metrics.count_error(reason)
        if type(error) not in incident.logged_errors:
            incident.logged_errors.add(type(error))
            logger.error(
                "partition %d is suspended, and will be retried from its checkpoint: %r%s",
                partition,
                error,
                ": raise max.message.bytes of the topics" if reason == "too_large" else "",
                exc_info=None if isinstance(error, KafkaError) else error,
            )

    def has_failed(self, partition: int) -> bool:
        return partition in self._incidents

    def is_due(self, partition: int) -> bool:
        is_suspended = partition in self.partitions
        return is_suspended and self._incidents[partition].retry_time_s <= time.monotonic()
