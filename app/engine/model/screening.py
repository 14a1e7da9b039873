"""Checks rows against what a model was trained for, and gathers the warnings."""

from typing import Literal

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.engine.data.encoding import Encoding, split_columns
from app.engine.data.inputs import CategoryInput, DateInput, Input, NumberInput, as_labels
from app.engine.data.table import Block, Labels
from app.errors import InvalidInput, Notice

Unknown = Literal["refuse", "average"]

LISTED_ROWS = 20


class Domain:
    """The training ranges as vectors, so that ordinary numbers pass in one comparison."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        numeric = [feature for feature in encoding.inputs if feature.column.is_numeric]
        ranges = [
            (-np.inf, np.inf) if isinstance(feature, CategoryInput) else (feature.low, feature.high)
            for feature in numeric
        ]
        # Each in the shape of one row, which NumPy then compares without broadcasting.
        self._low, self._high = np.array(ranges).reshape(1, -1, 2).transpose(2, 0, 1).copy()
        self.has_categories = any(isinstance(f, CategoryInput) for f in encoding.inputs)

    def ordinary(self, numbers: Floats) -> Mask:
        """Which cells are present and inside their range."""
        inside: Mask = (numbers >= self._low) & (numbers <= self._high)
        return inside


class Screen:
    """The findings of one request, over all of its blocks."""

    def __init__(self, domain: Domain, unknown: Unknown) -> None:
        self._domain = domain
        self._unknown = unknown
        self._found: dict[tuple[str, str], tuple[str, list[Integers]]] = {}
        self.offset = 0
        """The number of the current block's first row."""

    def findings(self) -> tuple[list[Notice], list[Integers]]:
        """The warnings, and for each of them every row that it concerns."""
        notices = []
        warned_rows = []
        for (code, column), (message, pieces) in self._found.items():
            warned_rows.append(rows := np.concatenate(pieces))
            listed = rows[:LISTED_ROWS].tolist()
            notices.append(
                Notice(code=code, column=column, count=len(rows), rows=listed, message=message)
            )
        return notices, warned_rows

    def check(self, block: Block, counted: Mask | None = None) -> bool:
        """Refuse or note what is unusual in the `counted` rows. True if no number has a gap."""
        domain = self._domain
        ordinary = domain.ordinary(block.numbers)
        complete = np.count_nonzero(ordinary) == ordinary.size
        if complete and not domain.has_categories:
            return True
        unusual = iter(() if complete else np.any(~ordinary, axis=0))
        inputs = domain.encoding.inputs
        columns = domain.encoding.columns
        for feature, cells in zip(inputs, split_columns(block, columns), strict=True):
            needs_look = feature.column.is_numeric and next(unusual, False)
            if isinstance(feature, CategoryInput):
                self._check_labels(feature, as_labels(cells), counted)
            elif needs_look and not isinstance(cells, Labels):
                self._check_numbers(feature, cells, counted)
        return bool(complete)

    def note(self, code: str, column: str, rows: Integers, message: str) -> None:
        """Of the blocks with one finding, the first words it."""
        self._found.setdefault((code, column), (message, []))[1].append(rows + self.offset)

    def _check_numbers(
        self, feature: NumberInput | DateInput, values: Floats, counted: Mask | None
    ) -> None:
        name = feature.column.name
        if len(gaps := _places(np.isnan(values), counted)):
            self._check_gaps(feature, gaps, f"the training mean, {feature.show(feature.mean)}")
        if len(outside := _places((values < feature.low) | (values > feature.high), counted)):
            message = (
                f"{name!r} is {feature.show(values[outside[0]])} in row {self.offset + outside[0]}"
                f", outside the training range of {feature.show(feature.low)} to "
                f"{feature.show(feature.high)}; check its units."
            )
            self.note("extrapolation", name, outside, message)

    def _check_labels(self, feature: CategoryInput, labels: Labels, counted: Mask | None) -> None:
        if len(gaps := _places(labels.codes < 0, counted)):
            learned = "the level learned from training's gaps"
            self._check_gaps(feature, gaps, learned if feature.gaps else "the training average")
        unseen = [feature.slot_of(value) is None for value in labels.values]
        if any(unseen) and len(rows := _places(np.array([*unseen, False])[labels.codes], counted)):
            self._check_unseen(feature, rows, labels.values[labels.codes[rows[0]]])

    def _check_gaps(self, feature: Input, rows: Integers, filling: str) -> None:
        name = feature.column.name
        if not feature.gaps and self._unknown == "refuse":
            raise InvalidInput(
                "missing_value",
                f"Row {self.offset + rows[0]} (from 0) has no {name!r}, which was never missing "
                "in training; fill it in, or add unknown=average to use the training average.",
            )
        self.note("imputed", name, rows, f"Where {name!r} is missing, it takes {filling}.")

    def _check_unseen(self, feature: CategoryInput, rows: Integers, value: str) -> None:
        name = feature.column.name
        finding = f"Training never saw {name!r} = {value[:100]!r} (row {self.offset + rows[0]})"
        if not feature.pooled and self._unknown == "refuse":
            known = ", ".join(repr(level[:40]) for level in feature.levels[:10])
            raise InvalidInput(
                "unseen_category",
                f"{finding}; send one of {known}{', …' if len(feature.levels) > 10 else ''}, "
                "or add unknown=average to use the training average.",
            )
        filling = "the pooled level of rare values" if feature.pooled else "the training average"
        self.note("unseen_category", name, rows, f"{finding}; such rows take {filling}.")


def _places(found: Mask, counted: Mask | None) -> Integers:
    return (found if counted is None else found & counted).nonzero()[0]
