"""The seam between the dispatcher, which decides what runs, and the place where it runs."""

from concurrent.futures import Future
from typing import Protocol

from app.store.queue import Job

# By default, so that a short job can pass a long one even on one core.
FEWEST_SLOTS = 2


class RunningJob(Protocol):
    @property
    def future(self) -> Future[None]:
        """Ends with `run_job`. Any error but an OrdinateError means that its worker was lost."""

    def memory(self) -> int:
        """Bytes of private memory that the job holds, or 0 where that is not known."""

    def kill(self) -> None:
        """Ends the work by force, where that can be done, and touches no other job."""


class Executor(Protocol):
    """Used from the dispatcher's thread alone."""

    def has_room(self) -> bool: ...

    def start(self, job: Job) -> RunningJob:
        """Has `app.jobs.worker.run_job` called with the job, and does not wait for it."""

    def tend(self) -> None:
        """Called often while no job runs or waits: a time to prepare for the next one."""

    def close(self) -> None: ...
