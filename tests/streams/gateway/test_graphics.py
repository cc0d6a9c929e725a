"""Tests the graphics and the control page in Chromium."""

import io
import re

import numpy as np
import pytest
from matplotlib.image import imread
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.support.gateway_server import MATCH_ID, ON_AIR_CLASS
from tests.support.processes import fetch_text, wait_until
from touchline.operators.inputs import Withdrawal
from touchline.streams.gateway.render import output_state
from touchline.streams.gateway.state.control_state import GRAPHICS

EXPECTED_TEXT = {
    "space": r"\d+%",
    "inset": r"\d+%",
    "pressure": r"Open lanes \d",
    "pass": r"pass.*\d+%Chance of completion",
    "formations": "Formations",
    "strip": r"SpacePossession.*\d+%\d+%",
    "leaders": r"Most pressed.*\d+%",
}
VIEWPORT_HEIGHTS = {"space": 1080, "pressure": 2160, "pass": 1080}  # The others are tested at 720.
SAMPLE_POSITIONS = """async (durationMs) => {
    const { GatewayClient } = await import("/overlay/feed.js");
    const client = new GatewayClient({ gateway: location.origin });
    const samples = [];
    while (samples.length < 2 || samples.at(-1)[0] - samples[0][0] < durationMs) {
        await new Promise(requestAnimationFrame);
        const picture = client.sceneAt(performance.now())?.picture;
        if (picture) samples.push([Date.now(), picture.timeS, picture.xy[5][0]]);
    }
    client.close();
    return samples.map((sample) => sample.slice(1));
}"""
COUNT_MAGENTA_PIXELS = """(canvases) => canvases.reduce((count, canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    for (let index = 0; index < data.length; index += 4) {
        if (Math.min(data[index], data[index + 2]) - data[index + 1] > 80) count += 1;
    }
    return count;
}, 0)"""
HAVE_NATIVE_RESOLUTION = """(canvases) =>
    canvases.every((canvas) => Math.abs(canvas.width - canvas.clientWidth) < 1)"""
FINISH_ANIMATIONS = "(panel) => panel.getAnimations().forEach((animation) => animation.finish())"


def capture_alpha(page):
    return imread(io.BytesIO(page.screenshot(omit_background=True)))[..., 3]


def set_viewport_height(page, height):
    page.set_viewport_size({"width": height * 16 // 9, "height": height})


def wait_for_entrance(page):
    """Wait until the page's panel is on air, and skip the rest of its animation."""
    panel = page.locator(".panel")
    expect(panel).to_have_class(ON_AIR_CLASS)
    panel.evaluate(FINISH_ANIMATIONS)
    expect(panel).to_have_css("opacity", "1")


def test_graphics_are_transparent_until_taken_and_stay_in_the_safe_area(gateway, page):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    gateway.update_settings(card_ratings=["good", "ok"], home_name="Borussia " * 12)
    panel = page.locator(".panel")
    for name in GRAPHICS:
        set_viewport_height(page, 360)
        page.goto(f"{gateway.url}graphics/{name}")
        assert not capture_alpha(page).any()
        set_viewport_height(page, VIEWPORT_HEIGHTS.get(name, 720))
        gateway.call(f"api/take/{name}")
        wait_for_entrance(page)
        expect(panel).to_contain_text(re.compile(EXPECTED_TEXT[name]))
        expect(panel).to_contain_text("Simulated match")
        is_drawn = capture_alpha(page) > 0
        for axis in (0, 1):
            extent = np.flatnonzero(is_drawn.any(axis)) / is_drawn.shape[1 - axis]
            assert 0.05 <= extent[0] < extent[-1] <= 0.95, name
        if name not in ("space", "inset"):
            assert page.locator("canvas").evaluate_all(HAVE_NATIVE_RESOLUTION)
        gateway.call(f"api/clear/{name}")
        expect(panel).to_be_hidden()
    assert all(url.startswith(gateway.url) for url in requested_urls)


def test_graphics_fade_while_the_feed_is_silent_and_then_return(gateway, page):
    for name in ("inset", "strip"):
        gateway.call(f"api/take/{name}")
    page.goto(f"{gateway.url}graphics/all")
    for is_muted, visible_count in [(False, 2), (True, 0), (False, 2)]:
        gateway.is_muted = is_muted
        expect(page.locator(".panel:visible")).to_have_count(visible_count)
        assert bool(gateway.call("vmix/teams.json", "GET")[0]["team"]) != is_muted


def test_skew_is_reported_and_the_match_stays_on_air(gateway, page):
    gateway.skew_ms = 300_000
    wait_until(lambda: gateway.call("api/matches", "GET")[0]["health"] == "skewed")
    page.goto(gateway.url)
    expect(page.locator("#matches button")).to_contain_text(re.compile(r"feed clock \d{3} s ahead"))
    expect(page.locator(".panel.space")).to_be_visible()
    (match,) = gateway.call("api/matches", "GET")
    assert match["latency_ms"] == 0
    assert match["skew_ms"] == pytest.approx(300_000, rel=0.05)
    metrics_text = fetch_text(f"{gateway.url}metrics")
    metrics = dict(re.findall(r"(?m)^touchline_gateway_(\S+) (.+)", metrics_text))
    assert metrics['matches{health="skewed"}'] == "1.0"
    assert float(metrics["clock_skew_seconds"]) == pytest.approx(300, rel=0.05)


def test_players_missing_from_the_sheet_are_not_drawn(gateway, page):
    view = gateway.match_store.get_match(MATCH_ID).view
    sheet = view.status.sheet
    view.status = replace(view.status, sheet=replace(sheet, away=replace(sheet.away, players=())))
    gateway.update_settings(away_colour="#ff00ff")
    for name in ("space", "pressure"):
        gateway.call(f"api/take/{name}")
    page.goto(f"{gateway.url}graphics/all")
    expect(page.locator(".panel:visible")).to_have_count(2)
    assert page.locator(".space canvas").evaluate_all(COUNT_MAGENTA_PIXELS) == 0
    view.status = replace(view.status, sheet=sheet)
    wait_until(lambda: page.locator(".space canvas").evaluate_all(COUNT_MAGENTA_PIXELS))


def test_freeze_and_replay_are_labelled_and_replay_returns_to_live(gateway, page, monkeypatch):
    monkeypatch.setattr(output_state, "REPLAY_MARGIN_MS", 500)
    note = page.locator(".note")
    gateway.call("api/take/inset")
    page.goto(f"{gateway.url}graphics/inset")
    wait_for_entrance(page)
    gateway.call("api/freeze")
    expect(note).to_contain_text("Freeze frame")
    assert np.ptp(page.evaluate(SAMPLE_POSITIONS, 1000), axis=0).tolist() == [0, 0]
    gateway.call("api/replay")
    expect(note).to_contain_text("Replay")
    expect(note).to_have_text("Simulated match")


def test_withdrawn_card_is_removed_without_a_fade(gateway, page):
    gateway.update_settings(card_ratings=["good", "ok", "bad"])
    key = gateway.call("api/take/pass")["card"]
    page.goto(f"{gateway.url}graphics/pass")
    expect(page.locator(".panel")).to_be_visible()
    passes = gateway.call("api/matches/match", "GET")["passes"]
    event_id = next(pass_["event_id"] for pass_ in passes if pass_["key"] == key)
    gateway.send_input(Withdrawal(event_id))
    expect(page.locator(".panel")).to_be_hidden()
    expect(page.locator(".panel")).to_have_css("transition-duration", "0s")
    assert gateway.call("api/desk", "GET")["on_air"] == []


def test_control_page_applies_changes_and_escapes_markup(gateway, page, short_match):
    name = "<script>alert(1)</script><img src=x>"
    set_viewport_height(page, 720)
    page.goto(gateway.url)
    expect(page.locator("#matches button")).to_contain_text("Hz")
    page.locator("#tile-strip").get_by_text("Take").click()
    expect(page.locator("#tile-strip")).to_have_class(re.compile("on-air"))
    page.get_by_label("Home name").fill(name)
    page.get_by_text("+ frame").click()
    page.get_by_text("Wording").click()
    page.get_by_label("Possession", exact=True).fill("Ballbesitz")
    page.keyboard.press("Tab")
    expect(page.locator(".panel.strip")).to_contain_text(f"Ballbesitz{name}")
    gateway.update_settings(player_names={player.id: name for player in short_match.sheet.players})
    expect(page.locator("#queue button").first).to_contain_text(name)
    page.locator("#queue button").last.click()
    expect(page.locator("#tile-pass")).to_have_class(re.compile("on-air"))
    expect(page.locator(".panel.pass")).to_contain_text(name)
    page.locator("#tile-strip").get_by_text("Copy URL").click()
    expect(page.locator("#message")).to_have_text(f"copied {gateway.url}graphics/strip")
    assert page.locator("img").count() == 0
    assert gateway.call("api/desk", "GET")["setup"]["delay_s"] == 0.02


def test_turned_setting_rotates_the_pitch_by_180_degrees(gateway, page):
    def capture_pitch():
        return imread(io.BytesIO(page.locator(".field").screenshot()))

    def is_pitch_rotated():
        image = capture_pitch()
        return np.abs(original - image[::-1, ::-1]).mean() < np.abs(original - image).mean() / 3

    gateway.call("api/take/space")
    page.goto(f"{gateway.url}graphics/space")
    wait_for_entrance(page)
    gateway.call("api/freeze")
    expect(page.locator(".note")).to_contain_text("Freeze frame")
    original = capture_pitch()
    assert not is_pitch_rotated()
    gateway.update_settings(turned=True)
    wait_until(is_pitch_rotated, 30)
