"""Runs two sequences of timed work: side by side where there are cores, else one after another."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from app.engine.auto.clock import Clock
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import spread

Lane = TypeVar("Lane")
Result = TypeVar("Result")


def run_lanes(
    work: Callable[[Lane, Clock], list[Result]], lanes: Sequence[Lane], clock: Clock
) -> list[Result]:
    from joblib import effective_n_jobs

    if not lanes:
        return []
    seconds = clock.left * min(1.0, effective_n_jobs(None) / len(lanes))
    weight = (1 - clock.monitor.progress) / len(lanes)
    run = partial(_run, work, seconds, clock.monitor, weight)
    return [result for results in spread(run, lanes, heavy=True) for result in results]


def _run(
    work: Callable[[Lane, Clock], list[Result]],
    seconds: float,
    monitor: Monitor,
    weight: float,
    lane: Lane,
) -> list[Result]:
    return work(lane, Clock(seconds, monitor.portion(weight)))
