"""Publishes a recording at a given speed, to the Kafka topics or directly to a match store."""

import asyncio
import heapq
import math
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from itertools import tee
from operator import itemgetter
from typing import Final, NamedTuple

from touchline.operators.errors import InputError
from touchline.operators.inputs import ModelPin
from touchline.operators.passes.model import PassModel
from touchline.operators.settings import Settings
from touchline.replay.messages import ScheduledMessage, schedule_messages
from touchline.replay.recording import Recording
from touchline.streams.clock import get_time_ms
from touchline.streams.gateway.state.match_store import MatchStore
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import LATE_SEND_THRESHOLD_S, open_producer
from touchline.streams.kafka.topics import INPUTS, KafkaConfig, OutputRecord
from touchline.streams.local_worker import LocalWorker
from touchline.streams.wire.inputs import encode_input, encode_key

DEMO_RESTART_DELAY_S: Final = 5.0
MAX_STAGGER_S: Final = 3.0
STAGGER_SLOT_COUNT: Final = 120  # The copies in one slot share their requests to the broker.
YIELD_INTERVAL_MESSAGES: Final = 50  # Overdue messages must not starve the event loop.
_GOLDEN_RATIO_CONJUGATE: Final = 0.618034  # Any number of its multiples is evenly spread modulo 1.


class _EncodedMessage(NamedTuple):
    record: OutputRecord
    is_pin: bool


def parse_speed(text: str) -> float:
    """Parse a multiple of real time, such as "4" or "4x". "max" gives infinity."""
    try:
        speed = math.inf if text.lower() == "max" else float(text.lower().removesuffix("x"))
    except ValueError:
        speed = math.nan
    if not speed > 0:
        raise InputError(f"--speed must be a number above 0, or max; got {text!r}")
    return speed


async def pace_messages[Message](
    schedule: Iterable[tuple[float, Message]], speed: float
) -> AsyncIterator[tuple[int | None, Message]]:
    """Yield each message when it is due. Delays do not accumulate, since times are absolute.

    A message that is over `LATE_SEND_THRESHOLD_S` late is paired with the Unix time in
    milliseconds at which it was due, and any other with None.
    """
    loop = asyncio.get_running_loop()
    start_s = loop.time()
    start_ms = get_time_ms()
    for index, (due_s, message) in enumerate(schedule):
        delay_s = start_s + due_s / speed - loop.time()
        if delay_s > 0 or index % YIELD_INTERVAL_MESSAGES == 0:
            await asyncio.sleep(delay_s)
        is_late = delay_s < -LATE_SEND_THRESHOLD_S and speed < math.inf
        yield start_ms + round(1000 * due_s / speed) if is_late else None, message


def list_copy_ids(match_id: str, copy_count: int) -> list[str]:
    if copy_count == 1:
        return [match_id]
    return [f"{match_id}-{number}" for number in range(1, copy_count + 1)]


async def publish_schedule(
    schedule: Iterable[ScheduledMessage],
    cluster: KafkaConfig,
    match_ids: list[str],
    speed: float,
    on_message: Callable[[], None],
) -> None:
    """Publish a copy of `schedule` for each of `match_ids`. `on_message` follows the first copy."""
    keys = [encode_key(match_id) for match_id in match_ids]
    run_number = get_time_ms()
    encoded_schedule = (
        (
            due_s,
            _EncodedMessage(encode_input(b"", run_number, message), isinstance(message, ModelPin)),
        )
        for due_s, message in schedule
    )
    copies = [
        _stagger_copy(copy, index, keys[index])
        for index, copy in enumerate(tee(encoded_schedule, len(keys)))
    ]
    merged_copies = heapq.merge(*copies, key=itemgetter(0))
    await create_topics(cluster, required=INPUTS)
    async with open_producer(cluster) as sender:
        async for due_ms, (record, is_pin) in pace_messages(merged_copies, speed):
            await sender.send([record], due_ms=due_ms)
            if is_pin:
                # The first pin in the log wins, and a worker appends one when it reads the start.
                await sender.flush()
            if record.key == keys[0]:
                on_message()


async def run_demo_loop(
    recording: Recording, store: MatchStore, settings: Settings, model: PassModel, speed: float
) -> None:
    """Play `recording` through a local worker into `store`, repeatedly until cancelled."""
    worker = LocalWorker(settings, model)
    key = encode_key(recording.match_id)
    while True:
        run_number = get_time_ms()
        async for _, message in pace_messages(schedule_messages(recording), speed):
            for result in worker.send(encode_input(key, run_number, message)):
                store.apply(recording.match_id, result, get_time_ms())
        await asyncio.sleep(DEMO_RESTART_DELAY_S)


def _stagger_copy(
    schedule: Iterable[tuple[float, _EncodedMessage]], copy_index: int, key: bytes
) -> Iterator[tuple[float, _EncodedMessage]]:
    """Give the copy its `key` and a start delay, since real matches never kick off together."""
    slot = int(copy_index * _GOLDEN_RATIO_CONJUGATE % 1 * STAGGER_SLOT_COUNT)
    delay_s = MAX_STAGGER_S * slot / STAGGER_SLOT_COUNT
    for due_s, (record, is_pin) in schedule:
        yield due_s + delay_s, _EncodedMessage(record._replace(key=key), is_pin)
