"""A trained model: everything that predicting, explaining and plotting need."""

from functools import cached_property

import numpy as np

from app.engine.base import Floats, Learned
from app.engine.data.encoding import Encoding
from app.engine.data.table import Block, ColumnSchema
from app.engine.model.coefficients import Coefficients, LinearModel
from app.engine.model.intervals import Calibration, Method, interval_margin
from app.engine.model.report import Report
from app.engine.model.sample import Sample
from app.engine.model.screening import Domain
from app.engine.monitor import History
from app.engine.selection.recipe import Recipe
from app.engine.selection.search import SearchResult
from app.engine.steps.basic import Rescale
from app.engine.steps.linear_form import LinearForm
from app.engine.steps.pipeline import Pipeline
from app.errors import InvalidInput


class Model(Learned):
    """A prediction is `output(predictor(encoding(row)))`. The spec plays no part in it."""

    spec: Recipe
    target: ColumnSchema
    never_negative: bool
    """Whether the training target was."""
    encoding: Encoding
    predictor: Pipeline
    """From encoded inputs to scores, on which intervals and contributions are worked out."""
    output: Pipeline
    """From scores to the target's own units."""
    linear: LinearForm | None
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
        scores = [self.predictor.apply(self.encoding.encode(piece)) for piece in pieces]
        return self.output.apply(np.concatenate([np.empty(0), *scores]))

    def interval(self, X: Floats, scores: Floats, level: float) -> tuple[Floats, Floats, Method]:
        """The lower and upper ends in the target's units, for encoded rows and their scores."""
        margin, method = interval_margin(self.calibration, self.linear_model, X, scores, level)
        return self.output.apply(scores - margin), self.output.apply(scores + margin), method

    def coefficients(self) -> Coefficients:
        if self.linear_model is None:
            raise InvalidInput(
                "not_linear",
                "Only a linear model with standard scaling and no ramps has coefficients; predict "
                "with explain=true to see what each column contributes.",
            )
        coefficients = self.linear_model.coefficients()
        match self.output.steps:
            case [_, Rescale(shift=back)]:
                coefficients.target_shift = -float(back)
        return coefficients

    @cached_property
    def linear_model(self) -> LinearModel | None:
        return LinearModel(self.predictor, self.linear) if self.linear else None
