"""One worker and one gateway handle every codec and every partition fault without exiting.

The broker has a raised minimum session timeout.
"""

import asyncio
import re
import signal
import sys
from itertools import batched, product
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaProducer
from confluent_kafka import ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import OffsetSpec

from tests.streams.kafka_operations import (
    TopicAdmin,
    encode_match,
    fetch_states,
    send_match,
    wait_for_all,
    wait_for_state,
)
from tests.support.brokers import Broker, run_brokers
from tests.support.matches import assert_same_tables, list_messages
from tests.support.processes import Processes, export_tables, send_records, wait_until
from touchline.streams.kafka.topics import INPUTS, KafkaConfig, OutputRecord

pytestmark = pytest.mark.kafka

SUSPENDED_METRIC = "touchline_suspended_partitions"


@pytest.fixture(scope="module")
def system(tmp_path_factory, short_match):
    directory = tmp_path_factory.mktemp("faults")
    broker = Broker(directory / "kafka")
    broker.properties = "group.min.session.timeout.ms=8200\ngroup.max.session.timeout.ms=9500"
    with run_brokers(broker) as address, Processes(directory) as processes:
        cluster = KafkaConfig(address)
        messages = list_messages(short_match)
        admin = TopicAdmin(cluster)
        admin.create_topics(2)
        send_records(cluster, [OutputRecord("checkpoints", b"head/999", b"\xc1", 0)])
        (directory / "fail-1").touch()
        program = [sys.executable, Path(__file__).with_name("faulty_worker.py")]
        worker = processes.set_cluster(cluster).start("worker", program=program)
        gateway = processes.start("serve", "--port", 0)
        brief_match = messages[:100] + messages[-2:]
        send_match(cluster, "first", brief_match, 0)
        send_match(cluster, "delayed", brief_match, 1)
        wait_for_state(gateway, "first", "finished")
        wait_until(lambda: count_errors(worker, "internal") >= 2)
        states_while_suspended = fetch_states(gateway)
        wait_until(lambda: worker.read_metric(SUSPENDED_METRIC) == 1)
        (directory / "fail-1").unlink()
        wait_until(lambda: worker.read_metric(SUSPENDED_METRIC) == 0)
        yield SimpleNamespace(
            broker=broker,
            cluster=cluster,
            admin=admin,
            processes=processes,
            worker=worker,
            gateway=gateway,
            messages=messages,
            brief_match=brief_match,
            states_while_suspended=states_while_suspended,
        )


def count_errors(worker, reason):
    return worker.read_metric(f'touchline_partition_errors_total{{reason="{reason}"}}')


def count_in_log(process, text):
    return process.log.read_text().count(text)


def send_messages(producer, cluster, messages):
    for message in messages:
        topic = cluster.get_topic_name(message.topic)
        producer.produce(topic, message.value, message.key, message.partition)
    assert producer.flush(60) == 0


def send_with_librdkafka(cluster, messages, codec):
    options = {"bootstrap.servers": cluster.address, "compression.type": codec, "linger.ms": 100}
    send_messages(Producer(options), cluster, messages)


def send_with_aiokafka(cluster, messages, codec):
    async def send_all():
        async with AIOKafkaProducer(**cluster.options, compression_type=codec) as producer:
            for message in messages:
                topic = cluster.get_topic_name(message.topic)
                await producer.send(topic, message.value, message.key, message.partition)

    asyncio.run(send_all())


def is_committed_to_end(system):
    client = system.admin.client
    cluster = system.cluster
    partitions = [
        TopicPartition(cluster.get_topic_name(topic), partition)
        for topic in INPUTS
        for partition in (0, 1)
    ]
    request = ConsumerGroupTopicPartitions(cluster.prefix, partitions)
    (group,) = wait_for_all(client.list_consumer_group_offsets([request]))
    ends = client.list_offsets({partition: OffsetSpec.latest() for partition in partitions})
    committed = {(entry.topic, entry.partition): entry.offset for entry in group.topic_partitions}
    return committed == {
        (key.topic, key.partition): end.result().offset for key, end in ends.items()
    }


def patch_last_batch(system, topic, partition):
    directory = (
        system.broker.directory / "data" / f"{system.cluster.get_topic_name(topic)}-{partition}"
    )
    with max(directory.glob("*.log")).open("r+b") as segment:
        segment.seek(-5, 2)
        segment.write(b"wrong")


def test_worker_uses_the_minimum_session_timeout_of_the_broker(system):
    assert count_in_log(system.worker, "using a session timeout of 8200 ms") == 1


def test_damaged_manifest_is_discarded(system):
    assert count_in_log(system.worker, "partition 0: discarding checkpoint b'head/999'") == 1
    assert count_errors(system.worker, "invalid_checkpoint") == 1


def test_exception_in_a_take_over_suspends_only_that_partition(system):
    assert system.states_while_suspended == {"first": "finished"}
    wait_for_state(system.gateway, "delayed", "finished")
    assert count_in_log(system.worker, "RuntimeError('injected into take_over')") == 1


def test_every_codec_reaches_worker_gateway_and_export(system, short_match_tables):
    codecs = ("gzip", "snappy", "lz4", "zstd")
    cases = list(product(codecs, (send_with_librdkafka, send_with_aiokafka)))
    messages = encode_match("match", system.messages, 0)
    parts = batched(messages, len(messages) // len(cases) + 1, strict=False)
    system.admin.set_config("frame-results", "compression.type", "snappy")
    system.admin.set_config("match-results", "compression.type", "lz4")
    for (codec, send_part), part in zip(cases, parts, strict=True):
        send_part(system.cluster, part, codec)
    wait_for_state(system.gateway, "match", "finished")
    assert_same_tables(export_tables(system.processes), short_match_tables)
    for topic in ("frame-results", "match-results"):
        system.admin.set_config(topic, "compression.type", "producer")


def test_records_larger_than_the_fetch_size_are_read(system):
    rejects = 'touchline_rejects_total{reason="undecodable"}'
    system.worker.send_signal(signal.SIGSTOP)  # One fetch then covers all of the records.
    junk = [
        OutputRecord(topic, b"junk", b"\xc1" * 200_000, partition)
        for topic in INPUTS
        for partition in (0, 1)
    ]
    send_records(system.cluster, junk * 2)
    system.worker.send_signal(signal.SIGCONT)
    wait_until(lambda: system.worker.read_metric(rejects) == 8, 60)


def test_exception_in_processing_fails_only_that_match(system):
    for match_id in ("broken", "neighbour"):
        send_match(system.cluster, match_id, system.brief_match[:-2], 0)
    send_records(system.cluster, [OutputRecord("frames", b"broken", b"raise", 0)])
    send_match(system.cluster, "neighbour", system.brief_match[-2:], 0)
    wait_for_state(system.gateway, "neighbour", "finished")
    assert fetch_states(system.gateway)["broken"] == "failed"
    assert count_in_log(system.worker, "of match b'broken'") == 1


def test_corrupt_batch_is_skipped_by_worker_and_gateway(system):
    send_match(system.cluster, "corrupt", system.brief_match[:50], 1)
    wait_for_state(system.gateway, "corrupt", "open")
    for process, topic in ((system.worker, "frames"), (system.gateway, "match-results")):
        process.send_signal(signal.SIGSTOP)
        # The first batch answers the pending fetch, so that the next is read after its corruption.
        send_match(system.cluster, f"before-{topic}", system.brief_match[:1], 1)
        send_records(system.cluster, [OutputRecord(topic, b"junk", b"junk" * 9, 1)] * 3)
        patch_last_batch(system, topic, 1)
        process.send_signal(signal.SIGCONT)
        process.wait_for_log(f"{topic} partition 1: skipping offsets")
    send_match(system.cluster, "corrupt", system.brief_match[50:], 1)
    wait_for_state(system.gateway, "corrupt", "finished")
    assert count_errors(system.worker, "undecodable_batch") == 1
    assert count_in_log(system.gateway, "cannot be decoded") == 1


@pytest.mark.parametrize(("topic", "partition"), [("checkpoints", 0), ("frame-results", 1)])
def test_too_large_batch_suspends_its_partition_until_it_is_accepted(system, topic, partition):
    worker = system.worker
    match_id = f"large-{topic}"
    wait_until(lambda: is_committed_to_end(system))  # The other partition has nothing to write.
    error_count = count_errors(worker, "too_large")
    messages = encode_match(match_id, system.messages[:1000], partition)
    worker.send_signal(signal.SIGSTOP)  # A backlog gives large batches.
    send_records(system.cluster, messages)
    system.admin.set_config(topic, "max.message.bytes", 5000)
    worker.send_signal(signal.SIGCONT)
    wait_until(lambda: count_errors(worker, "too_large") >= error_count + 2, 60)
    assert worker.fetch_status("health") == worker.fetch_status("ready") == 200
    system.admin.set_config(topic, "max.message.bytes", 1048588)
    send_match(system.cluster, match_id, system.messages[-2:], partition)
    wait_for_state(system.gateway, match_id, "finished")
    pattern = f"partition {partition} is suspended.*raise max.message.bytes"
    assert len(re.findall(pattern, worker.log.read_text())) == 1
    wait_until(lambda: worker.read_metric(SUSPENDED_METRIC) == 0)


def test_input_lost_to_retention_fails_the_open_matches_of_its_partition(system):
    for partition in (0, 1):
        send_match(system.cluster, f"retained-{partition}", system.brief_match[:50], partition)
        wait_for_state(system.gateway, f"retained-{partition}", "open")
    system.worker.send_signal(signal.SIGSTOP)
    for part in (slice(50, 60), slice(60, 70)):  # The first answers the pending fetch.
        send_match(system.cluster, "retained-0", system.brief_match[part], 0)
    log_end = TopicPartition(system.cluster.get_topic_name("frames"), 0, -1)
    wait_for_all(system.admin.client.delete_records([log_end]))
    system.worker.send_signal(signal.SIGCONT)
    wait_for_state(system.gateway, "retained-0", "failed")
    assert fetch_states(system.gateway)["retained-1"] == "open"
    assert count_errors(system.worker, "offset_out_of_range") == 1
    assert count_in_log(system.worker, "deleted by retention; failed matches: ['retained-0']") == 1


def test_transaction_markers_are_not_lag(system):
    cluster = system.cluster
    producer = Producer({"bootstrap.servers": cluster.address, "transactional.id": "feed"})
    producer.init_transactions(60)
    for end_transaction in (producer.commit_transaction, producer.abort_transaction):
        producer.begin_transaction()
        send_messages(producer, cluster, encode_match("transactional", system.brief_match, 0))
        end_transaction()
    wait_for_state(system.gateway, "transactional", "finished")
    wait_until(lambda: is_committed_to_end(system), 30)
    for topic in INPUTS:
        lag = f'touchline_lag_messages{{topic="{topic}"}}'
        wait_until(lambda lag=lag: system.worker.read_metric(lag) == 0, 30)
