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


class Measurement(NamedTuple):
    cost: float
    """Seconds or bytes: less is better."""
    answer: ArrayLike | None = None
    """An error or predictions, which must equal the other side's."""


Contender = Callable[[], Measurement]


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
        validated = self.show(cost[self.validated]) if self.validated else "–"
        opening = [self.title, self.show(ours), validated]
        for peer in self.peers:
            if peer.run:
                theirs = cost[peer.run]
                ratio = theirs / ours
                figures = [self.show(theirs), f"{ratio:.3g}×", _verdict(ratio, peer.goal)]
            else:
                figures = ["absent", "–", "–"]
            yield [*opening, peer.name, *figures]
            opening = ["", "", ""]

    def _median_costs(self, repeats: int) -> dict[Contender, float]:
        entered = [self.ours, self.validated, *(peer.run for peer in self.peers)]
        contenders = [run for run in entered if run]
        answers = {}
        costs: dict[Contender, list[float]] = {run: [] for run in contenders}
        for run in contenders:
            seconds, first = timed(run)
            answers[run] = first.answer
            if seconds > WARM_UP_SECONDS:
                costs[run].append(first.cost)
        self._require_equal_answers(answers)
        for turn in range(repeats):
            for run in contenders:
                if len(costs[run]) == turn:  # One whose first run counted sits out a turn.
                    costs[run].append(run().cost)
        return {run: statistics.median(costs[run]) for run in contenders}

    def _require_equal_answers(self, answers: dict[Contender, ArrayLike | None]) -> None:
        ours = np.ravel(answers[self.ours])
        for peer in self.peers:
            if peer.run is None or answers[peer.run] is None:
                continue
            theirs = np.ravel(answers[peer.run])
            if np.abs(ours - theirs).max() > self.tolerance * np.abs(theirs).max():
                raise Failed(f"Ordinate answers {ours[:3]} and {peer.name} {theirs[:3]}")


def _verdict(ratio: float, goal: float | None) -> str:
    if not goal:
        return "–"
    outcome = "met" if ratio >= goal else "**missed**"
    return f"{goal:.2g}×: {outcome}"


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result
