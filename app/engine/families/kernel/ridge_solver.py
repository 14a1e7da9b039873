"""Solves (K + shift·I)c = y for several shifts at once, exactly or on landmarks."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats
from app.engine.families.kernel.functions import Kernel, row_blocks
from app.engine.families.kernel.predictor import KernelSum
from app.engine.numerics import lapack

# A landmark that the others explain to within this share of the kernel's size is left out.
_REDUNDANT = 1e-10
_FEATURE_CELLS = 2**20


class Solution(NamedTuple):
    sums: KernelSum
    """One for each shift; NaN for a shift too small to make the system solvable."""
    train_errors: Floats
    """The mean squared error for each shift."""
    fitted: Floats | None = None


def exact(kernel: Kernel, Z: Floats, y: Floats, shifts: Floats) -> Solution:
    weights = lapack.solve_shifted(kernel.lower_triangle(Z), y, shifts)
    residuals = weights * shifts
    sums = KernelSum(kernel=kernel, centres=Z, weights=weights)
    return Solution(sums, np.mean(residuals**2, axis=0), y[:, None] - residuals)


def nystrom(
    kernel: Kernel,
    landmarks: Floats,
    blocks: Iterable[tuple[Floats, Floats]],
    shifts: Floats,
    on_progress: Callable[[int], None] = lambda rows: None,
) -> Solution:
    """The same objective over the span of the landmarks, in one pass over the blocks.

    With K(landmarks) = LLᵀ, it is ridge regression on the features L⁻¹·k(landmarks, row)
    (Williams and Seeger, 2001). Memory is that of a few landmarks × landmarks matrices.
    """
    centres, whitener = _independent(kernel, landmarks)
    lifted = kernel.lift(centres)
    m = len(centres)
    gram = np.zeros((m, m), order="F")
    moments = np.zeros(m)
    squares = 0.0
    count = 0
    for Z, y in blocks:
        for rows in row_blocks(len(y), m, _FEATURE_CELLS):
            features = kernel.between(Z[rows], lifted).T
            lapack.multiply_triangular(whitener, features)
            lapack.add_outer_products(gram, features)
            moments += features @ y[rows]
            count += features.shape[1]
            on_progress(count)
        squares += float(y @ y)
    weights = lapack.solve_shifted(gram, moments, shifts)
    errors = squares - moments @ weights - shifts * np.sum(weights**2, axis=0)
    sums = KernelSum(kernel=kernel, centres=centres, weights=whitener.T @ weights)
    return Solution(sums, errors.clip(0.0) / count)


def is_low_rank(kernel: Kernel, Z: Floats) -> bool:
    """Whether a few landmarks span all the rows, as they do in one or two dimensions."""
    probe = Z[::4]
    return 2 * len(_independent(kernel, probe)[0]) < len(probe)


def _independent(kernel: Kernel, landmarks: Floats) -> tuple[Floats, Floats]:
    size = float(kernel.diagonal(landmarks).max())
    if size == 0:  # a linear kernel on constant inputs
        return landmarks[:1], np.ones((1, 1))
    kept, whitener = lapack.whitening(kernel.lower_triangle(landmarks), _REDUNDANT * size)
    return landmarks[kept], whitener
