"""Runs one job on each of many recordings, in local processes or on a Dask cluster."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from joblib import Parallel, delayed, parallel_config

from touchline.operators.errors import InputError, TouchlineError
from touchline.replay.formats.detection import has_vendor_file, read_file_headers
from touchline.replay.io.tables import find_table
from touchline.replay.load import is_recording

type ProgressCallback = Callable[[int, int], None]  # Takes the completed count and the total.


@dataclass(frozen=True)
class BatchRunner:
    job_count: int = -1  # -1 starts one process for each core.
    scheduler_address: str = ""  # If set, the jobs run on this Dask scheduler.
    on_warning: Callable[[str], None] = lambda _: None
    on_progress: ProgressCallback = lambda *_: None

    def map_recordings[Result](
        self, job: Callable[[Path], Result], paths: list[Path]
    ) -> list[Result]:
        """Return the result of `job` for each recording in `paths`, in order.

        A directory of recordings is expanded. A recording that fails is passed to `on_warning` and
        skipped; InputError is raised if it is the only one, or if all of them fail.
        """
        paths = list(dict.fromkeys(chain.from_iterable(map(_expand_directory, paths))))
        results = []
        for index, (result, error_message) in enumerate(self._run_jobs(job, paths)):
            if error_message and len(paths) == 1:
                raise InputError(error_message)
            if result is None:
                self.on_warning(f"{paths[index]} is left out: {error_message}")
            else:
                results.append(result)
            self.on_progress(index + 1, len(paths))
        if not results:
            raise InputError("none of the recordings could be used")
        return results

    def _run_jobs[Result](
        self, job: Callable[[Path], Result], paths: list[Path]
    ) -> Iterator[tuple[Result | None, str]]:
        with ExitStack() as stack:
            if self.scheduler_address:
                from distributed import Client  # Only the `dask` extra installs it.

                stack.enter_context(Client(self.scheduler_address, timeout=10))
                stack.enter_context(parallel_config(backend="dask"))
                paths = [path.absolute() for path in paths]
            job_count = self.job_count if len(paths) > 1 or self.scheduler_address else 1
            parallel = Parallel(job_count, return_as="generator", batch_size=1)
            # Ctrl-C reaches the whole process group. The workers inherit SIG_IGN, so that they
            # print no traceback, and joblib terminates them when this process is interrupted.
            previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                results = parallel(delayed(_try_job)(job, path) for path in paths)
            finally:
                signal.signal(signal.SIGINT, previous_handler)
            yield from results


def _try_job[Result](job: Callable[[Path], Result], path: Path) -> tuple[Result | None, str]:
    """Return the result and an empty string, or None and the error message."""
    try:
        return job(path), ""
    except (TouchlineError, OSError) as error:
        return None, str(error)


def _expand_directory(path: Path) -> list[Path]:
    """Return the recordings in the directory `path`, or `path` itself if it is a recording."""
    children = sorted(
        child for child in path.glob("[!.]*") if child.is_dir() or child.suffix.lower() == ".zip"
    )
    if not children or is_recording(path):
        return [path]
    if any(find_table(path, name) for name in ("possessions", "snapshots")):
        return [path]
    # One match can have its vendor's metadata at the top level and its data in a subdirectory.
    if len(children) == 1 and has_vendor_file(read_file_headers(path, "*")):
        return [path]
    return children
