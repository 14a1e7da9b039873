"""Finds columns that give the target away, and so are unlikely to be known when predicting.

Nothing here can know when a value becomes available, so a leak is a warning and never a refusal.
"""

import math
from dataclasses import dataclass

import numpy as np

from app.engine.base import Floats
from app.engine.data.inputs import NumberInput
from app.engine.trust.evidence import Evidence
from app.engine.trust.formulas import MIN_ROWS, FormulaSearch
from app.errors import Notice

# A near-exact formula shows on any rows, so a larger sample is thinned to save time.
MAX_ROWS = 1000
# How many times the search is repeated, since a target may be given away more than once.
MAX_FORMULAS = 5
# The widest gap between a flag's two sides that is still a cut, in their standard deviations.
MAX_CUT_GAP = 0.25


@dataclass(frozen=True)
class Leak:
    columns: list[str]
    finding: str

    def notices(self) -> list[Notice]:
        message = f"{self.finding}; check that this is known before the outcome is."
        return [Notice(code="possible_leak", column=name, message=message) for name in self.columns]


def find_leak(evidence: Evidence) -> Leak | None:
    """Number columns whose formula is the target, or else a flag that is a threshold on it."""
    step = math.ceil(len(evidence.y) / MAX_ROWS)
    X = evidence.X[::step]
    y = evidence.sample.actual[::step]
    varying_terms = np.flatnonzero(np.ptp(X, axis=0))
    varying = {evidence.name_of(term) for term in varying_terms.tolist()}
    if len(varying) < 2 or len(y) < MIN_ROWS or np.ptp(y) == 0:
        return None

    target = evidence.spec.target
    search = FormulaSearch(X, y, present=_fillings(evidence) != X)
    names = [evidence.name_of(term) for term in _in_formulas(search, evidence.number_terms)]
    if varying <= set(names):
        # A formula that needs every feature is a law, not a leak: without it nothing is left.
        return None
    if names:
        listed = " and ".join(map(repr, names))
        verb = "reproduce" if len(names) > 1 else "reproduces"
        return Leak(names, f"{listed} {verb} {target!r}")

    flag = _threshold_flag(X, y)
    if flag is None:
        return None
    name = evidence.name_of(flag)
    return Leak([name], f"{name!r} only says whether {target!r} is above a threshold")


def _fillings(evidence: Evidence) -> Floats:
    """What stands for a gap in each encoded input; NaN where nothing does."""
    fillings = np.full(evidence.X.shape[1], np.nan)
    for term in range(len(fillings)):
        feature = evidence.feature_of(term)
        if isinstance(feature, NumberInput) and feature.gaps:
            fillings[term] = feature.mean
    return fillings


def _in_formulas(search: FormulaSearch, terms: list[int]) -> list[int]:
    """The terms of every formula, found by looking again without those found so far."""
    found: list[int] = []
    for _ in range(MAX_FORMULAS):
        remaining = np.setdiff1d(terms, found).astype(int)
        used = search.find(remaining)
        if used is None:
            break
        found += used.tolist()
    return found


def _threshold_flag(X: Floats, y: Floats) -> int | None:
    """A yes-or-no input that cuts the target's range in two, with no overlap and hardly a gap.

    A real effect that large would leave a gap, or its two sides would overlap.
    """
    is_flag = ((X == 0) | (X == 1)).all(axis=0)
    for term in np.flatnonzero(is_flag):
        where_no = y[X[:, term] == 0]
        where_yes = y[X[:, term] == 1]
        if min(len(where_no), len(where_yes)) < MIN_ROWS:
            continue
        low, high = sorted([where_no, where_yes], key=lambda side: float(side.mean()))
        gap = high.min() - low.max()
        if 0 < gap < MAX_CUT_GAP * min(low.std(), high.std()):
            return int(term)
    return None
