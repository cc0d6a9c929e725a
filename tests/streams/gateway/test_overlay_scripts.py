"""Tests the overlay's modules in Chromium, on simulated clocks."""

import json
import re

import numpy as np
import pytest

from tests.streams.gateway.recorded_results import load_match
from tests.support.matches import generate_players
from touchline import dominant_regions
from touchline.operators.match import format_match_clock
from touchline.operators.space.areas import encode_run_lengths
from touchline.streams.gateway.render.output_state import OutputState
from touchline.streams.gateway.state.control_state import ControlState, OverlaySettings
from touchline.streams.gateway.websocket.overlay_stream import OverlayStream

# This function delivers each message at its time, and samples the match time on screen at 60 Hz.
SAMPLE_DISPLAYED_TIMES = """async (messages) => {
    const { GatewayClient } = await import("/overlay/feed.js");
    const PAGE_CLOCK_OFFSET_MS = 12345;
    const RealWebSocket = WebSocket;
    let socket, nowMs;
    window.WebSocket = class {
        constructor() { socket = this; }
        close() {}
    };
    performance.now = () => nowMs + PAGE_CLOCK_OFFSET_MS;
    const client = new GatewayClient({ gateway: location.origin });
    const samples = [];
    for (nowMs = messages[0][0]; messages.length; nowMs += 1) {
        while (messages[0]?.[0] <= nowMs) socket.onmessage({ data: messages.shift()[1] });
        const picture = nowMs % 16 === 0 && client.sceneAt(performance.now())?.picture;
        if (picture) samples.push([nowMs, picture.timeS, ...picture.xy[5]]);
    }
    client.close();
    window.WebSocket = RealWebSocket;
    delete performance.now;
    return samples;
}"""


class RecordingSubscriber:
    def __init__(self):
        self.now_ms = 0
        self.messages = []

    def reset(self, message):
        self.messages.append((self.now_ms, message.decode()))

    def set_latest(self, kind, message):
        self.reset(message)


@pytest.fixture(scope="module")
def script_page(shared_gateway, browser):
    """A page with the gateway's origin that runs no script of its own."""
    page = browser.new_page()
    page.goto(f"{shared_gateway.url}api/matches")
    yield page
    page.close()


def call_export(page, module, function, argument_lists):
    """Return the result of an exported function for each list of arguments."""
    return page.evaluate(
        """async ([module, name, argumentLists]) => {
            const exports = await import(`/overlay/${module}`);
            const results = argumentLists.map((values) => exports[name](...values));
            return results.map((result) => (result instanceof Map ? [...result] : result));
        }""",
        [module, function, argument_lists],
    )


def test_stadium_clock_agrees_with_python(script_page):
    times_s = [-600, -61.5, -1, -0.999, -0.5, 0, 0.999, 59.999, 60, 1324.5, 2880, 10_000]
    cases = [[period, time_s] for period in range(1, 10) for time_s in times_s]
    expected = [format_match_clock(time_s, period) for period, time_s in cases]
    assert call_export(script_page, "clock.js", "clockOf", cases) == expected


@pytest.mark.parametrize("delay_s", [1, 3.04])
def test_display_is_delayed_and_interpolated_between_frames(script_page, recorded_results, delay_s):
    match = load_match(recorded_results)
    control = ControlState(OverlaySettings(delay_s=delay_s))
    stream = OverlayStream()
    subscriber = RecordingSubscriber()
    stream.add_subscriber(subscriber)
    for now_ms in range(70_000, 72_000, 20):
        subscriber.now_ms = now_ms
        output = OutputState(match, control, now_ms)
        stream.broadcast_state(output, {})
        stream.broadcast_frame(output)
    samples = np.array(script_page.evaluate(SAMPLE_DISPLAYED_TIMES, subscriber.messages))
    assert len(samples) > 100
    assert samples[:, 0] / 1000 - samples[:, 1] == pytest.approx(delay_s, abs=0.02)
    assert (np.diff(samples[:, 1]) > 0).all()
    frame_count = sum(json.loads(text)["kind"] == "frame" for _, text in subscriber.messages)
    assert len(np.unique(samples[:, 2:], axis=0)) > 4 * frame_count


def test_jitter_buffer_keeps_all_upcoming_frames_at_any_rate(script_page):
    displayed_time_s = script_page.evaluate("""async () => {
        const buffer = new (await import("/overlay/reel.js")).JitterBuffer();
        for (let now = 0; now <= 1000; now += 1) {
            buffer.add({ mode: "live", time_s: now / 1000, xy: [], ball: [0, 0] }, now + 150, now);
        }
        return buffer.at(1000)?.timeS;
    }""")
    assert displayed_time_s == 0.85


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ({}, ["home a", "home late", "away b"]),
        ({"order": []}, ["home a", "home late", "away b"]),
        ({"order": ["a", "b", "late"]}, ["home a", "away b", "home late"]),
    ],
)
def test_players_follow_the_order_of_the_sheet(script_page, order, expected):
    teams = {"home": {"players": [{"id": "a"}, {"id": "late"}]}, "away": {"players": [{"id": "b"}]}}
    (match,) = call_export(script_page, "kits.js", "matchOf", [[teams | order]])
    assert [f"{player['team']} {player['id']}" for player in match["players"]] == expected


@pytest.mark.parametrize("colours", [("#000", "#050510"), ("#e00000", "red"), ("white", "none")])
def test_kit_colours_are_bright_and_distinct(script_page, colours):
    home, away = ({"players": [], "colour": colour} for colour in colours)
    (match,) = call_export(script_page, "kits.js", "matchOf", [[{"home": home, "away": away}]])
    rgb = np.array([re.findall(r"\d+", kit["colour"]) for kit in match["kits"].values()], int)
    assert (rgb @ [0.3, 0.59, 0.11]).min() > 75
    assert np.linalg.norm(rgb[0] - rgb[1]) > 100


@pytest.mark.parametrize("seed", range(3))
def test_smoothed_outlines_tile_the_pitch_and_preserve_areas(script_page, seed):
    owners = dominant_regions(*generate_players(seed), model="taki")
    arguments = [encode_run_lengths(owners).tolist(), list(owners.shape)]
    (outlines,) = call_export(script_page, "outlines.js", "outlinesOf", [arguments])
    areas = np.zeros(22)
    for owner, loops in outlines:
        for x, y in (np.reshape(loop, (-1, 2)).T for loop in loops):
            areas[owner] += (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    assert areas.sum() == pytest.approx(owners.size, abs=0.01)
    assert areas == pytest.approx(np.bincount(owners.ravel(), minlength=22), abs=15)
