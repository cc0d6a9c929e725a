"""Runs coroutines concurrently."""

import asyncio
from collections.abc import Coroutine
from typing import Any


async def run_tasks(*coroutines: Coroutine[Any, Any, None]) -> None:
    """Raise the first exception instead of a group, so that the command line can report it."""
    try:
        async with asyncio.TaskGroup() as tasks:
            for coroutine in coroutines:
                tasks.create_task(coroutine)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
