"""A basis of round bumps, placed on rows of the data."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.estimator import Shape
from app.engine.families.linear.design import Basis, Design, input_scaling
from app.engine.monitor import Monitor
from app.engine.steps.bumps import Bumps

# The default count follows the columns, as far as the rows support it and a fit stays quick.
CENTERS_PER_INPUT = 20
ROWS_PER_CENTER = 8
FEWEST_DEFAULT_CENTERS = 3
MOST_DEFAULT_CENTERS = 300
# Centres need only cover the rows, so a rough k-means on a sample will do.
SAMPLE_ROWS = 2000
LLOYD_STEPS = 8
# Neighbours overlap enough to add up to a smooth surface, and not so far as to be alike.
WIDTH_IN_GAPS = 1.5
LEAST_DEFAULT_WIDTH = 1e-3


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
        shape = Shape.of(rows)
        spec = self.replace(centers=self.centers or self._count(shape))
        if self.width is not None:
            return spec
        # Past this many centres, narrower bumps would follow the noise.
        count = min(self._count(shape), CENTERS_PER_INPUT * max(1, shape.continuous))
        gap = _typical_gap(_placed(count, rows, monitor).peaks)
        rounded = float(f"{WIDTH_IN_GAPS * gap:.3g}")
        return spec.replace(width=max(rounded, LEAST_DEFAULT_WIDTH))

    def design(self, rows: Rows, monitor: Monitor) -> Design:
        bumps = _placed(self._count(Shape.of(rows)), rows, monitor)
        return Design(bumps.model_copy(update={"radius": self.width}))

    def _count(self, shape: Shape) -> int:
        if self.centers == "rows":
            return shape.rows
        supported = shape.rows // ROWS_PER_CENTER
        default = min(supported, CENTERS_PER_INPUT * shape.continuous, MOST_DEFAULT_CENTERS)
        return self.centers or max(FEWEST_DEFAULT_CENTERS, default)


def _placed(count: int, rows: Rows, monitor: Monitor) -> Bumps:
    center, factor = input_scaling(rows, monitor)
    expanded = np.flatnonzero(rows.terms.continuous & (factor > 0))
    center = center[expanded]
    factor = factor[expanded]
    sample = rows.sample(max(SAMPLE_ROWS, 2 * count)).inputs
    points: Floats = (sample[:, expanded] - center) * factor
    if not len(expanded):
        points = points[:0]
    elif count < len(points):
        points = _representatives(points, count, rows.seed, monitor)
    return Bumps(
        inputs=len(rows.terms),
        expanded=expanded,
        passed=np.flatnonzero(~rows.terms.continuous),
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
