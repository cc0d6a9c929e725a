import os

import pytest

from tests.support.cdf_feed import build_meta, encode_line
from touchline.replay.ingest.cdf_lines import open_feed
from touchline.replay.ingest.line_readers import (
    BACKLOG_AGE_MS,
    MAX_LINE_BYTES,
    read_pipe_lines,
    tail_files,
)
from touchline.streams.clock import get_time_ms


def test_existing_content_is_a_backlog_and_appended_content_is_not(tmp_path):
    path = tmp_path / "feed.jsonl"
    path.write_bytes(b"old\nha")
    opened_ms = get_time_ms()
    lines = tail_files([path], 10, pytest.fail)
    old = next(lines)
    with path.open("ab") as file:
        file.write(b"lf\n")
    new = next(lines)
    assert (old.text, new.text) == (b"old", b"half")
    assert old.received_ms <= get_time_ms() - BACKLOG_AGE_MS
    assert new.received_ms >= opened_ms


@pytest.mark.parametrize(
    ("change", "content"),
    [("truncated", b"b\n"), ("truncated", b"b\nlonger than before\n"), ("replaced", b"b\n")],
)
def test_truncated_or_replaced_file_is_read_again(tmp_path, change, content):
    path = tmp_path / "feed.jsonl"
    path.write_bytes(b"first\n")
    warnings = []
    lines = tail_files([path], 10, warnings.append)
    assert next(lines).text == b"first"
    if change == "replaced":
        path.rename(tmp_path / "rotated")
    path.write_bytes(content)
    assert next(lines).text == b"b"
    assert warnings == [f"{path} was {change}, and is read again from its first line"]


def test_zero_idle_timeout_reads_the_existing_content(tmp_path):
    path = tmp_path / "feed.jsonl"
    path.write_bytes(b"first\nunterminated")
    assert [line.text for line in tail_files([path], 0, pytest.fail)] == [b"first", b"unterminated"]


def test_lines_are_numbered_within_each_file(tmp_path):
    events, tracking = paths = [tmp_path / "events.jsonl", tmp_path / "tracking.jsonl"]
    events.write_bytes(b"a\nb\n")
    tracking.write_bytes(b"c\n")
    locations = [line.format_location() for line in tail_files(paths, 0, pytest.fail)]
    assert locations == [f"line 1 of {events}", f"line 2 of {events}", f"line 1 of {tracking}"]


def test_line_numbers_count_the_meta_line_and_an_oversized_line_once(tmp_path, short_match):
    path = tmp_path / "feed.jsonl"
    path.write_bytes(encode_line(build_meta(short_match)) + b"x" * 2 * MAX_LINE_BYTES + b"\nlast")
    with path.open("rb") as file:
        _, lines = open_feed([], file.fileno(), None, 0, pytest.fail)
        assert [line.format_location() for line in lines] == ["line 2", "line 2", "line 3"]


def test_pipe_is_live_and_redirected_file_is_a_backlog(tmp_path):
    reader, writer = os.pipe()
    os.write(writer, b"a\nb")
    os.close(writer)
    assert [(line.text, line.received_ms) for line in read_pipe_lines(reader)] == [
        (b"a", None),
        (b"b", None),
    ]
    os.close(reader)
    (path := tmp_path / "feed.jsonl").write_bytes(b"a\n")
    with path.open("rb") as file:
        (line,) = read_pipe_lines(file.fileno())
    assert line.received_ms <= get_time_ms() - BACKLOG_AGE_MS
