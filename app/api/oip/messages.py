"""The messages of the Open Inference Protocol."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from app.api.predict.requests import AnswerOptions
from app.engine.base import Spec

Datatype = Literal[
    "BOOL", "BYTES", "BF16", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip
OutputName = Literal["prediction", "lower", "upper"]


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


class RequestedOutput(Spec):
    name: OutputName
    parameters: OutputParameters | None = None


class InferenceRequest(Spec):
    """One tensor of shape [rows, features], or one tensor for each feature under its name."""

    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = Field(None, max_length=3)

    @property
    def row_count(self) -> int:
        return max(tensor.shape[0] for tensor in self.inputs)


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


class InferenceError(BaseModel):
    error: str


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
