"""Tests the commands end to end, from Kafka to the screen."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.gateway_server import call_api
from tests.support.processes import export_tables, find_free_port, wait_until
from touchline.replay.formats.native import write_recording

RECORD_FRAMES = """() => new Promise((resolve) => {
    const socket = new WebSocket(`ws://${location.host}/ws?match=match&kinds=frame`);
    window.lineups = new Set();
    socket.onopen = () => resolve();
    socket.onmessage = ({ data }) => {
        const frame = JSON.parse(data);
        if (frame.kind !== "frame") return;
        if (frame.period === 2) lineups.add(String(frame.players.toSorted()));
        if (frame.xy.some(([x]) => x === null)) window.frameWithUnseenPlayers ??= frame;
    };
})"""


@pytest.fixture
def commands(shared_worker, processes):
    """Runs commands against the topics of the module's worker."""
    _, cluster = shared_worker
    return processes.set_cluster(cluster)


def select_broadcast_excerpt(recording):
    """Return the last 30 s of the first half, and 2 minutes around a second-half substitution."""
    tracking = recording.tracking
    is_lineup_changed = (tracking.on_pitch[1:] != tracking.on_pitch[:-1]).any(axis=1)
    is_in_second_half = tracking.period[:-1] == 2
    substitution_s = tracking.time_s[1:][is_lineup_changed & is_in_second_half][0]
    first_half_end_s = tracking.time_s[tracking.period == 1][-1]
    is_selected = np.where(
        tracking.period == 1,
        tracking.time_s > first_half_end_s - 30,
        np.abs(tracking.time_s - substitution_s) < 60,
    )
    return replace(recording, tracking=tracking[is_selected])


def test_real_match_airs_and_survives_a_gateway_restart(commands, page, data):
    visible_panels = page.locator(".panel:visible")
    port = find_free_port()
    gateway = commands.start("serve", "--port", port)
    replay = commands.start("replay", data / "koeln-bayern", "--speed", 12)
    url = gateway.url
    page.goto(f"{url}graphics/all")
    wait_until(lambda: call_api(f"{url}vmix/teams.json", "GET")[0]["formation"])
    settings = {"delay_s": 1, "away_name": "Bayern", "card_ratings": ["ok"]}
    call_api(f"{url}api/setup", "PATCH", settings)
    for name in ("inset", "strip", "pass"):
        before = call_api(f"{url}api/take/{name}")
    expect(visible_panels).to_have_count(3)
    teams = page.locator(".inset .teams")
    expect(teams).to_have_text(re.compile(r"\d+%1\. FC KölnBayern\d+%"))

    gateway.kill()
    expect(visible_panels).to_have_count(0)
    commands.start("serve", "--port", port)
    expect(visible_panels).to_have_count(3)
    after = call_api(f"{url}api/desk", "GET")
    assert (after["setup"], after["card"]) == (before["setup"], before["card"])
    replay.kill()
    expect(visible_panels).to_have_count(0)


def test_broadcast_tracking_airs_without_areas_of_unseen_players(
    commands, page, broadcast, tmp_path
):
    gateway = commands.start("serve", "--port", 0)
    write_recording(select_broadcast_excerpt(broadcast), tmp_path / "excerpt")
    url = gateway.url
    page.goto(f"{url}graphics/space")
    page.evaluate(RECORD_FRAMES)
    replay = commands.start("replay", tmp_path / "excerpt", "--speed", 20, "--match-id", "match")
    wait_until(lambda: gateway.fetch_status("api/matches/match") == 200)
    call_api(f"{url}api/choose/match")
    call_api(f"{url}api/take/space")
    expect(page.locator(".panel.space")).to_be_visible()
    expect(page.locator(".space .share")).to_have_text(["", ""])
    frame = page.wait_for_function("window.frameWithUnseenPlayers").json_value()
    assert frame["team_areas_m2"] == [[None] * 3] * 2
    for (x, _), (area_m2, *_) in zip(frame["xy"], frame["areas_m2"], strict=True):
        assert x is not None or area_m2 is None
    assert replay.wait() == 0
    page.wait_for_function("lineups.size > 1")
    page.close()
    assert export_tables(commands)["teams"]["period"].n_unique() == 2


def test_demo_shows_a_simulated_match_and_stops_cleanly(processes, page):
    demo = processes.start("demo", "--port", 0)
    page.goto(demo.url)
    expect(page.locator(".space .note")).to_have_text("Simulated match")
    demo.terminate()
    assert demo.wait() == 0
    expect(page.locator(".panel:visible")).to_have_count(0)
