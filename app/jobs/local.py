"""Runs jobs on this machine, one to a warm process."""

import math
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

import psutil
from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool

from app.jobs import worker
from app.jobs.processes import single_process
from app.settings import Settings
from app.store.queue import Job

# Preparing a slot takes a core for seconds, so it waits until jobs have stopped coming.
QUIET_SECONDS = 1.0


class Slot:
    """One worker process. Its tasks run in turn: imports, then compiled loops and jobs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool = single_process()
        self._preparation: Future[None] = self._pool.submit(worker.prepare, settings)
        self._job: Future[None] | None = None
        self.is_warmed = False

    @property
    def is_preparing(self) -> bool:
        return not self._preparation.done()

    @property
    def is_free(self) -> bool:
        return self._job is None or self._job.done()

    @property
    def pid(self) -> int | None:
        """None once it has died, or loky has retired it for having grown."""
        return next(iter(list(self._pool._processes)), None)

    def run(self, job: Job) -> "LocalRun":
        self._job = self._pool.submit(worker.run_job, self._settings, job, "threading")
        return LocalRun(self._job, self)

    def warm(self) -> None:
        self.is_warmed = True
        with suppress(BrokenProcessPool):
            self._preparation = self._pool.submit(worker.load_compiled_loops)

    def kill(self) -> None:
        self._pool.shutdown(kill_workers=True)
        self._job = None


@dataclass(frozen=True)
class LocalRun:
    future: Future[None]
    slot: Slot

    def memory(self) -> int:
        with suppress(psutil.Error):
            if pid := self.slot.pid:
                # Pages of a mapped table belong to the system's cache, not to the job.
                usage = psutil.Process(pid).memory_info()
                return int(usage.rss - getattr(usage, "shared", 0))
        return 0

    def kill(self) -> None:
        self.slot.kill()


class LocalExecutor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Each job may use every core. More than one slot lets a short job pass a long one.
        self._capacity = settings.training_slots or min(max(cpu_count(), 2), 4)
        self._slots: list[Slot] = []
        self._last_busy = -math.inf

    def has_room(self) -> bool:
        return sum(not slot.is_free for slot in self._slots) < self._capacity

    def start(self, job: Job) -> LocalRun:
        self._last_busy = time.monotonic()
        self._drop_dead_slots()
        free = [slot for slot in self._slots if slot.is_free]
        for slot in sorted(free, key=lambda slot: (slot.is_preparing, not slot.is_warmed)):
            # A warm-up may be compiling, which takes far longer than a new process does.
            if not (slot.is_preparing and slot.is_warmed):
                with suppress(BrokenProcessPool):
                    return slot.run(job)
            self._drop(slot)
        return self._add_slot().run(job)

    def tend(self) -> None:
        """Prepares one slot at a time, so that another is always ready to take a job at once."""
        self._drop_dead_slots()
        is_preparing = any(slot.is_preparing for slot in self._slots)
        if is_preparing or time.monotonic() - self._last_busy < QUIET_SECONDS:
            return
        if len(self._slots) < self._capacity:
            self._add_slot()
        elif cold := [slot for slot in self._slots if not slot.is_warmed]:
            cold[-1].warm()

    def close(self) -> None:
        while self._slots:
            self._slots.pop().kill()

    def _drop_dead_slots(self) -> None:
        for slot in [slot for slot in self._slots if slot.is_free and slot.pid is None]:
            self._drop(slot)

    def _drop(self, slot: Slot) -> None:
        slot.kill()
        self._slots.remove(slot)

    def _add_slot(self) -> Slot:
        self._last_busy = time.monotonic()
        self._slots.append(Slot(self._settings))
        return self._slots[-1]
