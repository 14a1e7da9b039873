"""JSON numbers to arrays, without Python visiting each cell."""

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
_FLOATS_AND_GAPS = list[float | None]
_NOT_CONVERTED = (msgspec.ValidationError, OverflowError, SystemError)
"""The last two come of an integer that is too large for a float."""


class MatrixDecoder:
    """Parses and checks `{"rows": [[…], …]}` in one step, where it holds nothing but numbers."""

    def __init__(self, width: int) -> None:
        row: Any = GenericAlias(tuple, (float,) * width)
        body = msgspec.defstruct("Lists", [("rows", list[row])], forbid_unknown_fields=True)
        self._decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(body)

    def decode(self, content: bytes) -> Floats | None:
        """None for any other body."""
        try:
            rows = self._decoder.decode(content).rows
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None
        return _matrix(rows) if rows else None


def to_floats(cells: list[Any]) -> Floats | None:
    """With NaN for null. None if any cell is infinite, or is no number, as a boolean is not."""
    try:
        floats = msgspec.convert(cells, _FLOATS)
    except _NOT_CONVERTED:
        return _with_gaps(cells)
    if len(floats) > FEW_CELLS:
        return unless_infinite(_matrix([floats])[0])
    values = np.array(floats)
    return values if math.isfinite(sum(floats)) else unless_infinite(values)


def _with_gaps(cells: list[Any]) -> Floats | None:
    if None not in cells:
        return None
    try:
        return unless_infinite(np.array(msgspec.convert(cells, _FLOATS_AND_GAPS), dtype=float))
    except _NOT_CONVERTED:
        return None


def unless_infinite(values: Floats) -> Floats | None:
    return None if np.count_nonzero(np.isinf(values)) else values


def _matrix(rows: Sequence[Sequence[float]]) -> Floats:
    """By way of MessagePack, whose evenly spaced floats NumPy copies faster than Python's."""
    count = len(rows)
    width = len(rows[0])
    if count * width <= FEW_CELLS:
        return np.array(rows)
    packed = msgspec.msgpack.encode(rows)
    row_bytes = len(msgspec.msgpack.encode(rows[0])) if count > 1 else 0
    # Counted from the end, since the lists' own headers vary in length.
    first_tag = len(packed) - (count - 1) * row_bytes - width * _PACKED_FLOAT
    strides = (row_bytes, _PACKED_FLOAT)
    return np.ndarray((count, width), ">f8", packed, first_tag + 1, strides).astype(np.float64)
