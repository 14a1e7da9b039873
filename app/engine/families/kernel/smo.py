"""Epsilon-SVR by decomposition: SMO on a working set, then one update of every residual.

The dual is: minimise ½βᵀKβ − yᵀβ + epsilon·‖β‖₁ subject to Σβ = 0 and |β| ≤ C. Pairs are
chosen to second order (Fan, Chen and Lin, 2005). The only kernel values kept are those within
the working set: computing the others again is as fast as fetching them from memory.
"""

from collections.abc import Iterator

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.families.kernel import smo_loops
from app.engine.families.kernel.functions import Kernel
from app.engine.families.kernel.smo_loops import TILE
from app.errors import FitFailed

WORKING_ROWS = 1_024
# A round ends once it has cut the violation to this share.
_ROUND_GOAL = 0.1
_STEPS_PER_ROW = 20
# In single precision, larger kernel values would drown a standardised residual.
_LARGEST_KERNEL_VALUE = 1e12


class Dual:
    """The state of one solve. `watched` rows get residuals too, but no part in the fit."""

    def __init__(
        self,
        kernel: Kernel,
        train: tuple[Floats, Floats],
        watched: tuple[Floats, Floats],
        C: float,
        epsilon: float,
    ) -> None:
        _check_range(kernel, train[0])
        self.beta = np.zeros(len(train[1]))
        self.work = 0.0
        """Roughly how many operations have been spent."""
        self._form = (0 if kernel.radial else kernel.degree, float(kernel.name == "polynomial"))
        self._Z, self._tiles = _lay_out(np.vstack([train[0], watched[0]]) * np.sqrt(kernel.gamma))
        self._residuals = np.concatenate([train[1], watched[1]])
        self._box = float(C), float(epsilon)
        self._newest: Integers = np.arange(0)
        self._measure()

    def rounds(self, tolerance: float, work: float) -> Iterator[None]:
        """Improve the solution, at least once, until it is optimal or the work is spent."""
        while True:
            self._optimise(self._working_set(), max(tolerance / 2, _ROUND_GOAL * self.violation))
            self._measure()
            yield
            if self.violation < tolerance or self.work > work:
                return

    def residuals(self) -> list[Floats]:
        """Those of the training rows and those of the watched rows."""
        return np.split(self._residuals - self.bias, [len(self.beta)])

    def _measure(self) -> None:
        """At the optimum no row's `rise` is above any row's `fall`, and the bias lies between."""
        residuals = self._residuals[: len(self.beta)]
        rise, fall = smo_loops.offsets(self.beta, *self._box)
        self._rise = residuals + rise
        self._fall = residuals + fall
        top = float(self._rise.max())
        bottom = float(self._fall.min())
        free = rise == fall
        self.violation = top - bottom
        self.bias = float(self._rise[free].mean()) if free.any() else (top + bottom) / 2

    def _working_set(self) -> Integers:
        """The worst violators on each side, and the newer half of the last set against zigzags."""
        if len(self.beta) <= WORKING_ROWS:
            return np.arange(len(self.beta))
        kept = self._newest
        count = WORKING_ROWS // 4
        self._rise[kept] = -np.inf
        self._fall[kept] = np.inf
        rising = np.argpartition(self._rise, -count)[-count:]
        self._fall[rising] = np.inf
        self._newest = np.concatenate([rising, np.argpartition(self._fall, count)[:count]])
        return np.union1d(kept, self._newest)

    def _optimise(self, rows: Integers, gap: float) -> None:
        Z = self._Z[rows]
        beta = self.beta[rows]
        K = smo_loops.kernel_matrix(Z, self._form)
        residuals = (self._residuals[rows] - self.bias).astype(np.float32)
        limit = _STEPS_PER_ROW * WORKING_ROWS
        count = smo_loops.optimise_pairs(K, beta, residuals, *self._box, gap, limit)
        steps = beta - self.beta[rows]
        moved = np.flatnonzero(steps)
        smo_loops.subtract_rows(self._residuals, self._tiles, Z[moved], steps[moved], self._form)
        self.beta[rows] = beta
        values = K.size + len(moved) * len(self._Z)
        self.work += values * (3 * Z.shape[1] + 20) + count * 20 * (len(rows) + 100)


def _lay_out(Z: Floats) -> tuple[Floats, Floats]:
    """The rows with an even number of terms, and the same in tiles."""
    rows, terms = Z.shape
    padded = np.pad(Z.astype(np.float32), [(0, -rows % TILE), (0, terms % 2)])
    tiles = padded.reshape(len(padded) // TILE, TILE, padded.shape[1]).transpose(0, 2, 1)
    return padded[:rows], np.ascontiguousarray(tiles)


def _check_range(kernel: Kernel, Z: Floats) -> None:
    if not kernel.diagonal(Z).max() < _LARGEST_KERNEL_VALUE:
        raise FitFailed(
            "diverged", "The polynomial kernel's values are too large; lower gamma or degree."
        )
