"""How large a kernel ridge fit is: exact where memory and time allow, or else on landmarks."""

from dataclasses import dataclass

import numpy as np

from app.engine.base import Floats

# The exact matrix of this many rows takes 800 MB.
EXACT_ROWS = 10_000
# A pass costs rows × landmarks², so by default larger tables get fewer.
DEFAULT_LANDMARK_WORK = 2e11
FEWEST_DEFAULT_LANDMARKS = 500
MOST_DEFAULT_LANDMARKS = 2_000
# However short the time.
FEWEST_LANDMARKS = 50
# Making one kernel value takes as long as this many operations of a matrix product.
VALUE_COST = 400
# A Cholesky factor takes n³/3 operations, which run a little slower than a product's.
CHOLESKY_COST = 0.4


def default_landmarks(rows: int) -> int:
    suited = np.sqrt(DEFAULT_LANDMARK_WORK / rows)
    return int(np.clip(suited, FEWEST_DEFAULT_LANDMARKS, MOST_DEFAULT_LANDMARKS))


@dataclass(frozen=True)
class Size:
    rows: int
    width: int
    predicted_rows: float
    """How many rows the model must then predict within the same time."""

    def landmarks(self, most: int, operations: float) -> int | None:
        """None for an exact fit."""
        if self.rows <= FEWEST_LANDMARKS:
            return None
        if self.rows <= EXACT_ROWS and self._exact_cost() < operations:
            return None
        counts = np.arange(1.0, min(self.rows, most) + 1)
        affordable = counts[self._landmark_cost(counts) < operations]
        return int(affordable.max(initial=min(most, FEWEST_LANDMARKS)))

    def _exact_cost(self) -> float:
        values = self.rows * (self.rows / 2 + self.predicted_rows)
        return CHOLESKY_COST * self.rows**3 + self._value_cost * values

    def _landmark_cost(self, landmarks: Floats) -> Floats:
        products = 2 * landmarks**2 * (self.rows + landmarks)
        values = landmarks * (self.rows + self.predicted_rows)
        return products + self._value_cost * values

    @property
    def _value_cost(self) -> float:
        return VALUE_COST + 2 * self.width
