"""A worker's Prometheus metrics. No label value comes from the input, so cardinality is fixed."""

from collections.abc import Iterable
from typing import Final, Literal, get_args

from prometheus_client import Counter, Gauge, Histogram

from touchline.streams.kafka.topics import InputRecord, OutputRecord
from touchline.streams.wire.results import decode_dead_letter

ErrorReason = Literal[
    "undecodable_batch", "offset_out_of_range", "invalid_checkpoint", "too_large", "internal"
]

MESSAGES: Final = Counter("touchline_messages", "Input messages processed", ["topic"])
REJECTS: Final = Counter("touchline_rejects", "Input messages refused", ["reason"])
LAG: Final = Gauge("touchline_lag_messages", "Input messages not yet processed", ["topic"])
OPEN_MATCHES: Final = Gauge("touchline_open_matches", "Matches that this worker holds")
PARTITIONS: Final = Gauge("touchline_partitions", "Partitions that this worker owns")
RESTORES: Final = Counter("touchline_restores", "Partitions taken over from their checkpoints")
SUSPENDED_PARTITIONS: Final = Gauge(
    "touchline_suspended_partitions", "Partitions that failed and wait to be restored again"
)
PARTITION_ERRORS: Final = Counter(
    "touchline_partition_errors", "Errors that were confined to one partition", ["reason"]
)
LATENCY: Final = Histogram(
    "touchline_latency_seconds",
    "Time from a message's publication until its results are queued for sending",
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
)

# Prometheus sees the first error as an increase only if the series was exported before it.
for _reason in get_args(ErrorReason):
    PARTITION_ERRORS.labels(_reason)


def count_error(reason: ErrorReason) -> None:
    PARTITION_ERRORS.labels(reason).inc()


def count_processed(batch: list[InputRecord], now_ms: int) -> None:
    if batch:
        MESSAGES.labels(batch[0].topic).inc(len(batch))
    for record in batch:
        LATENCY.observe(max(0, now_ms - record.published_ms) / 1000)


def count_rejects(output: Iterable[OutputRecord]) -> None:
    for message in output:
        if message.topic == "rejects" and message.value:
            REJECTS.labels(decode_dead_letter(message.value).reason).inc()
