"""Extracts a zip archive within the limits on file count and size."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from touchline.operators.errors import InputError
from touchline.replay.io.files import MAX_BYTES, MAX_FILES


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


@contextmanager
def extract_archive(path: Path) -> Iterator[Path]:
    """Yield a temporary directory with the archive's files, except for nested archives."""
    with tempfile.TemporaryDirectory() as directory:
        try:
            with zipfile.ZipFile(path) as archive:
                members = [
                    member
                    for member in archive.infolist()
                    if not member.filename.lower().endswith(".zip")
                ]
                byte_count = sum(member.file_size for member in members)
                if len(members) > MAX_FILES or byte_count > MAX_BYTES:
                    raise InputError(
                        f"{path} is over the limit of {MAX_FILES} files or {MAX_BYTES // 10**6} MB"
                    )
                archive.extractall(directory, members)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        yield Path(directory)
