"""Keeps slow predictions off the event loop, and spares quick ones the trip to a thread."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

QUICK_SECONDS = 0.005
"""The interpreter's switch interval: work in a thread may keep the loop waiting as long."""
MAX_KINDS = 64
"""A kind includes the query string, so clients could make up any number of them."""
FEW_ROWS = 16
"""Up to this many rows, work that was once seen to be quick is not timed again."""

Result = TypeVar("Result")


class Offloader:
    """For one model, the most rows that each kind of request has been seen to answer quickly.

    Measuring covers every family, option and first-use import with no estimate of their cost.
    """

    def __init__(self) -> None:
        self._quick_rows: dict[Hashable, int] = {}

    async def run(self, kind: Hashable, rows: int, work: Callable[[], Result]) -> Result:
        if rows > self._quick_rows.get(kind, -1):
            result, seconds = await run_in_threadpool(_timed, work)
        elif rows > FEW_ROWS:
            result, seconds = _timed(work)
        else:
            # So few rows cost mostly misses of the processor's instruction cache. Yielding lets
            # concurrent requests pass each stage together, while its code is at hand.
            await asyncio.sleep(0)
            result = work()
            await asyncio.sleep(0)
            return result
        self._learn(kind, rows, seconds)
        return result

    def _learn(self, kind: Hashable, rows: int, seconds: float) -> None:
        known = self._quick_rows.pop(kind, -1)
        if len(self._quick_rows) >= MAX_KINDS:
            self._quick_rows.clear()
        if seconds <= QUICK_SECONDS:
            self._quick_rows[kind] = max(known, rows)
        else:  # Half as many rows must then prove themselves in a thread too.
            self._quick_rows[kind] = min(known, rows // 2 - 1)


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """By processor time, which leaves out waiting for the GIL or for a core."""
    started = time.thread_time()
    result = work()
    return result, time.thread_time() - started
