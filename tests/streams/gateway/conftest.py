import pytest
from playwright.sync_api import expect

from tests.streams.gateway.recorded_results import record_results
from tests.support.gateway_server import SMALL_VIEWPORT, GatewayServer

expect.set_options(timeout=30_000)


@pytest.fixture
def page(page):
    """Chromium renders in software, so a small viewport makes the tests much faster."""
    page.set_viewport_size(SMALL_VIEWPORT)
    return page


@pytest.fixture
def gateway(short_match, tmp_path):
    """A gateway whose match already has formations and rated passes."""
    with GatewayServer(short_match, tmp_path) as server:
        yield server


@pytest.fixture(scope="module")
def shared_gateway(short_match, tmp_path_factory):
    """A gateway whose match has just started, for tests that change none of its state."""
    with GatewayServer(short_match, tmp_path_factory.mktemp("state"), played_s=1) as server:
        yield server


@pytest.fixture(scope="session")
def recorded_results(short_match):
    return record_results(short_match, duration_s=100)
