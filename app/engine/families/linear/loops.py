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

# A row is prefetched this many places before its turn, so that it has time to arrive.
ROWS_AHEAD = 12
CACHE_LINE_BYTES = 64
# The relative error allowed for in a gradient: a few units in a double's last place.
ROUNDING = 1e-15

# The arguments of LLVM's prefetch, after the address.
_FOR_READING = 0
_KEEP_IN_EVERY_CACHE = 3
_DATA_CACHE = 1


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
    """Asks the processor to start loading an address, for which Numba has no function."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        flag = cgutils.int32_t
        pointer = cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        address = builder.inttoptr(arguments[0], pointer)
        options = [flag(_FOR_READING), flag(_KEEP_IN_EVERY_CACHE), flag(_DATA_CACHE)]
        builder.call(prefetch, [address, *options])

    return numba.void(numba.uintp), generate


_prefetch: Any = intrinsic(_prefetch_code)


@_compiled
def _shrink(value: float, amount: float) -> float:
    """Move towards zero by `amount`, without crossing it (soft thresholding)."""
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
    """One pass in batches of `size`, changing `state`. A row is [a term for each weight, y].

    A batch subtracts `rate` times the gradient of its MSE/2 and of the L2 penalty, and then
    shrinks each weight by `rate`·`l1`.
    """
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
    """The prediction less the target, for the row at this place in the order."""
    # Shuffled rows come from main memory, which would otherwise be most of the time.
    coming_row = order[min(place + ROWS_AHEAD, len(order) - 1)]
    row_bytes = rows.strides[0]
    address = np.int64(rows.ctypes.data) + coming_row * row_bytes
    first_line = address // CACHE_LINE_BYTES
    last_line = (address + row_bytes - 1) // CACHE_LINE_BYTES
    for line in range(first_line, last_line + 1):
        _prefetch(np.uintp(line * CACHE_LINE_BYTES))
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
    variance: float,
    l1: float,
    l2: float,
    tolerance: float,
    sweeps: int,
) -> bool:
    """Sweep over `weights` until the duality gap is under `tolerance`·`variance`; False if not.

    The `variance` is the target's: the MSE with every weight at zero.
    """
    covariance = target.copy()  # of each term with the residual: c − Gw
    for j in range(len(weights)):
        _subtract_row(covariance, gram, j, weights[j])
    for _ in range(sweeps):
        if _duality_gap(target, covariance, weights, variance, l1, l2) <= tolerance * variance:
            return True
        for j in range(len(weights)):
            without_this_term = covariance[j] + gram[j, j] * weights[j]
            moved = _shrink(without_this_term, l1) / (gram[j, j] + l2)
            _subtract_row(covariance, gram, j, moved - weights[j])
            weights[j] = moved
    return False


@_compiled
def _subtract_row(covariance: Floats, gram: Floats, row: int, times: float) -> None:
    if times != 0.0:
        for j in range(len(covariance)):
            covariance[j] -= times * gram[row, j]


@_compiled
def _duality_gap(
    target: Floats, covariance: Floats, weights: Floats, variance: float, l1: float, l2: float
) -> float:
    """The gap at the scaled residual (Kim et al., 2007), less what rounding explains."""
    l1_norm = 0.0
    steepest = 0.0
    along_weights = 0.0
    squared_error = variance  # becomes the MSE plus l2·‖w‖²
    for j in range(len(weights)):
        slope = covariance[j] - l2 * weights[j]
        l1_norm += abs(weights[j])
        steepest = max(steepest, abs(slope))
        along_weights += weights[j] * slope
        squared_error -= weights[j] * (target[j] + slope)
    rounding = ROUNDING * (l1_norm + variance**0.5)
    # The residual is scaled down until no slope is above l1, which makes it dual feasible.
    scale = l1 / max(l1, steepest - rounding)
    gap = (1 - scale) ** 2 * squared_error / 2 + l1 * l1_norm - scale * along_weights
    return float(gap - rounding * l1_norm)


def load() -> None:
    """Compile the loops, or read them from Numba's cache."""
    one = np.ones(1)
    order = np.zeros(1, np.int32)
    shuffle(order, one)
    for precision in (np.float32, np.float64):
        descend_batches(np.ones((1, 2), precision), order, np.zeros(1), 1, 1.0, one, one)
    descend_coordinates(np.ones((1, 1)), one, np.zeros(1), 1.0, 1.0, 1.0, 1.0, 1)
