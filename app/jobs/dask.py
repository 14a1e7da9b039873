"""Runs jobs on a Dask cluster, each as one task."""

import logging
import secrets
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import distributed

from app.errors import Unavailable
from app.jobs import worker
from app.jobs.executor import FEWEST_SLOTS
from app.jobs.repeater import Repeater
from app.jobs.spreading import JobBackend, cluster_lost
from app.settings import Settings
from app.store.queue import Job
from app.store.store import Store

# How often the scheduler is asked how many threads its workers have.
WATCH_SECONDS = 0.5
CONNECT_SECONDS = 5
# Giving up on a scheduler starts its jobs over, so one that is merely busy gets time.
ANSWER_SECONDS = 30

log = logging.getLogger(__name__)


class WorkerLost(Exception):
    """The worker that had begun this attempt is gone."""


@dataclass(frozen=True)
class DaskJob:
    future: Future[None]
    task: distributed.Future[None]

    def memory(self) -> int:
        """Jobs share a worker's process, whose memory Dask limits."""
        return 0

    def kill(self) -> None:
        """Dask cannot stop a task that has begun; its heartbeat will."""
        self.task.release()

    def settle(self, task: distributed.Future[None]) -> None:
        if task.cancelled():
            self.end(cluster_lost())
        else:
            self.end(task.exception())

    def end(self, error: BaseException | None) -> None:
        with suppress(InvalidStateError):
            if error is None:
                self.future.set_result(None)
            else:
                self.future.set_exception(error)


class DaskExecutor:
    """Only its watcher waits for the scheduler, so leases are renewed whatever that does."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._address = settings.dask_scheduler
        self._slots = settings.training_slots
        self._workers_settings = _for_workers(settings, store.files.local_root)
        self._queue = store.queue
        self._client: distributed.Client | None = None
        self._threads = 0
        self._runs: list[DaskJob] = []
        self._stack = ExitStack()
        self._watcher: Repeater | None = None

    def has_room(self) -> bool:
        """Slots are the whole cluster's, so more replicas do not run more jobs."""
        self.tend()
        if not self._threads:
            return False
        capacity = self._slots or max(self._threads, FEWEST_SLOTS)
        return len(self._queue.state().leases) < capacity

    def start(self, job: Job) -> DaskJob:
        """If the connection has just been lost, this raises and the job is left to its lease."""
        client = self._client  # The watcher may drop it at any moment.
        if client is None:
            raise cluster_lost()
        key = f"ordinate-{job.id}-{job.attempt}-{secrets.token_hex(4)}"
        task = client.submit(_run_once, key, self._workers_settings, job, key=key)
        run = DaskJob(Future(), task)
        unfinished = [other for other in self._runs if not other.future.done()]
        self._runs = [run, *unfinished]
        task.add_done_callback(run.settle)
        return run

    def tend(self) -> None:
        """Connects on first use, so that only the process that dispatches does."""
        if self._watcher is None:
            watcher = Repeater("link to Dask", self._watch, WATCH_SECONDS)
            self._watcher = self._stack.enter_context(watcher)
            watcher.wake()

    def close(self) -> None:
        self._stack.close()
        self._disconnect(cluster_lost())

    def _watch(self) -> None:
        try:
            threads = self._count_threads()
        except Exception:
            self._disconnect(cluster_lost())
            raise
        if self._threads and not threads:
            log.warning("The Dask cluster has no workers left; jobs will wait in the queue")
            # Counted against the jobs, or one that kills every worker would do so for ever.
            self._disconnect(WorkerLost())
        self._threads = threads

    def _count_threads(self) -> int:
        if self._client is None:
            self._client = distributed.Client(
                self._address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        scheduler = self._client.scheduler
        if scheduler is None:
            raise cluster_lost()
        # Not `Client.nthreads`, which takes no timeout.
        counts = self._client.sync(scheduler.ncores, callback_timeout=ANSWER_SECONDS)
        return sum(counts.values())

    def _disconnect(self, reason: Exception) -> None:
        client = self._client
        self._client = None
        self._threads = 0
        for run in self._runs:
            run.end(reason)
        if client is not None:
            with suppress(OSError):
                client.close(timeout=CONNECT_SECONDS)


def _for_workers(settings: Settings, local_root: Path | None) -> Settings:
    """Without the keys, and with a store that does not depend on the working folder."""
    store = str(local_root or settings.store)
    return settings.model_copy(update={"store": store, "api_key": None, "predict_key": None})


def _run_once(key: str, settings: Settings, job: Job) -> None:
    """Dask would silently repeat a task whose worker died; the queue must count that death."""
    # The job mostly waits for its own folds and blocks, which need the thread that it was given.
    distributed.secede()
    has_begun = distributed.Event(key)
    try:
        if has_begun.is_set():
            raise WorkerLost
        has_begun.set()
        worker.run_job(settings, job, JobBackend(settings, job))
    except Unavailable as outage:
        log.warning("Job %s will run again: %s", job.id, outage)
        raise
    finally:
        has_begun.clear()
