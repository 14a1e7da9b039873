"""The messages of the Open Inference Protocol, and its tensors as arrays."""

import math
import struct
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from app.api.predict.requests import AnswerOptions
from app.engine.base import Spec
from app.errors import InvalidInput

Datatype = Literal[
    "BOOL", "BYTES", "BF16", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip
OutputName = Literal["prediction", "lower", "upper"]

_LENGTH = struct.Struct("<I")


class _Parameters(BaseModel):
    """The protocol lets clients add parameters that are meant for other servers."""

    model_config = ConfigDict(frozen=True, extra="ignore")


class InputParameters(_Parameters):
    binary_data_size: NonNegativeInt | None = None


class OutputParameters(_Parameters):
    binary_data: bool | None = None


class RequestParameters(AnswerOptions, _Parameters):
    model_config = ConfigDict(extra="ignore")

    binary_data_output: bool = False


class InputTensor(Spec):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: list[Any] | None = None
    """Row after row, flat or nested. Left out where the tensor follows the JSON in binary."""

    @property
    def binary_size(self) -> int | None:
        return self.parameters.binary_data_size if self.parameters else None

    def to_array(self, binary: memoryview) -> NDArray[Any]:
        """Of numbers where they came in binary, else of the cells as they are."""
        if (self.data is None) == (self.binary_size is None):
            raise self._fault("needs either data or the parameter binary_data_size")
        try:
            is_binary = self.data is None
            cells = _decode(self.datatype, binary) if is_binary else np.array(self.data, object)
        except (ValueError, struct.error):
            raise self._fault(f"does not hold {self.datatype} values (text is UTF-8)") from None
        is_flat = cells.shape == (math.prod(self.shape),)
        if not is_flat and list(cells.shape) != self.shape:
            raise self._fault(f"has the shape {self.shape}, but its data has {list(cells.shape)}")
        return cells.reshape(self.shape)

    def _fault(self, what: str) -> InvalidInput:
        return InvalidInput("invalid_tensor", f"The input {self.name!r:.80} {what}.")


class RequestedOutput(Spec):
    name: OutputName
    parameters: OutputParameters | None = None


class InferenceRequest(Spec):
    """One tensor of shape [rows, features], or one tensor for each feature under its name."""

    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = Field(None, max_length=3)

    def to_arrays(self, binary: memoryview) -> dict[str, NDArray[Any]]:
        if (stated := sum(tensor.binary_size or 0 for tensor in self.inputs)) != len(binary):
            raise InvalidInput(
                "invalid_tensor",
                f"The inputs state {stated:,} bytes of binary data, but {len(binary):,} follow "
                "the JSON; check binary_data_size and Inference-Header-Content-Length.",
            )
        arrays = {}
        start = 0
        for tensor in self.inputs:
            if tensor.name in arrays:
                raise InvalidInput("invalid_tensor", f"Two inputs are named {tensor.name!r:.80}.")
            end = start + (tensor.binary_size or 0)
            arrays[tensor.name] = tensor.to_array(binary[start:end])
            start = end
        return arrays


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: InputParameters | None = None
    data: list[float] | None = None


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str]
    outputs: list[OutputTensor]


def _decode(datatype: Datatype, binary: memoryview) -> NDArray[Any]:
    if datatype == "BYTES":
        return np.array(_decode_texts(binary), dtype=object)
    if datatype == "BF16":  # the upper half of an FP32
        return (np.frombuffer(binary, "<u2").astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(
        binary, np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")
    )


def _decode_texts(binary: memoryview) -> list[str]:
    """Each text follows its length in bytes."""
    texts = []
    end = 0
    while end < len(binary):
        start = end + _LENGTH.size
        if (end := start + _LENGTH.unpack_from(binary, end)[0]) > len(binary):
            raise ValueError("a text runs past the end")
        texts.append(str(binary[start:end], "utf-8"))
    return texts
