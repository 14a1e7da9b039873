"""The compiled loops of the SVR solver. Kernel values are in single precision, as in LIBSVM.

A kernel is given as (degree, offset), on inputs already multiplied by √gamma: degree 0 is
exp(−‖a−b‖²), and any other is (a·b + offset)^degree.
"""

import numpy as np
from numba import njit

from app.engine.base import Floats
from app.engine.numerics.exponential import decay

TILE = 512
"""Rows are stored in tiles of shape (terms, TILE), which fit the fastest cache."""
_f = np.float32
_BLOCKED = 1e20
_FLATTEST = _f(1e-6)
_INDEX_BITS = 2**10 - 1

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@compiled
def _kernel_row(z: Floats, tile: Floats, form: tuple[int, float], out: Floats) -> None:
    degree, offset = form
    out[:] = offset
    if degree:
        _polynomial_row(z, tile, degree, out)
        return
    for k in range(0, len(z), 2):
        first = z[k]
        second = z[k + 1]
        for j in range(len(out)):
            a = tile[k, j] - first
            b = tile[k + 1, j] - second
            out[j] += a * a + b * b
    for j in range(len(out)):
        out[j] = decay(out[j])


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
def kernel_matrix(Z: Floats, form: tuple[int, float]) -> Floats:
    matrix = np.empty((len(Z), len(Z)), _f)
    tile = Z.T.copy()
    for i in range(len(Z)):
        _kernel_row(Z[i], tile, form, matrix[i])
    return matrix


@compiled
def subtract_rows(
    residuals: Floats, tiles: Floats, Z: Floats, steps: Floats, form: tuple[int, float]
) -> None:
    """residuals −= K(tiles, Z) @ steps."""
    row = np.empty(TILE, _f)
    for t in range(len(tiles)):
        part = residuals[t * TILE : (t + 1) * TILE]
        tile = tiles[t]
        for i in range(len(Z)):
            _kernel_row(Z[i], tile, form, row)
            step = steps[i]
            for j in range(len(part)):
                part[j] -= step * row[j]


@compiled
def _offsets(beta: float, C: float, epsilon: float) -> tuple[float, float]:
    """What the tube adds to a row's residual if its beta is to rise, and to fall."""
    rise = -_BLOCKED if beta >= C else -epsilon if beta >= 0 else epsilon
    fall = _BLOCKED if beta <= -C else epsilon if beta <= 0 else -epsilon
    return rise, fall


@compiled
def offsets(beta: Floats, C: float, epsilon: float) -> tuple[Floats, Floats]:
    rise = np.empty(len(beta), _f)
    fall = np.empty(len(beta), _f)
    for i in range(len(beta)):
        rise[i], fall[i] = _offsets(beta[i], C, epsilon)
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
    K: Floats, beta: Floats, residuals: Floats, C: float, epsilon: float, gap: float, limit: int
) -> int:
    """SMO on at most 1,024 rows, until no pair violates optimality by `gap`. Counts its steps."""
    rise, fall = offsets(beta, C, epsilon)
    curvatures = np.diag(K)
    i = int(np.argmax(residuals + rise))
    for count in range(limit):
        top = residuals[i] + rise[i]
        j, widest = _partner(K[i], curvatures, i, top, residuals, fall)
        if widest < gap:
            return count
        curvature = max(curvatures[i] + curvatures[j] - 2 * K[i, j], _FLATTEST)
        ceiling = 0.0 if beta[i] < 0 else C
        floor = 0.0 if beta[j] > 0 else -C
        step = min((top - residuals[j] - fall[j]) / curvature, ceiling - beta[i], beta[j] - floor)
        beta[i] = ceiling if step == ceiling - beta[i] else beta[i] + step
        beta[j] = floor if step == beta[j] - floor else beta[j] - step
        rise[i], fall[i] = _offsets(beta[i], C, epsilon)
        rise[j], fall[j] = _offsets(beta[j], C, epsilon)
        i = _shift(K, i, j, step, residuals, rise)
    return limit
