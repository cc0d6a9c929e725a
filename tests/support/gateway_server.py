"""Runs a gateway in a thread, with a match that is in progress and continues in real time."""

import asyncio
import json
import re
import threading
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from urllib.request import Request

import msgspec

from tests.support.processes import fetch_text
from touchline.operators.passes.model import load_default_model
from touchline.operators.settings import Settings
from touchline.replay.messages import schedule_messages
from touchline.streams.clock import get_time_ms
from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.http.auth import Access
from touchline.streams.gateway.http.routes import serve_gateway
from touchline.streams.gateway.state.control_state import StateStore
from touchline.streams.gateway.state.match_store import MatchStore
from touchline.streams.local_worker import LocalWorker
from touchline.streams.wire.inputs import encode_input

ON_AIR_CLASS = re.compile(r"\bon\b")
MATCH_ID = "match"
SMALL_VIEWPORT = {"width": 640, "height": 360}


class GatewayServer:
    """Serves `recording` as MATCH_ID. Its first `played_s` seconds are published before it starts.

    While `is_muted` is set, results are discarded. `skew_ms` is added to their publish times.
    """

    def __init__(self, recording, state_directory, access=None, played_s=75):
        self.match_store = MatchStore()
        self.state_store = StateStore(state_directory / "state.json")
        self.is_muted = False
        self.skew_ms = 0
        self._access = access or Access()
        self._url_future = Future()
        self._worker = LocalWorker(Settings(), load_default_model())
        self._pending_messages = deque(schedule_messages(recording))
        self._played_s = 0
        self._publish_ahead(played_s)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()))

    def __enter__(self):
        self._thread.start()
        self.url = self._url_future.result(30)
        return self

    def __exit__(self, *_):
        self.loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()

    def call(self, path, method="POST", body=None, **headers):
        return call_api(self.url + path, method, body, **headers)

    def update_settings(self, **changes):
        return self.call("api/setup", "PATCH", changes)

    def send_input(self, message):
        self.run_in_loop(self._process_input, message)

    def skip_ahead(self, duration_s):
        """Publish the next `duration_s` seconds of the match at once."""
        self.run_in_loop(self._publish_ahead, duration_s)

    def run_in_loop(self, function, *arguments):
        """Call `function` in the gateway's thread, and return its result."""

        async def call_function():
            return function(*arguments)

        return asyncio.run_coroutine_threadsafe(call_function(), self.loop).result(30)

    def _publish_ahead(self, duration_s):
        self._played_s += duration_s
        while self._pending_messages and self._pending_messages[0].due_s < self._played_s:
            self._process_input(self._pending_messages.popleft().message)

    def _process_input(self, message):
        for value in self._worker.send(encode_input(MATCH_ID.encode(), 1, message)):
            if not self.is_muted:
                self.match_store.apply(MATCH_ID, self._apply_skew(value), get_time_ms())

    def _apply_skew(self, value):
        if not self.skew_ms:
            return value
        fields = msgspec.msgpack.decode(value)
        fields["stamp"][-1] += self.skew_ms
        return msgspec.msgpack.encode(fields)

    async def _play_in_real_time(self):
        previous_s = time.monotonic()
        while self._pending_messages:
            await asyncio.sleep(0.02)
            now_s = time.monotonic()
            self._publish_ahead(now_s - previous_s)
            previous_s = now_s

    async def _serve(self):
        self.loop = asyncio.get_running_loop()
        self._task = asyncio.current_task()
        dispatcher = Dispatcher(self.match_store, self.state_store)
        with suppress(asyncio.CancelledError):
            await serve_gateway(
                dispatcher, self._access, 0, self._url_future.set_result, self._play_in_real_time
            )


def call_api(url, method="POST", body=None, **headers):
    """Send `body` as JSON, and return the decoded response, or None if it is empty."""
    content = None if body is None else json.dumps(body).encode()
    return json.loads(fetch_text(Request(url, content, headers, method=method)) or "null")
