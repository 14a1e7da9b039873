"""Hands queued jobs to an executor, and watches over them until they end."""

import logging
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psutil
from filelock import Timeout
from prometheus_client import Histogram

from app.errors import OrdinateError, Unavailable
from app.jobs.executor import Executor, RunningJob
from app.jobs.repeater import Repeater
from app.settings import MEGABYTE, Settings
from app.store.queue import LEASE_SECONDS, Job, Lease
from app.store.store import Store

# Work from this process wakes the dispatcher at once; it polls for that of other processes.
POLL_SECONDS = 0.1
# How long a job that is no longer wanted has to stop by itself, which keeps its worker warm.
GRACE_SECONDS = 1.2
# Early, so that a lease outlasts a renewal that is slow or fails.
RENEW_WITH_SECONDS_LEFT = LEASE_SECONDS * 2 / 3

log = logging.getLogger(__name__)
JOB_SECONDS = Histogram(
    "ordinate_job_duration_seconds",
    "Attempts at training jobs, by how long they ran.",
    buckets=(0.01, 0.1, 1, 10, 60, 600, 3600),
)


@dataclass
class _Attempt:
    job: Job
    run: RunningJob
    started: float = field(default_factory=time.monotonic)
    last_wanted: float = field(default_factory=time.monotonic)


class Dispatcher:
    """Every server process has one, but only the holder of the machine's lock acts."""

    def __init__(
        self, settings: Settings, store: Store, executor: Executor, on_end: Callable[[str], None]
    ) -> None:
        self._queue = store.queue
        self._executor = executor
        self._on_end = on_end
        self._max_seconds = settings.max_job_seconds
        half_the_machine = psutil.virtual_memory().total / 2 / MEGABYTE
        self._max_memory_mb = settings.max_job_memory_mb or half_the_machine
        self._owner = f"{socket.gethostname()}:{store.scratch.root}"
        self._lock = store.scratch.lock("dispatcher")
        self._is_leading = False
        self._attempts: list[_Attempt] = []
        self._repeater = Repeater("dispatcher", self.step, POLL_SECONDS)

    def wake(self) -> None:
        self._repeater.wake()

    @contextmanager
    def running(self) -> Iterator[None]:
        """On the way out, running jobs go back to the queue."""
        try:
            with self._repeater:
                self.wake()
                yield
        finally:
            self._executor.close()
            if self._is_leading:
                with suppress(Unavailable):
                    self._queue.release(self._owner)
            self._lock.release()

    def step(self) -> None:
        if not self._is_leading:
            self._try_to_lead()
        if not self._is_leading:
            return
        ended = [attempt for attempt in self._attempts if attempt.run.future.done()]
        for attempt in ended:
            self._settle(attempt)
        queue = self._queue.state()
        for attempt in list(self._attempts):
            self._supervise(attempt, _lease_of(attempt.job, queue.leases))
        if any(lease.lease_until < time.time() for lease in queue.leases):
            self._queue.reclaim_lapsed()
        if queue.has_waiting:
            self._start_waiting_jobs()
        elif not self._attempts:
            self._executor.tend()

    def _try_to_lead(self) -> None:
        with suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire()
            # The lock was free, so whoever ran these jobs here is dead: no need to await a lease.
            self._queue.release(self._owner)
            self._is_leading = True

    def _start_waiting_jobs(self) -> None:
        while self._executor.has_room():
            job = self._queue.claim(self._owner)
            if job is None:
                return
            run = self._executor.start(job)
            self._attempts.append(_Attempt(job, run))
            run.future.add_done_callback(lambda _: self.wake())

    def _settle(self, attempt: _Attempt) -> None:
        """A job whose store was away is left to its lease, which spaces the retries out."""
        error = attempt.run.future.exception()
        if error is not None and not isinstance(error, OrdinateError):
            cause = _cause_of_death(error)
            log.warning("Job %s lost its worker (%s)", attempt.job.id, cause)
            self._queue.record_crash(attempt.job, cause)
        self._forget(attempt)

    def _supervise(self, attempt: _Attempt, lease: Lease | None) -> None:
        """An attempt with no lease has ended, or been cancelled, deleted or given to another."""
        if lease is None:
            if time.monotonic() - attempt.last_wanted > GRACE_SECONDS:
                self._kill(attempt)
            return
        error = self._limit_exceeded(attempt)
        if error is not None:
            self._queue.fail(attempt.job, error)
            self._kill(attempt)
            return
        attempt.last_wanted = time.monotonic()
        if lease.lease_until - time.time() < RENEW_WITH_SECONDS_LEFT:
            self._queue.renew(attempt.job)

    def _limit_exceeded(self, attempt: _Attempt) -> OrdinateError | None:
        if time.monotonic() - attempt.started > self._max_seconds:
            return OrdinateError(
                "time_limit",
                f"Training ran past {self._max_seconds:g} seconds; ask for fewer iterations or "
                "trials, or raise ORDINATE_MAX_JOB_SECONDS.",
            )
        if attempt.run.memory() > self._max_memory_mb * MEGABYTE:
            return OrdinateError(
                "memory_limit",
                f"Training took over {self._max_memory_mb:,.0f} MB of memory; use fewer rows or "
                "terms, or raise ORDINATE_MAX_JOB_MEMORY_MB.",
            )
        return None

    def _kill(self, attempt: _Attempt) -> None:
        attempt.run.kill()
        self._forget(attempt)

    def _forget(self, attempt: _Attempt) -> None:
        self._attempts.remove(attempt)
        self._on_end(attempt.job.id)
        JOB_SECONDS.observe(time.monotonic() - attempt.started)


def _lease_of(job: Job, leases: list[Lease]) -> Lease | None:
    for lease in leases:
        if lease.id == job.id and lease.attempt == job.attempt:
            return lease
    return None


def _cause_of_death(error: BaseException) -> str:
    """loky's message holds the signal or the exit code among much advice."""
    exit_codes = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
    return exit_codes[1] if exit_codes else type(error).__name__
