"""Finds columns that give the target away, and so are unlikely to be known when predicting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.engine.data.inputs import NumberInput
from app.engine.trust.evidence import Evidence, ranks, standardised
from app.errors import Notice

MIN_ROWS = 20
MAX_ROWS = 1000
MAX_COLUMNS = 4
MAX_FORMULAS = 5
# The share of the target's variance that may be left unexplained, by one column and by several.
# The looser limits hold where the other columns also predict the target: real causes that a copy
# of the outcome has made redundant. Logarithms and ranks make honest columns look closer.
STRICT = (1e-4, 1e-6)
LOOSE = (5e-3, 1e-4)
LOOSE_WHEN_BENT = (1e-3, 1e-4)
OTHERS_EXPLAIN = 0.2
# A column that shares this much of its variance with a suspect is the same column again.
ALIKE = 0.98


@dataclass(frozen=True)
class Leak:
    columns: list[str]
    finding: str

    def notices(self) -> list[Notice]:
        message = f"{self.finding}; check that this is known before the outcome is."
        return [Notice(code="possible_leak", column=c, message=message) for c in self.columns]


class _View(NamedTuple):
    """A scale on which a formula is a weighted sum of at most `most` of the `terms`."""

    scale: Callable[[Floats], Floats]
    terms: Integers
    most: int
    loose: tuple[float, float]


@dataclass(frozen=True)
class _Rows:
    X: Floats
    y: Floats
    present: Mask
    """False for a cell that was a gap."""

    def formula(self, terms: Integers) -> Integers | None:
        """The fewest of these number columns that reproduce the target."""
        for view in self._views(terms):
            chosen = _formula(*self._scaled(view, view.terms, slice(None)), view.most)
            for count, left in enumerate(chosen.values(), start=1):
                used = view.terms[list(chosen)[:count]]
                if self._is_too_good(view, used, left):
                    return used
        return None

    def _views(self, terms: Integers) -> Iterator[_View]:
        """Sums, then products, then any rising or falling function of one column."""
        if not len(terms):
            return
        yield _View(np.asarray, terms, MAX_COLUMNS, LOOSE)
        positive = terms[self.X[:, terms].min(axis=0) > 0]
        if self.y.min() > 0 and len(positive):
            yield _View(np.log, positive, MAX_COLUMNS, LOOSE_WHEN_BENT)
        closest = terms[np.argsort(-np.abs(ranks(self.y) @ standardised(self.X[:, terms])))[:5]]
        yield _View(lambda v: np.apply_along_axis(ranks, 0, v), closest, 1, LOOSE_WHEN_BENT)

    def _scaled(
        self, view: _View, terms: Integers, rows: Integers | slice
    ) -> tuple[Floats, Floats]:
        inputs = view.scale(self.X[rows][:, terms])
        labels = view.scale(self.y[rows])
        return standardised(inputs), standardised(labels)

    def _is_too_good(self, view: _View, used: Integers, left: float) -> bool:
        several = len(used) > 1
        rows = np.flatnonzero(self.present[:, used].all(axis=1))
        if MIN_ROWS <= len(rows) < len(self.y):  # filled gaps would hide a formula
            left = _left_by(*self._scaled(view, used, rows))
        if left > view.loose[several]:
            return False
        return left <= STRICT[several] or self._others_predict(used)

    def _others_predict(self, used: Integers) -> bool:
        inputs = standardised(self.X)
        rows = len(self.y)
        others = np.square(inputs.T @ inputs[:, used] / rows).max(axis=1) < ALIKE
        by_chance = 2 * MAX_COLUMNS * np.log(len(others) + 1) / rows
        left = _left_by(inputs[:, others], standardised(self.y))
        return bool(1 - left > OTHERS_EXPLAIN + by_chance)


def find_leak(evidence: Evidence) -> Leak | None:
    """A formula that needs every feature is a law, not a leak: nothing would be left to exclude."""
    step = -(-len(evidence.y) // MAX_ROWS)
    X = evidence.X[::step]
    y = evidence.sample.actual[::step]
    varying = {evidence.name_of(term) for term in np.ptp(X, axis=0).nonzero()[0].tolist()}
    if len(varying) < 2 or len(y) < MIN_ROWS or np.ptp(y) == 0:
        return None
    target = evidence.spec.target
    rows = _Rows(X, y, _fillings(evidence) != X)
    names = [evidence.name_of(term) for term in _in_formulas(rows, evidence.number_terms)]
    if names:
        verb = "reproduce" if len(names) > 1 else "reproduces"
        finding = f"{' and '.join(map(repr, names))} {verb} {target!r}"
        return None if varying <= set(names) else Leak(names, finding)
    if (term := _threshold_flag(X, y)) is not None:
        name = evidence.name_of(term)
        return Leak([name], f"{name!r} only says whether {target!r} is above a threshold")
    return None


def _fillings(evidence: Evidence) -> Floats:
    """What stands for a gap in each encoded input; NaN where nothing does."""
    features = map(evidence.feature_of, range(evidence.X.shape[1]))
    return np.array([f.mean if isinstance(f, NumberInput) and f.gaps else np.nan for f in features])


def _in_formulas(rows: _Rows, terms: list[int]) -> list[int]:
    """Looks again without each formula found, since a target may be given away twice."""
    found: list[int] = []
    for _ in range(MAX_FORMULAS):
        if (used := rows.formula(np.setdiff1d(terms, found).astype(int))) is None:
            break
        found += used.tolist()
    return found


def _left_by(inputs: Floats, labels: Floats) -> float:
    return min(_formula(inputs, labels, MAX_COLUMNS).values(), default=1.0)


def _formula(inputs: Floats, residuals: Floats, most: int) -> dict[int, float]:
    """Forward selection: each input taken, with the share of variance then left."""
    chosen = {}
    rows = len(residuals)
    for _ in range(min(most, inputs.shape[1])):
        norms = np.square(inputs).sum(axis=0)
        gains = np.where(norms > 1e-9 * rows, np.square(residuals @ inputs) / norms, 0)
        if not gains[best := int(gains.argmax())] > 0:
            break
        direction = inputs[:, best] / np.sqrt(norms[best])
        residuals = residuals - direction * (direction @ residuals)
        inputs = inputs - np.outer(direction @ inputs, direction).T
        chosen[best] = float(np.square(residuals).mean())
    return chosen


def _threshold_flag(X: Floats, y: Floats) -> int | None:
    """A yes-or-no input that cuts the target's range in two, with no overlap and no gap.

    A real effect that large would leave a gap, or its two sides would overlap.
    """
    for term in np.flatnonzero(((X == 0) | (X == 1)).all(axis=0)):
        sides = y[X[:, term] == 0], y[X[:, term] == 1]
        if min(map(len, sides)) >= MIN_ROWS:
            low, high = sorted(sides, key=lambda side: float(side.mean()))
            if 0 < high.min() - low.max() < 0.25 * min(low.std(), high.std()):
                return int(term)
    return None
