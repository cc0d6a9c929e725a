"""Captures the manual's screenshots from a simulated match. Run `python -m docs.gallery`."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.gateway_server import GatewayServer
from tests.support.processes import launch_chromium
from touchline.replay.simulator.match import simulate_match

PITCH_BACKGROUND = "repeating-linear-gradient(90deg, #34703d 0 10%, #3a7a43 0 20%)"
SCREENSHOTS = {
    "space": (PITCH_BACKGROUND, ["space"]),
    "formations": ("#fff", ["formations"]),
    "corners": (PITCH_BACKGROUND, ["inset", "leaders", "pass", "pressure", "strip"]),
}
IMAGE_DIRECTORY = Path(__file__).with_name("images")

with (
    tempfile.TemporaryDirectory() as directory,
    GatewayServer(simulate_match(1, 30).recording, Path(directory), played_s=420) as gateway,
    sync_playwright() as playwright,
):
    page = launch_chromium(playwright).new_page(viewport={"width": 1280, "height": 720})
    for name, (background, graphics) in SCREENSHOTS.items():
        gateway.call("api/clear")
        for graphic in graphics:
            gateway.call(f"api/take/{graphic}")
        page.goto(f"{gateway.url}graphics/all")
        page.add_style_tag(content=f"html {{ height: 100%; background: {background} }}")
        page.wait_for_timeout(1500)
        page.screenshot(path=IMAGE_DIRECTORY / f"{name}.png")
    page.set_viewport_size({"width": 1600, "height": 900})
    page.goto(gateway.url)
    page.wait_for_timeout(2000)
    page.screenshot(path=IMAGE_DIRECTORY / "control.png")
