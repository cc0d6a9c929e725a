"""Configures glibc's allocator for the large, short-lived buffers of a restore."""

import ctypes
import platform
from typing import Final

MMAP_THRESHOLD_BYTES: Final = 24 * 2**20
# These parameter numbers are from glibc's malloc.h.
_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_THRESHOLD: Final = -3


def configure_allocator() -> None:
    """Make glibc reuse freed fetch buffers. With another C library, do nothing.

    By default it returns them to the kernel, and the page faults of every fetch then add about a
    tenth to the time that a restore spends reading.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES)
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * MMAP_THRESHOLD_BYTES)
