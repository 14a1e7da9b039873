"""The time that a step may take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import TypeVar

from app.engine.monitor import Monitor

Item = TypeVar("Item")


@dataclass(frozen=True)
class Clock:
    seconds: float
    monitor: Monitor
    started: float = field(default_factory=perf_counter)

    @property
    def left(self) -> float:
        """Seconds. Looking at the clock reports progress and notices cancellation."""
        spent = perf_counter() - self.started
        self.monitor.advance(spent / self.seconds if self.seconds > 0 else 0.0)
        return max(0.0, self.seconds - spent)

    def part(self, share: float) -> "Clock":
        """A clock for a step that may take this share of the time left."""
        left = self.left
        return Clock(share * left, self.monitor.portion(share * (1 - self.monitor.progress)))

    def while_time_lasts(self, items: Iterable[Item]) -> Iterator[Item]:
        """The first item, and then those for which there is as much time as the last one took."""
        before = self.left
        for item in items:
            yield item
            if (left := self.left) <= before - left:
                return
            before = left
