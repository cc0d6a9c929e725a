"""Connects commands to the terminal: output, progress bars, logging and stop signals."""

import asyncio
import json
import logging
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from rich.console import Console
from rich.progress import Progress

from touchline.cli.interrupts import install_interrupt_handler, remove_interrupt_handler
from touchline.operators.errors import TouchlineError

if TYPE_CHECKING:
    from touchline.replay.recording import Recording

SHUTDOWN_TIMEOUT_S: Final = 10
MAX_PROGRESS_UPDATES: Final = 500  # An update can cost more than the step that it reports.

logger = logging.getLogger("touchline")


class ProgressBar:
    def __init__(self, progress: Progress, label: str, total: int | None) -> None:
        self._progress = progress
        self._task = progress.add_task(label, total=total)
        self._stride = 1 + (total or 0) // MAX_PROGRESS_UPDATES
        self._step_count = 0

    def advance(self) -> None:
        self._step_count += 1
        if self._step_count % self._stride == 0:
            self._progress.advance(self._task, self._stride)

    def show(self, completed: int, total: int) -> None:
        self._progress.update(self._task, completed=completed, total=total)


@contextmanager
def show_progress(label: str, total: int | None = None) -> Iterator[ProgressBar]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        yield ProgressBar(progress, label, total)


def print_line(line: str) -> None:
    print(line, flush=True)


def print_warning(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def load_with_warnings(directory: Path, rate_hz: float | None, provider: str) -> Recording:
    from touchline.replay.load import load

    with show_progress("Reading"):
        recording = load(directory, provider=provider, rate_hz=rate_hz)
    for warning in recording.warnings:
        print_warning(f"{directory}: {warning}")
    return recording


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields)


@contextmanager
def report_kafka_errors(log_format: str = "text") -> Iterator[None]:
    """Configure logging, and convert a `KafkaError` into a `TouchlineError`.

    The Kafka libraries' loggers are silenced, since they report errors that they recover from.
    """
    from aiokafka.errors import KafkaError

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    if log_format == "json":
        logging.root.handlers[0].setFormatter(_JsonFormatter())
    logger.setLevel(logging.INFO)
    for library in ("aiokafka", "faust", "mode"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        yield
    except KafkaError as error:
        raise TouchlineError(f"Kafka failed: {error}") from error


def run_async[Value](coroutine: Coroutine[Any, Any, Value], log_format: str = "text") -> Value:
    """Run `coroutine` on uvloop, inside `report_kafka_errors`."""
    import uvloop

    remove_interrupt_handler()
    try:
        with report_kafka_errors(log_format):
            return uvloop.run(coroutine)
    finally:
        install_interrupt_handler()


def run_until_stopped(
    create_coroutine: Callable[[], Coroutine[Any, Any, None]], log_format: str = "text"
) -> None:
    """Run a service until SIGINT or SIGTERM cancels it, which is a normal exit.

    SIGALRM ends the process `SHUTDOWN_TIMEOUT_S` later, in case a lost broker blocks the shutdown.
    """

    async def run_task() -> None:
        task = asyncio.create_task(create_coroutine())

        def stop_task() -> None:
            task.cancel()
            signal.alarm(SHUTDOWN_TIMEOUT_S)

        for signal_number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(signal_number, stop_task)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        elif not task.cancelling():
            raise TouchlineError("a connection to Kafka broke while it was closing")

    run_async(run_task(), log_format)
