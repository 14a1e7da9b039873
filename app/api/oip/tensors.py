"""A request's tensors as one matrix of raw cells, for the reader of rows."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.api.oip.messages import Datatype, InputTensor
from app.engine.data.table import ColumnSchema, match_name
from app.errors import InvalidInput
from app.tables.matching import positions

_TEXT_LENGTH = struct.Struct("<I")


def to_matrix(
    inputs: Sequence[InputTensor], binary: memoryview, columns: Sequence[ColumnSchema]
) -> NDArray[Any]:
    """Shape (rows, columns), from one tensor of them all or from one for each."""
    arrays = _to_arrays(inputs, binary)
    if len(arrays) == 1:
        [(name, array)] = arrays.items()
        if array.shape[1:] == (len(columns),):
            return array
        if match_name(name, [column.name for column in columns]) is None:
            return _from_flat(name, array, len(columns))
    named = list(arrays.items())
    return _side_by_side([named[at] for at in positions(columns, list(arrays), "The request")])


def _from_flat(name: str, array: NDArray[Any], width: int) -> NDArray[Any]:
    """One row, or the one column of a model that has no other."""
    if array.ndim == 1 and width in (1, len(array)):
        return array.reshape(-1, width)
    raise _invalid(
        name,
        f"has the shape {list(array.shape)}; send [rows, {width}], or one input for each feature "
        "that the model's metadata lists",
    )


def _side_by_side(named: list[tuple[str, NDArray[Any]]]) -> NDArray[Any]:
    arrays = [array for _, array in named]
    rows = len(arrays[0])
    for name, array in named:
        if array.shape not in ((rows,), (rows, 1)):
            needed = f"[{rows}] or [{rows}, 1]"
            raise _invalid(name, f"has the shape {list(array.shape)}; every feature needs {needed}")
    # Promoting integers to floats would change a long code, and booleans to numbers a category.
    if any(array.dtype.kind != "f" for array in arrays):
        arrays = [array.astype(object) for array in arrays]
    return np.column_stack(arrays)


def _to_arrays(inputs: Sequence[InputTensor], binary: memoryview) -> dict[str, NDArray[Any]]:
    stated = sum(tensor.binary_size or 0 for tensor in inputs)
    if stated != len(binary):
        raise InvalidInput(
            "invalid_tensor",
            f"The inputs state {stated:,} bytes of binary data, but {len(binary):,} follow "
            "the JSON; check binary_data_size and Inference-Header-Content-Length.",
        )
    arrays = {}
    start = 0
    for tensor in inputs:
        if tensor.name in arrays:
            raise InvalidInput("invalid_tensor", f"Two inputs are named {tensor.name!r:.80}.")
        end = start + (tensor.binary_size or 0)
        arrays[tensor.name] = _to_array(tensor, binary[start:end])
        start = end
    return arrays


def _to_array(tensor: InputTensor, binary: memoryview) -> NDArray[Any]:
    """Of numbers where they came in binary, else of the cells as they are."""
    is_binary = tensor.binary_size is not None
    if is_binary == (tensor.data is not None):
        raise _invalid(tensor.name, "needs either data or the parameter binary_data_size")
    try:
        cells = _decode(tensor.datatype, binary) if is_binary else np.array(tensor.data, object)
    except (ValueError, struct.error):
        fault = f"does not hold {tensor.datatype} values (text is UTF-8)"
        raise _invalid(tensor.name, fault) from None
    is_flat = cells.shape == (math.prod(tensor.shape),)
    if not is_flat and list(cells.shape) != tensor.shape:
        fault = f"has the shape {tensor.shape}, but its data has {list(cells.shape)}"
        raise _invalid(tensor.name, fault)
    return cells.reshape(tensor.shape)


def _decode(datatype: Datatype, binary: memoryview) -> NDArray[Any]:
    if datatype == "BYTES":
        return np.array(_decode_texts(binary), dtype=object)
    if datatype == "BF16":  # the upper half of an FP32
        return (np.frombuffer(binary, "<u2").astype(np.uint32) << 16).view(np.float32)
    numpy_name = datatype.lower().replace("fp", "float")
    return np.frombuffer(binary, np.dtype(numpy_name).newbyteorder("<"))


def _decode_texts(binary: memoryview) -> list[str]:
    """Each text follows its length in bytes."""
    texts = []
    end = 0
    while end < len(binary):
        [length] = _TEXT_LENGTH.unpack_from(binary, end)
        start = end + _TEXT_LENGTH.size
        end = start + length
        if end > len(binary):
            raise ValueError("a text runs past the end")
        texts.append(str(binary[start:end], "utf-8"))
    return texts


def _invalid(name: str, fault: str) -> InvalidInput:
    return InvalidInput("invalid_tensor", f"The input {name!r:.80} {fault}.")
