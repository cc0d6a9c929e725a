"""Reads whole lines from a pipe or from growing files, with the time at which each was current."""

import os
import select
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Final, NamedTuple

from touchline.streams.clock import get_time_ms

MAX_LINE_BYTES: Final = 1_000_000
CHUNK_BYTES: Final = 1 << 16
OVERLAP_BYTES: Final = 256
FILE_POLL_INTERVAL_S: Final = 0.005
PIPE_POLL_INTERVAL_S: Final = 0.2
BACKLOG_AGE_MS: Final = 120_000  # It is more than the gateway's longest delay.


class Line(NamedTuple):
    text: bytes
    received_ms: int | None  # None means the current time.
    number: int  # It counts from 1 in each file or pipe.
    path: Path | None  # It is None for a pipe.

    def format_location(self) -> str:
        return f"line {self.number} of {self.path}" if self.path else f"line {self.number}"


class _LineSplitter:
    """A line over `MAX_LINE_BYTES` is yielded in pieces, which bounds the memory used."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._partial_line = b""
        self._line_number = 1

    def split_lines(self, chunk: bytes, received_ms: int | None) -> Iterator[Line]:
        *texts, self._partial_line = (self._partial_line + chunk).split(b"\n")
        for text in texts:
            yield Line(text, received_ms, self._line_number, self._path)
            self._line_number += 1
        if len(self._partial_line) >= MAX_LINE_BYTES:
            yield from self.flush_partial_line(received_ms)

    def flush_partial_line(self, received_ms: int | None) -> Iterator[Line]:
        if text := self._partial_line:
            self._partial_line = b""
            yield Line(text, received_ms, self._line_number, self._path)


def read_pipe_lines(descriptor: int) -> Iterator[Line]:
    """Yield the lines of `descriptor`. If it is a regular file, they are dated as a backlog."""
    is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
    received_ms = get_time_ms() - BACKLOG_AGE_MS if is_file else None
    splitter = _LineSplitter()
    while True:
        # Polars makes system calls restart after SIGINT, so a blocking read would ignore Ctrl-C.
        if select.select([descriptor], [], [], PIPE_POLL_INTERVAL_S)[0]:
            if not (chunk := os.read(descriptor, CHUNK_BYTES)):
                break
            yield from splitter.split_lines(chunk, received_ms)
    yield from splitter.flush_partial_line(received_ms)


def tail_files(
    paths: list[Path], idle_timeout_s: float, on_warning: Callable[[str], None]
) -> Iterator[Line]:
    """Yield the files' lines until none has grown for `idle_timeout_s`.

    A line is dated by the last moment at which it was not yet in its file. The initial content is
    therefore a backlog, and lines that are appended while it is read keep their actual age.
    """
    with ExitStack() as stack:
        files = [stack.enter_context(closing(_GrowingFile(path, on_warning))) for path in paths]
        received_ms = get_time_ms() - BACKLOG_AGE_MS
        last_growth_s = time.monotonic()
        while True:
            checked_ms = get_time_ms()
            unread_sizes = [file.measure_unread_size() for file in files]
            for file, size in zip(files, unread_sizes, strict=True):
                yield from file.read_lines(size, received_ms)
            received_ms = checked_ms
            if any(unread_sizes):
                last_growth_s = time.monotonic()
            elif time.monotonic() - last_growth_s >= idle_timeout_s:
                break
            else:
                time.sleep(FILE_POLL_INTERVAL_S)
        for file in files:
            yield from file.splitter.flush_partial_line(get_time_ms() - BACKLOG_AGE_MS)


class _GrowingFile:
    _last_bytes: bytes

    def __init__(self, path: Path, on_warning: Callable[[str], None]) -> None:
        self._path = path
        self._on_warning = on_warning
        self._open_file()

    def close(self) -> None:
        self._file.close()

    def measure_unread_size(self) -> int:
        """Return the unread byte count. A truncated or replaced file is first reopened."""
        descriptor = self._file.fileno()
        offset = self._file.tell()
        status = os.fstat(descriptor)
        # A truncated file may have grown past `offset` again, so its size alone proves nothing.
        overlap = os.pread(descriptor, len(self._last_bytes), offset - len(self._last_bytes))
        is_truncated = overlap != self._last_bytes
        if not is_truncated and (status.st_size > offset or not self._is_replaced(status)):
            return max(0, status.st_size - offset)
        change = "truncated" if is_truncated else "replaced"
        self._on_warning(f"{self._path} was {change}, and is read again from its first line")
        self.close()
        self._open_file()
        return os.fstat(self._file.fileno()).st_size

    def read_lines(self, size: int, received_ms: int) -> Iterator[Line]:
        while chunk := self._file.read(min(size, CHUNK_BYTES)):
            size -= len(chunk)
            self._last_bytes = (self._last_bytes + chunk)[-OVERLAP_BYTES:]
            yield from self.splitter.split_lines(chunk, received_ms)

    def _is_replaced(self, status: os.stat_result) -> bool:
        try:
            return not os.path.samestat(status, self._path.stat())
        except FileNotFoundError:  # A rotation has not created the new file yet.
            return False

    def _open_file(self) -> None:
        self._file = self._path.open("rb", buffering=0)
        self.splitter = _LineSplitter(self._path)
        self._last_bytes = b""
