"""`touchline fetch`, against a mirror on the loopback interface."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from tests.support.processes import fetch_text
from tests.support.vendor_samples import KLOPPY_FILES
from touchline.cli import app
from touchline.operators.errors import InputError, TouchlineError
from touchline.replay.datasets import CATALOGUE, fetch_match
from touchline.replay.io.downloads import RETRY_COUNT

CONTENT_BY_PATH = {
    urlsplit(url).path: (KLOPPY_FILES / f"metrica_{side}.csv").read_bytes()
    for url, side in zip(CATALOGUE["metrica-1"].urls, ("home", "away"), strict=True)
}


class MirrorHandler(BaseHTTPRequestHandler):
    """Serves metrica-1. Each request consumes one of the server's `faults`, if any remain."""

    def do_GET(self):
        self.server.request_count += 1
        fault = self.server.faults.pop() if self.server.faults else None
        content = CONTENT_BY_PATH.get(self.path)
        if content is None or fault == "unavailable":
            self.send_error(404 if content is None else 503)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100] if fault == "truncated" else content)


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    with ThreadingHTTPServer(("127.0.0.1", 0), MirrorHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.faults = []
        server.request_count = 0
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def fetch_from_mirror(mirror, directory):
    """Return the progress reports."""
    reports = []
    fetch_match("metrica-1", directory, mirror.url, lambda *report: reports.append(report))
    return reports


def test_fetch_with_play_downloads_credits_and_serves_the_match(processes, mirror):
    process = processes.start("fetch", "metrica-1", "--mirror", mirror.url, "--play", "--port", 0)
    assert fetch_text(f"{process.url}api/matches").startswith("[")
    assert "Metrica Sports" in (processes.directory / "metrica-1/CREDIT.txt").read_text()


def test_fetch_without_a_name_lists_matches_and_credits(capsys):
    app(["fetch"], standalone_mode=False)
    output = capsys.readouterr().out
    assert "CC BY 4.0" in output
    assert all(name in output for name in CATALOGUE)


def test_missing_file_fails_in_one_line_without_retries_or_output(processes, mirror):
    error = processes.run_failing("fetch", "metrica-2", "--mirror", mirror.url)
    assert error.endswith("Home_Team.csv: HTTP 404 Not Found")
    assert mirror.request_count == 1
    assert not (processes.directory / "metrica-2").exists()


@pytest.mark.parametrize("fault", ["unavailable", "truncated"])
def test_transient_fault_is_retried(mirror, tmp_path, fault):
    mirror.faults = [fault] * RETRY_COUNT
    reports = fetch_from_mirror(mirror, tmp_path)
    for url_path, content in CONTENT_BY_PATH.items():
        path = tmp_path / url_path.rpartition("/")[2]
        assert path.read_bytes() == content
        assert path.stat().st_mode == (tmp_path / "CREDIT.txt").stat().st_mode
        assert (len(content), len(content)) in reports


@pytest.mark.parametrize(
    ("fault", "cause"), [("unavailable", "HTTP 503"), ("truncated", "100 bytes read")]
)
def test_persistent_fault_fails_without_output(mirror, tmp_path, fault, cause):
    mirror.faults = [fault] * (RETRY_COUNT + 1)
    with pytest.raises(TouchlineError, match=f"cannot download .*{cause}"):
        fetch_from_mirror(mirror, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_complete_download_is_reused_unless_a_file_was_modified(mirror, tmp_path):
    fetch_from_mirror(mirror, tmp_path)
    fetch_from_mirror(mirror, tmp_path)
    assert mirror.request_count == len(CONTENT_BY_PATH)
    (tmp_path / "CREDIT.txt").write_text("edited")
    with pytest.raises(InputError, match=r"CREDIT\.txt was modified"):
        fetch_from_mirror(mirror, tmp_path)
    assert (tmp_path / "CREDIT.txt").read_text() == "edited"
