"""The rules of a comparison: equal answers first, then the median of interleaved runs."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.workbench import Failed

HEADINGS = ["Case", "Ordinate", "With default validation", "Peer", "Its figure", "Ratio", "Goal"]
# A shorter first run is a warm-up. A longer one counts: its cold start is lost in its length.
WARM_UP_SECONDS = 5

T = TypeVar("T")


class Reading(NamedTuple):
    cost: float
    """Seconds or bytes: less is better."""
    answer: ArrayLike | None = None
    """An error or predictions, which must equal the other side's."""


Contender = Callable[[], Reading]


class Peer(NamedTuple):
    name: str
    run: Contender | None
    """None where the peer cannot be installed."""
    goal: float | None = None
    """The least ratio of its cost to ours."""


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def rate(seconds_each: float) -> str:
    return f"{1 / seconds_each:,.0f}/s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


@dataclass(frozen=True)
class Contest:
    title: str
    ours: Contender
    peers: list[Peer]
    validated: Contender | None = None
    tolerance: float = 1e-6
    show: Callable[[float], str] = duration

    def rows(self, repeats: int) -> Iterator[list[str]]:
        """One row under HEADINGS for each peer."""
        cost = self._median_costs(repeats)
        ours = cost[self.ours]
        opening = [self.title, self.show(ours), "–"]
        if self.validated:
            opening[2] = self.show(cost[self.validated])
        for peer in self.peers:
            if peer.run:
                theirs = cost[peer.run]
                yield [*opening, peer.name, self.show(theirs), *_verdict(theirs / ours, peer.goal)]
            else:
                yield [*opening, peer.name, "absent", "–", "–"]
            opening = ["", "", ""]

    def _median_costs(self, repeats: int) -> dict[Contender, float]:
        entered = [self.ours, self.validated, *(peer.run for peer in self.peers)]
        first = {run: timed(run) for run in entered if run}
        self._require_equal_answers({run: reading for run, (_, reading) in first.items()})
        costs = {
            run: [reading.cost] if seconds > WARM_UP_SECONDS else []
            for run, (seconds, reading) in first.items()
        }
        for turn in range(repeats):
            for run, taken in costs.items():
                if len(taken) == turn:
                    taken.append(run().cost)
        return {run: statistics.median(taken) for run, taken in costs.items()}

    def _require_equal_answers(self, readings: dict[Contender, Reading]) -> None:
        ours = np.asarray(readings[self.ours].answer).ravel()
        for peer in self.peers:
            if peer.run and (answer := readings[peer.run].answer) is not None:
                theirs = np.ravel(answer)
                if np.abs(ours - theirs).max() > self.tolerance * np.abs(theirs).max():
                    raise Failed(f"Ordinate answers {ours[:3]} and {peer.name} {theirs[:3]}")


def _verdict(ratio: float, goal: float | None) -> list[str]:
    outcome = f"{goal:.2g}×: {'met' if ratio >= goal else '**missed**'}" if goal else "–"
    return [f"{ratio:.3g}×", outcome]


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result
