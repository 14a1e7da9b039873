"""The JSON Schema of the rows that a model takes."""

import math
from typing import Any

import numpy as np

from app.engine.base import Floats
from app.engine.data.encoding import split_columns
from app.engine.data.inputs import DAY, CategoryInput, DateInput, Input, NumberInput
from app.engine.data.table import Labels
from app.engine.model.model import Model
from app.tables.values.cells import EXACT_INTEGERS
from app.tables.values.numbers import SHARES, may_be_fraction


def row_schema(model: Model) -> dict[str, Any]:
    names = [column.name for column in model.columns]
    inputs = model.encoding.inputs
    typical = list(map(_typical, inputs, split_columns(model.sample.features, model.columns)))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A row to predict {model.target.name} from",
        "type": "object",
        "properties": dict(zip(names, map(_property, inputs, typical), strict=True)),
        "required": names,
        "examples": [dict(zip(names, typical, strict=True))],
    }


def _property(feature: Input, typical: str | float) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _json_types(feature)}
    if isinstance(feature, CategoryInput):
        return schema | _levels(feature, typical)
    if isinstance(feature, DateInput):
        schema["format"] = "date-time" if _has_times(feature) else "date"
    low = _measure(feature, feature.low)
    high = _measure(feature, feature.high)
    # Not minimum and maximum: a value outside the range is answered, with a warning.
    description = f"From {feature.show(feature.low)} to {feature.show(feature.high)} in training."
    return schema | {"description": description, "x-range": [low, high], "examples": [typical]}


def _json_types(feature: Input) -> str | list[str]:
    types = ["number" if feature.column.type == "number" else "string"]
    if feature.column.unit in SHARES:
        types.append("string")
    if feature.gaps:
        types.append("null")
    return types if len(types) > 1 else types[0]


def _levels(feature: CategoryInput, typical: str | float) -> dict[str, Any]:
    levels = [_level(feature, level) for level in feature.levels]
    schema: dict[str, Any] = {}
    if not feature.pooled:  # With a pooled level, any value is accepted.
        schema["enum"] = [*levels, None] if feature.gaps else levels
    schema["examples"] = levels or [typical]
    return schema


def _typical(feature: Input, sample: Floats | Labels) -> str | float:
    """From the column as a whole, never from a row: the predict key may not read the data."""
    if isinstance(feature, CategoryInput):
        return _commonest(feature)
    if isinstance(feature, DateInput):
        return _measure(feature, feature.mean)
    rounded = round(feature.mean, _decimals(feature, np.asarray(sample)))
    in_range = min(max(rounded, feature.low), feature.high)
    return _with_share(feature, _plain(in_range))


def _decimals(feature: NumberInput, sample: Floats) -> int:
    """Enough for three figures of the column's range, but none if it holds whole numbers."""
    spread = feature.high - feature.low
    decimals = 2 - math.floor(math.log10(spread)) if 0 < spread < math.inf else 0
    has_fractions = np.nan_to_num(sample % 1).any()
    return decimals if has_fractions else min(decimals, 0)


def _commonest(feature: CategoryInput) -> str | float:
    if not feature.levels:  # Each pooled value is rare enough to be someone's own.
        return _level(feature, "0" if feature.column.is_numeric else "other")
    return _level(feature, feature.levels[np.argmax(feature.shares[: len(feature.levels)])])


def _level(feature: CategoryInput, level: str) -> str | float:
    return _with_share(feature, _plain(float(level))) if feature.column.is_numeric else level


def _with_share(feature: Input, number: float) -> str | float:
    """Without its sign, a percentage below 1 would be refused: it could be a fraction."""
    unit = feature.column.unit
    return f"{number}{unit}" if unit in SHARES and may_be_fraction(number) else number


def _measure(feature: NumberInput | DateInput, value: float) -> str | float:
    if isinstance(feature, NumberInput):
        return _plain(value)
    moment = np.datetime64(math.floor(value), "s")
    return f"{moment}Z" if _has_times(feature) else str(moment.astype("datetime64[D]"))


def _plain(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < EXACT_INTEGERS else number


def _has_times(feature: DateInput) -> bool:
    return bool(feature.low % DAY or feature.high % DAY or "day" in feature.cycles)
