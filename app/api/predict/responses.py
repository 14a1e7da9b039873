"""Predictions as JSON and as CSV.

Both are written a slice of rows at a time: an encoder holds the GIL for as long as one call lasts.
"""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel, ConfigDict

from app.engine.base import Floats
from app.engine.data.table import ColumnSchema
from app.engine.model.intervals import Method
from app.engine.model.serving import Predictions, Score
from app.errors import Notice

SLICE_CELLS = 10_000
"""How much one call of an encoder writes, and so how long other threads wait for it."""
FEW_NUMBERS = 32
"""Up to this many are written sooner as a list than as an array."""

# A spreadsheet that splits at semicolons or tabs starts a cell after each of them too. The search
# past spaces is bounded to keep it linear, so a longer run of them counts as a formula.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[ "]{0,64}[-+=@－＋＝＠]| {65})""")
_NUMBER = re.compile(r"[-+]?[0-9.,]+([eE][-+]?[0-9]+)?")

Texts = Sequence[str | None]


class PredictAnswer(BaseModel):
    """Each list has one entry for each row, in order."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    model: str
    """The ID of the model that answered."""
    predictions: list[float]
    warnings: list[Notice]
    lower: list[float] | None = None
    upper: list[float] | None = None
    interval_method: Method | None = None
    baseline: float | None = None
    contributions: list[dict[str, float]] | None = None
    """By feature. With the baseline they add up to the prediction."""
    kept: dict[str, list[str | None]] | None = None
    """The cells of the columns named in `keep`, as text."""


class ScoreAnswer(Score):
    model: str


@dataclass(slots=True)
class PredictionWriter:
    model_id: str
    features: Sequence[ColumnSchema]
    result: Predictions
    kept: Mapping[str, Texts]

    def to_json(self) -> bytes:
        """A `PredictAnswer`, without the cost of building one."""
        result = self.result
        document: dict[str, object] = {
            "model": self.model_id,
            "predictions": json_numbers(result.predictions),
            "warnings": [notice.model_dump() for notice in result.warnings],
        }
        if result.lower is not None and result.upper is not None:
            document["lower"] = json_numbers(result.lower)
            document["upper"] = json_numbers(result.upper)
            document["interval_method"] = result.interval_method
        if result.contributions is not None:
            document["baseline"] = result.baseline
            document["contributions"] = self._json_contributions(result.contributions)
        if self.kept:
            document["kept"] = {name: _json_list(cells, list) for name, cells in self.kept.items()}
        return orjson.dumps(document)

    def to_csv(self) -> bytes:
        computed = self._computed_columns()
        kept = {
            f"{name} (input)" if name in computed else name: cells
            for name, cells in self.kept.items()
        }
        header = [defuse(name) for name in [*kept, *computed]]
        columns = [*kept.values(), *computed.values()]
        lines = [_csv_lines([header])]
        for rows in _slices(len(self.result.predictions), len(columns)):
            cells = [_csv_cells(column[rows]) for column in columns]
            lines.append(_csv_lines(zip(*cells, strict=True)))
        content = b"".join(lines)
        # Without the mark, Excel reads other letters in a legacy code page.
        return content if content.isascii() else BOM_UTF8 + content

    def _json_contributions(self, parts: Floats) -> orjson.Fragment:
        names = [feature.name for feature in self.features]

        def by_feature(rows: Floats) -> list[dict[str, float]]:
            return [dict(zip(names, row, strict=True)) for row in rows.tolist()]

        return _json_list(parts, by_feature, len(self.features))

    def _computed_columns(self) -> dict[str, Floats | Texts]:
        result = self.result
        columns: dict[str, Floats | Texts] = {"prediction": result.predictions}
        if result.lower is not None and result.upper is not None:
            columns |= {"lower": result.lower, "upper": result.upper}
        if result.contributions is not None:
            columns["baseline"] = np.full(len(result.predictions), result.baseline)
            by_feature = result.contributions.reshape(-1, len(self.features)).T
            for feature, parts in zip(self.features, by_feature, strict=True):
                columns[f"contribution_{feature.name}"] = parts
        if result.warnings:
            columns["warning"] = _warning_of_each_row(result)
        return columns


def defuse(cell: str | None) -> str | None:
    """With an apostrophe before whatever a spreadsheet would run as a formula."""
    if not cell or not _FORMULA_START.search(cell) or _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA_START.sub(r"\1'", cell)


def json_numbers(values: Floats) -> list[float] | orjson.Fragment:
    if len(values) <= FEW_NUMBERS:
        return list(values.tolist())
    return _json_list(values, np.ascontiguousarray)


def _json_list(rows: Any, convert: Callable[[Any], object], width: int = 1) -> orjson.Fragment:
    """The rows as a JSON list. `convert` makes a slice of them into what orjson can write."""
    if len(rows) * width <= SLICE_CELLS:
        return orjson.Fragment(_dump(convert(rows)))
    lists = (_dump(convert(rows[piece])) for piece in _slices(len(rows), width))
    entries = b",".join(written[1:-1] for written in lists)
    return orjson.Fragment(b"[%b]" % entries)


def _dump(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _slices(rows: int, width: int) -> Iterator[slice]:
    step = max(1, SLICE_CELLS // width)
    return (slice(start, start + step) for start in range(0, rows, step))


def _csv_cells(cells: Floats | Texts) -> Texts:
    if isinstance(cells, np.ndarray):  # several times faster than `repr`, and as exact
        return _dump(np.ascontiguousarray(cells))[1:-1].decode().split(",")
    return list(map(defuse, cells))


def _csv_lines(rows: Iterable[Texts]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _warning_of_each_row(result: Predictions) -> Texts:
    texts = [""] * len(result.predictions)
    for notice, rows in zip(result.warnings, result.warned_rows, strict=True):
        text = f"{notice.code}: {notice.column}"
        for row in rows.tolist():
            texts[row] = f"{texts[row]} | {text}" if texts[row] else text
    return texts
