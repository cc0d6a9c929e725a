"""Helpers that administer topics, send a match, and read its state from a gateway."""

import json
from contextlib import suppress

from confluent_kafka import KafkaException
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)

from tests.support.processes import fetch_text, send_records, wait_until
from touchline.streams.kafka.topics import CONFIGS
from touchline.streams.wire.inputs import encode_input


class TopicAdmin:
    def __init__(self, cluster):
        self._cluster = cluster
        self.client = AdminClient({"bootstrap.servers": cluster.address})

    def create_topics(self, partition_count, topics=CONFIGS):
        def try_create(topic):
            name = self._cluster.get_topic_name(topic)
            new_topic = NewTopic(name, partition_count, 1, config=CONFIGS[topic])
            with suppress(KafkaException):  # The deleted topic may still exist.
                return self.client.create_topics([new_topic])[name].result() is None

        for topic in topics:
            wait_until(lambda topic=topic: try_create(topic), 20)

    def delete_topics(self, topics=CONFIGS):
        wait_for_all(
            self.client.delete_topics([self._cluster.get_topic_name(name) for name in topics])
        )

    def add_partitions(self, partition_count):
        requests = [
            NewPartitions(self._cluster.get_topic_name(name), partition_count) for name in CONFIGS
        ]
        wait_for_all(self.client.create_partitions(requests))

    def set_config(self, topic, key, value):
        entry = ConfigEntry(key, str(value), incremental_operation=AlterConfigOpType.SET)
        name = self._cluster.get_topic_name(topic)
        resource = ConfigResource("topic", name, incremental_configs=[entry])
        wait_for_all(self.client.incremental_alter_configs([resource]))


def wait_for_all(futures):
    return [future.result() for future in futures.values()]


def encode_match(match_id, messages, partition):
    encoded = (encode_input(match_id.encode(), 1, message) for message in messages)
    return [message._replace(partition=partition) for message in encoded]


def send_match(cluster, match_id, messages, partition):
    send_records(cluster, encode_match(match_id, messages, partition))


def fetch_states(gateway):
    """Return each match's health, with `open` for all the states of an unfinished match."""
    return {
        match["match_id"]: match["health"] if match["health"] in ("finished", "failed") else "open"
        for match in json.loads(fetch_text(f"{gateway.url}api/matches"))
    }


def wait_for_state(gateway, match_id, state):
    wait_until(lambda: fetch_states(gateway).get(match_id) == state, 60)
