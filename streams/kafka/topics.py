"""Declares the topics. Their key is the match id, and a run has one partition number in all."""

import re
from dataclasses import dataclass, field
from typing import Any, Final, Literal, NamedTuple

from touchline.operators.errors import InputError
from touchline.streams.kafka.security import HOST_PATTERN, Security

Topic = Literal[
    "frames", "events", "frame-results", "match-results", "checkpoints", "rejects", "models"
]
INPUTS: Final[tuple[Topic, Topic]] = ("frames", "events")
RESULTS: Final[tuple[Topic, Topic]] = ("frame-results", "match-results")
DEFAULT_PARTITION_COUNT: Final = 12

_COMMON_CONFIG: Final = {
    "retention.bytes": "-1",
    "unclean.leader.election.enable": "false",
    "max.message.bytes": "1048588",
    # LogAppendTime would make the delayed frames of a feed that sends no header look current.
    "message.timestamp.type": "CreateTime",
}
_WEEK_RETENTION_CONFIG: Final = _COMMON_CONFIG | {
    "cleanup.policy": "delete",
    "retention.ms": str(7 * 24 * 3600_000),
}
# Results are never compacted: that would keep the last write, and not the highest version.
CONFIGS: Final[dict[Topic, dict[str, str]]] = {
    **dict.fromkeys((*INPUTS, *RESULTS), _WEEK_RETENTION_CONFIG),
    "rejects": _WEEK_RETENTION_CONFIG,
    "models": _WEEK_RETENTION_CONFIG | {"retention.ms": "-1"},
    # A restore reads the whole partition, so obsolete records must be compacted soon.
    "checkpoints": _COMMON_CONFIG
    | {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0.1", "segment.ms": "600000"},
}
ALL_TOPICS: Final = tuple(CONFIGS)


class InputRecord(NamedTuple):
    topic: Topic
    offset: int
    published_ms: int
    key: bytes
    value: bytes


class OutputRecord(NamedTuple):
    topic: Topic
    key: bytes
    value: bytes | None  # None deletes the key from a compacted topic.
    partition: int | None = None  # It overrides the partition that the sender is given.
    published_ms: int | None = None  # It overrides the publish time that the sender is given.


@dataclass(frozen=True)
class KafkaConfig:
    """The brokers' addresses, the prefix of the topics and group, and the security settings."""

    address: str = "127.0.0.1:9092"
    prefix: str = "touchline"
    security: Security = field(default_factory=Security.from_environment)

    def __post_init__(self) -> None:
        for server in self.servers:
            match = re.fullmatch(rf"{HOST_PATTERN}:(\d+)", server)
            if not match or int(match[1]) > 65535:
                raise InputError(f"a broker's address is HOST:PORT, not {server!r}")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise InputError(f"a prefix is letters, digits, '.', '_' and '-', not {self.prefix!r}")

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.address.split(",")]

    @property
    def options(self) -> dict[str, Any]:
        """These are keyword arguments for any of aiokafka's clients."""
        return {"bootstrap_servers": self.servers, **self.security.options}

    def get_topic_name(self, topic: Topic) -> str:
        return f"{self.prefix}.{topic}"

    def parse_topic_name(self, name: str) -> Topic:
        return next(topic for topic in CONFIGS if self.get_topic_name(topic) == name)
