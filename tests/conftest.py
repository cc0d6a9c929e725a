import os
import uuid
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tests.support.brokers import Broker, run_brokers
from tests.support.processes import ROOT, Processes, launch_chromium, run_coroutine
from touchline.replay.analyse import analyse
from touchline.replay.load import load
from touchline.replay.simulator.match import simulate_match
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.topics import KafkaConfig

PARTITION_COUNT = 3

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts its own broker must carry the `kafka` marker itself."""
    for item in items:
        for fixture_name, marker in (("broker", "kafka"), ("browser", "browser")):
            if fixture_name in item.fixturenames:
                item.add_marker(marker)


@pytest.fixture(scope="session")
def data():
    directory = Path(os.environ.get("TOUCHLINE_DATA", ROOT.parent / "shared" / "data"))
    if not (directory / "koeln-bayern").is_dir():
        stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
        stop_test(f"no real match data in {directory}: set TOUCHLINE_DATA")
    return directory.resolve()


@pytest.fixture(scope="session")
def koeln(data):
    return load(data / "koeln-bayern")


@pytest.fixture(scope="session")
def broadcast(data):
    return load(data / "vendor" / "skillcorner-2019")


@pytest.fixture(scope="session")
def short_match():
    return simulate_match(seed=3, minutes=4).recording


@pytest.fixture(scope="session")
def short_match_tables(short_match):
    return analyse(short_match)


@pytest.fixture(scope="session")
def whole_match():
    return simulate_match(seed=11, minutes=90)


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with run_brokers(Broker(tmp_path_factory.mktemp("kafka"))) as address:
        yield address


def build_unique_cluster(address):
    return KafkaConfig(address, f"test-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def empty_cluster(broker):
    """A new prefix that has no topics yet."""
    return build_unique_cluster(broker)


@pytest.fixture
def cluster(empty_cluster):
    """A new prefix with empty topics. Few partitions make workers and exports start faster."""
    run_coroutine(create_topics(empty_cluster, PARTITION_COUNT))
    return empty_cluster


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture
def on_kafka(processes, cluster):
    """The `processes` fixture, configured with the topics of `cluster`."""
    return processes.set_cluster(cluster)


@pytest.fixture(scope="module")
def shared_worker(broker, tmp_path_factory):
    """A module's tests share one worker and its topics, and use different match ids."""
    cluster = build_unique_cluster(broker)
    run_coroutine(create_topics(cluster, PARTITION_COUNT))
    with Processes(tmp_path_factory.mktemp("worker")) as processes:
        processes.set_cluster(cluster).start("worker").wait_for_log("working on")
        yield processes, cluster


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
