"""The time that a piece of work may take."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")

# Estimates of work are rough, so a plan fills only this share of its time.
PLANNED_SHARE = 0.7
# One product of this size outlasts a wait for the GIL, which many small ones would mostly measure.
PROBE_SIZE = 800
# A longer wait than this many times the processor's own time is a passing stall, not its speed.
MOST_SLOWDOWN = 3
# The speed depends on what else runs on the machine, so it is measured again this often.
PROBE_LIFETIME_SECONDS = 2


class Budget:
    """Seconds, counted from when it is made. Work that runs out of them ends with what it has."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def __reduce__(self) -> tuple[type["Budget"], tuple[float]]:
        """Another machine has another clock."""
        return Budget, (self.seconds_left,)

    @property
    def is_limited(self) -> bool:
        return math.isfinite(self._end)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def operations_left(self) -> float:
        """How much arithmetic can be planned for, at the speed of a matrix product."""
        if not self.is_limited:
            return math.inf
        speed = _operations_a_second(time.monotonic() // PROBE_LIFETIME_SECONDS)
        return PLANNED_SHARE * speed * self.seconds_left

    def share(self, fraction: float) -> "Budget":
        """For a step that starts now, and may take this fraction of the time left."""
        return Budget(fraction * self.seconds_left)

    def shared_among(self, items: Sequence[Item]) -> Iterator[tuple[Item, "Budget"]]:
        """Each item with an equal share. What one leaves unused goes to the later ones."""
        for done, item in enumerate(items):
            yield item, self.share(1 / (len(items) - done))

    def while_time_lasts(self, items: Iterable[Item]) -> Iterator[Item]:
        """The first item, and then those for which there is as much time as the last one took."""
        started = time.monotonic()
        for item in items:
            yield item
            ended = time.monotonic()
            if self.seconds_left <= ended - started:
                return
            started = ended


UNLIMITED = Budget(math.inf)


@lru_cache(maxsize=1)
def _operations_a_second(_period: float) -> float:
    matrix = np.ones((PROBE_SIZE, PROBE_SIZE))
    started = time.perf_counter()
    started_on_processor = time.thread_time()
    np.matmul(matrix, matrix)
    on_processor = time.thread_time() - started_on_processor
    seconds = min(time.perf_counter() - started, MOST_SLOWDOWN * on_processor or math.inf)
    return 2 * PROBE_SIZE**3 / seconds
