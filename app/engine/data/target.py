"""The scale on which the target is fitted."""

from enum import StrEnum

import numpy as np

from app.engine.base import Floats


class TargetTransform(StrEnum):
    NONE = "none"
    LOG = "log"

    def forward(self, actual: Floats) -> Floats:
        return np.log(actual) if self is TargetTransform.LOG else actual

    def back(self, fitted: Floats) -> Floats:
        return np.exp(fitted) if self is TargetTransform.LOG else fitted
