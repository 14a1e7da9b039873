"""What every route shares, and the background work that lives as long as the server."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from types import FrameType
from typing import Annotated

from fastapi import Depends, Request

from app.api.cache import ModelCache
from app.api.waiting import Waiting
from app.jobs.dispatcher import Dispatcher
from app.jobs.executor import Executor
from app.jobs.local import LocalExecutor
from app.jobs.processes import stop_helpers
from app.jobs.repeater import Repeater
from app.logs import configure_logging
from app.settings import MEGABYTE, Settings
from app.store.store import Store

REFRESH_SECONDS = 0.25
SWEEP_SECONDS = 600


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.cache = ModelCache(self.store, settings.model_cache_mb * MEGABYTE)
        self.waiting = Waiting(self.store.models)
        executor = _executor(settings, self.store)
        self.dispatcher = Dispatcher(settings, self.store, executor, self.waiting.job_ended)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        configure_logging(self.settings.log_format)
        self.store.prepare()
        _on_stop_signal(self.waiting.release)
        with ExitStack() as stack:
            stack.enter_context(closing(self.store))
            stack.callback(stop_helpers)
            stack.enter_context(self.dispatcher.running())
            stack.enter_context(Repeater("cache refresh", self.cache.refresh, REFRESH_SECONDS))
            stack.enter_context(Repeater("sweep", self.store.sweep, SWEEP_SECONDS)).wake()
            _stop_with_supervisor()
            # A full collection would otherwise pause requests to walk every imported module.
            gc.freeze()
            yield


def _executor(settings: Settings, store: Store) -> Executor:
    if not settings.dask_scheduler:
        return LocalExecutor(settings)
    from app.jobs.dask import DaskExecutor

    return DaskExecutor(settings, store)


def service_of(request: Request) -> Service:
    service: Service = request.scope["ordinate.service"]
    return service


async def _shared(request: Request) -> Service:
    """FastAPI would spend a thread on a dependency that is not async."""
    return service_of(request)


Shared = Annotated[Service, Depends(_shared)]


def _on_stop_signal(action: Callable[[], None]) -> None:
    """The lifespan hears of a shutdown only once requests have drained, which is too late."""
    if threading.current_thread() is not threading.main_thread():
        return
    servers_handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)}

    def handle(number: int, frame: FrameType | None) -> None:
        action()
        if callable(servers_handler := servers_handlers[signal.Signals(number)]):
            servers_handler(number, frame)

    for number in servers_handlers:
        signal.signal(number, handle)


def _stop_with_supervisor() -> None:
    """Under `--workers`, uvicorn's processes would outlive a supervisor that was killed."""
    if (supervisor := multiprocessing.parent_process()) is None:
        return

    def follow() -> None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=follow, daemon=True).start()
