"""The rows that an estimator is given: some parts of a source, readable again as examples."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from app.engine.base import Floats
from app.engine.data.encoding import PIECE_CELLS, Encoding
from app.engine.data.examples import Examples
from app.engine.data.partition import Fold, Parts
from app.engine.data.source import Batch, Source
from app.engine.data.target import TargetScale
from app.engine.data.terms import Terms
from app.engine.numerics.slices import divided_up, row_slices
from app.engine.objectives.objective import Objective
from app.engine.steps.pipeline import Pipeline
from app.engine.steps.step import Step

# The most workers that one pass keeps busy. It is fixed, so that sums round alike on any machine.
MAX_TASKS = 16

Preparer = Callable[["Rows"], tuple[Sequence[Step], Terms]]
"""Learns steps for the inputs, and says what they make. It must pickle, and hash by value."""


@dataclass(frozen=True)
class Rows:
    source: Source
    parts: Parts
    encoding: Encoding
    terms: Terms
    key: Hashable
    """Equal for those of a source's rows that are turned into examples alike."""
    preparers: tuple[Preparer, ...] = ()
    preparation: Pipeline = field(default_factory=Pipeline.of)
    """What the preparers learned: from encoded inputs to those of the examples."""
    target_scales: tuple[TargetScale, ...] = ()
    """Applied to the target after the source's own."""

    @classmethod
    def of(cls, source: Source, parts: Parts) -> "Rows":
        encoding, key = source.encoder.learn(parts)
        return cls(source, parts, encoding, Terms.of(encoding), key)

    def __len__(self) -> int:
        return self.source.partition.count(self.parts)

    @property
    def seed(self) -> int:
        return self.source.seed

    @property
    def objective(self) -> Objective:
        return self.source.target.objective

    # Other views of the same rows.

    def prepared(self, preparer: Preparer) -> "Rows":
        """With inputs that also go through what the preparer learns from these rows."""
        key = (self.key, self.parts, preparer)
        if key not in self.source.prepared:
            self.source.prepared[key] = preparer(self)
        steps, terms = self.source.prepared[key]
        return replace(
            self,
            terms=terms,
            key=key,
            preparers=(*self.preparers, preparer),
            preparation=self.pipeline(*steps),
        )

    def rescaled(self, scale: TargetScale) -> "Rows":
        return replace(self, key=(self.key, scale), target_scales=(*self.target_scales, scale))

    def pipeline(self, *steps: Step) -> Pipeline:
        """From encoded inputs, for steps that take the inputs of these examples."""
        return Pipeline.of(*self.preparation.steps, *steps)

    # Other rows.

    def with_parts(self, parts: Parts) -> "Rows":
        """Other rows, seen through what these rows taught."""
        return replace(self, parts=parts)

    def seen_as(self, other: "Rows") -> "Rows":
        """These rows, seen through what `other` taught."""
        return replace(other, source=self.source, parts=self.parts)

    def whole_source(self) -> "Rows":
        """Every part, held ones too: for sharing work, never for learning."""
        return self.with_parts(tuple(range(len(self.source.partition.sizes))))

    def narrowed_to(self, batch: Batch, most_folds: int | None = None) -> "Rows":
        """Some of these rows, in memory."""
        source = self.source.narrowed_to(batch, most_folds or self.source.partition.most_folds)
        return replace(self, source=source, key=(self.key, len(batch)))

    def split(self, fold: Fold) -> tuple["Rows", "Rows"]:
        """The training and held rows, both seen through what the training rows alone teach."""
        train = Rows.of(self.source, fold.train)
        for scale in self.target_scales:
            train = train.rescaled(scale)
        for preparer in self.preparers:
            train = train.prepared(preparer)
        return train, train.with_parts(fold.held)

    def last_fold(self) -> tuple["Rows", "Rows"]:
        return self.split(self.source.partition.inner_folds(self.parts)[-1])

    def folds(self, enough_held: int | None = None) -> list[tuple["Rows", "Rows"]]:
        """The inner split that all tuning shares, or its last folds that hold out enough rows."""
        partition = self.source.partition
        folds = partition.inner_folds(self.parts)
        if enough_held is not None:
            folds.reverse()
            held = np.cumsum([partition.count(fold.held) for fold in folds])
            needed = int(held.searchsorted(enough_held)) + 1
            folds = folds[: min(needed, partition.most_folds)]
        return [self.split(fold) for fold in folds]

    # Reading.

    def batches(self, indices: Sequence[int] | None = None) -> Iterator[Batch]:
        """In pieces whose examples are of bounded size."""
        width = max(len(self.encoding.terms), len(self.terms))
        for index, places in self.source.selections(self.parts, indices):
            batch = self.source.batch(index)
            is_whole = len(places) == len(batch)
            for piece in row_slices(len(places), width, PIECE_CELLS):
                yield batch.take(piece if is_whole else places[piece])

    def tasks(self) -> list[range]:
        """The indices of the source's batches, in a few runs that can be read side by side."""
        indices = self.source.batch_indices
        step = divided_up(len(indices), MAX_TASKS)
        return [indices[start : start + step] for start in range(0, len(indices), step)]

    def encoded(self, batch: Batch) -> Examples:
        """With the inputs that a fitted pipeline takes, which are not yet prepared."""
        inputs = self.encoding.encode(batch.features, complete=not self.source.encoder.has_gaps)
        return Examples(inputs, self.target_of(batch), batch.weight, batch.offset)

    def target_of(self, batch: Batch) -> Floats:
        target = batch.actual
        for scale in (self.source.target_scale, *self.target_scales):
            target = scale.forward(target)
        return target

    def examples_of(self, batch: Batch) -> Examples:
        encoded = self.encoded(batch)
        return encoded.with_inputs(self.preparation.apply(encoded.inputs))

    def examples(self) -> Iterator[Examples]:
        """Every row, in pieces of bounded size."""
        return map(self.examples_of, self.batches())

    def sample_batch(self, limit: int) -> Batch:
        """At most `limit` rows, chosen by the seed."""
        return self.source.sample(self.parts, limit)

    def sample(self, limit: int) -> Examples:
        return self.examples_of(self.sample_batch(limit))

    def total_weight(self) -> float:
        if self.source.target.weight_column is None:
            return len(self)
        return sum(float(batch.weight.sum()) for batch in self.batches())

    def error_of(self, predictor: Pipeline) -> float:
        """The objective's mean error on these rows."""
        total = 0.0
        weight = 0.0
        for examples in map(self.encoded, self.batches()):
            total += examples.errors(self.objective, predictor.apply(examples.inputs)).sum()
            weight += examples.total_weight
        return float(total / weight)
