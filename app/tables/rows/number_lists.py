"""JSON numbers to arrays, on paths where Python visits no cell."""

import math
from collections.abc import Sequence
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np

from app.engine.base import Floats

FEW_CELLS = 64
"""Up to here a call costs more than its cells do."""
_PACKED_FLOAT = 9
"""MessagePack writes a float as a tag and eight bytes, highest first."""
_FLOATS = list[float]


class MatrixDecoder:
    """Parses and checks `{"rows": [[…], …]}` in one step, where it holds nothing but numbers."""

    def __init__(self, width: int) -> None:
        row: Any = GenericAlias(tuple, (float,) * width)
        body = msgspec.defstruct("Body", [("rows", list[row])], forbid_unknown_fields=True)
        self._decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(body)

    def decode(self, content: bytes) -> Floats | None:
        """None for any other body, which the general reader then reads or explains."""
        try:
            rows = self._decoder.decode(content).rows
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None
        return _matrix(rows) if rows else None


def finite_floats(cells: list[Any]) -> Floats | None:
    """None unless every cell is a finite number. Booleans are not numbers here."""
    try:
        floats = msgspec.convert(cells, _FLOATS)
    except (msgspec.ValidationError, OverflowError, SystemError):
        return None
    if len(floats) <= FEW_CELLS:
        return np.array(floats) if math.isfinite(sum(floats)) else None
    values: Floats = _matrix([floats])[0]
    return values if np.isfinite(values).all() else None


def _matrix(rows: Sequence[Sequence[float]]) -> Floats:
    """By way of MessagePack, whose evenly spaced floats NumPy copies faster than Python's."""
    shape = count, width = len(rows), len(rows[0])
    if count * width <= FEW_CELLS:
        return np.array(rows)
    packed = msgspec.msgpack.encode(rows)
    row_bytes = len(msgspec.msgpack.encode(rows[0])) if count > 1 else 0
    first = len(packed) - (count - 1) * row_bytes - width * _PACKED_FLOAT + 1
    return np.ndarray(shape, ">f8", packed, first, (row_bytes, _PACKED_FLOAT)).astype(np.float64)
