"""What a model learns: the target, the scale on which it is fitted, and each row's part in it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from app.engine.base import Floats
from app.engine.objectives.objective import Objective
from app.engine.steps.basic import Clip, Elementwise, Rescale
from app.engine.steps.pipeline import Pipeline

# A shifted target starts this share of its median height above zero. Much less would turn its
# lowest values into outliers, and much more would leave its tail long.
FLOOR_SHARE = 0.15
# A capped logarithm reaches this many standard deviations above the highest in training.
HEADROOM = 0.5


@dataclass(frozen=True)
class TargetScale:
    """The target itself, or the logarithm of its sum with `shift`."""

    shift: float | None = None

    def forward(self, actual: Floats) -> Floats:
        return actual if self.shift is None else np.log(actual + self.shift)

    @property
    def inverse(self) -> Pipeline:
        if self.shift is None:
            return Pipeline.of()
        if self.shift == 0:
            return Pipeline.of(Elementwise(function="exp"))
        return Pipeline.of(Elementwise(function="exp"), Rescale.of(1.0, -self.shift))

    def capped_inverse(self, actual: Floats) -> Pipeline:
        """For a blend, which exp would let one member blow up far outside the training rows."""
        if self.shift is None:
            return self.inverse
        logarithms = self.forward(actual)
        ceiling = logarithms.max() + HEADROOM * logarithms.std()
        return Pipeline.of(Clip(low=np.array(-np.inf), high=np.array(ceiling)), *self.inverse.steps)


class TargetTransform(StrEnum):
    NONE = "none"
    LOG = "log"
    SHIFTED_LOG = "shifted_log"

    def scale_for(self, lowest: float, some: Floats) -> TargetScale:
        """A logarithm is shifted only if the target is not all positive, going by `some` of it."""
        if self is TargetTransform.NONE:
            return TargetScale()
        if lowest > 0:
            return TargetScale(shift=0.0)
        heights = some[some > lowest] - lowest
        floor = FLOOR_SHARE * float(np.median(heights)) if len(heights) else 1.0
        return TargetScale(shift=floor - lowest)


@dataclass(frozen=True)
class Target:
    column: str
    transform: TargetTransform
    objective: Objective
    weight_column: str | None = None
    offset_column: str | None = None
