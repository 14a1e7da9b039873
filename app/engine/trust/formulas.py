"""Searches number columns for a formula that reproduces the target too closely to be honest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.engine.numerics.standardising import standardised
from app.engine.trust.evidence import ranks

# On fewer rows, a few columns can match the target by chance.
MIN_ROWS = 20
# The most columns in one sum or product.
MAX_COLUMNS = 4
# Ranking a column takes a sort, so only this many, those closest to the target, are ranked.
MAX_RANKED_COLUMNS = 5
# The share of the target's variance, beyond chance, at which other columns predict it too.
OTHERS_EXPLAIN = 0.2
# A column that shares this much of its variance with a suspect is the same column again.
SAME_COLUMN_SHARE = 0.98
# A column with less of its variance left than this repeats those already selected.
REDUNDANT_SHARE = 1e-9


class _Tolerance(NamedTuple):
    """The share of the target's variance that a formula may leave unexplained."""

    one_column: float
    several_columns: float
    """Smaller, since several honest columns come close to a target more often than one does."""

    def for_columns(self, count: int) -> float:
        return self.one_column if count == 1 else self.several_columns


# Within this, a formula is suspect whatever else the table holds.
STRICT = _Tolerance(one_column=1e-4, several_columns=1e-6)
# This holds where the other columns also predict the target: they are real causes, which a copy
# of the outcome has made redundant.
LOOSE = _Tolerance(one_column=5e-3, several_columns=1e-4)
# Logarithms and ranks make honest columns look closer.
LOOSE_WHEN_TRANSFORMED = _Tolerance(one_column=1e-3, several_columns=1e-4)


class _Form(NamedTuple):
    """A kind of formula: a weighted sum, once the columns and the target are transformed."""

    transform: Callable[[Floats], Floats]
    candidates: Integers
    max_columns: int
    loose_tolerance: _Tolerance


@dataclass(frozen=True)
class FormulaSearch:
    X: Floats
    y: Floats
    present: Mask
    """False for a cell that was a gap."""

    def find(self, terms: Integers) -> Integers | None:
        """The fewest of these number columns that reproduce the target."""
        for form in self._forms(terms):
            inputs, target = self._transformed(form, form.candidates, rows=slice(None))
            places, shares_left = _forward_selection(inputs, target, form.max_columns)
            for count, unexplained in enumerate(shares_left, start=1):
                used = form.candidates[places[:count]]
                if self._is_too_good(form, used, unexplained):
                    return used
        return None

    def _forms(self, terms: Integers) -> Iterator[_Form]:
        """Sums, then products, then any rising or falling function of one column."""
        if not len(terms):
            return
        yield _Form(np.asarray, terms, MAX_COLUMNS, LOOSE)

        positive = terms[self.X[:, terms].min(axis=0) > 0]
        if self.y.min() > 0 and len(positive):
            yield _Form(np.log, positive, MAX_COLUMNS, LOOSE_WHEN_TRANSFORMED)

        closeness = np.abs(ranks(self.y) @ standardised(self.X[:, terms]))
        closest = terms[np.argsort(-closeness)[:MAX_RANKED_COLUMNS]]
        yield _Form(_column_ranks, closest, 1, LOOSE_WHEN_TRANSFORMED)

    def _transformed(
        self, form: _Form, terms: Integers, rows: Integers | slice
    ) -> tuple[Floats, Floats]:
        inputs = form.transform(self.X[rows][:, terms])
        target = form.transform(self.y[rows])
        return standardised(inputs), standardised(target)

    def _is_too_good(self, form: _Form, used: Integers, unexplained: float) -> bool:
        complete_rows = np.flatnonzero(self.present[:, used].all(axis=1))
        if MIN_ROWS <= len(complete_rows) < len(self.y):
            # Filled gaps would hide a formula, so measure it again without them.
            inputs, target = self._transformed(form, used, complete_rows)
            unexplained = _least_unexplained(inputs, target)
        if unexplained > form.loose_tolerance.for_columns(len(used)):
            return False
        if unexplained <= STRICT.for_columns(len(used)):
            return True
        return self._others_predict(used)

    def _others_predict(self, used: Integers) -> bool:
        inputs = standardised(self.X)
        rows, columns = inputs.shape
        correlations = inputs.T @ inputs[:, used] / rows
        is_other = np.square(correlations).max(axis=1) < SAME_COLUMN_SHARE
        explained = 1 - _least_unexplained(inputs[:, is_other], standardised(self.y))
        # The best of p columns of noise explains about 2·ln(p)/n, at each step of the selection.
        by_chance = 2 * MAX_COLUMNS * np.log(columns + 1) / rows
        return bool(explained > OTHERS_EXPLAIN + by_chance)


def _column_ranks(columns: Floats) -> Floats:
    return np.apply_along_axis(ranks, 0, columns)


def _least_unexplained(inputs: Floats, target: Floats) -> float:
    _, shares_left = _forward_selection(inputs, target, MAX_COLUMNS)
    return min(shares_left, default=1.0)


def _forward_selection(inputs: Floats, target: Floats, limit: int) -> tuple[list[int], list[float]]:
    """The inputs in the order taken, and the share of the target's variance left after each.

    The inputs and the target are standardised.
    """
    places = []
    shares_left = []
    rows, columns = inputs.shape
    residuals = target
    for _ in range(min(limit, columns)):
        squared_norms = np.square(inputs).sum(axis=0)
        is_new = squared_norms > REDUNDANT_SHARE * rows
        gains = np.where(is_new, np.square(residuals @ inputs) / squared_norms, 0)
        best = int(gains.argmax())
        if not gains[best] > 0:  # NaN too
            break
        # Project the chosen input out of the residuals and out of every input.
        direction = inputs[:, best] / np.sqrt(squared_norms[best])
        residuals = residuals - direction * (direction @ residuals)
        inputs = inputs - np.outer(direction @ inputs, direction).T
        places.append(best)
        shares_left.append(float(np.square(residuals).mean()))
    return places, shares_left
