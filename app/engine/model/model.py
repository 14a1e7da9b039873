"""A trained model: everything that predicting, explaining and plotting need."""

from functools import cached_property

import numpy as np

from app.engine.base import Floats, Learned
from app.engine.data.encoding import Encoding
from app.engine.data.table import Block, ColumnSchema
from app.engine.families.estimator import Coefficients
from app.engine.families.registry import AnyPredictor
from app.engine.model.intervals import Calibration
from app.engine.model.report import Report
from app.engine.model.sample import Sample
from app.engine.model.screening import Domain
from app.engine.monitor import History
from app.engine.selection.recipe import Recipe
from app.engine.selection.search import SearchResult


class Model(Learned):
    spec: Recipe
    target: ColumnSchema
    never_negative: bool
    """Whether the training target was."""
    encoding: Encoding
    predictor: AnyPredictor
    calibration: Calibration | None
    report: Report
    history: History
    search: SearchResult | None
    sample: Sample

    @property
    def columns(self) -> list[ColumnSchema]:
        return self.encoding.columns

    @cached_property
    def domain(self) -> Domain:
        return Domain(self.encoding)

    def predict(self, block: Block) -> Floats:
        """In the target's units, with no checks: what is unknown takes the training average."""
        pieces = self.encoding.split(block)
        fitted = [self.predictor.predict(self.encoding.encode(piece)) for piece in pieces]
        return self.spec.target_transform.back(np.concatenate([np.empty(0), *fitted]))

    def coefficients(self) -> Coefficients:
        return self.predictor.coefficients()
