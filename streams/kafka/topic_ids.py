"""Reads the IDs and partition counts of topics. It needs only the Describe ACL on them.

A topic that is deleted and created again gets a new ID. Metadata version 10 (Kafka 2.8) is the
first to report it, and aiokafka implements versions up to 5, so version 10 is declared here.
"""

from collections.abc import Collection
from typing import Any, Final, NamedTuple

from aiokafka import errors
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
)

from touchline.streams.kafka.topics import KafkaConfig, Topic

type TopicId = tuple[int, int]

NO_TOPIC_ID: Final[TopicId] = (0, 0)  # A broker before Kafka 2.8 reports no ID.
_STRING: Final = CompactString("utf-8")
_UUID: Final = Schema(("high", Int64), ("low", Int64))


class TopicMetadata(NamedTuple):
    id: TopicId
    partition_count: int


async def fetch_topic_metadata(
    client: AIOKafkaClient, cluster: KafkaConfig, topics: Collection[Topic]
) -> dict[Topic, TopicMetadata]:
    """Return the metadata of those of `topics` that exist, without creating any."""
    request = _MetadataRequest([cluster.get_topic_name(topic) for topic in topics])
    response = await client.send(client.get_random_node(), request)
    metadata = {}
    for entry in response.to_object()["topics"]:
        error = errors.for_code(entry["error_code"])
        if error is errors.NoError:
            topic_id = tuple(entry["id"].values()) if "id" in entry else NO_TOPIC_ID
            topic = cluster.parse_topic_name(entry["topic"])
            metadata[topic] = TopicMetadata(topic_id, len(entry["partitions"]))
        elif error is not errors.UnknownTopicOrPartitionError:
            raise error(entry["topic"])
    return metadata


class _ResponseV10(Response):  # type: ignore[misc]
    API_KEY = 3
    API_VERSION = 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        (
            "brokers",
            CompactArray(
                ("node_id", Int32),
                ("host", _STRING),
                ("port", Int32),
                ("rack", _STRING),
                tagged_fields=(),
            ),
        ),
        ("cluster_id", _STRING),
        ("controller_id", Int32),
        (
            "topics",
            CompactArray(
                ("error_code", Int16),
                ("topic", _STRING),
                ("id", _UUID),
                ("is_internal", Boolean),
                (
                    "partitions",
                    CompactArray(
                        ("error_code", Int16),
                        ("partition", Int32),
                        ("leader", Int32),
                        ("leader_epoch", Int32),
                        ("replicas", CompactArray(Int32)),
                        ("isr", CompactArray(Int32)),
                        ("offline_replicas", CompactArray(Int32)),
                        tagged_fields=(),
                    ),
                ),
                ("topic_authorized_operations", Int32),
                tagged_fields=(),
            ),
        ),
        ("cluster_authorized_operations", Int32),
        tagged_fields=(),
    )


class _RequestV10(RequestStruct):  # type: ignore[misc]
    API_KEY = 3
    API_VERSION = 10
    RESPONSE_TYPE = _ResponseV10
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _UUID), ("name", _STRING), tagged_fields=())),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        tagged_fields=(),
    )


class _MetadataRequest(Request[MetadataRequest_v4 | _RequestV10]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def build(self, request_struct_class: Any) -> Any:
        if request_struct_class is _RequestV10:
            return _RequestV10([(NO_TOPIC_ID, name) for name in self._names], False, False, False)
        return request_struct_class(self._names, False)
