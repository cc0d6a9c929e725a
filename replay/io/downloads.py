"""Downloads files with pooch, with retries and progress reports."""

import logging
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, Final

import pooch
import requests

from touchline.operators.errors import TouchlineError

RETRY_COUNT: Final = 3
TIMEOUT_S: Final = 60
_CHUNK_BYTES: Final = 1 << 20
_TRANSIENT_CLIENT_ERRORS: Final = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

ProgressCallback = Callable[[int, int], None]  # It takes the bytes received and the total bytes.


def download_files(urls: Mapping[str, str], directory: Path, on_progress: ProgressCallback) -> None:
    """Download each of `urls`, whose keys are file names, into `directory`.

    A lost connection, a response shorter than its Content-Length and a server error are retried
    RETRY_COUNT times, and then raise TouchlineError.
    """
    pooch.get_logger().setLevel(logging.WARNING)

    def download_once(url: str, path: str, registry: Any) -> None:
        downloader = pooch.HTTPDownloader(
            progressbar=_ProgressAdapter(on_progress),
            chunk_size=_CHUNK_BYTES,
            timeout=TIMEOUT_S,
            # With compression, Content-Length would not be the total of the progress reports.
            headers={"Accept-Encoding": "identity"},
        )
        try:
            downloader(url, path, registry)
        except requests.HTTPError as error:
            if _is_permanent_error(error):  # pooch would retry it.
                raise _build_download_error(url, error) from error
            raise

    registry = pooch.Pooch(
        directory, "", registry=dict.fromkeys(urls), urls=urls, retry_if_failed=RETRY_COUNT
    )
    for file_name, url in urls.items():
        try:
            registry.fetch(file_name, downloader=download_once)
        except requests.RequestException as error:
            raise _build_download_error(url, error) from error


def _is_permanent_error(error: requests.HTTPError) -> bool:
    return (
        error.response is not None
        and error.response.status_code < HTTPStatus.INTERNAL_SERVER_ERROR
        and error.response.status_code not in _TRANSIENT_CLIENT_ERRORS
    )


def _build_download_error(url: str, error: requests.RequestException) -> TouchlineError:
    if error.response is not None:
        reason = f"HTTP {error.response.status_code} {error.response.reason}"
    else:
        # requests and urllib3 wrap the socket's error in several layers that repeat the URL.
        root_cause: BaseException = error
        while cause := root_cause.__cause__ or root_cause.__context__:
            root_cause = cause
        reason = str(root_cause)
    return TouchlineError(f"cannot download {url}: {reason}")


class _ProgressAdapter:
    """Implements the part of tqdm's interface that pooch calls."""

    def __init__(self, on_progress: ProgressCallback) -> None:
        self.total = 0  # pooch sets this to the Content-Length, or to 0 if there is none.
        self._byte_count = 0
        self._on_progress = on_progress

    def update(self, byte_count: int) -> None:
        self._byte_count += byte_count
        total = self.total or 2 * self._byte_count
        self._on_progress(min(self._byte_count, total), total)

    def reset(self) -> None:
        self._byte_count = 0

    def close(self) -> None:
        pass
