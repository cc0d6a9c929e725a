"""Tests frame rates, clock skew and status changes, on a simulated clock."""

import asyncio
import copy
import json

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from tests.streams.gateway.recorded_results import load_match
from touchline.operators.match import compute_clock_ms
from touchline.operators.settings import Settings
from touchline.streams.gateway import dispatcher as dispatcher_module
from touchline.streams.gateway.dispatcher import Dispatcher
from touchline.streams.gateway.render.output_state import LEAD_MS, OutputState
from touchline.streams.gateway.render.view_model import OverlayViewModel
from touchline.streams.gateway.state.control_state import ControlState, OverlaySettings, StateStore
from touchline.streams.gateway.state.frame_cache import MAX_FRAMES
from touchline.streams.gateway.state.match_store import MatchStore
from touchline.streams.gateway.websocket.result_stream import encode_snapshot
from touchline.streams.gateway.websocket.subscriber import Subscriber
from touchline.streams.wire.results import MatchStatus, ResultVersion, decode_frame, encode_result

START_MS = 1_800_000_000_000
SKEW_MS = 300_000


@pytest.fixture(scope="module")
def recorded_match(recorded_results):
    return load_match(recorded_results)


@pytest.fixture(scope="module")
def window_frame(recorded_match):
    return decode_frame(recorded_match.frame_cache.window_frames[-1].value)


@pytest.fixture(scope="module")
def rated_pass(recorded_match):
    passes = recorded_match.view.passes
    return next(pass_ for pass_ in passes if pass_.rating and not pass_.provisional)


class Publisher:
    """Applies results to a match store. Times are in milliseconds from START_MS."""

    def __init__(self, sheet, frame):
        self.match_store = MatchStore()
        self.sheet = sheet
        self._sequence = 0
        record = encode_result(b"", ResultVersion(1, 0, 0, 0), frame)
        self._fields = msgspec.msgpack.decode(record.value)
        self.send_status()

    @property
    def match(self):
        return self.match_store.get_match("match")

    def send_result(self, result):
        self._sequence += 1
        value = encode_result(b"", ResultVersion(1, 0, self._sequence, START_MS), result).value
        self.match_store.apply("match", value, START_MS)

    def send_status(self, state="live", sheet=None):
        self.send_result(MatchStatus(sheet or self.sheet, Settings(), state))

    def send_frames(self, times_ms, offset_ms=0, arrival_ms=None, is_history=False):
        """Publish each frame `offset_ms` after its time. By default it arrives at its time."""
        for time_ms in times_ms:
            fields = self._fields | {
                "stamp": (1, 0, 0, START_MS + time_ms + offset_ms),
                "time_s": time_ms / 1000,
                "windows": self._fields["windows"] if time_ms % 1000 == 5 else [],
            }
            now_ms = START_MS + (time_ms if arrival_ms is None else arrival_ms)
            self.match_store.apply(
                "match", msgspec.msgpack.encode(fields), now_ms, is_history=is_history
            )

    def get_output(self, time_ms, delay_s=0):
        return OutputState(
            self.match, ControlState(OverlaySettings(delay_s=delay_s)), START_MS + time_ms
        )

    def get_aired_ms(self, time_ms, delay_s=0):
        frame = self.get_output(time_ms, delay_s).output_frame
        return frame.clock - compute_clock_ms(1, 0) if frame else None

    def get_health(self, time_ms):
        return self.match.get_health(START_MS + time_ms)


@pytest.fixture
def publisher(short_match, window_frame):
    return Publisher(short_match.sheet, window_frame)


@pytest.mark.parametrize("rate_hz", [50, 200])
def test_longest_delay_and_replay_work_at_high_rates(publisher, rated_pass, rate_hz):
    publisher.send_frames(range(5, 130_000, 1000 // rate_hz))
    publisher.send_result(replace(rated_pass, kick_s=20, reception_s=21))
    assert publisher.get_aired_ms(130_000, 60) == pytest.approx(70_000 + LEAD_MS, abs=40)
    replay = publisher.get_output(130_000, 60).start_replay().hold
    assert replay.first_clock == compute_clock_ms(1, 18)
    cache = publisher.match.frame_cache
    assert len(cache.frames) <= MAX_FRAMES
    assert len(cache.window_frames) == 130
    assert cache.count_since(START_MS + 128_000) / 2 == pytest.approx(rate_hz, rel=0.02)


def test_subscribers_get_the_frames_that_thinning_drops(publisher):
    updates = []
    publisher.match_store.on_update = lambda *update: updates.append(update)
    publisher.send_frames([0, 5, 10, 10, 15])
    assert len(updates) == 4
    assert json.loads(encode_snapshot(publisher.match, START_MS))["frame"]["time_s"] == 0.015


@pytest.mark.parametrize("delay_s", [0, 5])
def test_skewed_feed_airs_fades_and_continues_with_a_corrected_clock(publisher, delay_s):
    delay_ms = 1000 * delay_s
    publisher.send_frames(range(0, 10_001, 100), SKEW_MS)
    assert publisher.get_health(10_000) == "skewed"
    assert (publisher.match.latency_ms, publisher.match.skew_ms) == (0, SKEW_MS)
    frame = json.loads(encode_snapshot(publisher.match, START_MS + 10_040))["frame"]
    assert (frame["age_ms"], frame["skew_ms"]) == (40, SKEW_MS)
    assert publisher.get_aired_ms(10_000 + delay_ms, delay_s) == 10_000
    assert publisher.get_aired_ms(12_000 + delay_ms, delay_s) is None
    assert publisher.get_health(12_000) == "silent"

    publisher.send_frames(range(20_000, 30_001, 100), -30)
    assert publisher.get_health(30_000) == "live"
    assert (publisher.match.latency_ms, publisher.match.skew_ms) == (30, 0)
    assert publisher.get_aired_ms(30_000 + delay_ms, delay_s) == 30_000


@pytest.mark.parametrize("was_corrected", [False, True])
def test_history_of_a_skewed_feed_does_not_air(publisher, was_corrected):
    """Its publish times span the present, although it is five minutes old."""
    history = {"arrival_ms": 400_000, "is_history": True}
    publisher.send_frames(range(0, 95_000 if was_corrected else 110_000, 100), SKEW_MS, **history)
    if was_corrected:
        publisher.send_frames(range(110_000, 120_000, 100), **history)
    assert [publisher.get_aired_ms(400_000, delay_s) for delay_s in (0, 30, 60)] == [None] * 3
    assert publisher.get_health(400_000) == "silent"
    publisher.send_frames([400_100], SKEW_MS)
    assert publisher.get_aired_ms(400_100) == 400_100


@pytest.mark.parametrize("delay_s", [0, 8, 60])
@pytest.mark.parametrize("follows_live_frame", [False, True])
def test_old_backlog_never_airs(publisher, delay_s, follows_live_frame):
    if follows_live_frame:
        publisher.send_frames([0], 600_000, arrival_ms=600_000)
    publisher.send_frames(range(100, 100_000, 100), arrival_ms=600_100)
    aired_ms = {publisher.get_aired_ms(now_ms, delay_s) for now_ms in range(600_100, 670_000, 100)}
    assert aired_ms <= {None, 0}


def test_backlog_airs_when_it_is_due_under_the_delay(publisher):
    publisher.send_frames(range(0, 100_000, 100), arrival_ms=130_000)
    assert publisher.get_aired_ms(130_000) is None
    assert publisher.get_aired_ms(130_000, 60) == 70_100


@pytest.mark.parametrize("delay_s", [0, 60])
@pytest.mark.parametrize("was_finished", [False, True])
def test_match_returns_after_a_break_of_15_minutes(publisher, delay_s, was_finished):
    publisher.send_frames(range(0, 10_000, 100))
    if was_finished:
        publisher.send_status("finished")
    publisher.match_store.evict_expired(START_MS + 900_000)
    assert publisher.get_health(900_000) == ("finished" if was_finished else "silent")
    publisher.send_frames([910_000])
    assert publisher.get_aired_ms(910_000, delay_s) == (None if delay_s else 910_000)
    publisher.send_status()
    publisher.send_frames(range(910_100, 980_001, 100))
    assert publisher.get_health(980_000) == "live"
    assert publisher.get_aired_ms(980_000, delay_s) == (920_100 if delay_s else 980_000)


def test_players_beyond_the_sheet_are_left_out_of_the_figures(
    short_match, window_frame, rated_pass
):
    sheet = short_match.sheet
    unknown_index = len(sheet.players)
    home, away = window_frame.windows
    home = copy.replace(
        home,
        most_pressed=((1, 0.9), (unknown_index, 0.8), (2, 0.7)),
        usual_holders=np.array([unknown_index, *home.usual_holders[1:]], home.usual_holders.dtype),
    )
    windows = (home, copy.replace(away, most_pressed=()))
    publisher = Publisher(sheet, copy.replace(window_frame, windows=windows))
    publisher.send_frames([90_005])
    publisher.send_result(replace(rated_pass, player_id="late", rating="good"))
    figures = OverlayViewModel(publisher.get_output(90_005), {}).build_state()["figures"]
    assert [player["number"] for player in figures["pressed"]] == [sheet.players[1].number]
    assert figures["formations"][0]["numbers"][0] is None
    assert figures["offers"] == figures["passers"] == []


def test_changed_sheet_reaches_a_page_without_a_tick(publisher, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatcher_module, "get_time_ms", lambda: START_MS)
    dispatcher = Dispatcher(publisher.match_store, StateStore(tmp_path / "state"))
    subscriber = Subscriber("match")
    publisher.send_frames([0])
    dispatcher.add_subscriber(subscriber)
    sheet = publisher.sheet
    publisher.send_status(sheet=replace(sheet, home=replace(sheet.home, name="Corrected")))
    appearance = json.loads(asyncio.run(subscriber.pop_message()))
    assert appearance["sheet"]["home"]["name"] == "Corrected"
