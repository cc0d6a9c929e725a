"""The wall clock."""

import time


def get_time_ms() -> int:
    return time.time_ns() // 1_000_000
