"""Applies the topic settings that a Kafka service accepts, and checks the resulting ones."""

import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Final, NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from touchline.operators.errors import TouchlineError
from touchline.streams.kafka.clients import TopicAccessError
from touchline.streams.kafka.topics import CONFIGS, KafkaConfig, Topic

MIN_RETENTION_MS: Final = 8 * 3600 * 1000
MIN_RETENTION_BYTES: Final = 10**9
MIN_MESSAGE_BYTES: Final = 1_000_000
_CONFIG_ERRORS: Final = (
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidRequestError,
)

type _Configs = dict[Topic, dict[str, str]]

logger = logging.getLogger(__name__)


class CreationOutcome(NamedTuple):
    unauthorized_topics: list[Topic]  # The principal may not create these.
    reduced_topics: list[Topic]  # These were created without some of their settings.


async def create_with_accepted_configs(
    admin: AIOKafkaAdminClient,
    cluster: KafkaConfig,
    topics: Collection[Topic],
    partition_count: int,
    replica_count: int,
) -> CreationOutcome:
    """Create `topics`, omitting each setting that the service refuses."""

    async def request_creation(
        configs: _Configs, validate_only: bool = False
    ) -> dict[Topic, errors.KafkaError]:
        """Return the error of each topic that was refused."""
        new_topics = [
            NewTopic(cluster.get_topic_name(topic), partition_count, replica_count, None, config)
            for topic, config in configs.items()
        ]
        response = await admin.create_topics(new_topics, validate_only=validate_only)
        return {
            cluster.parse_topic_name(name): errors.for_code(error_code)(*detail)
            for name, error_code, *detail in response.topic_errors
            if error_code not in (0, errors.TopicAlreadyExistsError.errno)
        }

    min_in_sync = {"min.insync.replicas": str(max(1, replica_count - 1))}
    requested = {topic: CONFIGS[topic] | min_in_sync for topic in topics}
    failures = await request_creation(requested)
    accepted: _Configs = {
        topic: {} for topic, error in failures.items() if isinstance(error, _CONFIG_ERRORS)
    }
    if accepted:
        # Services word their errors differently, so each setting is validated by its own request.
        for key in dict.fromkeys(key for topic in accepted for key in requested[topic]):
            candidates = {
                topic: config | {key: requested[topic][key]}
                for topic, config in accepted.items()
                if key in requested[topic]
            }
            refusals = await request_creation(candidates, validate_only=True)
            for error in refusals.values():
                if error.retriable:
                    raise error
            accepted |= {topic: candidates[topic] for topic in candidates.keys() - refusals}
        failures = {topic: error for topic, error in failures.items() if topic not in accepted}
        failures |= await request_creation(accepted)
    for topic, error in failures.items():
        if error.retriable:
            raise error
        if not isinstance(error, errors.TopicAuthorizationFailedError):
            raise TouchlineError(f"cannot create {cluster.get_topic_name(topic)}: {error}")
    if omitted := {key for topic in accepted for key in requested[topic].keys() - accepted[topic]}:
        logger.info("created topics without the refused settings %s", ", ".join(sorted(omitted)))
    return CreationOutcome([*failures], [*accepted])


async def check_configs(
    admin: AIOKafkaAdminClient,
    cluster: KafkaConfig,
    topics: Collection[Topic],
    reduced_topics: Collection[Topic],
) -> None:
    """Raise if a setting of one of `topics` could lose data.

    A topic whose settings the principal may not describe is skipped, unless it is in
    `reduced_topics`: those have just been created with some of the service's defaults.
    """
    resources = [
        ConfigResource(ConfigResourceType.TOPIC, cluster.get_topic_name(topic)) for topic in topics
    ]
    for response in await admin.describe_configs(resources):
        for error_code, _, _, name, entries in response.resources:
            topic = cluster.parse_topic_name(name)
            error_type = errors.for_code(error_code)
            if error_type.retriable:
                raise error_type(name)
            if error_type is errors.TopicAuthorizationFailedError and topic in reduced_topics:
                raise TopicAccessError(name, "DescribeConfigs")
            config = {key: value for key, value, *_ in entries if value is not None}
            if unsafe_keys := list(_find_unsafe_keys(topic, config)):
                remedy = ",".join(f"{key}={CONFIGS[topic][key]}" for key in unsafe_keys)
                raise TouchlineError(
                    f"{name} could lose data with {unsafe_keys[0]}={config[unsafe_keys[0]]}: run "
                    f"kafka-configs --alter --topic {name} --add-config {remedy}"
                )


def _find_unsafe_keys(topic: Topic, config: Mapping[str, str]) -> Iterator[str]:
    expected = CONFIGS[topic]
    for key in ("cleanup.policy", "unclean.leader.election.enable"):
        if config.get(key, expected[key]) != expected[key]:
            yield key
    minimums = {"max.message.bytes": float(MIN_MESSAGE_BYTES)}
    if topic == "models":
        minimums |= dict.fromkeys(("retention.ms", "retention.bytes"), float("inf"))
    elif topic != "checkpoints":
        minimums |= {"retention.ms": MIN_RETENTION_MS, "retention.bytes": MIN_RETENTION_BYTES}
    yield from (key for key, minimum in minimums.items() if 0 <= int(config.get(key, -1)) < minimum)
