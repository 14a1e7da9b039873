"""The compiled loops of the SVR solver. Kernel values are in single precision, as in LIBSVM.

A kernel is given as (code, degree), on inputs already multiplied by √gamma.
"""

import numpy as np
from numba import njit

from app.engine.base import Floats
from app.engine.numerics.exponential import decay
from app.engine.steps.kernel import SOFTENING

TILE = 512
"""Rows are stored in tiles of shape (terms, TILE), which fit the fastest cache."""
WORKING_ROWS = 1_024
"""The kernel matrix of a working set takes 4 MB, and a row's index ten bits."""

_RBF, _MATERN, _LAPLACE, _POLYNOMIAL, _LINEAR = range(5)
KERNEL_CODES = {
    "rbf": _RBF,
    "matern": _MATERN,
    "laplace": _LAPLACE,
    "polynomial": _POLYNOMIAL,
    "linear": _LINEAR,
}

_f = np.float32
_SOFTENING = _f(SOFTENING)
# Added to the residual of a row at its bound, so that it is never chosen to go further.
_BLOCKED = 1e20
# The least curvature of a pair, which two equal rows would otherwise bring to zero.
_FLATTEST = _f(1e-6)
_INDEX_BITS = WORKING_ROWS - 1

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
# For the innermost loops, where a call would count references to its arrays.
inlined = njit(inline="always", fastmath=True, error_model="numpy")


@compiled
def _kernel_row(z: Floats, tile: Floats, kernel: tuple[int, int], out: Floats) -> None:
    code, degree = kernel
    if code == _LINEAR:
        out[:] = 0.0
        _polynomial_row(z, tile, 1, out)
    elif code == _POLYNOMIAL:
        out[:] = 1.0
        _polynomial_row(z, tile, degree, out)
    else:
        _squared_distances(z, tile, out)
        _radial_row(code, out)


@inlined
def _squared_distances(z: Floats, tile: Floats, out: Floats) -> None:
    out[:] = 0.0
    for k in range(0, len(z), 2):  # two terms at a time halve the passes over `out`
        first = z[k]
        second = z[k + 1]
        for j in range(len(out)):
            a = tile[k, j] - first
            b = tile[k + 1, j] - second
            out[j] += a * a + b * b


@inlined
def _radial_row(code: int, values: Floats) -> None:
    """From squared distances to kernel values, in place."""
    if code == _RBF:
        for j in range(len(values)):
            values[j] = decay(values[j])
        return
    slope = _f(1.0) if code == _MATERN else _f(0.0)
    for j in range(len(values)):
        distance = np.sqrt(values[j] + _SOFTENING)
        values[j] = (_f(1.0) + slope * distance) * decay(distance)


@compiled
def _polynomial_row(z: Floats, tile: Floats, degree: int, out: Floats) -> None:
    for k in range(len(z)):
        value = z[k]
        for j in range(len(out)):
            out[j] += tile[k, j] * value
    if degree > 1:
        base = out.copy()
        for _ in range(degree - 1):
            out *= base


@compiled
def kernel_matrix(Z: Floats, kernel: tuple[int, int]) -> Floats:
    matrix = np.empty((len(Z), len(Z)), _f)
    tile = Z.T.copy()
    for i in range(len(Z)):
        _kernel_row(Z[i], tile, kernel, matrix[i])
    return matrix


@compiled
def subtract_rows(
    residuals: Floats, tiles: Floats, Z: Floats, steps: Floats, kernel: tuple[int, int]
) -> None:
    """residuals −= K(tiles, Z) @ steps."""
    row = np.empty(TILE, _f)
    for t in range(len(tiles)):
        part = residuals[t * TILE : (t + 1) * TILE]
        tile = tiles[t]
        for i in range(len(Z)):
            _kernel_row(Z[i], tile, kernel, row)
            step = steps[i]
            for j in range(len(part)):
                part[j] -= step * row[j]


@compiled
def _tube_offset(beta: float, bound: float, epsilon: float) -> tuple[float, float]:
    """What the tube adds to a row's residual if its beta is to rise, and to fall."""
    rise = -epsilon if beta >= 0 else epsilon
    fall = epsilon if beta <= 0 else -epsilon
    if beta >= bound:
        rise = -_BLOCKED
    if beta <= -bound:
        fall = _BLOCKED
    return rise, fall


@compiled
def tube_offsets(beta: Floats, bounds: Floats, epsilon: float) -> tuple[Floats, Floats]:
    rise = np.empty(len(beta), _f)
    fall = np.empty(len(beta), _f)
    for i in range(len(beta)):
        rise[i], fall[i] = _tube_offset(beta[i], bounds[i], epsilon)
    return rise, fall


@njit(inline="always")
def _keyed(value: float | np.floating, index: int) -> np.int32:
    """An integer that orders like a non-negative value and carries its index in the last bits.

    The maximum of such keys is an argmax that compiles to vector instructions.
    """
    return np.int32((_f(value).view(np.int32) & ~_INDEX_BITS) | index)


@compiled
def _partner(
    row: Floats, curvatures: Floats, i: int, top: float, residuals: Floats, fall: Floats
) -> tuple[int, np.float32]:
    """The row whose fall against row i gains most, and the largest violation."""
    best = np.int32(0)
    widest = np.int32(0)
    own = curvatures[i]
    for j in range(len(row)):
        gap = max(_f(top) - residuals[j] - fall[j], _f(0.0))
        curvature = max(own + curvatures[j] - row[j] - row[j], _FLATTEST)
        best = max(best, _keyed(gap * gap / curvature, j))
        widest = max(widest, _f(gap).view(np.int32))
    return int(best & _INDEX_BITS), np.int32(widest).view(np.float32)


@compiled
def _shift(K: Floats, i: int, j: int, step: float, residuals: Floats, rise: Floats) -> int:
    """Update the residuals after a step, and return the row that most wants to rise."""
    best = np.int32(0)
    size = _f(step)
    up = K[i]
    down = K[j]
    floor = residuals[j] - size * (up[j] - down[j]) + rise[j]
    for k in range(len(residuals)):
        residuals[k] -= size * (up[k] - down[k])
        best = max(best, _keyed(residuals[k] + rise[k] - floor, k))
    return int(best & _INDEX_BITS) if best > _INDEX_BITS else j


@compiled
def optimise_pairs(
    K: Floats,
    beta: Floats,
    residuals: Floats,
    bounds: Floats,
    epsilon: float,
    goal: float,
    most_steps: int,
) -> int:
    """SMO on a working set, until no pair violates optimality by `goal`. Counts its steps."""
    rise, fall = tube_offsets(beta, bounds, epsilon)
    curvatures = np.diag(K)
    i = int(np.argmax(residuals + rise))
    for steps in range(most_steps):
        top = residuals[i] + rise[i]
        j, violation = _partner(K[i], curvatures, i, top, residuals, fall)
        if violation < goal:
            return steps
        curvature = max(curvatures[i] + curvatures[j] - 2 * K[i, j], _FLATTEST)
        free_step = (top - residuals[j] - fall[j]) / curvature
        # A step stops at zero too, where the tube's offset changes sign.
        ceiling = 0.0 if beta[i] < 0 else bounds[i]
        floor = 0.0 if beta[j] > 0 else -bounds[j]
        room_above = ceiling - beta[i]
        room_below = beta[j] - floor
        step = min(free_step, room_above, room_below)
        beta[i] = ceiling if step == room_above else beta[i] + step
        beta[j] = floor if step == room_below else beta[j] - step
        rise[i], fall[i] = _tube_offset(beta[i], bounds[i], epsilon)
        rise[j], fall[j] = _tube_offset(beta[j], bounds[j], epsilon)
        i = _shift(K, i, j, step, residuals, rise)
    return most_steps
