"""Reads plain or compressed files within size limits."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Final

import msgspec

from touchline.operators.errors import InputError

MAX_FILES: Final = 2000
MAX_BYTES: Final = 2_000_000_000
MAX_JSON_BYTES: Final = 20_000_000
COMPRESSIONS: Final[dict[str, Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
MAX_XZ_MEMORY_BYTES: Final = 200_000_000  # `xz -9` needs 65 MiB to decompress.
_BLOCK_BYTES: Final = 1 << 20


@contextmanager
def open_decompressed(path: Path) -> Iterator[BinaryIO]:
    """Open `path` according to its suffix. Decompression errors become InputError."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".xz":
            # The header chooses the dictionary size, and `lzma.open` takes no memory limit.
            with path.open("rb") as file:
                lzma.LZMADecompressor(memlimit=MAX_XZ_MEMORY_BYTES).decompress(file.read(4096), 1)
        with COMPRESSIONS.get(suffix, open)(path, "rb") as file:
            yield file
    except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:  # gzip and bz2 set no errno.
            raise
        raise InputError(f"{path} cannot be decompressed: {error}") from error


def check_byte_count(path: Path, byte_count: int, limit: int = MAX_BYTES) -> None:
    if byte_count > limit:
        raise InputError(f"{path} is over the limit of {limit // 10**6} MB, uncompressed")


def check_file_size(path: Path, limit: int = MAX_BYTES) -> int:
    """Return the uncompressed size, in constant memory. Raise InputError if it exceeds `limit`."""
    byte_count = path.stat().st_size
    check_byte_count(path, byte_count, limit)
    if path.suffix.lower() in COMPRESSIONS:
        byte_count = 0
        with open_decompressed(path) as file:
            while block := file.read(_BLOCK_BYTES):
                byte_count += len(block)
                check_byte_count(path, byte_count, limit)
    return byte_count


def read_prefix(path: Path, size: int) -> bytes:
    """Return at most the first `size` uncompressed bytes."""
    with open_decompressed(path) as file:
        return file.read(size)


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    # A pipe reports size 0, so its length is known only after reading.
    content = read_prefix(path, check_file_size(path, limit) or limit + 1)
    check_byte_count(path, len(content), limit)
    return content


def read_json[Content](path: Path, content_type: type[Content]) -> Content:
    try:
        text = read_bytes(path, MAX_JSON_BYTES).decode("utf-8-sig")
        return msgspec.json.decode(text, type=content_type, strict=False)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def write_json(content: object, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")
