"""Takes a job's folds, trials and blocks to other Dask workers.

A piece of work refers to three things that do not travel with it. The worker opens the table in
the store and splits the rows into parts from the seed, once for the job; and it gives the piece a
monitor that answers to the catalogue.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial

import cloudpickle
import distributed
from joblib import ParallelBackendBase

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

# A worker takes pieces of several jobs in turn, and keeps the rows of this many open.
REMEMBERED_JOBS = 4


def cluster_lost() -> Unavailable:
    return Unavailable("cluster_unavailable", "The Dask cluster cannot be used at the moment.")


class JobBackend(ParallelBackendBase):  # type: ignore[misc]
    """A joblib backend for use inside one job's task. Each piece becomes a Dask task."""

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(self, settings: Settings, job: Job) -> None:
        super().__init__()
        self._settings = settings
        self._job = job
        self._client = distributed.get_client()
        self._unfinished: set[distributed.Future[object]] = set()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        try:
            threads: int = sum(self._client.nthreads().values())
        # A client that has lost its scheduler fails in many ways, and none is the job's fault.
        except Exception as error:
            raise cluster_lost() from error
        return max(threads, 1)

    def submit(
        self, func: Callable[[], object], callback: Callable[[Future[object]], None]
    ) -> Future[object]:
        """A failure goes into the future: joblib waits for ever unless it is called back."""
        future: Future[object] = Future()
        future.add_done_callback(callback)
        try:
            task = self._start(_pack(func))
        except Exception as error:
            future.set_exception(error)
        else:
            self._unfinished.add(task)
            task.add_done_callback(partial(self._settle, future))
        return future

    def retrieve_result_callback(self, future: Future[object]) -> object:
        return future.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """Withdraws the pieces that have not begun. Dask cannot stop the others."""
        for task in list(self._unfinished):
            task.release()

    def _start(self, packed: bytes) -> distributed.Future[object]:
        try:
            return self._client.submit(run_piece, self._settings, self._job, packed, pure=False)
        except Exception as error:
            raise cluster_lost() from error

    def _settle(self, future: Future[object], task: distributed.Future[object]) -> None:
        self._unfinished.discard(task)
        try:
            future.set_result(_result_of(task))
        except Exception as error:
            future.set_exception(error)


def _result_of(task: distributed.Future[object]) -> object:
    try:
        outcome = task.result()
    except distributed.KilledWorker as error:
        raise OrdinateError(
            "worker_died",
            "A part of this job kept killing its Dask worker. If memory ran out, train on "
            "fewer rows or terms.",
        ) from error
    except (CancelledError, OSError) as error:
        raise cluster_lost() from error
    if isinstance(outcome, _Failure):
        raise outcome.error
    return outcome


@dataclass(frozen=True)
class _Failure:
    """Returned, not raised: Dask would log the error's message, which may quote a cell."""

    error: Exception


def run_piece(settings: Settings, job: Job, packed: bytes) -> object:
    """Runs on any worker. Dask shows its tasks under this function's name."""
    try:
        store = store_of(settings)
        with _reporting(store.queue, job) as monitor:
            table, partition = _rows_of(store, job)
            piece = _Unpacker(packed, monitor, table, partition).load()
            return piece()
    except Exception as error:
        return _Failure(error)


def _is_left_behind(value: object) -> bool:
    if isinstance(value, Monitor):
        return value.is_root
    if isinstance(value, Partition):
        return value.is_of_table
    return isinstance(value, StoredTable)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: object) -> str | None:
        return type(value).__name__ if _is_left_behind(value) else None


class _Unpacker(pickle.Unpickler):
    """Reads only what a job on this cluster has packed, never a stored or uploaded file."""

    def __init__(self, packed: bytes, *stand_ins: object) -> None:
        super().__init__(io.BytesIO(packed))
        self._stand_ins = {type(value).__name__: value for value in stand_ins}

    def persistent_load(self, name: str) -> object:
        return self._stand_ins[name]


def _pack(piece: Callable[[], object]) -> bytes:
    packed = io.BytesIO()
    _Packer(packed).dump(piece)
    return packed.getvalue()


@lru_cache(REMEMBERED_JOBS)
def _rows_of(store: Store, job: Job) -> tuple[StoredTable, Partition]:
    table = open_table(store, job)
    recipe = Recipe.model_validate_json(job.recipe)
    return table, partition_rows(plan(recipe, table.profile), table)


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
