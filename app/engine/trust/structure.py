"""Looks for what a model has left in its residuals.

Each test divides a sum of residuals by their own size, so uneven noise and outliers do not pass
for structure, and counts what the rows of a validation group share as one piece of evidence. A
pattern must be both beyond chance and large enough to matter. No test can see a pattern that
needs three inputs at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.tallies import MAX_LEVELS
from app.engine.numerics.standardising import standardised
from app.engine.trust.evidence import (
    Evidence,
    chance_of,
    quantile_bins,
    ranks,
    variance_of_sums,
)

# The chance of finding a pattern in pure noise, shared among a search's tests (Bonferroni).
FALSE_ALARMS = 0.01
# A pattern with less of the residuals' variance is not worth a richer model.
MIN_SHARE = 0.05
# The correlation between neighbouring residuals from which they count as a wave.
MIN_WAVE_SHARE = 0.4

# An input is cut into √rows / BIN_WIDENING bins, so that more rows give both more and fuller ones.
BIN_WIDENING = 1.5
MIN_BINS = 3  # the fewest that show a bend
MAX_BINS = 12

# The pairs grow with the square of the inputs, so only this many inputs are paired.
MAX_PAIRED = 60
# In standard deviations. Unclipped, one outlying row would make up most of a product.
PAIRED_INPUT_LIMIT = 4
# A product whose sum of squares about its mean is smaller is a constant.
MIN_PRODUCT_VARIATION = 1e-6

# Not every value of a code column is whole, since its gaps are filled with the mean.
MIN_WHOLE_SHARE = 0.8
MIN_CODES = 3  # a straight line already fits two values
MIN_ROWS_PER_CODE = 5  # on average, so that a value's mean is more than noise
MAX_CODE_COLUMNS = 3  # as many as the advice names


class Pattern(NamedTuple):
    """Patterns compare by their share first."""

    share: float
    """Of the residuals' variance."""
    chance: float
    """Of one this strong in pure noise."""
    terms: tuple[int, ...]
    """The encoded inputs that it follows; none for the prediction itself."""


def strongest_pattern(evidence: Evidence) -> Pattern | None:
    """Along the prediction, one input or the product of two."""
    inputs = evidence.X.shape[1]
    paired = min(inputs, MAX_PAIRED)
    products = paired * (paired + 1) // 2
    tests = 1 + inputs + products
    patterns = [*_along_one(evidence), *_along_pairs(evidence)]
    return max((pattern for pattern in patterns if _is_real(pattern, tests)), default=None)


def strongest_wave(evidence: Evidence) -> Pattern | None:
    """A number column along which neighbours have alike residuals (Bartels's rank test).

    It sees curves that bins miss: those on few rows, and those that turn often.
    """
    scores = standardised(ranks(evidence.residuals))
    terms = evidence.number_terms
    groups = np.arange(len(scores)) if evidence.groups is None else evidence.groups
    waves = []
    for term in terms:
        products = _neighbour_products(scores, evidence.X[:, term], groups)
        if not len(products):
            continue
        correlation = float(products.mean())
        if correlation > MIN_WAVE_SHARE:
            # In a random order the products sum to about −1, with a variance of their count.
            statistic = (products.sum() + 1) ** 2 / len(products)
            one_sided_chance = chance_of(statistic, 1) / 2
            waves.append(Pattern(min(correlation, 1.0), one_sided_chance, (term,)))
    return max((wave for wave in waves if _is_real(wave, len(terms))), default=None)


def number_codes(evidence: Evidence) -> list[str]:
    """Whole-number columns whose values each shift the target, in no order."""
    tests = len(evidence.encoding.inputs)
    found = []
    for term in evidence.number_terms:
        codes = _as_codes(evidence.X[:, term])
        if codes is None:
            continue
        pattern = _between_bins(codes, evidence.residuals, evidence.groups, (term,))
        if _is_real(pattern, tests) and _is_jagged(codes, evidence.residuals):
            found.append(pattern)
    strongest = sorted(found, reverse=True)[:MAX_CODE_COLUMNS]
    return [evidence.name_of(pattern.terms[0]) for pattern in strongest]


def _is_real(pattern: Pattern, tests: int) -> bool:
    return pattern.share > MIN_SHARE and pattern.chance < FALSE_ALARMS / tests


def _neighbour_products(scores: Floats, values: Floats, groups: Integers) -> Floats:
    """Each row's score times the next row's, in the order of `values`."""
    order = np.argsort(values, kind="stable")
    products = scores[order[1:]] * scores[order[:-1]]
    # Repeated rows and rows of one group are alike on any curve.
    values_differ = np.diff(values[order]) > 0
    groups_differ = np.diff(groups[order]) != 0
    apart: Floats = products[values_differ & groups_differ]
    return apart


def _as_codes(values: Floats) -> Integers | None:
    """Each row's place among the column's different values, if these could be codes."""
    if np.mean(values == values.round()) < MIN_WHOLE_SHARE:
        return None
    distinct, codes = np.unique(values, return_inverse=True)
    max_codes = min(MAX_LEVELS, len(values) // MIN_ROWS_PER_CODE)
    return codes if MIN_CODES <= len(distinct) <= max_codes else None


def _is_jagged(codes: Integers, residuals: Floats) -> bool:
    """Whether neighbouring values differ about as much as distant ones, unlike on a curve."""
    counts = np.bincount(codes)
    means = np.bincount(codes, residuals) / counts
    step_weights = np.minimum(counts[1:], counts[:-1])
    mean_squared_step = np.average(np.square(np.diff(means)), weights=step_weights)
    variance_of_means = np.average(np.square(means), weights=counts)
    return bool(mean_squared_step > variance_of_means)


def _along_one(evidence: Evidence) -> Iterator[Pattern]:
    """How the residuals differ between bins of the prediction, and of each input."""
    rows, inputs = evidence.X.shape
    count = int(np.clip(np.sqrt(rows) / BIN_WIDENING, MIN_BINS, MAX_BINS))
    if inputs > 1:
        bins = quantile_bins(evidence.fitted, count)
        yield _between_bins(bins, _without_shrinkage(evidence), evidence.groups, terms=())
    for term, values in enumerate(evidence.X.T):
        bins = quantile_bins(values, count)
        yield _between_bins(bins, evidence.residuals, evidence.groups, (term,))


def _without_shrinkage(evidence: Evidence) -> Floats:
    """The residuals, with only as much of their rise as unseen rows confirm.

    A penalised fit's residuals rise with its own predictions, even at the best penalty.
    """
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
    variation = centred @ centred
    if variation == 0:
        variation = 1.0
    slope = float(centred @ (y - predicted) / variation)
    return max(0.0, slope)


def _between_bins(
    bins: Integers, residuals: Floats, groups: Integers | None, terms: tuple[int, ...]
) -> Pattern:
    """A χ² test that every bin's residuals sum to zero."""
    counts = np.bincount(bins)
    sums = np.bincount(bins, residuals)
    variances = variance_of_sums(bins, residuals, groups)
    used = variances > 0
    degrees = int(used.sum()) - 1
    squared_sums = np.square(sums[used])
    explained = (squared_sums / counts[used]).sum() / (residuals @ residuals)
    explained_by_chance = degrees / len(residuals)
    statistic = (squared_sums / variances[used]).sum()
    return Pattern(float(explained - explained_by_chance), chance_of(statistic, degrees), terms)


def _along_pairs(evidence: Evidence) -> Iterator[Pattern]:
    """The product of two inputs, or the square of one, that follows the residuals best."""
    if not evidence.X.shape[1]:
        return
    residuals = evidence.residuals
    squared_residuals = np.square(residuals)
    inputs = standardised(evidence.X).clip(-PAIRED_INPUT_LIMIT, PAIRED_INPUT_LIMIT)
    terms = _worth_pairing(inputs, squared_residuals)
    inputs = inputs[:, terms]
    squares = np.square(inputs)

    # Cell (i, j) of each matrix describes p, the product of inputs i and j less its mean.
    # The sums are expanded, so that no product has to be formed row by row.
    means = inputs.T @ inputs / len(inputs)
    signals = np.square((inputs.T * residuals) @ inputs)  # (Σ p·residual)²
    noises = (  # Σ p²·residual²
        (squares.T * squared_residuals) @ squares
        - 2 * means * ((inputs.T * squared_residuals) @ inputs)
        + np.square(means) * squared_residuals.sum()
    )
    variations = squares.T @ squares - len(inputs) * np.square(means)  # Σ p²
    testable = (variations > MIN_PRODUCT_VARIATION) & (noises > 0)
    statistics = np.where(testable, signals / noises, 0)

    i, j = np.unravel_index(statistics.argmax(), statistics.shape)
    if statistics[i, j] > 0:
        # The best pair's noise is measured again, now allowing for groups.
        product = inputs[:, i] * inputs[:, j] - means[i, j]
        one_bin = np.zeros(len(product), dtype=int)
        [noise] = variance_of_sums(one_bin, product * residuals, evidence.groups)
        share = signals[i, j] / variations[i, j] / squared_residuals.sum()
        pair = tuple(sorted({terms[i], terms[j]}))
        yield Pattern(float(share), chance_of(signals[i, j] / noise, 1), pair)


def _worth_pairing(inputs: Floats, squared_residuals: Floats) -> Integers:
    """An input that takes part in an interaction shows in the size of the residuals."""
    association = (squared_residuals - squared_residuals.mean()) @ np.square(inputs)
    return np.argsort(-association)[:MAX_PAIRED]
