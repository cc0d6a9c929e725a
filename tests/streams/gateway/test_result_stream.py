"""Tests what a client of /ws receives, including a slow one."""

import asyncio
import json

import aiohttp
from msgspec.structs import replace

from tests.streams.gateway.recorded_results import load_match
from tests.support.gateway_server import MATCH_ID, GatewayServer
from touchline.streams.clock import get_time_ms
from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.state.control_state import StateStore
from touchline.streams.gateway.state.match_store import MatchStore
from touchline.streams.gateway.websocket import subscriber as subscriber_module
from touchline.streams.gateway.websocket.result_stream import RESULT_KINDS
from touchline.streams.gateway.websocket.subscriber import Subscriber
from touchline.streams.wire.results import encode_result


def test_subscriber_gets_a_snapshot_and_then_only_its_kinds(short_match, tmp_path):
    async def receive_messages(gateway):
        url = f"{gateway.url}ws?match=match&kinds=window"
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as websocket:
            messages = [await websocket.receive_json()]
            for _ in range(2):
                gateway.skip_ahead(10)
                messages.append(await websocket.receive_json())
            return messages

    with GatewayServer(short_match, tmp_path, played_s=1) as gateway:
        messages = asyncio.run(receive_messages(gateway))
    assert [message["kind"] for message in messages] == ["snapshot", "window", "window"]
    assert "passes" not in messages[0]


def test_slow_subscriber_loses_frames_but_no_rating(recorded_results, tmp_path):
    match_store = MatchStore()
    dispatcher = Dispatcher(match_store, StateStore(tmp_path / "state.json"))
    subscriber = Subscriber(MATCH_ID, RESULT_KINDS)
    load_match(recorded_results[:10], match_store)
    dispatcher.add_subscriber(subscriber)
    match = load_match(recorded_results, match_store)

    async def read_until_frame():
        messages = [json.loads(await subscriber.pop_message())]
        while messages[-1]["kind"] != "frame":
            messages.append(json.loads(await subscriber.pop_message()))
        return messages

    snapshot, *messages, frame = asyncio.run(read_until_frame())
    ratings = {
        message["key"]: message["rating"] for message in messages if message["kind"] == "pass"
    }
    assert snapshot["kind"] == "snapshot"
    assert frame["time_s"] == 100
    assert ratings.items() >= {(pass_.key, pass_.rating) for pass_ in match.view.passes} != set()


def test_overflowed_client_is_disconnected_and_gets_a_snapshot_on_return(
    short_match, recorded_results, tmp_path, monkeypatch
):
    pass_count, batch_size = 1500, 20
    # A batch fits in the queue, so only a full socket can make the queue overflow.
    monkeypatch.setattr(subscriber_module, "MAX_QUEUED_MESSAGES", 5 * batch_size)
    template = replace(load_match(recorded_results).view.passes[0], reasons=("x" * 1000,))
    keys = [f"pass-{index:04}" for index in range(pass_count)]

    def publish_passes(match_store, batch_keys):
        version = match_store.get_match(MATCH_ID).view.stamp
        for key in batch_keys:
            record = encode_result(b"", version, replace(template, key=key))
            match_store.apply(MATCH_ID, record.value, get_time_ms())

    async def pause_and_reconnect(gateway):
        url = f"{gateway.url}ws?match=match&kinds=pass"
        async with aiohttp.ClientSession() as session:
            async with session.ws_connect(url) as websocket:
                await websocket.receive_json()
                # These calls block the client's event loop, so it reads nothing meanwhile.
                for start in range(0, pass_count, batch_size):
                    batch_keys = keys[start : start + batch_size]
                    gateway.run_in_loop(publish_passes, gateway.match_store, batch_keys)
                async with asyncio.timeout(10):
                    received_keys = [message.json()["key"] async for message in websocket]
                assert websocket.close_code == aiohttp.WSCloseCode.OK
            async with session.ws_connect(url) as websocket:
                return received_keys, await websocket.receive_json()

    with GatewayServer(short_match, tmp_path, played_s=1) as gateway:
        gateway.is_muted = True
        received_keys, snapshot = asyncio.run(pause_and_reconnect(gateway))
    assert batch_size < len(received_keys) < pass_count
    assert received_keys == keys[: len(received_keys)]
    assert {pass_["key"] for pass_ in snapshot["passes"]} >= set(keys)
