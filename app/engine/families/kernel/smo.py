"""Epsilon-SVR by decomposition: SMO on a working set, then one update of every residual.

The dual is: minimise ½βᵀKβ − yᵀβ + epsilon·‖β‖₁ subject to Σβ = 0 and |β| ≤ C·weight. Pairs are
chosen to second order (Fan, Chen and Lin, 2005). The only kernel values kept are those within
the working set: computing the others again is as fast as fetching them from memory.
"""

from collections.abc import Iterator

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.examples import Examples
from app.engine.families.kernel import smo_loops
from app.engine.families.kernel.smo_loops import KERNEL_CODES, TILE, WORKING_ROWS
from app.engine.steps.kernel import Kernel
from app.errors import FitFailed

# A round ends once it has cut the violation to this share, or after this many steps a row.
ROUND_GOAL = 0.1
STEPS_PER_ROW = 20
# In single precision, larger kernel values would drown a standardised residual.
LARGEST_KERNEL_VALUE = 1e12
# In operations: a kernel value, for each term and besides; and a step, for each row and besides.
VALUE_COST_PER_TERM = 3
VALUE_COST = 20
STEP_COST_PER_ROW = 20
STEP_COST = 2_000


class Dual:
    """The state of one solve. `watched` rows get scores too, but no part in the fit."""

    def __init__(
        self, kernel: Kernel, train: Examples, watched: Examples, C: float, epsilon: float
    ) -> None:
        _check_range(kernel, train.inputs)
        self.beta = np.zeros(len(train))
        self.work = 0.0
        """Roughly how many operations have been spent."""
        self._kernel = KERNEL_CODES[kernel.name], kernel.degree
        inputs = np.vstack([train.inputs, watched.inputs]) * np.sqrt(kernel.gamma)
        self._Z, self._tiles = _lay_out(inputs)
        self._targets = np.concatenate([train.net_target, watched.net_target])
        self._residuals = self._targets.copy()
        self._bounds = C * train.weight
        self._epsilon = float(epsilon)
        self._newest: Integers = np.arange(0)
        self._measure()

    def rounds(self, tolerance: float, work: float) -> Iterator[None]:
        """Improve the solution, at least once, until it is optimal or the work is spent."""
        while True:
            goal = max(tolerance / 2, ROUND_GOAL * self.violation)
            self._optimise(self._working_set(), goal)
            self._measure()
            yield
            if self.violation < tolerance or self.work > work:
                return

    @property
    def train_scores(self) -> Floats:
        return self._scores()[: len(self.beta)]

    @property
    def watched_scores(self) -> Floats:
        return self._scores()[len(self.beta) :]

    def _scores(self) -> Floats:
        return np.asarray(self._targets - self._residuals + self.bias)

    def _measure(self) -> None:
        """At the optimum no row's `rise` is above any row's `fall`, and the bias lies between."""
        residuals = self._residuals[: len(self.beta)]
        rise, fall = smo_loops.tube_offsets(self.beta, self._bounds, self._epsilon)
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
        falling = np.argpartition(self._fall, count)[:count]
        self._newest = np.concatenate([rising, falling])
        return np.union1d(kept, self._newest)

    def _optimise(self, rows: Integers, goal: float) -> None:
        Z = self._Z[rows]
        beta = self.beta[rows]
        K = smo_loops.kernel_matrix(Z, self._kernel)
        residuals = (self._residuals[rows] - self.bias).astype(np.float32)
        most_steps = STEPS_PER_ROW * WORKING_ROWS
        steps = smo_loops.optimise_pairs(
            K, beta, residuals, self._bounds[rows], self._epsilon, goal, most_steps
        )
        changes = beta - self.beta[rows]
        moved = np.flatnonzero(changes)
        smo_loops.subtract_rows(
            self._residuals, self._tiles, Z[moved], changes[moved], self._kernel
        )
        self.beta[rows] = beta
        values = K.size + len(moved) * len(self._Z)
        self.work += values * (VALUE_COST_PER_TERM * Z.shape[1] + VALUE_COST)
        self.work += steps * (STEP_COST_PER_ROW * len(rows) + STEP_COST)


def _lay_out(Z: Floats) -> tuple[Floats, Floats]:
    """The rows with an even number of terms, and the same in tiles."""
    rows, terms = Z.shape
    padded = np.pad(Z.astype(np.float32), [(0, -rows % TILE), (0, terms % 2)])
    tiles = padded.reshape(len(padded) // TILE, TILE, padded.shape[1]).transpose(0, 2, 1)
    return padded[:rows], np.ascontiguousarray(tiles)


def _check_range(kernel: Kernel, Z: Floats) -> None:
    if not kernel.diagonal(Z).max() < LARGEST_KERNEL_VALUE:
        raise FitFailed(
            "diverged", "The polynomial kernel's values are too large; lower gamma or degree."
        )
