"""Tests the playout packages, driven as CasparCG and an OGraf renderer drive them."""

import io
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen
from zipfile import ZipFile

import pytest
from jsonschema import Draft202012Validator
from playwright.sync_api import expect
from referencing import Registry, Resource

from tests.support.gateway_server import ON_AIR_CLASS
from touchline.streams.gateway.state.control_state import GRAPHICS

OTHER_MATCH_XML = """<templateData><componentData id="match">
    <data id="text" value="another"/></componentData></templateData>"""
# This script makes the last state message that the page received available to the test.
RECORD_STATE = """window.WebSocket = class extends WebSocket {
    constructor(url) {
        super(url);
        this.addEventListener("message", ({ data }) => {
            const message = JSON.parse(data);
            if (message.kind === "state") window.lastState = message;
        });
    }
}"""
WAIT_FOR_DRAW = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def extract_packages(gateway, tool, directory):
    with urlopen(f"{gateway.url}packages/{tool}.zip") as response:
        ZipFile(io.BytesIO(response.read())).extractall(directory)
    return directory


def wait_for_newest_card(page, previous_clock=None):
    """Return the clock of the newest card, once the page has drawn with a different one."""
    handle = page.wait_for_function(
        """(previousClock) => {
            const clock = window.lastState?.figures?.offers[0]?.clock;
            return clock !== previousClock && clock;
        }""",
        arg=previous_clock,
    )
    page.evaluate(WAIT_FOR_DRAW)
    return handle.json_value()


@pytest.mark.parametrize("location", ["file", "url"])
def test_casparcg_template_obeys_its_global_functions(gateway, page, tmp_path, location):
    gateway.update_settings(card_ratings=["good", "ok"])
    page.add_init_script(RECORD_STATE)
    if location == "file":
        directory = extract_packages(gateway, "casparcg", tmp_path)
        page.goto((directory / "touchline" / "pass.html").as_uri())
    else:
        page.goto(f"{gateway.url}graphics/pass?casparcg")
    panel = page.locator(".panel")
    clock = page.locator(".clock")
    page.evaluate("(text) => update(text)", json.dumps({"match": "match"}))
    wait_for_newest_card(page)
    expect(panel).not_to_have_class(ON_AIR_CLASS)
    page.evaluate("play()")
    expect(panel).to_contain_text("Chance of completion")

    first_clock = clock.text_content()
    gateway.skip_ahead(10)
    wait_for_newest_card(page, first_clock)
    assert clock.text_content() == first_clock, "only next() may replace the card"
    page.evaluate("next()")
    expect(clock).not_to_have_text(first_clock)

    page.evaluate("(text) => update(text)", OTHER_MATCH_XML)
    expect(panel).to_be_hidden()
    page.evaluate("(text) => update(text)", '{"match": ""}')
    expect(panel).to_be_visible()
    page.evaluate("stop()")
    expect(panel).to_be_hidden()
    page.evaluate("remove()")
    expect(panel).to_have_count(0)


def test_ograf_manifests_are_valid(shared_gateway, tmp_path, data):
    schemas = [json.loads(path.read_text()) for path in (data.parent / "ograf").rglob("*.json")]
    registry = Registry().with_resources(
        (schema["$id"], Resource.from_contents(schema)) for schema in schemas
    )
    paths = list(extract_packages(shared_gateway, "ograf", tmp_path).rglob("*.ograf.json"))
    assert len(paths) == len(GRAPHICS)
    for path in paths:
        manifest = json.loads(path.read_text())
        Draft202012Validator({"$ref": manifest["$schema"]}, registry=registry).validate(manifest)
        assert path.with_name(manifest["main"]).is_file()


def test_ograf_graphic_runs_in_a_renderer_of_another_origin(shared_gateway, page, tmp_path):
    # The renderer serves only one package, which must therefore be self-contained.
    package_directory = extract_packages(shared_gateway, "ograf", tmp_path) / "inset"
    handler = partial(SimpleHTTPRequestHandler, directory=package_directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as renderer:
        threading.Thread(target=renderer.serve_forever, args=(0.05,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{renderer.server_port}/")
        page.evaluate("""async () => {
            customElements.define("test-graphic", (await import("/graphic.mjs")).default);
            window.graphic = document.body.appendChild(document.createElement("test-graphic"));
        }""")
        renderer.shutdown()
    panel = page.locator(".panel")
    assert page.evaluate("graphic.load({ data: {}, renderType: 'realtime' })")["statusCode"] == 200
    assert page.evaluate("graphic.playAction({})")["currentStep"] == 0
    expect(panel).to_be_visible()
    assert page.evaluate("graphic.playAction({ delta: 1 })")["currentStep"] is None
    assert not panel.is_visible(), "an action must resolve only after its animation"
    page.evaluate("graphic.playAction({ goto: 0, skipAnimation: true })")
    assert panel.evaluate("(panel) => getComputedStyle(panel).opacity") == "1"
    page.evaluate("graphic.updateAction({ data: { token: 'wrong' } })")
    expect(panel).to_be_hidden()
    assert page.evaluate("graphic.customAction({ id: 'unknown' })")["statusCode"] == 400
    page.evaluate("graphic.stopAction({}).then(() => graphic.dispose({}))")
    expect(panel).to_have_count(0)
