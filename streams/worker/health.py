"""Monitors a worker's health from other threads, so that a blocked event loop is detected."""

import errno
import logging
import os
import threading
import time
from http.server import ThreadingHTTPServer
from typing import Final

from prometheus_client import MetricsHandler

from touchline.operators.errors import TouchlineError

DEFAULT_PORTS: Final = range(9464, 9564)
UNHEALTHY_AFTER_S: Final = 30.0

logger = logging.getLogger(__name__)


class Health:
    def __init__(self, stall_timeout_s: float) -> None:
        self._stall_timeout_s = stall_timeout_s
        self._progress_time_s: float | None = None  # It is None until a broker first responds.
        self.is_ready = False

    @property
    def is_healthy(self) -> bool:
        return self._stall_duration_s < min(UNHEALTHY_AFTER_S, self._stall_timeout_s / 2)

    def start_monitoring(self) -> None:
        """Require progress from the first call on. A reconnection does not count as progress."""
        if self._progress_time_s is None:
            self.record_progress()
            threading.Thread(target=self._exit_on_stall, daemon=True).start()

    def record_progress(self) -> None:
        self._progress_time_s = time.monotonic()

    def serve_metrics(self, host: str, port: int | None) -> int:
        """Serve on `port`, or on the first free default port if it is None. Return the port."""
        health = self

        class Handler(MetricsHandler):
            timeout = 10

            def do_GET(self) -> None:  # noqa: N802
                checks = {
                    "/health": health.is_healthy,
                    "/ready": health.is_healthy and health.is_ready,
                }
                if self.path in checks:
                    self.send_response(200 if checks[self.path] else 503)
                    self.end_headers()
                else:
                    super().do_GET()

        for candidate in DEFAULT_PORTS if port is None else [port]:
            try:
                server = ThreadingHTTPServer((host, candidate), Handler)
            except OSError as error:
                if port is None and error.errno == errno.EADDRINUSE:
                    continue
                raise TouchlineError(
                    f"cannot serve metrics on {host}:{candidate}: {error}"
                ) from error
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return server.server_port
        ports = f"{DEFAULT_PORTS[0]} to {DEFAULT_PORTS[-1]}"
        raise TouchlineError(f"the metrics ports {ports} are all in use: set --metrics-port")

    @property
    def _stall_duration_s(self) -> float:
        return 0 if self._progress_time_s is None else time.monotonic() - self._progress_time_s

    def _exit_on_stall(self) -> None:
        while self._stall_duration_s < self._stall_timeout_s:
            time.sleep(0.5)
        logger.error(
            "no progress for %g s: exiting, so that another worker takes over",
            self._stall_timeout_s,
        )
        os._exit(1)  # The cause of the stall would block a clean exit too.
