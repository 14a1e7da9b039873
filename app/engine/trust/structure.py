"""Looks for what a model has left in its residuals.

Each test divides a sum of residuals by their own size, so uneven noise and outliers do not pass
for structure. A pattern must be both beyond chance and large enough to matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.tallies import MAX_LEVELS
from app.engine.trust.evidence import (
    Evidence,
    chance_of,
    quantile_bins,
    ranks,
    standardised,
    variance_of_sums,
)

FALSE_ALARMS = 0.01
MIN_SHARE = 0.05
MIN_WAVE_SHARE = 0.4
MAX_BINS = 12
MAX_PAIRED = 60


class Pattern(NamedTuple):
    share: float
    """Of the residuals' variance."""
    chance: float
    terms: tuple[int, ...]
    """The encoded inputs that it follows; none for the prediction itself."""


def strongest_pattern(evidence: Evidence) -> Pattern | None:
    patterns = [*_along_one(evidence), *_along_pairs(evidence)]
    paired = min(evidence.X.shape[1], MAX_PAIRED)
    tests = evidence.X.shape[1] + 1 + paired * (paired + 1) // 2
    return max((p for p in patterns if _is_real(p, tests)), default=None)


def strongest_wave(evidence: Evidence) -> Pattern | None:
    """A number column along which neighbours have alike residuals (Bartels's rank test).

    It sees curves that bins miss: those on few rows, and those that turn often.
    """
    levels = standardised(ranks(evidence.residuals))
    terms = evidence.number_terms
    groups = np.arange(len(levels)) if evidence.groups is None else evidence.groups
    waves = []
    for term in terms:
        order = np.argsort(evidence.X[:, term], kind="stable")
        # Repeated rows and rows of one group are alike on any curve.
        apart = (np.diff(evidence.X[order, term]) > 0) & (np.diff(groups[order]) != 0)
        products = (levels[order[1:]] * levels[order[:-1]])[apart]
        if len(products) and (share := float(products.mean())) > MIN_WAVE_SHARE:
            chance = chance_of((products.sum() + 1) ** 2 / len(products), 1) / 2
            waves.append(Pattern(min(share, 1.0), chance, (term,)))
    return max((wave for wave in waves if _is_real(wave, len(terms))), default=None)


def number_codes(evidence: Evidence) -> list[str]:
    """Whole-number columns whose values each shift the target, in no order."""
    found = []
    for term in evidence.number_terms:
        values = evidence.X[:, term]
        if np.mean(values == values.round()) < 0.8:
            continue
        distinct, codes = np.unique(values, return_inverse=True)
        if 3 <= len(distinct) <= min(MAX_LEVELS, len(values) // 5):
            by_value = _between(codes, evidence.residuals, evidence, term)
            if _is_real(by_value, len(evidence.encoding.inputs)) and _is_jagged(codes, evidence):
                found.append(by_value)
    return [evidence.name_of(*pattern.terms) for pattern in sorted(found, reverse=True)[:3]]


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
    bins = int(np.clip(np.sqrt(len(evidence.y)) / 1.5, 3, MAX_BINS))
    if evidence.X.shape[1] > 1:
        yield _between(quantile_bins(evidence.fitted, bins), _unshrunk(evidence), evidence)
    for term, values in enumerate(evidence.X.T):
        yield _between(quantile_bins(values, bins), evidence.residuals, evidence, term)


def _unshrunk(evidence: Evidence) -> Floats:
    """A penalised fit's residuals rise with its own predictions, even at the best penalty.
    These keep only as much of that rise as unseen rows confirm."""
    scored = ~np.isnan(evidence.out_of_fold)
    confirmed = _rise(evidence.out_of_fold[scored], evidence.y[scored])
    excess = max(0.0, _rise(evidence.fitted, evidence.y) - confirmed)
    residuals: Floats = evidence.residuals - excess * (evidence.fitted - evidence.fitted.mean())
    return residuals


def _rise(predicted: Floats, y: Floats) -> float:
    """The slope of the residuals along the predictions, if it is positive."""
    if len(y) < 2:
        return 0.0
    centred = predicted - predicted.mean()
    return max(0.0, float(centred @ (y - predicted) / (centred @ centred or 1.0)))


def _between(bins: Integers, residuals: Floats, evidence: Evidence, *terms: int) -> Pattern:
    counts = np.bincount(bins)
    sums = np.bincount(bins, residuals)
    variances = variance_of_sums(bins, residuals, evidence.groups)
    used = variances > 0
    degrees = int(used.sum()) - 1
    explained = np.square(sums[used])
    share = (explained / counts[used]).sum() / (residuals @ residuals) - degrees / len(residuals)
    return Pattern(float(share), chance_of((explained / variances[used]).sum(), degrees), terms)


def _along_pairs(evidence: Evidence) -> Iterator[Pattern]:
    """The product of two inputs, or the square of one, that follows the residuals best."""
    inputs = standardised(evidence.X).clip(-4, 4)
    residuals = evidence.residuals
    if not inputs.shape[1]:
        return
    # An input that takes part in an interaction shows in the size of the residuals.
    squares = np.square(inputs)
    sizes = np.square(residuals)
    terms = np.argsort(-((sizes - sizes.mean()) @ squares))[:MAX_PAIRED]
    inputs = inputs[:, terms]
    squares = squares[:, terms]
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
        pull = (inputs[:, i] * inputs[:, j] - means[i, j]) * residuals
        [variance] = variance_of_sums(np.zeros(len(pull), dtype=int), pull, evidence.groups)
        share = products[i, j] / spread[i, j] / sizes.sum()
        yield Pattern(
            float(share),
            chance_of(products[i, j] / variance, 1),
            tuple(sorted({terms[i], terms[j]})),
        )
