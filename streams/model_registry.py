"""Publishes, rolls back and switches pass models. The models topic retains every change."""

import logging
from typing import Final, Literal

import msgpack
import msgspec
from aiokafka import AIOKafkaConsumer

from touchline.operators.errors import InputError, TouchlineError
from touchline.operators.inputs import Switch
from touchline.operators.passes.model import PassModel, load_default_model
from touchline.streams.clock import get_time_ms
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import open_consumer, open_producer, read_partition
from touchline.streams.kafka.match_log import RECENT_RUNS_MS, MatchLog, select_run
from touchline.streams.kafka.topics import KafkaConfig, OutputRecord
from touchline.streams.wire.inputs import MAX_BYTES, decode_header, encode_input, encode_key

_PARTITION: Final = 0
_MAX_MODEL_BYTES: Final = MAX_BYTES - 100  # A pin adds a few fields to the model.

logger = logging.getLogger(__name__)


class _Entry(msgspec.Struct):
    v: Literal[1]
    model: PassModel | None  # None rolls back the current model.


class ModelRegistry:
    """`stack` holds the default model, then each published one that has not been rolled back."""

    def __init__(self) -> None:
        self.stack = [load_default_model()]

    @property
    def current(self) -> PassModel:
        return self.stack[-1]

    async def read_history(self, consumer: AIOKafkaConsumer, cluster: KafkaConfig) -> None:
        async for record in read_partition(consumer, cluster, "models", _PARTITION):
            self._apply_entry(record.value)

    async def follow_updates(self, consumer: AIOKafkaConsumer) -> None:
        """Apply the entries after those that `read_history` has read, until cancelled."""
        async for record in consumer:
            self._apply_entry(record.value or b"")
            logger.info("new matches will be rated by model %s", self.current.id)

    def _apply_entry(self, value: bytes) -> None:
        try:
            model = msgspec.convert(msgpack.unpackb(value), _Entry).model
        except (ValueError, msgspec.ValidationError) as error:
            logger.error("ignoring a published model that this release cannot use: %s", error)
            return
        if model:
            self.stack.append(model)
        elif len(self.stack) > 1:
            self.stack.pop()


async def read_model_registry(cluster: KafkaConfig) -> ModelRegistry:
    await create_topics(cluster)
    registry = ModelRegistry()
    async with open_consumer(cluster) as consumer:
        await registry.read_history(consumer, cluster)
    return registry


async def publish_model(cluster: KafkaConfig, model: PassModel | None) -> None:
    """Make `model` the current model, or roll the current one back if `model` is None."""
    value = msgpack.packb(msgspec.to_builtins(_Entry(1, model)))
    if len(value) > _MAX_MODEL_BYTES:
        raise InputError(f"the model is {len(value)} bytes, but the limit is {_MAX_MODEL_BYTES}")
    async with open_producer(cluster) as sender:
        await sender.append(OutputRecord("models", b"model", value), _PARTITION)


async def switch_model(cluster: KafkaConfig, match_id: str, model: PassModel) -> None:
    """Use `model` for the passes of a live match that follow the frames now in the topic."""
    key = encode_key(match_id)
    partition_count = await create_topics(cluster)
    error = TouchlineError(f"no match {match_id!r} is live")
    async with open_consumer(cluster, fetch_wait_ms=1) as consumer:
        log = MatchLog(consumer, cluster, partition_count, key)
        locations = await log.locate_runs(get_time_ms() - RECENT_RUNS_MS)
        if not locations:
            raise error
        run = locations[-1]
        events = select_run(await log.read_records("events", run.partition), run.number)
    if any(decode_header(record.value).kind == "end" for record in events):
        raise error
    async with open_producer(cluster) as sender:
        await sender.append(encode_input(key, run.number, Switch(model)), run.partition)
