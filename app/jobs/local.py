"""Runs jobs on this machine, one to a warm process."""

import math
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool

from app.jobs import worker
from app.jobs.executor import FEWEST_SLOTS
from app.jobs.processes import WorkerProcess
from app.settings import Settings
from app.store.queue import Job

# Preparing a slot takes a core for seconds, so it waits until jobs have stopped coming.
QUIET_SECONDS = 1.0
# By default. Each job may use every core, so more slots would add memory and no speed.
MOST_SLOTS = 4


class Slot:
    """One worker process. Its tasks run in turn: imports, then compiled loops and jobs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.process = WorkerProcess()
        self._preparation = self.process.submit(worker.prepare, settings)
        self._job: Future[None] | None = None
        self.is_cold = True
        """Whether it has yet to be told to load the compiled loops."""

    @property
    def is_preparing(self) -> bool:
        return not self._preparation.done()

    @property
    def is_warming(self) -> bool:
        return self.is_preparing and not self.is_cold

    @property
    def is_free(self) -> bool:
        return self._job is None or self._job.done()

    @property
    def is_dead(self) -> bool:
        """A slot with work in hand is not: its process may still be starting."""
        is_idle = self.is_free and not self.is_preparing
        return is_idle and not self.process.is_alive()

    def run(self, job: Job) -> "LocalJob":
        self._job = self.process.submit(worker.run_job, self._settings, job, "threading")
        return LocalJob(self._job, self)

    def warm(self) -> None:
        self.is_cold = False
        with suppress(BrokenProcessPool):
            self._preparation = self.process.submit(worker.load_compiled_loops)

    def kill(self) -> None:
        self.process.close()
        self._job = None


@dataclass(frozen=True)
class LocalJob:
    future: Future[None]
    slot: Slot

    def memory(self) -> int:
        return self.slot.process.memory()

    def kill(self) -> None:
        self.slot.kill()


class LocalExecutor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        one_for_each_core = min(max(cpu_count(), FEWEST_SLOTS), MOST_SLOTS)
        self._capacity = settings.training_slots or one_for_each_core
        self._slots: list[Slot] = []
        self._last_busy = -math.inf

    def has_room(self) -> bool:
        return sum(not slot.is_free for slot in self._slots) < self._capacity

    def start(self, job: Job) -> LocalJob:
        self._last_busy = time.monotonic()
        self._drop_dead_slots()
        free = [slot for slot in self._slots if slot.is_free]
        readiest_first = sorted(free, key=lambda slot: (slot.is_preparing, slot.is_cold))
        for slot in readiest_first:
            # A warm-up may be compiling, which takes far longer than a new process does.
            if not slot.is_warming:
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
            return
        cold = [slot for slot in self._slots if slot.is_cold]
        if cold:
            cold[-1].warm()

    def close(self) -> None:
        while self._slots:
            self._slots.pop().kill()

    def _drop_dead_slots(self) -> None:
        dead = [slot for slot in self._slots if slot.is_dead]
        for slot in dead:
            self._drop(slot)

    def _drop(self, slot: Slot) -> None:
        slot.kill()
        self._slots.remove(slot)

    def _add_slot(self) -> Slot:
        self._last_busy = time.monotonic()
        slot = Slot(self._settings)
        self._slots.append(slot)
        return slot
