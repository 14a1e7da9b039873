"""Learns from out-of-fold residuals how large the noise is, and where.

The noise's scale is a product of piecewise-linear curves, each along one driver: the prediction
or an input. A curve is added only while a rank test shows that the residuals' size still depends
on some driver. The residuals over that scale are the scores of a conformal interval. Its coverage
is approximate: the folds' models stand in for the served one, and the same residuals give both
the scale and the scores.
"""

from typing import NamedTuple

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.model.intervals import PREDICTION, Calibration, NoiseCurve
from app.engine.trust.evidence import Evidence, chance_of, quantile_bins, ranks, variance_of_sums

# Few curves and few, well-filled bins: the same residuals then set the quantile with little
# optimism.
MAX_CURVES = 4
MAX_BINS = 10
BIN_ROWS = 50
# Tied values make bins uneven. One with fewer rows than this is left out.
MIN_BIN_ROWS = BIN_ROWS // 2
# The chance of adding a curve to even noise, shared among the drivers (Bonferroni).
FALSE_ALARMS = 0.01
# A bin's mean is of its smallest scores, so that one wild residual does not widen the whole bin.
KEPT_PERCENT = 98
# Scores are divided by a curve's factor, so it stays clear of zero where the fit is exact.
MIN_FACTOR = 0.02


class _Dependence(NamedTuple):
    """How clearly the scores depend on one driver."""

    term: int
    chance: float
    statistic: float


def calibrate(evidence: Evidence) -> Calibration | None:
    scored = ~np.isnan(evidence.out_of_fold)
    if not scored.any():
        return None
    predicted = evidence.out_of_fold[scored]
    scores = np.abs(evidence.y[scored] - predicted)
    groups = None if evidence.groups is None else evidence.groups[scored]
    drivers = {PREDICTION: predicted}
    for term in _input_drivers(evidence):
        drivers[term] = evidence.X[scored, term]

    unused = _binned(drivers, rows=len(scores))
    curves: list[NoiseCurve] = []
    while unused and len(curves) < MAX_CURVES:
        clearest = _clearest_dependence(unused, scores, groups)
        if clearest.chance > FALSE_ALARMS / len(drivers):
            break
        values = drivers[clearest.term]
        bins = unused.pop(clearest.term)
        curve = _curve(clearest.term, values, bins, scores)
        curves.append(curve)
        scores = scores / curve.factor(values)
    return Calibration(curves=curves, scores=np.sort(scores))


def _input_drivers(evidence: Evidence) -> list[int]:
    """Not those of a time split's column: along it, errors show how little early folds knew."""
    return [term for term in range(evidence.X.shape[1]) if evidence.name_of(term) != evidence.clock]


def _binned(drivers: dict[int, Floats], rows: int) -> dict[int, Integers]:
    """Each row's bin along each driver; no drivers if the rows cannot fill two bins."""
    count = min(MAX_BINS, rows // BIN_ROWS)
    if count < 2:
        return {}
    return {term: quantile_bins(values, count) for term, values in drivers.items()}


def _clearest_dependence(
    binned: dict[int, Integers], scores: Floats, groups: Integers | None
) -> _Dependence:
    centred_ranks = ranks(scores) - 0.5
    tests = [_dependence(term, bins, centred_ranks, groups) for term, bins in binned.items()]
    # The statistic decides between chances that have underflowed to zero.
    return min(tests, key=lambda test: (test.chance, -test.statistic, test.term))


def _dependence(
    term: int, bins: Integers, centred_ranks: Floats, groups: Integers | None
) -> _Dependence:
    """Kruskal and Wallis's test."""
    counts = np.bincount(bins)
    sums = np.bincount(bins, centred_ranks)
    filled = counts >= MIN_BIN_ROWS
    degrees = int(filled.sum()) - 1
    if degrees < 1:
        return _Dependence(term, chance=1.0, statistic=0.0)
    variances: Floats = counts / 12  # a rank is uniform from 0 to 1, so its variance is 1/12
    if groups is not None:
        variances = np.maximum(variances, variance_of_sums(bins, centred_ranks, groups))
    statistic = float((np.square(sums[filled]) / variances[filled]).sum())
    return _Dependence(term, chance_of(statistic, degrees), statistic)


def _curve(term: int, values: Floats, bins: Integers, scores: Floats) -> NoiseCurve:
    """A knot at each bin's median, whose factor is that bin's noise over the average bin's."""
    filled = np.flatnonzero(np.bincount(bins) >= MIN_BIN_ROWS)
    knots = np.array([np.median(values[bins == index]) for index in filled])
    noises = np.array([_trimmed_mean(scores[bins == index]) for index in filled])
    average = noises.mean() or 1.0
    factors = np.maximum(noises / average, MIN_FACTOR)
    return NoiseCurve(term=term, knots=knots, factors=factors)


def _trimmed_mean(scores: Floats) -> float:
    kept = len(scores) * KEPT_PERCENT // 100
    return float(np.sort(scores)[:kept].mean())
