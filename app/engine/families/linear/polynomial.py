"""A basis of powers and products of the standardised inputs."""

import math
from collections.abc import Hashable
from typing import Literal

import numpy as np
from pydantic import Field

from app.engine.data.rows import Rows
from app.engine.families.estimator import Shape
from app.engine.families.linear.design import Basis, Design, StandIn, can_share, input_scaling
from app.engine.monitor import Monitor
from app.engine.steps.powers import Powers

# Moving powers to another centre loses digits, unless it is this few standard deviations away.
NEAR = 0.25
# On fewer rows, in all or for each term, a pass costs less than the map that would replace it.
ROWS_WORTH_SHARING = 2000
ROWS_PER_TERM_WORTH_SHARING = 10


class Polynomial(Basis):
    """Powers of the number columns. Categories stay as they are."""

    kind: Literal["polynomial"] = "polynomial"
    degree: int = Field(2, ge=1, le=30)
    """The highest total power."""
    interactions: bool = True
    """Whether to include products of different columns."""

    def terms(self, shape: Shape) -> int:
        if not self.interactions:
            return shape.width + shape.continuous * (self.degree - 1)
        monomials = math.comb(shape.continuous + self.degree, self.degree) - 1
        return shape.width - shape.continuous + monomials

    @property
    def nest(self) -> Hashable:
        return self.replace(degree=1)

    def design(self, rows: Rows, monitor: Monitor) -> Design:
        own = self._powers(rows, monitor)
        enough_rows = max(ROWS_WORTH_SHARING, ROWS_PER_TERM_WORTH_SHARING * own.width)
        if len(rows) < enough_rows or not can_share(rows, own.width):
            return Design(own)
        # The whole table only sets the coordinates of the pass: the map takes them out again.
        common = self._powers(rows.whole_source(), monitor)
        if common.key == own.key:
            return Design(own, shared=True)
        if _is_near(own, common):
            return Design(own, shared=True, stand_in=_stand_in(own, common))
        return Design(own)

    def _powers(self, rows: Rows, monitor: Monitor) -> Powers:
        center, factor = input_scaling(rows, monitor)
        return Powers(
            inputs=len(center),
            degree=self.degree,
            interactions=self.interactions,
            raised=np.flatnonzero(rows.terms.continuous),
            center=center,
            factor=factor,
        )


def _stand_in(own: Powers, common: Powers) -> StandIn:
    """`own` as a linear map of `common`, which differs only in centre and factor."""
    slope = own.factor / np.where(common.factor > 0, common.factor, np.inf)
    shift = (common.center - own.center) * own.factor
    rewritten = own.rewritten(slope, shift).toarray()
    matrix = np.eye(own.width + 1)
    matrix[:-1, :-1] = rewritten[1:, 1:]
    return StandIn(common, matrix, np.append(rewritten[0, 1:], 0.0))


def _is_near(own: Powers, common: Powers) -> bool:
    """False where held rows, such as outliers, move the centre or double the spread."""
    distance = np.abs(own.center - common.center) * own.factor
    return bool((distance <= NEAR).all() and (own.factor <= 2 * common.factor).all())
