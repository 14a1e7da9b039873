"""How a member of the blend sees the inputs and the target."""

from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Integers, Learned, Mask

TargetScale = Literal["plain", "log"]

MAX_COLUMNS = 500
MAX_RAMPS = 320
# A column is skewed if one tail is this many times as long as the other.
_SKEWED = 2.5


class View(Learned):
    """Chosen columns, tamed and scaled; then ramps, each rising from 0 to 1 between two knots."""

    columns: Array
    taming: Array | None
    """Rows low, high, origin and unit: x becomes asinh((clip(x, low, high) − origin) / unit)."""
    mean: Array
    factor: Array
    ramp_columns: Array
    ramp_starts: Array
    ramp_slopes: Array

    @classmethod
    def learn(cls, X: Floats, y: Floats, continuous: Mask, *, tame: bool, pieces: int) -> "View":
        """Numbers are standardised. Indicators are only centred, lest rare ones loom large."""
        columns = _informative(X, y)
        X = X[:, columns]
        continuous = continuous[columns]
        taming = _learn_taming(X, continuous) if tame else None
        tamed = _tame(X, taming)
        mean = tamed.mean(axis=0)
        spread = tamed.std(axis=0)
        factor = 1 / np.where(continuous & (spread > 0), spread, np.ptp(tamed, axis=0) / 1.5)
        ramps = _learn_ramps((tamed - mean) * factor, np.flatnonzero(continuous), pieces)
        return cls(columns=columns, taming=taming, mean=mean, factor=factor, **ramps)

    @property
    def width(self) -> int:
        return len(self.columns) + len(self.ramp_columns)

    def apply(self, X: Floats) -> Floats:
        Z = (_tame(X.take(self.columns, axis=1), self.taming) - self.mean) * self.factor
        if not len(self.ramp_columns):
            return np.asarray(Z)
        ramps = Z.take(self.ramp_columns, axis=1)
        ramps -= self.ramp_starts
        ramps *= self.ramp_slopes
        return np.hstack([Z, ramps.clip(-0.5, 0.5, out=ramps)])


def _informative(X: Floats, y: Floats) -> Integers:
    """The columns that vary; of too many, those most correlated with the target."""
    spread = X.std(axis=0)
    varying = np.flatnonzero((spread > 1e-14 * np.abs(X[0])) & (np.ptp(X, axis=0) > 0))
    if len(varying) <= MAX_COLUMNS:
        return varying
    strength = np.abs((y - y.mean()) @ X)[varying] / spread[varying]
    return np.sort(varying[np.argsort(-strength)[:MAX_COLUMNS]])


def _tame(X: Floats, taming: Floats | None) -> Floats:
    if taming is None:
        return X
    low, high, origin, unit = taming
    return np.asarray(np.arcsinh((X.clip(low, high) - origin) / unit))


def _learn_taming(X: Floats, continuous: Mask) -> Floats:
    """Nearly straight for a compact column, and like a logarithm for one with a long right tail."""
    ordered = np.sort(X, axis=0)
    last = len(X) - 1
    depths = [min(int(np.ceil(share * last)), last // 2) for share in (0.01, 0.05, 0.5)]
    bottom, low, median = ordered[depths]
    top, high, _ = ordered[::-1][depths]
    span = np.where(top > bottom, top - bottom, ordered[-1] - ordered[0])
    skewed = continuous & (high - median > _SKEWED * (median - low))
    unit = np.where(skewed, np.maximum((median - bottom) / 2, span / 100), span)
    return np.array([bottom - span, top + span, np.where(skewed, bottom, median), unit])


def _learn_ramps(Z: Floats, continuous: Integers, pieces: int) -> dict[str, Floats | Integers]:
    shares = np.linspace(0, 1, min(pieces, MAX_RAMPS // max(1, len(continuous))) + 1)
    knots = np.quantile(Z[:, continuous], shares, axis=0, method="nearest").T
    widths = np.diff(knots, axis=1)
    rising = widths > 1e-9
    return {
        "ramp_columns": continuous[np.nonzero(rising)[0]],
        "ramp_starts": (knots[:, :-1] + widths / 2)[rising],
        "ramp_slopes": 1 / widths[rising],
    }


class Target(Learned):
    """The target, or the logarithm of its sum with `shift`, standardised."""

    shift: float | None
    mean: float
    sd: float
    ceiling: float
    """For a standardised logarithm, which exp would blow up far outside the training rows."""

    @classmethod
    def learn(cls, y: Floats, scale: TargetScale) -> "Target":
        shift = None
        if scale == "log":
            shift = 0.0 if y.min() > 0 else float(np.mean(y - y.min()) / 10 or 1.0) - float(y.min())
            y = np.log(y + shift)
        mean = float(y.mean())
        sd = float(y.std())
        return cls(shift=shift, mean=mean, sd=sd, ceiling=(y.max() - mean) / (sd or 1.0) + 0.5)

    def forward(self, y: Floats) -> Floats:
        scaled = y if self.shift is None else np.log(y + self.shift)
        return (scaled - self.mean) / (self.sd or np.inf)

    def back(self, standardised: Floats) -> Floats:
        if self.shift is None:
            return standardised * self.sd + self.mean
        return np.exp(np.minimum(standardised, self.ceiling) * self.sd + self.mean) - self.shift
