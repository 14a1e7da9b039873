"""Vectors of one repeated value, which take no memory and no time. Most weights and offsets are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.engine.base import Floats, Integers


def repeated(value: float, count: int) -> Floats:
    """Read-only."""
    return np.ndarray(count, np.float64, np.float64(value).tobytes(), strides=(0,))


def is_all(vector: Floats, value: float) -> bool:
    to_check = vector[:1] if _is_repeated(vector) else vector
    return bool((to_check == value).all())


def take(vector: NDArray[Any], rows: Integers | slice) -> NDArray[Any]:
    """`vector[rows]`."""
    if isinstance(rows, slice) or not _is_repeated(vector):
        return vector[rows]
    return repeated(vector[0], len(rows))


def _is_repeated(vector: NDArray[Any]) -> bool:
    return len(vector) > 1 and vector.strides == (0,)
