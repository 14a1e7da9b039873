"""Minimises Σ weight·(y − Kc)² + shift·cᵀKc for several shifts at once, exactly or on landmarks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats
from app.engine.data.examples import Examples
from app.engine.numerics import lapack
from app.engine.steps.kernel import Kernel, KernelSum

# A landmark that the others explain to within this share of the kernel's size is left out.
REDUNDANT = 1e-10
# The rank is judged on every so-manyth row, which costs a small part of the solve that it saves.
PROBE_STEP = 4


class Solution(NamedTuple):
    sums: KernelSum
    """One for each shift; NaN for a shift too small to make the system solvable."""
    train_errors: Floats
    """The mean squared error for each shift."""
    rows: int
    fitted: Floats | None = None


def exact(kernel: Kernel, examples: Examples, shifts: Floats) -> Solution:
    """With R = √weight: (RKR + shift·I)u = Ry, and c = Ru."""
    y = examples.net_target
    roots = np.sqrt(examples.weight)
    matrix = kernel.lower_triangle(examples.inputs)
    if examples.is_weighted:
        matrix *= roots
        matrix *= roots[:, None]
    coefficients = roots[:, None] * lapack.solve_shifted(matrix, roots * y, shifts)
    residuals = coefficients * shifts / examples.weight[:, None]
    return Solution(
        sums=KernelSum(kernel=kernel, centres=examples.inputs, weights=coefficients),
        train_errors=np.average(residuals**2, axis=0, weights=examples.weight),
        rows=len(examples),
        fitted=y[:, None] - residuals,
    )


def nystrom(
    kernel: Kernel, landmarks: Floats, pieces: Iterable[Examples], shifts: Floats
) -> Solution:
    """The same objective over the span of the landmarks, in one pass over the pieces.

    With K(landmarks) = LLᵀ, it is ridge regression on the features L⁻¹·k(landmarks, row)
    (Williams and Seeger, 2001). Memory is that of a few landmarks × landmarks matrices, and of
    one piece's features.
    """
    centres, whitener = _independent(kernel, landmarks)
    lifted = kernel.lift(centres)
    gram = np.zeros((len(centres), len(centres)), order="F")
    moments = np.zeros(len(centres))
    squares = 0.0
    total_weight = 0.0
    rows = 0
    for piece in pieces:
        roots = np.sqrt(piece.weight)
        y = roots * piece.net_target
        features = kernel.between(piece.inputs, lifted).T
        if piece.is_weighted:
            features *= roots
        lapack.multiply_triangular(whitener, features)
        lapack.add_outer_products(gram, features)
        moments += features @ y
        squares += float(y @ y)
        total_weight += piece.total_weight
        rows += len(piece)
    weights = lapack.solve_shifted(gram, moments, shifts)
    errors = squares - moments @ weights - shifts * np.sum(weights**2, axis=0)
    sums = KernelSum(kernel=kernel, centres=centres, weights=whitener.T @ weights)
    return Solution(sums, errors.clip(0.0) / total_weight, rows)


def is_low_rank(kernel: Kernel, Z: Floats) -> bool:
    """Whether a few landmarks span all the rows, as they do in one or two dimensions."""
    probe = Z[::PROBE_STEP]
    independent, _ = _independent(kernel, probe)
    return 2 * len(independent) < len(probe)


def _independent(kernel: Kernel, landmarks: Floats) -> tuple[Floats, Floats]:
    size = float(kernel.diagonal(landmarks).max())
    if size == 0:  # a linear kernel on constant inputs
        return landmarks[:1], np.ones((1, 1))
    kept, whitener = lapack.whitening(kernel.lower_triangle(landmarks), REDUNDANT * size)
    return landmarks[kept], whitener
