"""Takes a job's folds, trials and blocks to other Dask workers.

A piece of work refers to three things that do not travel with it. The worker opens the table in
the store and deals the rows into parts from the seed, once for the job; and it gives the piece a
monitor that answers to the catalogue.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any

import cloudpickle
from distributed import KilledWorker
from joblib._dask import DaskDistributedBackend

from app.engine.data.partition import Partition
from app.engine.monitor import Monitor
from app.engine.selection.planning import plan
from app.engine.selection.recipe import Recipe
from app.engine.selection.splitting import partition_rows
from app.errors import OrdinateError, Unavailable
from app.jobs.repeater import Repeater
from app.jobs.worker import HEARTBEAT_SECONDS, open_table, store_of
from app.settings import Settings
from app.store.queue import Job, Queue
from app.store.store import Store
from app.tables.stored import StoredTable

REMEMBERED_JOBS = 4


def cluster_lost() -> Unavailable:
    return Unavailable("cluster_unavailable", "The Dask cluster cannot be used at the moment.")


class JobBackend(DaskDistributedBackend):  # type: ignore[misc]
    """joblib's Dask backend, for use inside one job's task."""

    def __init__(self, settings: Settings, job: Job) -> None:
        super().__init__(wait_for_workers_timeout=0)
        self._settings = settings
        self._job = job

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        try:
            return max(int(super().effective_n_jobs(n_jobs)), 1)
        # A client that has lost its scheduler fails in many ways, and none is the job's fault.
        except Exception as error:
            raise cluster_lost() from error

    def submit(self, batch: Any, callback: Callable[[object], None]) -> Future[Any]:
        batch.items = [(_run, (self._settings, self._job, _pack(call)), {}) for call in batch.items]
        future: Future[Any] = super().submit(batch, callback)
        future.add_done_callback(partial(_pass_on_failure, callback))
        return future

    def retrieve_result_callback(self, outcome: object) -> Any:
        if isinstance(outcome, KilledWorker):
            raise OrdinateError(
                "worker_died",
                "A part of this job kept killing its Dask worker. If memory ran out, train on "
                "fewer rows or terms.",
            )
        if isinstance(outcome, CancelledError):
            raise cluster_lost()
        return super().retrieve_result_callback(outcome)

    def retrieval_context(self) -> AbstractContextManager[None]:
        """The job has left Dask's thread pool for good; rejoining could wait on another job."""
        return nullcontext()


def _pass_on_failure(callback: Callable[[object], None], future: Future[Any]) -> None:
    """joblib does not hear of a task that Dask gave up on, and would wait for ever."""
    if error := future.exception():
        callback(error)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: object) -> str | None:
        is_left_behind = isinstance(value, StoredTable | Partition) or (
            isinstance(value, Monitor) and value.is_root
        )
        return type(value).__name__ if is_left_behind else None


class _Unpacker(pickle.Unpickler):
    """Reads only what a job on this cluster has packed, never a stored or uploaded file."""

    def __init__(self, packed: bytes, *stand_ins: object) -> None:
        super().__init__(io.BytesIO(packed))
        self._stand_ins = {type(value).__name__: value for value in stand_ins}

    def persistent_load(self, name: str) -> object:
        return self._stand_ins[name]


def _pack(call: object) -> bytes:
    packed = io.BytesIO()
    _Packer(packed).dump(call)
    return packed.getvalue()


def _run(settings: Settings, job: Job, packed: bytes) -> object:
    store = store_of(settings)
    with _reporting(store.queue, job) as monitor:
        function, arguments, options = _Unpacker(packed, monitor, *_rows_of(store, job)).load()
        return function(*arguments, **options)


@lru_cache(REMEMBERED_JOBS)
def _rows_of(store: Store, job: Job) -> tuple[StoredTable, Partition]:
    table = open_table(store, job)
    return table, partition_rows(plan(Recipe.model_validate_json(job.recipe), table.profile), table)


@contextmanager
def _reporting(queue: Queue, job: Job) -> Iterator[Monitor]:
    """A monitor whose progress is added to the job's, and that is cancelled when the job is."""
    monitor = Monitor()
    reported = 0.0

    def beat() -> None:
        nonlocal reported
        progress = monitor.progress
        if not queue.add_progress(job, progress - reported):
            monitor.cancel()
        reported = progress

    with Repeater("heartbeat", beat, HEARTBEAT_SECONDS):
        yield monitor
