"""Finds columns that give the target away, and so are unlikely to be known when predicting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.inputs import NumberInput
from app.engine.trust.evidence import Evidence, ranks, standardised
from app.errors import Notice

MIN_ROWS, MAX_ROWS = 20, 1000
MAX_COLUMNS = 4
# The share of the target's variance that may be left unexplained, by one column and by several.
# The looser pair holds where the other columns also predict the target: real causes that a copy
# of the outcome has made redundant.
STRICT, LOOSE = (1e-4, 1e-6), (5e-3, 1e-4)
OTHERS_EXPLAIN = 0.2


@dataclass(frozen=True)
class Leak:
    columns: list[str]
    finding: str

    def notices(self) -> list[Notice]:
        message = f"{self.finding}; check that this is known before the outcome is."
        return [Notice(code="possible_leak", column=c, message=message) for c in self.columns]


def find_leak(evidence: Evidence) -> Leak | None:
    """A formula that needs every feature is a law, not a leak: nothing would be left to exclude."""
    features, step = len(evidence.encoding.inputs), -(-len(evidence.y) // MAX_ROWS)
    X, y = evidence.X[::step], evidence.sample.actual[::step]
    if features < 2 or len(y) < MIN_ROWS or np.ptp(y) == 0:
        return None
    target = evidence.spec.target
    numbers = np.array([isinstance(f, NumberInput) for f in evidence.encoding.inputs])
    for terms, inputs, labels, most in _views(
        X, y, np.flatnonzero(numbers[evidence.encoding.owners])
    ):
        chosen = _formula(standardised(inputs), standardised(labels), min(most, features - 1))
        for count, left in enumerate(chosen.values(), start=1):
            used = terms[list(chosen)[:count]]
            if _is_too_good(left, used, X, y):
                names = [evidence.name_of(term) for term in used]
                verb = "reproduce" if count > 1 else "reproduces"
                return Leak(names, f"{' and '.join(map(repr, names))} {verb} {target!r}")
    if (term := _threshold_flag(X, y)) is not None:
        name = evidence.name_of(term)
        return Leak([name], f"{name!r} only says whether {target!r} is above a threshold")
    return None


def _views(X: Floats, y: Floats, terms: Integers) -> Iterator[tuple[Integers, Floats, Floats, int]]:
    """Sums, then products, then any rising or falling function of one column."""
    if not len(terms):
        return
    yield terms, X[:, terms], y, MAX_COLUMNS
    positive = terms[X[:, terms].min(axis=0) > 0]
    if y.min() > 0 and len(positive):
        yield positive, np.log(X[:, positive]), np.log(y), MAX_COLUMNS
    closest = terms[np.argsort(-np.abs(ranks(y) @ standardised(X[:, terms])))[:5]]
    yield closest, np.column_stack([ranks(X[:, term]) for term in closest]), ranks(y), 1


def _formula(inputs: Floats, residuals: Floats, most: int) -> dict[int, float]:
    """Forward selection: each input taken, with the share of variance then left."""
    chosen, rows = {}, len(residuals)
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


def _is_too_good(left: float, used: Integers, X: Floats, y: Floats) -> bool:
    several = len(used) > 1
    if left > LOOSE[several]:
        return False
    if left <= STRICT[several]:
        return True
    others = _formula(standardised(np.delete(X, used, axis=1)), standardised(y), MAX_COLUMNS)
    by_chance = 2 * MAX_COLUMNS * np.log(X.shape[1] + 1) / len(y)
    return bool(1 - min(others.values(), default=1.0) > OTHERS_EXPLAIN + by_chance)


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
