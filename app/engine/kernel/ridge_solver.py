"""Solves (K + shift·I)c = y for several shifts at once, exactly or on landmarks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats
from app.engine.kernel import lapack
from app.engine.kernel.functions import Kernel, row_blocks
from app.engine.monitor import Monitor

# A landmark that the others explain to within this share of the kernel's size is left out.
_REDUNDANT = 1e-10
_FEATURE_CELLS = 2**20


class Solution(NamedTuple):
    centres: Floats
    weights: Floats
    """Shape (centres, shifts); NaN for a shift too small to make the system solvable."""
    train_errors: Floats
    """The mean squared error for each shift."""
    fitted: Floats | None = None


def exact(kernel: Kernel, Z: Floats, y: Floats, shifts: Floats) -> Solution:
    weights = lapack.solve_shifted(kernel.lower_triangle(Z), y, shifts)
    residuals = weights * shifts
    return Solution(Z, weights, np.mean(residuals**2, axis=0), y[:, None] - residuals)


def nystrom(
    kernel: Kernel,
    landmarks: Floats,
    blocks: Iterable[tuple[Floats, Floats]],
    count: int,
    shifts: Floats,
    monitor: Monitor,
) -> Solution:
    """The same objective over the span of the landmarks, in one pass over `count` rows.

    With K(landmarks) = LLᵀ, it is ridge regression on the features L⁻¹·k(landmarks, row)
    (Williams and Seeger, 2001). Memory is that of a few landmarks × landmarks matrices.
    """
    centres, whitener = _independent(kernel, landmarks)
    lifted, m = kernel.lift(centres), len(centres)
    gram, moments, squares, done = np.zeros((m, m), order="F"), np.zeros(m), 0.0, 0
    for Z, y in blocks:
        for rows in row_blocks(len(y), m, _FEATURE_CELLS):
            features = kernel.between(Z[rows], lifted).T
            lapack.multiply_triangular(whitener, features)
            lapack.add_outer_products(gram, features)
            moments += features @ y[rows]
            done += features.shape[1]
            monitor.advance(done / count)
        squares += float(y @ y)
    weights = lapack.solve_shifted(gram, moments, shifts)
    errors = squares - moments @ weights - shifts * np.sum(weights**2, axis=0)
    return Solution(centres, whitener.T @ weights, errors.clip(0.0) / count)


def _independent(kernel: Kernel, landmarks: Floats) -> tuple[Floats, Floats]:
    size = float(kernel.diagonal(landmarks).max())
    if size == 0:  # a linear kernel on constant inputs
        return landmarks[:1], np.ones((1, 1))
    kept, whitener = lapack.whitening(kernel.lower_triangle(landmarks), _REDUNDANT * size)
    return landmarks[kept], whitener
