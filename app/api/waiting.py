"""`?wait=`: holds an answer until a job ends."""

import asyncio
import time
from contextlib import suppress

from starlette.concurrency import run_in_threadpool

from app.errors import Unavailable
from app.store.models import ModelEntry, Models

# A job that another process runs sends no event, so it is polled for, less often as it ages.
MIN_POLL_SECONDS = 0.05
MAX_POLL_SECONDS = 0.5
# Between those bounds, a pause is this share of the time waited so far.
POLL_SHARE = 0.2


class JobWaiter:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._waiters: dict[asyncio.Event, tuple[str, asyncio.AbstractEventLoop]] = {}
        self._is_released = False

    def job_ended(self, id: str) -> None:
        """Safe to call from any thread."""
        for event, (awaited, loop) in list(self._waiters.items()):
            if awaited == id:
                loop.call_soon_threadsafe(event.set)

    def release(self) -> None:
        """Lets every wait end early, so that none holds up a shutdown."""
        self._is_released = True

    async def until_ended(self, entry: ModelEntry, seconds: float) -> ModelEntry:
        """The entry once its job has ended, or as it stands after `seconds`."""
        event = asyncio.Event()
        started = time.monotonic()
        self._waiters[event] = entry.id, asyncio.get_running_loop()
        try:
            while not (entry.has_ended or self._is_released):
                waited = time.monotonic() - started
                if waited >= seconds:
                    break
                pause = min(max(waited * POLL_SHARE, MIN_POLL_SECONDS), MAX_POLL_SECONDS)
                await _pause(event, min(pause, seconds - waited))
                # The job is stored all the same: an error here would invite a second one.
                with suppress(Unavailable):
                    entry = await run_in_threadpool(self._models.get, entry.id)
        finally:
            del self._waiters[event]
        return entry


async def _pause(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()
