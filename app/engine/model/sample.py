"""The rows that a model keeps, for intervals, explanations and plots."""

from app.engine.base import Array, Floats, Learned
from app.engine.data.source import Batch
from app.engine.data.table import Block, Labels


class _StoredLabels(Learned):
    codes: Array
    values: list[str]


class Sample(Learned):
    """A bounded, seeded choice of rows. Targets and predictions are in the target's units."""

    numbers: Array
    labels: list[_StoredLabels]
    actual: Array
    fitted: Array
    """By the served model."""
    out_of_fold: Array
    """By a model that did not see the row; NaN for a row that validation did not score."""

    @classmethod
    def of(cls, batch: Batch, fitted: Floats, out_of_fold: Floats) -> "Sample":
        block = batch.features
        return cls(
            numbers=block.numbers,
            labels=[_StoredLabels(codes=c.codes, values=list(c.values)) for c in block.labels],
            actual=batch.actual,
            fitted=fitted,
            out_of_fold=out_of_fold,
        )

    @property
    def features(self) -> Block:
        """As read by the model's `columns`."""
        return Block(self.numbers, [Labels(c.codes, c.values) for c in self.labels])
