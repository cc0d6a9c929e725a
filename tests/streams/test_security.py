"""TLS, SASL, ACLs, timestamps, transactions and topic policies, all on one secured broker."""

import asyncio
import gc
import re
import time
import uuid
from functools import partial

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import GroupAuthorizationFailedError, TopicAuthorizationFailedError

from tests.support.matches import assert_same_tables
from tests.support.oauth import create_token
from tests.support.processes import ROOT, read_tables, wait_until
from tests.support.secured_broker import run_secured_broker
from touchline.operators.errors import TouchlineError
from touchline.replay.export import list_runs
from touchline.replay.formats.native import write_recording
from touchline.replay.ingest.producer import Producer
from touchline.streams.kafka.admin import (
    create_topics,
    open_admin_client,
    run_with_reconnect,
    set_partition_count,
)
from touchline.streams.kafka.clients import open_consumer, open_producer, read_partition
from touchline.streams.kafka.status import fetch_status
from touchline.streams.kafka.topics import (
    ALL_TOPICS,
    CONFIGS,
    INPUTS,
    RESULTS,
    KafkaConfig,
    OutputRecord,
)

pytestmark = pytest.mark.kafka

NO_OAUTH_CLIENT = {"OAUTH_TOKEN_URL": "", "OAUTH_CLIENT_ID": "", "OAUTH_CLIENT_SECRET": ""}
HOUR_MS = 3600_000


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with run_secured_broker(tmp_path_factory.mktemp("secured")) as broker:
        yield broker


@pytest.fixture
def empty_cluster(secured):
    """A super user's view of a prefix that has no topics yet."""
    return KafkaConfig(secured.address, uuid.uuid4().hex)


@pytest.fixture
def cluster(empty_cluster):
    asyncio.run(create_topics(empty_cluster, 2))
    return empty_cluster


@pytest.fixture
def restrict_cluster(secured, empty_cluster):
    """Return a function that gives the same prefix to a principal with only the given ACLs."""
    prefix = empty_cluster.prefix
    return lambda acls: secured.build_cluster(prefix, secured.create_principal(prefix, acls))


def read_documented_acls(role):
    """Return the operations for each resource in the column `role` of the manual's ACL table."""
    section = (ROOT / "docs" / "operating.md").read_text().split("## ACLs")[1].split("\n## ")[0]
    header, _, *rows = (line.split("|")[1:-1] for line in section.splitlines() if line[:1] == "|")
    column = [cell.strip() for cell in header].index(role)
    return {
        resource: re.findall("Read|Write|Describe", row[column])
        for row in rows
        for resource in re.findall(r"`([\w-]+)`", row[0]) or ["group"]
    }


async def send_messages(cluster, *messages, due_ms=None):
    async with open_producer(cluster) as sender:
        await sender.send(messages, 0, due_ms)


async def read_records(cluster, topic):
    async with open_consumer(cluster, fetch_wait_ms=1) as consumer:
        return [record async for record in read_partition(consumer, cluster, topic, 0)]


async def describe_config(cluster, topic):
    async with open_admin_client(cluster) as admin:
        resource = ConfigResource(ConfigResourceType.TOPIC, cluster.get_topic_name(topic))
        (response,) = await admin.describe_configs([resource])
    return {key: value for key, value, *_ in response.resources[0][-1]}


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512", "OAUTHBEARER", None])
def test_every_command_authenticates(
    secured, processes, short_match, short_match_tables, mechanism, caplog
):
    prefix = f"by-{mechanism}"
    build_environment = partial(secured.build_environment, mechanism)

    def select_role(role):
        """With OAuth the client id is the principal, so each role can have its own ACLs."""
        if mechanism == "OAUTHBEARER":
            principal = secured.create_principal(prefix, read_documented_acls(role))
            processes.environment |= build_environment(OAUTH_CLIENT_ID=principal)

    processes.environment |= build_environment() | {"TOUCHLINE_PREFIX": prefix}
    write_recording(short_match, processes.directory / "recording")
    outputs = [processes.call("topics", "--partitions", 2)]
    gateway = processes.start("serve", "--port", 0)
    select_role("worker")
    processes.start("worker")
    processes.environment |= build_environment()
    outputs.append(processes.call("replay", "recording", "--speed", "max", "--match-id", "match"))
    select_role("`export` and `status`")
    outputs.append(processes.call("export", "match", "--out", "match"))
    assert_same_tables(read_tables(processes.directory / "match"), short_match_tables)
    outputs.append(processes.call("status"))
    assert "partitions [0, 1]" in outputs[-1]
    wait_until(lambda: gateway.fetch_status("api/matches/match") == 200)
    outputs += [caplog.text, *(process.log.read_text() for process in processes.started)]
    assert not re.search("horse|eyJ", "".join(outputs))  # Every token starts with eyJ.


@pytest.mark.parametrize(
    ("mechanism", "overrides", "cause"),
    [
        ("PLAIN", {"PASSWORD_FILE": "", "PASSWORD": "wrong-horse"}, "refuses the user 'ops'"),
        ("SCRAM-SHA-512", {"PASSWORD_FILE": "", "PASSWORD": "wrong-horse"}, "refuses the user"),
        ("SCRAM-SHA-256", {}, "does not offer SASL"),
        ("PLAIN", {"CA": "other-ca.pem"}, "is not trusted"),
        (None, {"CERT": ""}, "TOUCHLINE_KAFKA_CERT"),
    ],
)
def test_worker_exits_on_wrong_credentials(secured, processes, mechanism, overrides, cause):
    processes.environment |= secured.build_environment(mechanism, **overrides)
    worker = processes.start("worker")
    assert worker.wait(30) == 1
    assert cause in worker.log.read_text().splitlines()[-1]
    assert "horse" not in worker.log.read_text()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"host": "localhost"}, "is not trusted .Hostname mismatch"),
        ({"OAUTH_CLIENT_SECRET": "wrong-horse"}, "returned HTTP 401 for client 'ops'$"),
        (NO_OAUTH_CLIENT | {"TOKEN": create_token("ops", -3600)}, "refuses the OAuth token"),
        (NO_OAUTH_CLIENT | {"TOKEN": "wrong horse"}, "refuses the OAuth token"),
    ],
)
def test_service_does_not_wait_after_failed_authentication(secured, monkeypatch, overrides, cause):
    environment = secured.build_environment("OAUTHBEARER", **overrides)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(TouchlineError, match=cause):
        asyncio.run(run_with_reconnect(KafkaConfig(environment["TOUCHLINE_KAFKA"]), pytest.fail))


def test_sender_waits_for_a_valid_token_after_its_session_expires(secured, cluster, caplog):
    token_factories = [partial(create_token, "ops", 2)]
    feed = secured.build_cluster(cluster.prefix, "ops", read_token=lambda: token_factories[-1]())

    async def send_across_expiry():
        async with open_producer(feed) as sender:
            await sender.append(OutputRecord("frames", b"match", b"before"), 0)
            token_factories.append(partial(create_token, "ops", -3600))
            await asyncio.sleep(2.1)
            await sender.send([OutputRecord("frames", b"match", b"after")], 0)
            await asyncio.to_thread(wait_until, lambda: "refuses the OAuth token" in caplog.text)
            token_factories.append(partial(create_token, "ops"))
        return await read_records(cluster, "frames")

    assert [record.value for record in asyncio.run(send_across_expiry())] == [b"before", b"after"]


def test_feed_needs_only_its_documented_acls(cluster, restrict_cluster):
    writer = restrict_cluster(read_documented_acls("feed"))
    assert asyncio.run(create_topics(writer, required=INPUTS)) == 2
    asyncio.run(send_messages(writer, *(OutputRecord(topic, b"match", b"x") for topic in INPUTS)))
    reader = restrict_cluster(read_documented_acls("feed that reads back"))
    assert asyncio.run(create_topics(reader, required=INPUTS)) == 2
    records = [asyncio.run(read_records(reader, topic)) for topic in (*INPUTS, "rejects")]
    assert list(map(len, records)) == [1, 1, 0]


@pytest.mark.parametrize(("role", "warning_count"), [("feed", 2), ("feed that reads back", 0)])
def test_producer_works_with_documented_acls(cluster, restrict_cluster, role, warning_count):
    warnings = []
    match = {"match_id": "m", **{side: {"name": "", "players": []} for side in ("home", "away")}}
    restricted = restrict_cluster(read_documented_acls(role))
    with Producer(match, kafka=restricted, on_warning=warnings.append) as producer:
        producer.event("1", 1, 0, "pass")
    (run,) = asyncio.run(list_runs(cluster, "m"))
    assert (len(run.recording.events), len(warnings)) == (1, warning_count)


def test_gateway_needs_only_its_documented_acls(cluster, restrict_cluster):
    gateway = restrict_cluster(read_documented_acls("gateway"))
    results = []

    async def read_results(partition_count):
        for topic in RESULTS:
            results.extend(
                (partition_count, record.value) for record in await read_records(gateway, topic)
            )

    asyncio.run(
        send_messages(
            cluster, *(OutputRecord(topic, b"match", topic.encode()) for topic in RESULTS)
        )
    )
    asyncio.run(run_with_reconnect(gateway, read_results, required=RESULTS))
    assert results == [(2, b"frame-results"), (2, b"match-results")]


# The first topic is empty and visible through its Write ACL. The second is invisible.
@pytest.mark.parametrize("topic", ["frames", "rejects"])
def test_reads_and_offset_lookups_raise_without_read_acl(cluster, restrict_cluster, topic):
    feed = restrict_cluster({"frames": ["Write"]})
    partition = TopicPartition(cluster.get_topic_name(topic), 0)

    async def check_reads_fail():
        async with open_consumer(feed) as consumer:
            for call in (
                partial(consumer.end_offsets, [partition]),
                partial(consumer.beginning_offsets, [partition]),
                partial(consumer.offsets_for_times, {partition: 0}),
                partial(read_records, feed, topic),
            ):
                with pytest.raises(TopicAuthorizationFailedError, match=f"Read topic .*{topic}"):
                    await call()

    asyncio.run(check_reads_fail())


@pytest.mark.parametrize(
    "acls", [{"frames": ["Read"]}, {"frames": ["Read"], "events": ["Write"]}, {"events": ["Write"]}]
)
def test_missing_write_acl_is_named_once(cluster, restrict_cluster, acls, caplog):
    with pytest.raises(TouchlineError, match=f"Write topic {cluster.prefix}.frames"):
        asyncio.run(
            send_messages(restrict_cluster(acls), *[OutputRecord("frames", b"m", b"x")] * 3)
        )
    gc.collect()
    assert not [record for record in caplog.records if record.name == "asyncio"]


def test_missing_administrative_acls_are_named(empty_cluster, restrict_cluster):
    feed = restrict_cluster({"frames": ["Write"]})
    with pytest.raises(TouchlineError, match=r"Describe topic \w+\.events"):
        asyncio.run(create_topics(feed, required=INPUTS))
    with pytest.raises(TouchlineError, match=r"frames does not exist.* not authorized to Create"):
        asyncio.run(create_topics(feed, required=["frames"]))
    asyncio.run(create_topics(empty_cluster, 2))
    reader = restrict_cluster(dict.fromkeys(ALL_TOPICS, ("Read",)))
    with pytest.raises(TouchlineError, match=r"Alter topic \w+\.frames"):
        asyncio.run(set_partition_count(reader, 3))
    with pytest.raises(GroupAuthorizationFailedError, match=f"Describe group {reader.prefix}"):
        asyncio.run(fetch_status(reader))


def test_service_without_create_acl_waits_for_its_topics(empty_cluster, restrict_cluster, caplog):
    gateway = restrict_cluster(read_documented_acls("gateway"))
    counts = asyncio.Queue()

    async def create_topics_later():
        service = asyncio.create_task(run_with_reconnect(gateway, counts.put, required=RESULTS))
        await asyncio.to_thread(wait_until, lambda: "not authorized to Create" in caplog.text)
        await create_topics(empty_cluster, 2)
        await service

    asyncio.run(create_topics_later())
    assert counts.get_nowait() == 2


def test_publish_time_survives_log_append_time(secured):
    cluster = KafkaConfig(secured.address, "message.timestamp.type")
    start_ms = time.time_ns() // 10**6
    old_ms = start_ms - HOUR_MS
    invalid_headers = [None, b"", b"-5", b"1.5", b"9" * 5000, b"%d" % (start_ms * 1000)]

    async def publish_and_read():
        await create_topics(cluster, 2)
        await send_messages(
            cluster, *(OutputRecord(topic, b"m", b"x") for topic in INPUTS), due_ms=old_ms
        )
        async with AIOKafkaProducer(**cluster.options) as producer:
            for headers in [
                [("other", b"5")],
                *([("published_ms", value)] for value in invalid_headers),
            ]:
                await producer.send(
                    cluster.get_topic_name("frames"), b"x", b"m", 0, old_ms, headers
                )
        return [await read_records(cluster, topic) for topic in INPUTS]

    (frame, *undated_frames), (event,) = asyncio.run(publish_and_read())
    assert frame.published_ms == event.published_ms == old_ms
    assert len(undated_frames) == 1 + len(invalid_headers)
    assert all(start_ms <= record.published_ms < start_ms + HOUR_MS for record in undated_frames)


def test_new_topics_use_create_time_and_clock_skew_is_named(cluster, caplog):
    assert asyncio.run(describe_config(cluster, "frames"))["message.timestamp.type"] == "CreateTime"
    messages = [OutputRecord("frames", b"m", b"x")] * 3
    due_ms = time.time_ns() // 10**6 + 2 * HOUR_MS
    with pytest.raises(TouchlineError, match=f"clock skew: {cluster.prefix}.frames refused"):
        asyncio.run(send_messages(cluster, *messages, due_ms=due_ms))
    gc.collect()
    assert not [record for record in caplog.records if record.name == "asyncio"]


def test_lag_counts_only_committed_records(cluster, monkeypatch):
    async def publish_transactions():
        async with AIOKafkaProducer(**cluster.options, transactional_id="feed") as producer:
            for partition, end_transaction in (
                (0, producer.commit_transaction),
                (0, producer.abort_transaction),
                (0, producer.commit_transaction),
                (1, producer.abort_transaction),
            ):
                await producer.begin_transaction()
                for _ in range(2):
                    await producer.send_and_wait(
                        cluster.get_topic_name("frames"), b"x", b"m", partition
                    )
                await end_transaction()

    def get_lags():
        return [partition.lag for partition in asyncio.run(fetch_status(cluster))[1]]

    asyncio.run(asyncio.wait_for(publish_transactions(), 60))
    assert get_lags() == [4, 0]
    # The estimate starts at the fourth record, so it includes the last commit marker.
    monkeypatch.setattr("touchline.streams.kafka.status.MAX_COUNTED_RECORDS", 3)
    assert get_lags() == [5, 0]


def test_topics_are_created_without_refused_settings(secured, monkeypatch):
    # The policy refuses the two keys in the prefix, and the broker refuses the unknown key.
    cluster = KafkaConfig(secured.address, "segment.ms-unclean.leader.election.enable")
    monkeypatch.setitem(CONFIGS, "models", CONFIGS["models"] | {"unknown.key": "1"})
    assert asyncio.run(create_topics(cluster, 2)) == 2
    checkpoints = asyncio.run(describe_config(cluster, "checkpoints"))
    assert checkpoints["segment.ms"] == "604800000"
    assert checkpoints["cleanup.policy"] == "compact"
    assert checkpoints["min.cleanable.dirty.ratio"] == "0.1"
    assert asyncio.run(describe_config(cluster, "models"))["retention.ms"] == "-1"


@pytest.mark.parametrize(
    ("prefix", "operations", "cause"),
    [
        ("cleanup.policy", ["All"], "checkpoints could lose data with cleanup.policy=delete"),
        ("retention.bytes", ["Create", "Describe"], "not authorized to DescribeConfigs topic"),
        ("forbidden", ["All"], "cannot create forbidden.* this name is reserved"),
    ],
)
def test_unsafe_or_unverifiable_creation_is_refused(secured, prefix, operations, cause):
    principal = secured.create_principal(prefix, dict.fromkeys(ALL_TOPICS, operations))
    with pytest.raises(TouchlineError, match=cause):
        asyncio.run(create_topics(secured.build_cluster(prefix, principal), 2))
