"""Checks rows against what a model was trained for, and gathers the warnings."""

from typing import Literal

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.engine.data.encoding import Encoding, split_columns
from app.engine.data.inputs import CategoryInput, DateInput, Input, NumberInput, as_labels
from app.engine.data.table import Block, Labels
from app.errors import InvalidInput, Notice

Unknown = Literal["refuse", "average"]

# These keep a warning or a refusal short, whatever a request holds.
LISTED_ROWS = 20
LISTED_LEVELS = 10
SHOWN_LEVEL_CHARACTERS = 40
SHOWN_VALUE_CHARACTERS = 100


class Domain:
    """The training ranges as vectors, so that ordinary numbers pass in one comparison."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        numeric = [feature for feature in encoding.inputs if feature.column.is_numeric]
        ranges = [_training_range(feature) for feature in numeric]
        # Each in the shape of one row, which NumPy then compares without broadcasting.
        self._low = np.array([[low for low, _ in ranges]])
        self._high = np.array([[high for _, high in ranges]])
        self.has_categories = any(isinstance(f, CategoryInput) for f in encoding.inputs)

    def ordinary(self, numbers: Floats) -> Mask:
        """Which cells are present and inside their range."""
        inside: Mask = (numbers >= self._low) & (numbers <= self._high)
        return inside


def _training_range(feature: Input) -> tuple[float, float]:
    if isinstance(feature, CategoryInput):  # number codes are checked as labels instead
        return -np.inf, np.inf
    return feature.low, feature.high


class Screen:
    """The findings of one request, over all of its blocks."""

    def __init__(self, domain: Domain, unknown: Unknown) -> None:
        self._domain = domain
        self._unknown = unknown
        # By code and column: the message, and the rows of each block that had this finding.
        self._found: dict[tuple[str, str], tuple[str, list[Integers]]] = {}
        self.offset = 0
        """The number of the current block's first row."""

    def findings(self) -> tuple[list[Notice], list[Integers]]:
        """The warnings, and for each of them every row that it concerns."""
        notices = []
        warned_rows = []
        for (code, column), (message, rows_by_block) in self._found.items():
            rows = np.concatenate(rows_by_block)
            warned_rows.append(rows)
            listed = rows[:LISTED_ROWS].tolist()
            notices.append(
                Notice(code=code, column=column, count=len(rows), rows=listed, message=message)
            )
        return notices, warned_rows

    def check(self, block: Block, counted: Mask | None = None) -> bool:
        """Refuse or note what is unusual in the `counted` rows. True if no number is unusual."""
        domain = self._domain
        ordinary = domain.ordinary(block.numbers)
        all_ordinary = np.count_nonzero(ordinary) == ordinary.size
        if all_ordinary and not domain.has_categories:
            return True
        # One flag for each numeric column, in order; none where no number needs a look.
        unusual_columns = iter(() if all_ordinary else np.any(~ordinary, axis=0))
        cells_by_column = split_columns(block, domain.encoding.columns)
        for feature, cells in zip(domain.encoding.inputs, cells_by_column, strict=True):
            is_unusual = next(unusual_columns, False) if feature.column.is_numeric else False
            if isinstance(feature, CategoryInput):
                self._check_labels(feature, as_labels(cells), counted)
            elif is_unusual and not isinstance(cells, Labels):
                self._check_numbers(feature, cells, counted)
        return bool(all_ordinary)

    def note(self, code: str, column: str, rows: Integers, message: str) -> None:
        """Add rows of the current block to a warning, which keeps the first message given."""
        _, rows_by_block = self._found.setdefault((code, column), (message, []))
        rows_by_block.append(rows + self.offset)

    def _check_numbers(
        self, feature: NumberInput | DateInput, values: Floats, counted: Mask | None
    ) -> None:
        gaps = _counted_rows(np.isnan(values), counted)
        if len(gaps):
            self._check_gaps(feature, gaps, f"the training mean, {feature.show(feature.mean)}")
        outside = _counted_rows((values < feature.low) | (values > feature.high), counted)
        if len(outside):
            name = feature.column.name
            first = outside[0]
            message = (
                f"{name!r} is {feature.show(values[first])} in row {self.offset + first}, "
                f"outside the training range of {feature.show(feature.low)} to "
                f"{feature.show(feature.high)}; check its units."
            )
            self.note("extrapolation", name, outside, message)

    def _check_labels(self, feature: CategoryInput, labels: Labels, counted: Mask | None) -> None:
        gaps = _counted_rows(labels.codes < 0, counted)
        if len(gaps):
            learned = "the level learned from training's gaps"
            self._check_gaps(feature, gaps, learned if feature.gaps else "the training average")
        code_is_unseen = [feature.slot_of(value) is None for value in labels.values]
        if not any(code_is_unseen):
            return
        code_is_unseen.append(False)  # where a gap's code, −1, finds it
        unseen = _counted_rows(np.array(code_is_unseen)[labels.codes], counted)
        if len(unseen):
            first_value = labels.values[labels.codes[unseen[0]]]
            self._check_unseen(feature, unseen, first_value)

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
        shown = value[:SHOWN_VALUE_CHARACTERS]
        finding = f"Training never saw {name!r} = {shown!r} (row {self.offset + rows[0]})"
        if not feature.pooled and self._unknown == "refuse":
            raise InvalidInput(
                "unseen_category",
                f"{finding}; send one of {_listed_levels(feature)}, "
                "or add unknown=average to use the training average.",
            )
        filling = "the pooled level of rare values" if feature.pooled else "the training average"
        self.note("unseen_category", name, rows, f"{finding}; such rows take {filling}.")


def _listed_levels(feature: CategoryInput) -> str:
    listed = [repr(level[:SHOWN_LEVEL_CHARACTERS]) for level in feature.levels[:LISTED_LEVELS]]
    if len(feature.levels) > LISTED_LEVELS:
        listed.append("…")
    return ", ".join(listed)


def _counted_rows(found: Mask, counted: Mask | None) -> Integers:
    if counted is not None:
        found = found & counted
    return found.nonzero()[0]
