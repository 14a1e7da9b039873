"""Round bumps on rows of the data: exp(−‖z − μ‖² / (2·width²)) over the standardised inputs z."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.base import Array, Floats, Integers
from app.engine.data.rows import Rows
from app.engine.families.estimator import Shape
from app.engine.families.linear.design import Basis, Design, input_scaling, shape_of
from app.engine.families.linear.expansion import LocalExpansion, pick
from app.engine.monitor import Monitor

CENTERS_PER_INPUT = 20
ROWS_PER_CENTER = 8
MOST_DEFAULT_CENTERS = 300
SAMPLE_ROWS = 2000
LLOYD_STEPS = 8
# Neighbours overlap enough to add up to a smooth surface, and not so far as to be alike.
WIDTH_IN_GAPS = 1.5


class Bumps(LocalExpansion):
    kind: Literal["gaussian"] = "gaussian"
    center: Array
    factor: Array
    peaks: Array
    """Shape (bumps, expanded inputs), standardised."""
    radius: float

    @property
    def size(self) -> int:
        return len(self.peaks) + len(self.passed)

    @property
    def owners(self) -> Integers | None:
        if len(self.expanded) > 1:
            return None
        return np.append(self.expanded.repeat(len(self.peaks)), self.passed)

    def expand(self, X: Floats) -> Floats:
        terms = self._with_passed(X, len(self.peaks))
        bumps = terms[: len(self.peaks)]
        points = (X[:, self.expanded] - self.center) * self.factor
        np.matmul(self.peaks, points.T, out=bumps)
        bumps -= self._half_norms
        bumps -= np.square(points).sum(axis=1) / 2
        bumps /= self.radius**2
        # The floor keeps products of terms clear of subnormal numbers, which are slow.
        np.exp(np.clip(bumps, -300.0, 0.0, out=bumps), out=bumps)
        return terms.T

    def names(self, inputs: Sequence[str]) -> list[str]:
        places = [""] * len(self.peaks)
        if 0 < len(self.expanded) <= 2:
            columns = pick(inputs, self.expanded)
            peaks = self.peaks / self.factor + self.center
            places = [f"({', '.join(map('{}={:.6g}'.format, columns, peak))})" for peak in peaks]
        bumps = [f"gaussian{number}{place}" for number, place in enumerate(places, start=1)]
        return bumps + pick(inputs, self.passed)

    @cached_property
    def _half_norms(self) -> Floats:
        norms: Floats = np.square(self.peaks).sum(axis=1, keepdims=True)
        return norms / 2


class Gaussian(Basis):
    """Bumps over all number columns together. Categories stay as they are."""

    kind: Literal["gaussian"] = "gaussian"
    centers: Annotated[int, Field(ge=1)] | Literal["rows"] | None = None
    """How many bumps, or "rows" for one on each training row. Left out, it suits the table."""
    width: float | None = Field(None, ge=1e-6, le=1e6)
    """In standard deviations. Left out, it follows the gaps between the centres."""

    def terms(self, shape: Shape) -> int:
        return min(self._count(shape), shape.rows) + shape.width - shape.continuous

    def filled(self, rows: Rows, monitor: Monitor) -> Self:
        shape = shape_of(rows)
        spec = self.replace(centers=self.centers or self._count(shape))
        if self.width is not None:
            return spec
        # Past this many centres, narrower bumps would follow the noise.
        count = min(self._count(shape), CENTERS_PER_INPUT * max(1, shape.continuous))
        gap = _typical_gap(_placed(count, rows, monitor).peaks)
        return spec.replace(width=max(float(f"{WIDTH_IN_GAPS * gap:.3g}"), 1e-3))

    def design(self, rows: Rows, monitor: Monitor) -> Design:
        bumps = _placed(self._count(shape_of(rows)), rows, monitor)
        return Design(bumps.model_copy(update={"radius": self.width}))

    def _count(self, shape: Shape) -> int:
        if self.centers == "rows":
            return shape.rows
        supported = shape.rows // ROWS_PER_CENTER
        default = min(supported, CENTERS_PER_INPUT * shape.continuous, MOST_DEFAULT_CENTERS)
        return self.centers or max(3, default)


def _placed(count: int, rows: Rows, monitor: Monitor) -> Bumps:
    center, factor = input_scaling(rows, monitor)
    expanded = np.flatnonzero(rows.encoding.continuous & (factor > 0))
    center = center[expanded]
    factor = factor[expanded]
    sample, _ = rows.sample(max(SAMPLE_ROWS, 2 * count))
    points: Floats = (sample[:, expanded] - center) * factor
    if not len(expanded):
        points = points[:0]
    elif count < len(points):
        points = _representatives(points, count, rows.seed, monitor)
    return Bumps(
        width=len(rows.encoding.terms),
        expanded=expanded,
        passed=np.flatnonzero(~rows.encoding.continuous),
        center=center,
        factor=factor,
        peaks=points,
        radius=1.0,
    )


def _representatives(points: Floats, count: int, seed: int, monitor: Monitor) -> Floats:
    """At most `count` different points: those nearest to the centroids of k-means."""
    centroids = _spread_out(points, count, np.random.default_rng(seed))
    for _ in range(LLOYD_STEPS):
        monitor.advance()
        nearest = _squared_distances(points, centroids).argmin(axis=1)
        sizes = np.bincount(nearest)
        sums = np.column_stack([np.bincount(nearest, column) for column in points.T])
        centroids = sums[sizes > 0] / sizes[sizes > 0, None]
    return np.unique(points[_squared_distances(centroids, points).argmin(axis=1)], axis=0)


def _spread_out(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """The k-means++ start of Arthur and Vassilvitskii (2007)."""
    chosen = [int(random.integers(len(points)))]
    distances = np.full(len(points), np.inf)
    while len(chosen) < count:
        offsets = points - points[chosen[-1]]
        np.minimum(distances, np.einsum("ij,ij->i", offsets, offsets), out=distances)
        running = distances.cumsum()
        if running[-1] == 0:
            break
        chosen.append(int(running.searchsorted(random.random() * running[-1])))
    return points[chosen]


def _typical_gap(peaks: Floats) -> float:
    """The mean distance from a centre to the nearest other one."""
    peaks = np.unique(peaks, axis=0)
    if len(peaks) < 2:
        return 1.0
    distances = _squared_distances(peaks, peaks)
    np.fill_diagonal(distances, np.inf)
    return float(np.sqrt(distances.min(axis=1)).mean())


def _squared_distances(a: Floats, b: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    distances: Floats = cdist(a, b, "sqeuclidean")
    return distances
