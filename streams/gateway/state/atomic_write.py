"""Replaces a file so that a reader finds either its old content or all of its new content."""

import os
from contextlib import suppress
from pathlib import Path


def write_file_atomically(path: Path, content: bytes) -> None:
    """Replace `path` by a file with `content` that only its owner can read.

    On `OSError`, `path` is unchanged and no temporary file remains.
    """
    temporary_path = path.with_name(f"{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.touch(0o600)
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    except OSError:
        with suppress(OSError):
            temporary_path.unlink()
        raise
