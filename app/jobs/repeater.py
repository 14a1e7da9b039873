"""A chore on a thread of its own."""

import logging
import threading
from collections.abc import Callable
from typing import Self

log = logging.getLogger(__name__)


class Repeater:
    """Calls `step` every `seconds`, or sooner when woken, and outlives its failures."""

    def __init__(self, name: str, step: Callable[[], object], seconds: float) -> None:
        self._step = step
        self._seconds = seconds
        self._due = threading.Event()
        self._stopping = False
        self._failing = False
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._due.set()

    def _repeat(self) -> None:
        while True:
            self._due.wait(self._seconds)
            self._due.clear()
            if self._stopping:
                return
            self._try_step()

    def _try_step(self) -> None:
        try:
            self._step()
        except Exception:
            # Once for a whole outage, rather than ten times a second.
            if not self._failing:
                log.exception("The %s failed, and will keep trying", self._thread.name)
            self._failing = True
        else:
            self._failing = False
