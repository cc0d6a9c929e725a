"""Tests the control page and the packages behind a TLS proxy, in Chromium."""

import base64
import io
import re
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.streams.gateway.tls_proxy import create_tls_context, run_tls_proxy
from tests.support.gateway_server import SMALL_VIEWPORT, GatewayServer
from touchline.streams.gateway.http.auth import Access

ACCESS = Access(allowed_hosts=("gateway.test",), view_token="v" * 16, control_token="c" * 16)
PUBLIC_HOST = "gateway.test:8443"
PUBLIC_URL = f"https://{PUBLIC_HOST}"
FORWARDED_HEADERS = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": PUBLIC_HOST}
FORWARDED_LINES = [f"{name}: {value}" for name, value in FORWARDED_HEADERS.items()]
FETCH_LINK = """async (link) => {
    const [reader, response] = [new FileReader(), await fetch(link.href)];
    reader.readAsDataURL(await response.blob());
    await new Promise((resolve) => (reader.onload = resolve));
    return reader.result.split(",")[1];
}"""


@pytest.fixture(scope="module")
def gateway(short_match, tmp_path_factory):
    state_directory = tmp_path_factory.mktemp("state")
    with GatewayServer(short_match, state_directory, ACCESS, played_s=1) as server:
        yield server


@pytest.fixture(scope="module")
def tls_context(tmp_path_factory):
    return create_tls_context(tmp_path_factory.mktemp("tls"))


@contextmanager
def open_page(
    browser, gateway, tls_context, path_prefix="", host_headers=(f"Host: {PUBLIC_HOST}",)
):
    with (
        run_tls_proxy(gateway, tls_context, path_prefix, host_headers) as address,
        browser.new_context(
            proxy={"server": address}, ignore_https_errors=True, viewport=SMALL_VIEWPORT
        ) as context,
    ):
        yield context.new_page()


def download_package(gateway, query="", headers=None):
    url = f"{gateway.url}packages/ograf.zip?token={ACCESS.view_token}&{query}"
    with urlopen(Request(url, headers=headers or {})) as response:
        return open_package(response.read())


def open_package(content):
    return ZipFile(io.BytesIO(content))


def find_gateway_url(package):
    return re.search(r'"gateway": "(.*?)"', package.read("inset/graphic.mjs").decode())[1]


def create_graphic(page, package):
    """Create the element of the inset graphic in a renderer that is served over HTTPS."""

    def serve_file(route):
        if path := urlsplit(route.request.url).path.removeprefix("/"):
            route.fulfill(body=package.read(path), content_type="text/javascript")
        else:
            route.fulfill(body="<body>", content_type="text/html")

    page.route("https://renderer.test/**", serve_file)
    page.goto("https://renderer.test/")
    page.evaluate("""async () => {
        customElements.define("test-graphic", (await import("/inset/graphic.mjs")).default);
        document.body.append(window.graphic = document.createElement("test-graphic"));
    }""")


@pytest.mark.parametrize(
    ("path_prefix", "host_headers"),
    [
        ("", [f"Host: {PUBLIC_HOST}"]),
        ("", ["Host: 127.0.0.1"]),
        ("/touchline", ["Host: 127.0.0.1", *FORWARDED_LINES]),
    ],
    ids=["host_preserved", "host_rewritten", "forwarded_headers_and_path_prefix"],
)
def test_downloaded_package_connects_through_the_proxy(
    browser, gateway, tls_context, path_prefix, host_headers
):
    with open_page(browser, gateway, tls_context, path_prefix, host_headers) as page:
        page.goto(f"{PUBLIC_URL}{path_prefix}/?token={ACCESS.control_token}")
        expect(page.locator(".panel.space")).to_be_visible()
        expect(page.locator("#ograf")).to_have_attribute("href", re.compile("ograf.zip"))
        # Chromium cancels a download from a self-signed certificate, so the page fetches the link.
        package = open_package(base64.b64decode(page.locator("#ograf").evaluate(FETCH_LINK)))
        assert find_gateway_url(package) == PUBLIC_URL + path_prefix
        create_graphic(page, package)
        assert page.evaluate("graphic.load({})") == {"statusCode": 200}
        page.evaluate("graphic.playAction({})")
        expect(page.locator(".panel")).to_be_visible()


def test_load_connects_only_to_its_data_and_reports_an_unusable_address(
    browser, gateway, tls_context
):
    load = "(gateway) => graphic.dispose().then(() => graphic.load({ data: { gateway } }))"
    with open_page(browser, gateway, tls_context) as page:
        socket_urls = []
        page.on("websocket", lambda socket: socket_urls.append(socket.url.partition("?")[0]))
        create_graphic(page, download_package(gateway))
        for url, expected_message in [
            (f"http://{PUBLIC_HOST}", "gateway must be an https:// URL on an HTTPS page"),
            (PUBLIC_HOST, "gateway must be an http:// or https:// URL"),
            ("no address", "gateway must be an http:// or https:// URL"),
        ]:
            assert page.evaluate(load, url)["statusMessage"].startswith(expected_message)
        update = "(gateway) => graphic.updateAction({ data: { gateway } })"
        for action in (update, load):
            assert page.evaluate(action, PUBLIC_URL) == {"statusCode": 200}
            page.evaluate("graphic.playAction({ goto: 0 })")
            expect(page.locator(".panel")).to_be_visible()
        assert set(socket_urls) == {f"wss://{PUBLIC_HOST}/ws/air"}


def test_direct_download_follows_forwarded_headers(gateway):
    assert find_gateway_url(download_package(gateway)) == gateway.url.rstrip("/")
    assert find_gateway_url(download_package(gateway, headers=FORWARDED_HEADERS)) == PUBLIC_URL


@pytest.mark.parametrize(
    "url", ["https://other.test", "ftp://gateway.test", "https://gateway.test@other.test"]
)
def test_package_for_another_host_is_refused(gateway, url):
    with pytest.raises(HTTPError, match="400"):
        download_package(gateway, f"gateway={url}")
