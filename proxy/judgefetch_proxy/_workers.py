"""Threads for blocking work: one for each request under way, so a slow host holds up no other.

A `ThreadPoolExecutor` under load loses count of its idle threads, and creeps up to its maximum.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_idle: list[ThreadPoolExecutor] = []


async def on_worker[T](work: Callable[[], T]) -> T:
    worker = _idle.pop() if _idle else ThreadPoolExecutor(1)

    def run() -> T:
        try:
            return work()
        finally:
            _idle.append(worker)

    return await asyncio.wrap_future(worker.submit(run))
