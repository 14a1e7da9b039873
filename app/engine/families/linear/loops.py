"""The loops that BLAS cannot express. Only a fit that needs them imports this, and so Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from app.engine.base import Floats, Integers

F = TypeVar("F", bound=Callable[..., Any])

ROWS_AHEAD = 12
CACHE_LINE = 64
ROUNDING = 1e-15


def _compiled(function: F) -> F:
    # Sums may be reordered, so that they vectorise; overflow must still show as inf or NaN.
    compile_ = numba.njit(
        nogil=True,
        cache=True,
        fastmath={"reassoc", "contract"},
        error_model="numpy",
        forceinline=True,
    )
    return cast(F, compile_(function))


def _prefetch_code(_context: Any, _address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        flag = cgutils.int32_t
        pointer = cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])

    return numba.void(numba.uintp), generate


_prefetch: Any = intrinsic(_prefetch_code)


@_compiled
def _shrink(value: float, amount: float) -> float:
    return value - min(max(value, -amount), amount)


@_compiled
def shuffle(order: Integers, uniform: Floats) -> None:
    """Fisher and Yates's shuffle from numbers in [0, 1): several times faster than NumPy's."""
    for place in range(1, len(order)):
        other = int(uniform[place] * (place + 1))
        order[place], order[other] = order[other], order[place]


@_compiled
def descend_batches(
    rows: Floats, order: Integers, state: Floats, size: int, rate: float, l1: Floats, l2: Floats
) -> None:
    """One pass in batches of `size`, changing `state`. A row is [a term for each weight, y]."""
    width = len(state)
    slope = np.zeros(len(state))
    kept = 1.0 - rate * l2
    threshold = rate * l1
    penalised = l1.any() or l2.any()
    for start in range(0, len(order), size):
        last = min(start + size, len(order)) - 1
        step = rate / (last - start + 1)
        for place in range(start, last):
            error = step * _error(rows, order, place, state)
            row = order[place]
            for j in range(width):
                slope[j] += error * rows[row, j]
        # The last row is taken with the step, so that a batch of one is a single loop.
        error = step * _error(rows, order, last, state)
        row = order[last]
        if size == 1 and not penalised:
            for j in range(width):
                state[j] -= error * rows[row, j]
        else:
            for j in range(width):
                moved = state[j] * kept[j] - slope[j] - error * rows[row, j]
                state[j] = _shrink(moved, threshold[j])
                slope[j] = 0.0


@_compiled
def _error(rows: Floats, order: Integers, place: int, state: Floats) -> float:
    # Shuffled rows come from main memory, which would otherwise be most of the time.
    coming = order[min(place + ROWS_AHEAD, len(order) - 1)]
    ahead = np.int64(rows.ctypes.data) + coming * rows.strides[0]
    for line in range(ahead // CACHE_LINE, (ahead + rows.strides[0] - 1) // CACHE_LINE + 1):
        _prefetch(np.uintp(line * CACHE_LINE))
    row = order[place]
    prediction = 0.0
    for j in range(len(state)):
        prediction += rows[row, j] * state[j]
    return float(prediction - rows[row, len(state)])


@_compiled
def descend_coordinates(
    gram: Floats,
    target: Floats,
    weights: Floats,
    total: float,
    l1: float,
    l2: float,
    tolerance: float,
    sweeps: int,
) -> bool:
    """Sweep over `weights` until the duality gap is under `tolerance`·`total`; False if not."""
    pull = target.copy()  # c − Gw
    for j in range(len(weights)):
        _subtract_row(pull, gram, j, weights[j])
    for _ in range(sweeps):
        if _gap(target, pull, weights, total, l1, l2) <= tolerance * total:
            return True
        for j in range(len(weights)):
            moved = _shrink(pull[j] + gram[j, j] * weights[j], l1) / (gram[j, j] + l2)
            _subtract_row(pull, gram, j, moved - weights[j])
            weights[j] = moved
    return False


@_compiled
def _subtract_row(pull: Floats, gram: Floats, row: int, times: float) -> None:
    if times != 0.0:
        for j in range(len(pull)):
            pull[j] -= times * gram[row, j]


@_compiled
def _gap(
    target: Floats, pull: Floats, weights: Floats, total: float, l1: float, l2: float
) -> float:
    """The duality gap at the scaled residual (Kim et al., 2007), less what rounding explains."""
    norm = 0.0
    largest = 0.0
    along = 0.0
    squares = total
    for j in range(len(weights)):
        slope = pull[j] - l2 * weights[j]
        norm += abs(weights[j])
        largest = max(largest, abs(slope))
        along += weights[j] * slope
        squares -= weights[j] * (target[j] + slope)
    rounding = ROUNDING * (norm + total**0.5)
    scale = l1 / max(l1, largest - rounding)
    return float((1 - scale) ** 2 * squares / 2 + l1 * norm - scale * along - rounding * norm)


def load() -> None:
    """Compile the loops, or read them from Numba's cache."""
    one = np.ones(1)
    order = np.zeros(1, np.int32)
    shuffle(order, one)
    for precision in (np.float32, np.float64):
        descend_batches(np.ones((1, 2), precision), order, np.zeros(1), 1, 1.0, one, one)
    descend_coordinates(np.ones((1, 1)), one, np.zeros(1), 1.0, 1.0, 1.0, 1.0, 1)
