"""Runs a broker and Touchline's commands for the benchmarks of the live path."""

import asyncio
import logging
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import numpy as np
from aiokafka import TopicPartition

from tests.support.brokers import Broker, run_brokers
from tests.support.processes import Processes
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import open_consumer
from touchline.streams.kafka.topics import KafkaConfig
from touchline.streams.wire.results import decode_result_header

logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


@contextmanager
def run_broker():
    """Yield a context manager that creates new topics and their `Processes`, and the broker."""
    with tempfile.TemporaryDirectory() as directory:
        broker = Broker(Path(directory, "kafka"))

        @contextmanager
        def create_cluster(prefix, partitions=12):
            cluster = KafkaConfig(broker.address, prefix)
            asyncio.run(create_topics(cluster, partitions))
            with Processes(Path(directory)) as processes:
                yield processes.set_cluster(cluster), cluster

        with run_brokers(broker):
            yield create_cluster, broker


@asynccontextmanager
async def record_arrivals(cluster):
    """Yield a growing list of (arrival_s, latency_s) of the frame results, by match key."""
    arrivals = defaultdict(list)

    async def consume_results():
        while True:
            for records in (await consumer.getmany(timeout_ms=500)).values():
                now_s = time.time()
                for record in records:
                    sent_s = decode_result_header(record.value).stamp.published_ms / 1000
                    arrivals[record.key].append((now_s, now_s - sent_s))

    topic = cluster.get_topic_name("frame-results")
    partitions = [TopicPartition(topic, number) for number in range(await create_topics(cluster))]
    async with open_consumer(cluster) as consumer:
        consumer.assign(partitions)
        await consumer.seek_to_end()
        consumer_task = asyncio.create_task(consume_results())
        yield arrivals
        consumer_task.cancel()


def format_latencies(latencies_s):
    median, p99 = 1000 * np.percentile(latencies_s, [50, 99])
    return f"median {median:.1f} ms, p99 {p99:.1f} ms"


def read_resident_mb(worker):
    return worker.read_metric("process_resident_memory_bytes") / 2**20
