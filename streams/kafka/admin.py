"""Connects to a cluster, creates and checks its topics, and describes the workers' group."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Final, NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewPartitions
from aiokafka.conn import create_conn
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.protocol.metadata import MetadataRequest

from touchline.operators.errors import TouchlineError
from touchline.streams.kafka.clients import TopicAccessError
from touchline.streams.kafka.oauth import TokenError
from touchline.streams.kafka.topic_configs import check_configs, create_with_accepted_configs
from touchline.streams.kafka.topics import ALL_TOPICS, DEFAULT_PARTITION_COUNT, KafkaConfig, Topic

MAX_REPLICAS: Final = 3
_TIMEOUT_MS: Final = 10_000
_MAX_ATTEMPTS: Final = 30
_RETRY_INTERVAL_S: Final = 0.5
_METADATA_POLL_INTERVAL_S: Final = 0.05
_METADATA_POLL_COUNT: Final = round(_TIMEOUT_MS / 1000 / _METADATA_POLL_INTERVAL_S)
_LOG_INTERVAL_S: Final = 30.0

logger = logging.getLogger(__name__)


class NoBrokerError(TouchlineError):
    """No broker is usable at present, so a service should retry."""


class PartitionCountMismatchError(TouchlineError):
    """The topics have different partition counts, as they do while partitions are being added."""


class TopicUnavailableError(TouchlineError):
    """A topic is being deleted, or is missing and has to be created by another principal."""


_TRANSIENT_ERRORS: Final = (
    NoBrokerError,
    PartitionCountMismatchError,
    TopicUnavailableError,
    errors.KafkaConnectionError,
    errors.KafkaTimeoutError,
    errors.UnknownTopicOrPartitionError,
)


class _Metadata(NamedTuple):
    broker_count: int
    replica_counts: dict[Topic, list[int]]  # Each existing topic has one entry per partition.
    missing_topics: list[Topic]

    @property
    def partition_counts(self) -> dict[Topic, int]:
        return {topic: len(counts) for topic, counts in self.replica_counts.items()}


class Member(NamedTuple):
    """A worker, as the group coordinator describes it."""

    id: str
    name: str
    partitions: set[int]


@asynccontextmanager
async def open_admin_client(cluster: KafkaConfig) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**cluster.options, request_timeout_ms=_TIMEOUT_MS)
    try:
        try:
            await admin.start()
        except errors.KafkaError as error:
            raise await _diagnose_connection_error(cluster) from error
        yield admin
    finally:
        await admin.close()


async def fetch_members(cluster: KafkaConfig) -> list[Member]:
    async with open_admin_client(cluster) as admin:
        return await _describe_members(admin, cluster)


async def wait_for_members(cluster: KafkaConfig) -> list[Member]:
    """Like `fetch_members`, but retry while the group has no coordinator, as on a new cluster."""
    return await _run_with_retries(cluster, lambda admin: _describe_members(admin, cluster))


async def _describe_members(admin: AIOKafkaAdminClient, cluster: KafkaConfig) -> list[Member]:
    try:
        (response,) = await admin.describe_consumer_groups([cluster.prefix])
    except errors.GroupAuthorizationFailedError as error:
        raise errors.GroupAuthorizationFailedError(
            f"not authorized to Describe group {cluster.prefix}"
        ) from error
    decode = ConsumerProtocolMemberAssignment.decode
    return [
        Member(
            member_id,
            name,
            {entry.partition for entry in decode(assignment).partitions()} if assignment else set(),
        )
        for member_id, name, _, _, assignment in response.groups[0][5]
    ]


async def run_with_reconnect(
    cluster: KafkaConfig,
    service: Callable[[int], Awaitable[None]],
    required: Collection[Topic] = ALL_TOPICS,
) -> None:
    """Run `service` with the partition count, once the broker and the `required` topics are usable.

    The service is started again if it loses the broker or a topic while it connects.
    """
    last_error_type = None
    next_log_time_s = 0.0
    while True:
        try:
            await service(await create_topics(cluster, required=required))
            return
        except _TRANSIENT_ERRORS as error:
            if type(error) is not last_error_type or monotonic() >= next_log_time_s:
                logger.warning("waiting: %s", error)
                last_error_type = type(error)
                next_log_time_s = monotonic() + _LOG_INTERVAL_S
        await asyncio.sleep(_RETRY_INTERVAL_S)


async def create_topics(
    cluster: KafkaConfig,
    partitions: int = DEFAULT_PARTITION_COUNT,
    required: Collection[Topic] = ALL_TOPICS,
) -> int:
    """Create the missing topics, check all of them, and return their common partition count.

    `partitions` applies only if no topic exists. `required` holds the topics that the caller uses;
    any other topic is skipped if the principal may not describe or create it.
    """
    return await _run_with_retries(
        cluster, lambda admin: _create_missing_topics(admin, cluster, partitions, required)
    )


async def set_partition_count(cluster: KafkaConfig, partition_count: int) -> int:
    """Create or extend every topic to `partition_count` partitions, and return that count."""

    async def resize_topics(admin: AIOKafkaAdminClient) -> int:
        await _add_partitions(admin, cluster, partition_count)
        return await _create_missing_topics(admin, cluster, partition_count, ALL_TOPICS)

    # The attempt must be repeated if another process created topics with a different count.
    while True:
        with suppress(PartitionCountMismatchError):
            if await _run_with_retries(cluster, resize_topics) == partition_count:
                return partition_count


async def _run_with_retries[Result](
    cluster: KafkaConfig, operation: Callable[[AIOKafkaAdminClient], Awaitable[Result]]
) -> Result:
    """Retry, since a cluster's metadata lists a dead broker or a deleted topic for some seconds."""
    for _ in range(_MAX_ATTEMPTS):
        try:
            async with open_admin_client(cluster) as admin:
                return await operation(admin)
        except TimeoutError:  # aiokafka raises the built-in type if the controller is unreachable.
            break
        except errors.KafkaError as error:
            if not error.retriable:
                raise
        await asyncio.sleep(_RETRY_INTERVAL_S)
    raise NoBrokerError(f"the brokers that {cluster.address} advertises do not respond")


async def _fetch_metadata(
    admin: AIOKafkaAdminClient, cluster: KafkaConfig, required: Collection[Topic]
) -> _Metadata:
    """Describe the topics that the principal may see, which must include the `required` ones."""
    # aiokafka's `describe_topics` lets the broker auto-create missing topics with its defaults.
    request = MetadataRequest(
        [*map(cluster.get_topic_name, ALL_TOPICS)], allow_auto_topic_creation=False
    )
    response = (await admin._send_request(request)).to_object()
    if not response["brokers"]:
        raise NoBrokerError(f"the cluster at {cluster.address} has no broker up")
    metadata = _Metadata(len(response["brokers"]), {}, [])
    descriptions = {description["topic"]: description for description in response["topics"]}
    for topic in ALL_TOPICS:
        name = cluster.get_topic_name(topic)
        error_type = errors.for_code(descriptions[name]["error_code"])
        if error_type is errors.NoError:
            partitions = descriptions[name]["partitions"]
            metadata.replica_counts[topic] = [len(entry["replicas"]) for entry in partitions]
        elif error_type is errors.UnknownTopicOrPartitionError:
            metadata.missing_topics.append(topic)
        elif error_type is not errors.TopicAuthorizationFailedError:
            raise error_type(name)
        elif topic in required:
            raise TopicAccessError(name, "Read, Write or Describe")
    return metadata


async def _wait_for_partitions(
    admin: AIOKafkaAdminClient, cluster: KafkaConfig, topics: Collection[Topic], min_count: int
) -> _Metadata:
    """Poll until `topics` have `min_count` partitions, since brokers lag behind the controller."""
    for _ in range(_METADATA_POLL_COUNT):
        metadata = await _fetch_metadata(admin, cluster, topics)
        pending = [topic for topic in topics if metadata.partition_counts.get(topic, 0) < min_count]
        if not pending:
            return metadata
        await asyncio.sleep(_METADATA_POLL_INTERVAL_S)
    name = cluster.get_topic_name(pending[0])
    raise TopicUnavailableError(f"topic {name} is not available: it is being deleted or changed")


async def _create_missing_topics(
    admin: AIOKafkaAdminClient,
    cluster: KafkaConfig,
    default_count: int,
    required: Collection[Topic],
) -> int:
    metadata = await _fetch_metadata(admin, cluster, required)
    partition_count = await _check_topics(admin, cluster, metadata) or default_count
    if not metadata.missing_topics:
        return partition_count
    replica_count = min(MAX_REPLICAS, metadata.broker_count)
    outcome = await create_with_accepted_configs(
        admin, cluster, metadata.missing_topics, partition_count, replica_count
    )
    for topic in outcome.unauthorized_topics:
        if topic in required:
            raise TopicUnavailableError(
                f"topic {cluster.get_topic_name(topic)} does not exist, and this principal is not "
                "authorized to Create it: run `touchline topics` as one that is"
            )
    created = [
        topic for topic in metadata.missing_topics if topic not in outcome.unauthorized_topics
    ]
    metadata = await _wait_for_partitions(admin, cluster, created, 1)
    # The service may have applied its own defaults, or another process may have been first.
    return await _check_topics(admin, cluster, metadata, outcome.reduced_topics) or partition_count


async def _add_partitions(
    admin: AIOKafkaAdminClient, cluster: KafkaConfig, target_count: int
) -> None:
    counts = (await _fetch_metadata(admin, cluster, ALL_TOPICS)).partition_counts
    for topic, count in counts.items():
        if count > target_count:
            raise TouchlineError(
                f"{cluster.get_topic_name(topic)} has {count} partitions, and Kafka cannot reduce "
                f"them to {target_count}: use --partitions {max(counts.values())}, or another "
                "--prefix"
            )
    for topic, count in counts.items():
        if count < target_count:
            name = cluster.get_topic_name(topic)
            try:
                await admin.create_partitions({name: NewPartitions(target_count)})
            except errors.TopicAuthorizationFailedError as error:
                raise TopicAccessError(name, "Alter") from error
    await _wait_for_partitions(admin, cluster, counts, target_count)


async def _check_topics(
    admin: AIOKafkaAdminClient,
    cluster: KafkaConfig,
    metadata: _Metadata,
    reduced_topics: Collection[Topic] = (),
) -> int:
    """Refuse topics that could lose data or split a match. Return their partition count, or 0."""
    counts = sorted(set(metadata.partition_counts.values()))
    if len(counts) > 1:
        raise PartitionCountMismatchError(
            f"the topics have {counts} partitions, which would split matches between workers: "
            f"give them all the same number with `touchline topics --partitions {counts[-1]}`, "
            "or use another --prefix"
        )
    for topic, replica_counts in metadata.replica_counts.items():
        if metadata.broker_count > 1 and 1 in replica_counts:
            raise TouchlineError(
                f"{cluster.get_topic_name(topic)} has one replica, and would be lost with its "
                "broker: add more with kafka-reassign-partitions, or use another --prefix"
            )
    await check_configs(admin, cluster, metadata.replica_counts, reduced_topics)
    return max(counts, default=0)


async def _diagnose_connection_error(cluster: KafkaConfig) -> TouchlineError:
    """aiokafka's clients give one error for every cause. A bare connection distinguishes them."""
    hint = ""
    for server in cluster.servers:
        host, _, port = server.rpartition(":")
        try:
            connection = await create_conn(
                host.strip("[]"), int(port), request_timeout_ms=3000, **cluster.security.options
            )
            connection.close()
        except TokenError as error:
            return (NoBrokerError if error.retriable else TouchlineError)(str(error))
        except ssl.SSLCertVerificationError as error:
            return TouchlineError(
                f"the certificate of {server} is not trusted ({error.verify_message}): "
                "check TOUCHLINE_KAFKA_CA and the broker's name"
            )
        except errors.SaslAuthenticationFailed, errors.AuthenticationFailedError:
            if cluster.security.token_provider:
                return TouchlineError(
                    f"{server} refuses the OAuth token: check its expiry, audience and scope"
                )
            return TouchlineError(
                f"{server} refuses the user {cluster.security.user!r} or its password"
            )
        except errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError:
            return TouchlineError(f"{server} does not offer SASL {cluster.security.mechanism}")
        except (OSError, errors.KafkaError) as error:
            if "CERTIFICATE" in repr(error) + repr(error.__cause__):
                return TouchlineError(
                    f"{server} refuses this client's certificate: check TOUCHLINE_KAFKA_CERT"
                )
            if not isinstance(error, ConnectionResetError | ssl.SSLError | errors.KafkaError):
                continue
        hint = ", and the connection is closed: do the TLS and SASL settings match the broker's?"
    return NoBrokerError(f"no Kafka broker answers at {cluster.address}{hint}")
