"""Serving async callers. The core is synchronous, and runs on threads of its own.

The loop's default executor has too few threads for work that mostly waits.
"""

import asyncio
import contextvars
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

_MAX_THREADS = 256


async def in_thread[T](work: Callable[[], T]) -> T:
    """If the caller is cancelled, work that has begun still ends and is recorded."""
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_executor(os.getpid()), contextvars.copy_context().run, work)


@cache
def _executor(pid: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_MAX_THREADS, "judgefetch")
