"""One inference request: tensors to rows, the shared predict path, and predictions to tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import ValidationError

from app.api.http.documents import parse_json
from app.api.http.limits import check_rows
from app.api.http.problems import invalid_request
from app.api.oip.tensors import InferenceRequest, RequestedOutput, RequestParameters
from app.api.predict.handlers import JSON, Reply, row_counts
from app.api.predict.responses import json_numbers
from app.engine.base import Floats
from app.engine.data.table import Block, ColumnSchema, match_name
from app.engine.model.model import Model
from app.engine.model.serving import Predictions, predict
from app.errors import InvalidInput
from app.settings import Settings
from app.tables.rows.matching import positions
from app.tables.rows.reader import RowReader

JSON_SIZE = b"inference-header-content-length"
# A model never changes, so it has one version.
VERSION = "1"

_DEFAULTS = RequestParameters()


@dataclass(slots=True)
class InferHandler:
    model_name: str
    model_id: str
    model: Model
    settings: Settings

    def on_content(self, content: bytes, json_size: int) -> Reply:
        return self.on_request(parse_request(content[:json_size]), memoryview(content)[json_size:])

    def on_request(
        self, request: InferenceRequest, binary: memoryview, reader: RowReader | None = None
    ) -> Reply:
        parameters = request.parameters or _DEFAULTS
        columns = self.model.columns
        check_rows(count_rows(request), self.settings)
        cells = _matrix(request.to_arrays(binary), columns)
        block = _read(cells, reader or RowReader(columns))
        result = predict(
            self.model, [block], unknown=parameters.unknown, interval=parameters.interval
        )
        return self._reply(request, result)

    def _reply(self, request: InferenceRequest, result: Predictions) -> Reply:
        outputs, binaries = _outputs(request, result)
        document = {
            "model_name": self.model_name,
            "model_version": VERSION,
            **({} if request.id is None else {"id": request.id}),
            "parameters": self._parameters(result),
            "outputs": outputs,
        }
        header = orjson.dumps(document)
        if not binaries:
            return Reply(header, JSON, *row_counts(result))
        headers = (b"content-type", b"application/octet-stream"), (JSON_SIZE, b"%d" % len(header))
        return Reply(b"".join([header, *binaries]), headers, *row_counts(result))

    def _parameters(self, result: Predictions) -> dict[str, str]:
        """The protocol allows no list here, so the warnings are JSON in a string."""
        parameters = {"model": self.model_id}
        if result.warnings:
            parameters["warnings"] = orjson.dumps(
                [w.model_dump() for w in result.warnings]
            ).decode()
        if result.interval_method:
            parameters["interval_method"] = result.interval_method
        return parameters


def parse_request(header: bytes) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate(parse_json(header))
    except ValidationError as error:
        raise invalid_request(error) from None


def count_rows(request: InferenceRequest) -> int:
    return max(tensor.shape[0] for tensor in request.inputs)


def _matrix(arrays: dict[str, NDArray[Any]], columns: Sequence[ColumnSchema]) -> NDArray[Any]:
    """Shape (rows, features)."""
    name, first = next(iter(arrays.items()))
    width = len(columns)
    if len(arrays) == 1 and first.shape[1:] == (width,):
        return first
    if len(arrays) == 1 and match_name(name, [column.name for column in columns]) is None:
        if first.ndim == 1 and width in (1, len(first)):
            return first.reshape(-1, width)
        raise InvalidInput(
            "invalid_tensor",
            f"The input {name!r:.80} has the shape {list(first.shape)}; send [rows, {width}], or "
            "one input for each feature that the model's metadata lists.",
        )
    named = list(arrays.items())
    return _side_by_side([named[at] for at in positions(columns, list(arrays), "The request")])


def _side_by_side(named: list[tuple[str, NDArray[Any]]]) -> NDArray[Any]:
    rows = len(named[0][1])
    for name, array in named:
        if array.shape not in ((rows,), (rows, 1)):
            raise InvalidInput(
                "invalid_tensor",
                f"The input {name!r:.80} has the shape {list(array.shape)}; every feature needs "
                f"[{rows}] or [{rows}, 1].",
            )
    # Promoting integers to floats would change a long code, and booleans to numbers a category.
    as_objects = any(array.dtype.kind != "f" for _, array in named)
    return np.column_stack([array.astype(object) if as_objects else array for _, array in named])


def _read(cells: NDArray[Any], reader: RowReader) -> Block:
    """Binary numbers stay as they are, where the reader would neither change nor refuse any."""
    if reader.takes_any_number and cells.dtype.kind in "fiu":
        numbers = cells.astype(np.float64)
        if not np.count_nonzero(np.isinf(numbers)):
            return Block(numbers)
    return reader.read(_as_rows(cells))


def _as_rows(cells: NDArray[Any]) -> list[Any]:
    """In a binary tensor NaN stands for a gap, as null does in JSON."""
    rows: list[Any] = np.where(cells != cells, None, cells.astype(object)).tolist()  # type: ignore[call-overload]
    return rows


def _outputs(
    request: InferenceRequest, result: Predictions
) -> tuple[list[dict[str, Any]], list[bytes]]:
    offered = {"prediction": result.predictions, "lower": result.lower, "upper": result.upper}
    wanted: dict[str, bool] = {
        output.name: _is_binary(request, output) for output in request.outputs or ()
    } or {name: _is_binary(request) for name, values in offered.items() if values is not None}
    tensors = []
    binaries = []
    for name, is_binary in wanted.items():
        if (values := offered[name]) is None:
            raise InvalidInput(
                "invalid_request", f"The output {name!r} needs the parameter interval, such as 0.9."
            )
        tensors.append(_tensor(name, values, is_binary=is_binary))
        if is_binary:
            binaries.append(values.astype("<f8", copy=False).tobytes())
    return tensors, binaries


def _is_binary(request: InferenceRequest, output: RequestedOutput | None = None) -> bool:
    if output and output.parameters and output.parameters.binary_data is not None:
        return output.parameters.binary_data
    return (request.parameters or _DEFAULTS).binary_data_output


def _tensor(name: str, values: Floats, *, is_binary: bool) -> dict[str, Any]:
    described = {"name": name, "datatype": "FP64", "shape": [len(values)]}
    if is_binary:
        return described | {"parameters": {"binary_data_size": 8 * len(values)}}
    return described | {"data": json_numbers(values)}
