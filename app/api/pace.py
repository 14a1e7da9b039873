"""Keeps slow predictions off the event loop, and spares quick ones the trip to a thread."""

import asyncio
import time
from collections.abc import Callable, Hashable
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

# The interpreter's switch interval: work in a thread may keep the loop waiting as long.
QUICK_SECONDS = 0.005
MAX_KINDS = 64
# A request this small costs mostly misses of the processor's instruction cache. It yields before
# and after its work, so that concurrent ones pass each stage together, with its code at hand.
COHORT_ROWS = 16

Result = TypeVar("Result")


class Pace:
    """For one model, the most rows that each kind of request has been seen to answer quickly.

    Measuring covers every family, option and first-use import with no estimate of their cost.
    """

    def __init__(self) -> None:
        self._quick_rows: dict[Hashable, int] = {}

    async def run(self, kind: Hashable, rows: int, work: Callable[[], Result]) -> Result:
        if rows <= self._quick_rows.get(kind, -1):
            if rows <= COHORT_ROWS:
                await asyncio.sleep(0)
            started, result = time.perf_counter(), work()
            if time.perf_counter() - started > QUICK_SECONDS:
                self._quick_rows[kind] = rows // 2 - 1
            if rows <= COHORT_ROWS:
                await asyncio.sleep(0)
            return result
        return await self._run_in_thread(kind, rows, work)

    async def _run_in_thread(self, kind: Hashable, rows: int, work: Callable[[], Result]) -> Result:
        result, seconds = await run_in_threadpool(_timed, work)
        if seconds <= QUICK_SECONDS:
            if len(self._quick_rows) >= MAX_KINDS:
                self._quick_rows.clear()
            self._quick_rows[kind] = max(rows, self._quick_rows.get(kind, 0))
        return result


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """By processor time, which leaves out the wait for the GIL."""
    started = time.thread_time()
    return work(), time.thread_time() - started
