"""The JSON Schema of the rows that a model takes."""

import math
from typing import Any

import numpy as np
from fastapi import APIRouter

from app.api.documentation import ModelReference
from app.api.service import Shared
from app.engine.base import Floats
from app.engine.encoding import split_columns
from app.engine.inputs import DAY, CategoryInput, DateInput, Input, NumberInput, as_labels
from app.engine.model import Model
from app.engine.table import Labels

router = APIRouter(tags=["predictions"])

EXAMPLE_ROWS = 3


@router.get("/models/{id}/schema", summary="Read the JSON Schema of one row")
def get_row_schema(id: ModelReference, service: Shared) -> dict[str, Any]:
    """Its `examples` can be sent as they are."""
    return row_schema(service.cache.load(id).model)


def row_schema(model: Model) -> dict[str, Any]:
    names = [column.name for column in model.columns]
    rows = _example_rows(model)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A row to predict {model.target.name} from",
        "type": "object",
        "properties": {
            feature.column.name: _property(feature, [row[at] for row in rows])
            for at, feature in enumerate(model.encoding.inputs)
        },
        "required": names,
        "examples": [dict(zip(names, row, strict=True)) for row in rows],
    }


def _property(feature: Input, examples: list[Any]) -> dict[str, Any]:
    kind = "number" if feature.column.type == "number" else "string"
    schema: dict[str, Any] = {"type": [kind, "null"] if feature.gaps else kind}
    if isinstance(feature, CategoryInput):
        levels = [_level(feature, level) for level in feature.levels or feature.pooled[:1]]
        # With a pooled level, any value is accepted.
        closed = {} if feature.pooled else {"enum": levels + [None] * feature.gaps}
        return schema | closed | {"examples": levels}
    if isinstance(feature, DateInput):
        schema["format"] = "date-time" if _has_times(feature) else "date"
    low, high = _measure(feature, feature.low), _measure(feature, feature.high)
    # Not minimum and maximum: a value outside the range is answered, with a warning.
    description = f"From {feature.show(feature.low)} to {feature.show(feature.high)} in training."
    return schema | {"description": description, "x-range": [low, high], "examples": examples}


def _example_rows(model: Model) -> list[tuple[Any, ...]]:
    """Rows that the model keeps, with a typical value in place of any that training lacked."""
    block = model.sample.features.take(slice(EXAMPLE_ROWS))
    columns = map(_examples, model.encoding.inputs, split_columns(block, model.columns))
    return list(zip(*columns, strict=True))


def _examples(feature: Input, cells: Floats | Labels) -> list[Any]:
    if not isinstance(feature, CategoryInput):
        values = np.clip(
            np.nan_to_num(np.asarray(cells), nan=feature.mean), feature.low, feature.high
        )
        return [_measure(feature, value) for value in values.tolist()]
    labels, known = as_labels(cells), feature.levels or feature.pooled
    texts = [labels.values[code] if code >= 0 else None for code in labels.codes.tolist()]
    return [_level(feature, text if text in known else known[0]) for text in texts]


def _level(feature: CategoryInput, level: str) -> str | float:
    return _plain(float(level)) if feature.column.is_numeric else level


def _measure(feature: NumberInput | DateInput, value: float) -> str | float:
    if isinstance(feature, NumberInput):
        return _plain(value)
    moment = np.datetime64(math.floor(value), "s")
    return f"{moment}Z" if _has_times(feature) else str(moment.astype("datetime64[D]"))


def _plain(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _has_times(feature: DateInput) -> bool:
    return bool(feature.low % DAY or feature.high % DAY or "day" in feature.cycles)
