"""Spreads independent pieces of a fit over whichever joblib backend the job configured."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

# joblib polls for results, so less work than this is done sooner in place.
WORTH_SPREADING_SECONDS = 0.04

_inside_parallel_map = ContextVar("inside_parallel_map", default=False)


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], *, heavy: bool = False
) -> Iterator[Result]:
    """`map(work, items)`, in order and with one BLAS thread each. Consume it whole.

    Unless the work is known to be `heavy`, the first item runs alone: it fills the caches that
    the others share, and shows whether they are worth spreading. Its own inner calls may spread;
    those of the others run in place.
    """
    if len(items) < 2 or _inside_parallel_map.get():
        yield from map(work, items)
        return
    # Also when run in place: the last bits of a result must not depend on the clock.
    with _blas().limit(limits=1, user_api="blas"):
        if not heavy:
            started = time.perf_counter()
            first = work(items[0])
            seconds_each = time.perf_counter() - started
            items = items[1:]
            heavy = seconds_each * len(items) > WORTH_SPREADING_SECONDS
            yield first
        if heavy:
            yield from _side_by_side(work, items)
        else:
            yield from (_run(work, item) for item in items)


def _side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    from joblib import Parallel, delayed

    yield from Parallel(return_as="generator", batch_size=1)(
        delayed(_run)(work, item) for item in items
    )


def _run(work: Callable[[Item], Result], item: Item) -> Result:
    """Do one item's work, within which `parallel_map` runs in place."""
    token = _inside_parallel_map.set(True)
    try:
        with np.errstate(all="ignore"):  # as in `train`: solvers look at their results
            return work(item)
    finally:
        _inside_parallel_map.reset(token)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (SciPy brings its own BLAS, which must be found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
