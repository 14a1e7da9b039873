"""The two kinds of value that the engine is made of: what users ask for, and what is learned."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    SerializationInfo,
    ValidationInfo,
)
from pydantic_core import core_schema

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Spec(BaseModel):
    """Options. One class is at once the request, the OpenAPI schema and the stored record."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def replace(self, **options: object) -> Self:
        return self.model_copy(update=options)


def default_kind(kind: str) -> BeforeValidator:
    """Lets a request leave out the `kind` of a union's usual member."""
    return BeforeValidator(lambda v: {"kind": kind, **v} if isinstance(v, dict) else v)


def _array_or_name(value: object, info: ValidationInfo) -> NDArray[Any]:
    if isinstance(value, str) and info.context is not None:
        value = info.context.get(value)
    if not isinstance(value, np.ndarray):
        raise ValueError("expected an array")
    return value


def _name_array(array: NDArray[Any], info: SerializationInfo) -> object:
    if info.context is None:
        return array.tolist()
    # By identity, because Pydantic may serialise a member of a union more than once.
    named = (name for name, other in info.context.items() if other is array)
    name = next(named, f"array{len(info.context)}")
    info.context[name] = array
    return name


Array = Annotated[
    NDArray[Any],
    GetPydanticSchema(
        lambda _type, _handler: core_schema.with_info_plain_validator_function(
            _array_or_name,
            serialization=core_schema.plain_serializer_function_ser_schema(
                _name_array, info_arg=True
            ),
        )
    ),
]


class Learned(BaseModel):
    """A result of training. Its fields are the stored format: plain JSON and named arrays."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    def __getstate__(self) -> dict[Any, Any]:
        """The fields alone, since another thread may be adding a cached property meanwhile."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return super().__getstate__() | {"__dict__": fields}

    def to_parts(self) -> tuple[str, dict[str, NDArray[Any]]]:
        arrays: dict[str, NDArray[Any]] = {}
        return self.model_dump_json(context=arrays), arrays

    @classmethod
    def from_parts(cls, document: str | bytes, arrays: dict[str, NDArray[Any]]) -> Self:
        return cls.model_validate_json(document, context=arrays)
