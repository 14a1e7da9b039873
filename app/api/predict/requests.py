"""What a request to predict or score may say: its query, and the keys of a JSON body."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, Self
from urllib.parse import parse_qs

from pydantic import Field, ValidationError, field_validator

from app.api.http.problems import invalid_request
from app.engine.base import Spec
from app.engine.data.table import ColumnSchema, loosely
from app.engine.model.screening import Unknown
from app.errors import InvalidInput
from app.tables.options import ReadOptions

Cell = float | str | bool | None
_REPEATABLE = ("keep", "missing", "labels")
"""Of any other option that a query repeats, the last value counts."""


class AnswerOptions(Spec):
    unknown: Unknown = "refuse"
    """`average` answers for gaps and categories that training never saw, with a warning."""
    interval: float | None = Field(None, gt=0, lt=1)
    """The level of a prediction interval, such as 0.9."""


class FileOptions(ReadOptions):
    @cached_property
    def for_reading(self) -> dict[str, Any]:
        """The options that concern a file. Clients such as /docs spell out defaults too."""
        return self.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True)

    @cached_property
    def has_other_encoding(self) -> bool:
        """Whether the body is said not to be UTF-8, so that even JSON is read as a file."""
        return "encoding" in self.for_reading


class ScoreOptions(FileOptions, AnswerOptions):
    @classmethod
    @lru_cache(maxsize=256)
    def from_query(cls, query: bytes) -> Self:
        given = parse_qs(query.decode(errors="replace"), keep_blank_values=True)
        fields = {key: sent if key in _REPEATABLE else sent[-1] for key, sent in given.items()}
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise invalid_request(error) from None


class PredictOptions(ScoreOptions):
    explain: bool = False
    """Adds what each feature contributes to each prediction."""
    keep: list[str] = Field([], max_length=1000)
    """Columns to copy into the answer, such as a key."""

    @field_validator("keep")
    @classmethod
    def _each_once(cls, names: list[str]) -> list[str]:
        """Or the spellings of one name could make an answer many times its request's size."""
        if len(set(map(loosely, names))) < len(set(names)):
            raise ValueError("two names differ only in case or spaces; keep one of them")
        return list(dict.fromkeys(names))

    @cached_property
    def kept_columns(self) -> tuple[ColumnSchema, ...]:
        return tuple(ColumnSchema(name=name, type="text") for name in self.keep)


class RowsRequest(Spec):
    """One of `rows` and `dataset`."""

    rows: list[dict[str, Cell] | list[Cell]] | None = None
    """Objects by column name, or lists in the order of `features` (to score, the target last)."""
    dataset: str | None = None
    """The ID of an uploaded dataset."""


_KEYS = frozenset(RowsRequest.model_fields)


def rows_or_dataset(document: Any, columns: Sequence[ColumnSchema]) -> list[Any] | str:
    """The rows in a JSON body, or the ID of the dataset that it names.

    Checked by hand, since validating a `RowsRequest` would visit every cell once more.
    """
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        rows = document.get("rows")
        dataset = document.get("dataset")
        if document.keys() <= _KEYS:
            if isinstance(rows, list) and dataset is None:
                return rows
            if isinstance(dataset, str) and rows is None:
                return dataset
        if _is_one_row(document, columns):
            return [document]
    raise _refusal(document)


def _is_one_row(document: dict[str, Any], columns: Sequence[ColumnSchema]) -> bool:
    """As a JSON Lines file of one line is."""
    if isinstance(document.get("rows"), list):
        return False
    names = {loosely(column.name) for column in columns} - _KEYS
    return any(loosely(key) in names for key in document)


def _refusal(document: object) -> InvalidInput:
    remedy = """Send {"rows": [a list of objects or lists]} or {"dataset": "ID"}"""
    keys = list(document) if isinstance(document, dict) else []
    for key in keys:
        if key in PredictOptions.model_fields:
            return InvalidInput("invalid_request", f"{key!r} goes in the query, as in ?{key}=…")
        if key not in _KEYS:
            return InvalidInput("invalid_request", f"{key!r:.80} is not a known key. {remedy}.")
    return InvalidInput("invalid_request", f"{remedy}, and only one of them.")
