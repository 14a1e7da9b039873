"""Looks for what a model has left in its residuals.

Each test divides a sum of residuals by their own size, so uneven noise and outliers do not pass
for structure. A pattern must be both beyond chance and large enough to matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.inputs import NumberInput
from app.engine.tallies import MAX_LEVELS
from app.engine.trust.evidence import Evidence, chance_of, quantile_bins, standardised

FALSE_ALARMS = 0.01
MIN_SHARE = 0.05
MAX_BINS, MAX_PAIRED = 12, 60


class Pattern(NamedTuple):
    share: float
    """Of the residuals' variance."""
    chance: float
    about: str


def strongest_pattern(evidence: Evidence) -> Pattern | None:
    patterns = [*_along_one(evidence), *_along_pairs(evidence)]
    paired = min(evidence.X.shape[1], MAX_PAIRED)
    tests = evidence.X.shape[1] + 1 + paired * (paired + 1) // 2
    return max((p for p in patterns if _is_real(p, tests)), default=None)


def number_codes(evidence: Evidence) -> list[str]:
    """Whole-number columns whose values each shift the target, in no order."""
    found = []
    for term, feature in enumerate(evidence.encoding.inputs[i] for i in evidence.encoding.owners):
        values = evidence.X[:, term]
        if not isinstance(feature, NumberInput) or np.mean(values == values.round()) < 0.8:
            continue
        distinct, codes = np.unique(values, return_inverse=True)
        if 3 <= len(distinct) <= min(MAX_LEVELS, len(values) // 5):
            by_value = _between(codes, evidence.residuals, feature.column.name)
            if _is_real(by_value, len(evidence.encoding.inputs)) and _is_jagged(codes, evidence):
                found.append(by_value)
    return [pattern.about for pattern in sorted(found, reverse=True)[:3]]


def _is_real(pattern: Pattern, tests: int) -> bool:
    return pattern.share > MIN_SHARE and pattern.chance < FALSE_ALARMS / tests


def _is_jagged(codes: Integers, evidence: Evidence) -> bool:
    """Whether neighbouring values differ about as much as distant ones, unlike on a curve."""
    counts = np.bincount(codes)
    means = np.bincount(codes, evidence.residuals) / counts
    weights = np.minimum(counts[1:], counts[:-1])
    steps = np.average(np.square(np.diff(means)), weights=weights)
    return bool(steps > np.average(np.square(means), weights=counts))


def _along_one(evidence: Evidence) -> Iterator[Pattern]:
    residuals = evidence.residuals
    bins = int(np.clip(np.sqrt(len(residuals)) / 1.5, 3, MAX_BINS))
    yield _between(quantile_bins(evidence.fitted, bins), residuals, "the prediction itself")
    for term, values in enumerate(evidence.X.T):
        yield _between(quantile_bins(values, bins), residuals, repr(evidence.name_of(term)))


def _between(groups: Integers, residuals: Floats, about: str) -> Pattern:
    counts = np.bincount(groups)
    sums, squares = np.bincount(groups, residuals), np.bincount(groups, np.square(residuals))
    used = squares > 0
    degrees, explained = int(used.sum()) - 1, np.square(sums[used])
    share = (explained / counts[used]).sum() / squares.sum() - degrees / len(residuals)
    return Pattern(float(share), chance_of((explained / squares[used]).sum(), degrees), about)


def _along_pairs(evidence: Evidence) -> Iterator[Pattern]:
    """The product of two inputs, or the square of one, that follows the residuals best."""
    inputs, residuals = standardised(evidence.X).clip(-4, 4), evidence.residuals
    if not inputs.shape[1]:
        return
    # An input that takes part in an interaction shows in the size of the residuals.
    squares, sizes = np.square(inputs), np.square(residuals)
    terms = np.argsort(-((sizes - sizes.mean()) @ squares))[:MAX_PAIRED]
    inputs, squares = inputs[:, terms], squares[:, terms]
    means = inputs.T @ inputs / len(inputs)
    products = np.square((inputs.T * residuals) @ inputs)
    noise = (
        (squares.T * sizes) @ squares
        - 2 * means * ((inputs.T * sizes) @ inputs)
        + np.square(means) * sizes.sum()
    )
    spread = squares.T @ squares - len(inputs) * np.square(means)
    statistics = np.where((spread > 1e-6) & (noise > 0), products / noise, 0)
    i, j = np.unravel_index(statistics.argmax(), statistics.shape)
    if statistics[i, j] > 0:
        names = dict.fromkeys(repr(evidence.name_of(terms[index])) for index in sorted((i, j)))
        share = products[i, j] / spread[i, j] / sizes.sum()
        yield Pattern(float(share), chance_of(statistics[i, j], 1), " times ".join(names))
