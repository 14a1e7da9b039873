"""What every route shares, and the background work that lives as long as the server."""

import gc
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from typing import Annotated

from fastapi import Depends, Request

from app.api.cache import ModelCache
from app.api.shutdown import on_stop_signal, stop_with_supervisor
from app.api.waiting import JobWaiter
from app.jobs.dispatcher import Dispatcher
from app.jobs.executor import Executor
from app.jobs.local import LocalExecutor
from app.jobs.processes import stop_helpers
from app.jobs.repeater import Repeater
from app.logs import configure_logging
from app.settings import MEGABYTE, Settings
from app.store.store import Store

# How soon this process notices an alias change or a delete that another one made.
REFRESH_SECONDS = 0.25
SWEEP_SECONDS = 600


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.cache = ModelCache(self.store, settings.model_cache_mb * MEGABYTE)
        self.waiter = JobWaiter(self.store.models)
        executor = _executor(settings, self.store)
        self.dispatcher = Dispatcher(settings, self.store, executor, self.waiter.job_ended)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        configure_logging(self.settings.log_format)
        self.store.prepare()
        on_stop_signal(self.waiter.release)
        with ExitStack() as stack:
            stack.enter_context(closing(self.store))
            stack.callback(stop_helpers)
            stack.enter_context(self.dispatcher.running())
            stack.enter_context(Repeater("cache refresh", self.cache.refresh, REFRESH_SECONDS))
            sweeper = stack.enter_context(Repeater("sweep", self.store.sweep, SWEEP_SECONDS))
            sweeper.wake()
            stop_with_supervisor()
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


async def _service(request: Request) -> Service:
    """FastAPI would spend a thread on a dependency that is not async."""
    return service_of(request)


ServiceDep = Annotated[Service, Depends(_service)]
