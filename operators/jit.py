"""The decorators that compile kernels with numba, and the cache of their machine code.

There is no fast-math: NaN means "unseen", and a match that moves to a worker with other vector
units must give the same results. With NUMBA_DISABLE_JIT=1, kernels run as plain Python.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

# An index that cannot be negative needs no wrap-around, which would stop a loop from vectorising.
to_unsigned = cast(Callable[[Any], int], np.uint64)


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and cache the machine code on disk."""
    return _compile_with_cache(function, nogil=False)


def compile_nogil_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a long-running kernel, which releases the GIL so that other threads can run."""
    return _compile_with_cache(function, nogil=True)


def compile_inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step of a hot loop by inlining it into its callers, so that it costs no call."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def _compile_with_cache[Function: Callable[..., Any]](
    function: Function, *, nogil: bool
) -> Function:
    if numba.config.DISABLE_JIT:
        # Compiled code does not warn of overflow or invalid operations, and kernels rely on both.
        return np.errstate(all="ignore")(function)
    kernel = numba.njit(error_model="numpy", no_cfunc_wrapper=True, nogil=nogil)(function)
    kernel._cache = _KernelCache(function)
    return cast(Function, kernel)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """A cache whose file names contain a hash of all the sources that a kernel can depend on.

    numba checks only the kernel's own file, although callees and constants from other files are
    compiled into it. A hash inside the index file would not be enough: numba unpickles an index
    before it checks it, which fails if a class was renamed, and it writes the index before the
    data, so a concurrent or interrupted process could pair a new index with old machine code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._source_hash = _hash_dependencies(function.__globals__.get("__package__") or "")
        filename_base = self._impl.filename_base  # Its form is module.function-line.pyXY.
        self._filename_prefix = filename_base.rpartition("-")[0] + "-"
        self._cache_file = IndexDataCacheFile(
            self.cache_path,
            f"{filename_base}.{self._source_hash}",
            self._impl.locator.get_source_stamp(),
        )

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        super().save_overload(signature, compile_result)
        self._remove_stale_files()

    def _remove_stale_files(self) -> None:
        # Another process may remove a file first. A file that remains is never loaded.
        with suppress(OSError), os.scandir(self.cache_path) as entries:
            for entry in entries:
                if (
                    entry.name.startswith(self._filename_prefix)
                    and entry.name.endswith((".nbi", ".nbc"))
                    and self._source_hash not in entry.name
                ):
                    os.unlink(entry)  # noqa: PTH108 (this layer may not import pathlib)


def _hash_dependencies(kernel_package: str) -> str:
    """Hash numba's version, this package, and the subpackage that contains `kernel_package`."""
    subpackage = ".".join(kernel_package.split(".")[:2])
    hashes = [_hash_package(package) for package in (__package__, subpackage) if package]
    return hashlib.sha256(repr((numba.__version__, hashes)).encode()).hexdigest()[:16]


@cache
def _hash_package(package: str) -> bytes:
    return _hash_directory(resources.files(package))


def _hash_directory(directory: Traversable) -> bytes:
    """Hash the relative paths and the content of the Python files under `directory`."""
    digest = hashlib.sha256()
    for entry in sorted(directory.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py") and entry.is_file():
            digest.update(entry.name.encode() + hashlib.sha256(entry.read_bytes()).digest())
        elif entry.name != "__pycache__" and entry.is_dir():
            digest.update(entry.name.encode() + _hash_directory(entry))
    return digest.digest()
