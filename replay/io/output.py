"""Atomic output that replaces only the files that the same job wrote earlier.

A job writes into a hidden staging directory inside the output directory, so every rename stays on
one file system. A hidden manifest records the job and the digest of each committed file. A file
that is not in the manifest, or whose digest differs, belongs to the user.

The commit point is the creation of the journal, which is the next manifest, in the staging
directory. A commit that is interrupted after that point is completed by the next run.
"""

import errno
import fcntl
import hashlib
import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Final, Self

import polars as pl
from msgspec import Struct

from touchline.operators.errors import InputError, TouchlineError
from touchline.replay.formats.native import MATCH_FILE, RECORDING_FILES
from touchline.replay.io.files import read_json, write_json
from touchline.replay.recording import Recording

MANIFEST_NAME: Final = ".touchline-manifest.json"
_STAGING_PREFIX: Final = ".touchline-staging-"
_STAGED_FILES: Final = "files"
_JOURNAL_NAME: Final = ".journal"
_NO_SPACE_ERRNOS: Final = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Job(Struct, frozen=True, omit_defaults=True):
    """The identity of a command's output. Options such as the file format are not part of it."""

    command: str
    subject: str = ""  # This is usually a match id. An empty subject matches every subject.
    run: int | None = None
    sources: tuple[str, ...] = ()  # These are the input paths of a job on several recordings.

    @classmethod
    def build_from_sources(cls, command: str, sources: Iterable[Path]) -> Self:
        return cls(command, sources=tuple(str(path.resolve()) for path in sources))

    @classmethod
    def build_from_recording(cls, command: str, recording: Recording, path: Path) -> Self:
        """Identify the job by the match id, and also by `path` if the files state no id."""
        has_id = recording.match_id != recording.sheet.title
        return cls(command, recording.match_id, sources=() if has_id else (str(path.resolve()),))

    def is_same_job(self, earlier: Job) -> bool:
        """Compare without `run`. One shared source suffices, so that a library can grow."""
        return (
            self.command == earlier.command
            and self.subject in ("", earlier.subject)
            and (not self.sources or not set(self.sources).isdisjoint(earlier.sources))
        )

    def __str__(self) -> str:
        subject = self.subject or next(iter(self.sources), "")
        return f"`touchline {self.command}`" + (f" for {subject!r}" if subject else "")


class _Entry(Struct, frozen=True):
    job: Job
    sha256: str


_Manifest = dict[str, _Entry]  # The keys are paths relative to the output directory.


class _Target(Struct, frozen=True):
    directory: Path
    job: Job
    replace_other_run: bool = False
    is_single_file: bool = False  # The job's other files in `directory` are separate outputs.


@contextmanager
def open_output(
    directory: Path, job: Job, *, replace_other_run: bool = False, file_names: Collection[str] = ()
) -> Iterator[Path]:
    """Yield a staging directory whose files replace `job`'s earlier output when the block ends.

    Conflicts with `file_names` raise InputError on entry, and all other conflicts on exit.
    """
    target = _Target(directory, job, replace_other_run)
    with _open_staging_directory(target, file_names) as staging_directory:
        yield staging_directory


@contextmanager
def open_output_file(path: Path, job: Job) -> Iterator[Path]:
    """Yield a staging path whose file is committed to `path` when the block ends."""
    target = _Target(path.parent, job, is_single_file=True)
    with _open_staging_directory(target, [path.name]) as staging_directory:
        yield staging_directory / path.name


def check_output(directory: Path, job: Job, file_names: Collection[str]) -> list[str]:
    """Raise InputError if `job` may not write `file_names`; else list its unmodified files."""
    if not directory.is_dir():
        return []
    with _lock_directory(directory):
        _recover_directory(directory)
        return _check_conflicts(_Target(directory, job), file_names)


@contextmanager
def _open_staging_directory(target: _Target, file_names: Collection[str]) -> Iterator[Path]:
    directory = target.directory
    staging = directory / f"{_STAGING_PREFIX}{uuid.uuid4().hex}"
    if os.path.lexists(directory) and not directory.is_dir():
        raise InputError(f"{directory} is not a directory: choose another output path")
    try:
        with ExitStack() as cleanup:
            for path in (*reversed(directory.parents), directory):
                if not path.exists():
                    path.mkdir(exist_ok=True)
                    cleanup.callback(_remove_if_empty, path)
            # This runs after the staging lock is released, so it removes `staging` too.
            cleanup.callback(_lock_and_recover, directory)
            with _lock_directory(directory):
                _recover_directory(directory)
                _check_conflicts(target, file_names)
                (staging / _STAGED_FILES).mkdir(parents=True)
                cleanup.enter_context(_lock_directory(staging))
            yield staging / _STAGED_FILES
            _commit_files(target, staging)
    except (OSError, pl.exceptions.PolarsError) as error:
        # The errors of polars' writers have no errno, only its text.
        for reason in map(os.strerror, _NO_SPACE_ERRNOS):
            if reason in str(error):
                raise TouchlineError(f"cannot write to {directory}: {reason}") from error
        if isinstance(error, OSError) and staging.name in str(error.filename):
            raise TouchlineError(f"cannot write to {directory}: {error.strerror}") from error
        raise


def _check_conflicts(target: _Target, file_names: Collection[str]) -> list[str]:
    """Return the unmodified files of the job's earlier output, which may be replaced or removed."""
    directory = target.directory
    job = target.job
    manifest = _read_manifest(directory)
    replaceable = []
    for name, entry in manifest.items():
        is_in_scope = name in file_names or not target.is_single_file
        if is_in_scope and entry.job.command == job.command and _is_intact(directory, name, entry):
            if not job.is_same_job(entry.job):
                raise _build_conflict_error(directory, name, entry)
            if entry.job.run != job.run and not target.replace_other_run:
                raise InputError(
                    f"{directory} holds run {entry.job.run} of match {job.subject!r}: "
                    "give --replace or another --out"
                )
            replaceable.append(name)

    names = list(file_names)
    if MATCH_FILE in names:
        # The reader would take any of these files as a part of the new recording.
        names += sorted(
            path.name for path in directory.iterdir() if path.name.lower() in RECORDING_FILES
        )
    for name in names:
        if name not in replaceable and os.path.lexists(directory / name):
            raise _build_conflict_error(directory, name, manifest.get(name))
        for parent in (directory / path for path in Path(name).parents[:-1]):
            if parent.is_symlink() or parent.is_file():
                raise _build_conflict_error(parent.parent, parent.name, None)
    return replaceable


def _build_conflict_error(directory: Path, name: str, entry: _Entry | None) -> InputError:
    if entry is None:
        cause = "exists and is not recorded as Touchline's output"
    elif _is_intact(directory, name, entry):
        cause = f"was written by {entry.job}"
    else:
        cause = "was modified after Touchline wrote it"
    return InputError(f"{directory / name} {cause}: move it away or choose another output path")


def _commit_files(target: _Target, staging: Path) -> None:
    directory = target.directory
    staged = {}
    for name, path in _list_staged_files(staging).items():
        _sync_path(path)
        staged[name] = _Entry(target.job, _compute_digest(path))
    with _lock_directory(directory):
        _recover_directory(directory)
        replaced = _check_conflicts(target, staged)
        retained = {
            name: entry
            for name, entry in _read_manifest(directory).items()
            if name not in replaced and (directory / name).exists()
        }
        draft = staging / f"{_JOURNAL_NAME}.partial"
        write_json(retained | staged, draft)
        _sync_path(draft)
        draft.replace(staging / _JOURNAL_NAME)
        _sync_path(staging)
        _apply_journal(directory, staging)


def _apply_journal(directory: Path, staging: Path) -> None:
    """Move the staged files into `directory` and remove stale files. This is idempotent."""
    previous = _read_manifest(directory)
    journal = staging / _JOURNAL_NAME
    for name, path in _list_staged_files(staging).items():
        destination = directory / name
        # The user may have changed a file between an interrupted commit and its recovery.
        if _is_inside(directory, name) and (
            not destination.exists() or _is_intact(directory, name, previous.get(name))
        ):
            destination.parent.mkdir(parents=True, exist_ok=True)
            path.replace(destination)
    for name in previous.keys() - read_json(journal, _Manifest).keys():
        if _is_intact(directory, name, previous[name]):
            (directory / name).unlink()
    journal.replace(directory / MANIFEST_NAME)
    _sync_path(directory)


def _recover_directory(directory: Path) -> None:
    """Complete interrupted commits and remove unlocked staging directories.

    The caller holds the lock on `directory`.
    """
    for staging in directory.glob(f"{_STAGING_PREFIX}*/"):
        if (staging / _JOURNAL_NAME).exists():
            _apply_journal(directory, staging)
        with suppress(OSError), _lock_directory(staging, fcntl.LOCK_NB):
            shutil.rmtree(staging)


def _lock_and_recover(directory: Path) -> None:
    with _lock_directory(directory):
        _recover_directory(directory)


@contextmanager
def _lock_directory(directory: Path, flags: int = 0) -> Iterator[None]:
    """Hold an exclusive lock, which the kernel releases if the process is killed."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def _read_manifest(directory: Path) -> _Manifest:
    """Treat a missing or corrupt manifest as empty, so that every file belongs to the user."""
    with suppress(FileNotFoundError, InputError):
        return read_json(directory / MANIFEST_NAME, _Manifest)
    return {}


def _list_staged_files(staging: Path) -> dict[str, Path]:
    root = staging / _STAGED_FILES
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path for path in paths}


def _is_inside(directory: Path, name: str) -> bool:
    """Return whether `name` stays within `directory` and passes through no symbolic link."""
    path = directory.resolve() / name
    return path.resolve() == path and path.is_relative_to(directory.resolve())


def _is_intact(directory: Path, name: str, entry: _Entry | None) -> bool:
    return (
        entry is not None
        and _is_inside(directory, name)
        and (directory / name).is_file()
        and _compute_digest(directory / name) == entry.sha256
    )


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
