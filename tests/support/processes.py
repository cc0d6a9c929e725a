"""Runs Touchline's commands, as subprocesses or in the test's process."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import urlopen

import polars as pl

from touchline.cli import app
from touchline.streams.kafka.admin import create_topics
from touchline.streams.kafka.clients import open_producer

ROOT = Path(__file__).parents[2]
FRAME_COUNT_METRIC = 'touchline_messages_total{topic="frames"}'
EVENT_COUNT_METRIC = 'touchline_messages_total{topic="events"}'
_PROCESS_STATE_LOCK = threading.Lock()


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def launch_chromium(playwright):
    paths = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    offline_flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    return playwright.chromium.launch(executable_path=next(paths), args=offline_flags)


def wait_until(predicate, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"the condition is still false after {timeout_s} s"
        time.sleep(0.05)
    return result


def run_in_thread(function, *arguments, **options):
    """Call `function` outside the main thread, where Playwright may be running an event loop."""
    executor = ThreadPoolExecutor(1)
    try:
        return executor.submit(function, *arguments, **options).result()
    finally:
        executor.shutdown(wait=False)


def run_coroutine(coroutine):
    return run_in_thread(asyncio.run, coroutine)


def fetch_http_status(url):
    try:
        with urlopen(url) as response:
            return response.status
    except HTTPError as error:
        return error.status


def fetch_text(url):
    with urlopen(url) as response:
        return response.read().decode()


def send_records(cluster, records):
    async def send_all():
        await create_topics(cluster)
        async with open_producer(cluster) as sender:
            await sender.send(records)

    run_coroutine(send_all())


def read_tables(directory):
    """Read the result tables in `directory`, without those of its recording."""
    paths = directory.glob("*.parquet")
    return {
        path.stem: pl.read_parquet(path)
        for path in paths
        if path.stem not in ("tracking", "events")
    }


def export_tables(processes, match_id="match"):
    processes.call("export", match_id, "--out", match_id)
    return read_tables(processes.directory / match_id)


class RunningProcess(subprocess.Popen):
    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as output:
            super().__init__(command, stdout=output, stderr=output, **options)

    def wait_for_log(self, pattern):
        def search_log():
            assert self.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return wait_until(search_log)[0]

    @property
    def url(self):
        return self.wait_for_log(r'http://[^\s"]+(?=["\n])')

    def fetch_status(self, path):
        return fetch_http_status(urljoin(self.url, path))

    def read_metric(self, name):
        match = re.search(rf"^{re.escape(name)} (\S+)", fetch_text(self.url), re.M)
        return float(match[1]) if match else 0.0


class Processes:
    """Runs commands in `directory`, and on exit kills the subprocesses that it has started."""

    def __init__(self, directory):
        self.directory = directory
        self.cluster = None
        self.started = []
        self.program = [sys.executable, "-m", "touchline"]
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("TOUCHLINE_")
        }
        self.environment["XDG_CONFIG_HOME"] = str(directory / "settings")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.kill()
            process.wait()

    def set_cluster(self, cluster):
        self.cluster = cluster
        self.environment |= {"TOUCHLINE_KAFKA": cluster.address, "TOUCHLINE_PREFIX": cluster.prefix}
        return self

    def start(self, *arguments, program=None, **options):
        log = self.directory / f"{arguments[0]}-{len(self.started)}.log"
        command = [*(program or self.program), *map(str, arguments)]
        process = RunningProcess(command, log, env=self.environment, cwd=self.directory, **options)
        self.started.append(process)
        return process

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        assert process.wait() == status, process.log.read_text()
        return process.log.read_text()

    def call(self, *arguments):
        """Run a command in this process, which saves seconds of imports, and return its output.

        Errors are raised as exceptions. To test messages, exit statuses or signals, use `run`.
        """
        output = StringIO()
        with (
            _PROCESS_STATE_LOCK,
            patch.dict(os.environ, self.environment, clear=True),
            patch("signal.signal"),
            chdir(self.directory),
            redirect_stdout(output),
            redirect_stderr(output),
        ):
            status = run_in_thread(app, list(map(str, arguments)), standalone_mode=False)
        assert not status, output.getvalue()
        return output.getvalue()

    def run_failing(self, *arguments):
        (line,) = self.run(*arguments, status=1).splitlines()
        return line
