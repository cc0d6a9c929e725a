"""Tests `touchline export` and `touchline runs` on a real broker."""

import asyncio
import json

from confluent_kafka import Producer

from tests.support.matches import assert_same_tables, list_messages
from tests.support.processes import (
    FRAME_COUNT_METRIC,
    export_tables,
    read_tables,
    send_records,
    wait_until,
)
from touchline import load
from touchline.operators.inputs import Start
from touchline.replay.analyse import analyse
from touchline.replay.formats.native import write_recording
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import order_partitions
from touchline.streams.wire.inputs import encode_input

MATCH_ID = "derby"


def send_with_librdkafka(cluster, records):
    """Return the partition that librdkafka's own partitioner chooses."""
    producer = Producer({"bootstrap.servers": cluster.address, "enable.idempotence": True})
    partitions = set()
    for record in records:
        producer.produce(
            cluster.get_topic_name(record.topic),
            record.value,
            record.key,
            on_delivery=lambda _, delivered: partitions.add(delivered.partition()),
        )
    producer.flush()
    (partition,) = partitions
    return partition


def test_runs_are_exported_from_clients_with_different_partitioners(on_kafka, cluster, short_match):
    """A rehearsal comes from one client, and the match's frames and events from both."""
    asyncio.run(create_topics(cluster, 3))
    key = MATCH_ID.encode()
    messages = list_messages(short_match)
    send_records(cluster, [encode_input(key, 1, message) for message in messages[:300]])
    records = [encode_input(key, 2, message) for message in messages]
    frames = [record for record in records if record.topic == "frames"]
    events = [record for record in records if record.topic == "events"]
    assert send_with_librdkafka(cluster, frames) != order_partitions(key, 3)[0]
    send_records(cluster, events)
    send_records(cluster, [encode_input(key, 3, Start(short_match.sheet, "tagged"))])
    on_kafka.start("worker")
    expected = analyse(short_match)
    assert_same_tables(export_tables(on_kafka, MATCH_ID), expected)

    runs = on_kafka.run("runs", MATCH_ID).splitlines()
    assert [line.split(",")[0] for line in runs] == ["run 1", "run 2", "run 3"]
    assert f"2400 frames from 0:00 to 46:59, {len(short_match.events)} events" in runs[1]
    assert "--replace" in on_kafka.run_failing("export", MATCH_ID, "--out", MATCH_ID, "--run", 1)
    assert_same_tables(read_tables(on_kafka.directory / MATCH_ID), expected)
    on_kafka.run("export", MATCH_ID, "--out", MATCH_ID, "--run", 1, "--replace")
    rehearsal = load(on_kafka.directory / MATCH_ID)
    assert 250 < len(rehearsal.tracking) < 300
    assert_same_tables(read_tables(on_kafka.directory / MATCH_ID), analyse(rehearsal))


def test_mid_match_export_ends_with_its_recording_and_keeps_its_settings(on_kafka, short_match):
    write_recording(short_match, on_kafka.directory / "recording")
    worker = on_kafka.start("worker", "--cell", 2)
    on_kafka.start("replay", "recording", "--speed", 4, "--rate", 25, "--match-id", MATCH_ID)
    wait_until(lambda: worker.read_metric(FRAME_COUNT_METRIC) > 100)
    tables = export_tables(on_kafka, MATCH_ID)
    directory = on_kafka.directory / MATCH_ID
    assert json.loads((directory / "match.json").read_text())["settings"]["cell_m"] == 2
    recording = load(directory)
    assert 100 <= len(recording.tracking) < 5990
    assert recording.tracking.rate_hz == 25
    assert tables["space"].equals(analyse(recording)["space"])
    tagged_ids = [event.event_id for event in recording.events if event.is_pass]
    assert sorted(tables["passes"]["event_id"]) == sorted(tagged_ids)
