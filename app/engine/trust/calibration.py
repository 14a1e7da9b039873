"""Learns from out-of-fold residuals how large the noise is, and where."""

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.model.intervals import PREDICTION, Calibration, NoiseCurve
from app.engine.trust.evidence import Evidence, chance_of, quantile_bins, ranks, variance_of_sums

# Few, well-filled bins: the same residuals then set the quantile with little optimism.
MAX_CURVES = 4
MAX_BINS = 10
BIN_ROWS = 50
FALSE_ALARMS = 0.01
LEAST_FACTOR = 0.02


def calibrate(evidence: Evidence) -> Calibration | None:
    scored = ~np.isnan(evidence.out_of_fold)
    if not scored.any():
        return None
    predicted = evidence.out_of_fold[scored]
    scores = np.abs(evidence.y[scored] - predicted)
    drivers = {PREDICTION: predicted, **{t: evidence.X[scored, t] for t in _terms(evidence)}}
    count = min(MAX_BINS, len(scores) // BIN_ROWS)
    bins = {term: quantile_bins(values, count) for term, values in drivers.items() if count > 1}
    groups = None if evidence.groups is None else evidence.groups[scored]
    curves: list[NoiseCurve] = []
    while bins and len(curves) < MAX_CURVES:
        centred = ranks(scores) - 0.5
        chance, _, term = min((*_dependence(b, centred, groups), term) for term, b in bins.items())
        if chance > FALSE_ALARMS / len(drivers):
            break
        curves.append(_curve(term, drivers[term], bins.pop(term), scores))
        scores = scores / curves[-1].factor(drivers[term])
    return Calibration(curves=curves, scores=np.sort(scores))


def _terms(evidence: Evidence) -> list[int]:
    """Not those of a time split's column: along it, errors show how little early folds knew."""
    return [term for term in range(evidence.X.shape[1]) if evidence.name_of(term) != evidence.clock]


def _dependence(
    bins: Integers, centred_ranks: Floats, groups: Integers | None
) -> tuple[float, float]:
    """Kruskal and Wallis's test: the chance, then a tie-break for chances that underflow."""
    counts = np.bincount(bins)
    sums = np.bincount(bins, centred_ranks)
    filled = counts >= BIN_ROWS // 2
    if filled.sum() < 2:
        return 1.0, 0.0
    variances: Floats = counts / 12
    if groups is not None:
        variances = np.maximum(variances, variance_of_sums(bins, centred_ranks, groups))
    statistic = float((np.square(sums[filled]) / variances[filled]).sum())
    return chance_of(statistic, int(filled.sum()) - 1), -statistic


def _curve(term: int, values: Floats, bins: Integers, scores: Floats) -> NoiseCurve:
    counts = np.bincount(bins)
    filled = np.flatnonzero(counts >= BIN_ROWS // 2)
    knots = np.array([np.median(values[bins == index]) for index in filled])
    # A trimmed mean, so that one wild residual does not widen its whole bin.
    sizes = np.array([np.sort(scores[bins == i])[: counts[i] * 49 // 50].mean() for i in filled])
    factors = np.maximum(sizes / (sizes.mean() or 1.0), LEAST_FACTOR)
    return NoiseCurve(term=term, knots=knots, factors=factors)
