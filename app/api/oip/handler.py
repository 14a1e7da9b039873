"""One inference request: tensors to rows, the shared predict path, and predictions to tensors."""

from dataclasses import dataclass
from typing import Any

import orjson
from pydantic import ValidationError

from app.api.http.documents import parse_json
from app.api.http.limits import check_rows
from app.api.http.problems import invalid_request
from app.api.oip.messages import InferenceRequest, RequestedOutput, RequestParameters
from app.api.oip.tensors import to_matrix
from app.api.predict.reply import JSON, Reply
from app.api.predict.responses import json_numbers
from app.engine.base import Floats
from app.engine.model.model import Model
from app.engine.model.serving import Predictions, predict
from app.errors import InvalidInput
from app.settings import Settings
from app.tables.rows.reader import RowReader

JSON_SIZE_HEADER = b"inference-header-content-length"
MODEL_VERSION = "1"
"""A model never changes, so it has one version."""

_BINARY = (b"content-type", b"application/octet-stream")
_DEFAULTS = RequestParameters()


@dataclass(slots=True)
class InferHandler:
    """It holds no reader, so that it can be pickled for a helper process."""

    model_name: str
    """The ID or alias that the request gave."""
    model_id: str
    model: Model
    settings: Settings

    def on_content(self, content: bytes, json_size: int) -> Reply:
        request = parse_request(content[:json_size])
        binary = memoryview(content)[json_size:]
        return self.on_request(request, binary, RowReader(self.model.columns))

    def on_request(self, request: InferenceRequest, binary: memoryview, reader: RowReader) -> Reply:
        check_rows(request.row_count, self.settings)
        block = reader.read_matrix(to_matrix(request.inputs, binary, reader.columns))
        parameters = request.parameters or _DEFAULTS
        result = predict(
            self.model, [block], unknown=parameters.unknown, interval=parameters.interval
        )
        return self._reply(request, result)

    def _reply(self, request: InferenceRequest, result: Predictions) -> Reply:
        outputs, binaries = _outputs(request, result)
        document: dict[str, Any] = {"model_name": self.model_name, "model_version": MODEL_VERSION}
        if request.id is not None:
            document["id"] = request.id
        document["parameters"] = self._parameters(result)
        document["outputs"] = outputs
        opening = orjson.dumps(document)
        if not binaries:
            return Reply.of(result, opening, JSON)
        headers = (_BINARY, (JSON_SIZE_HEADER, b"%d" % len(opening)))
        return Reply.of(result, b"".join([opening, *binaries]), headers)

    def _parameters(self, result: Predictions) -> dict[str, str]:
        """The protocol allows no list here, so the warnings are JSON in a string."""
        parameters = {"model": self.model_id}
        if result.warnings:
            warnings = [notice.model_dump() for notice in result.warnings]
            parameters["warnings"] = orjson.dumps(warnings).decode()
        if result.interval_method:
            parameters["interval_method"] = result.interval_method
        return parameters


def parse_request(content: bytes) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate(parse_json(content))
    except ValidationError as error:
        raise invalid_request(error) from None


def _outputs(
    request: InferenceRequest, result: Predictions
) -> tuple[list[dict[str, Any]], list[bytes]]:
    """The output tensors, and the data of those that follow the JSON in binary."""
    offered = {"prediction": result.predictions}
    if result.lower is not None and result.upper is not None:
        offered |= {"lower": result.lower, "upper": result.upper}
    by_default = (request.parameters or _DEFAULTS).binary_data_output
    wanted = dict.fromkeys(offered, by_default)
    if request.outputs:
        wanted = {output.name: _is_binary(output, by_default) for output in request.outputs}

    tensors = []
    binaries = []
    for name, is_binary in wanted.items():
        if name not in offered:
            raise InvalidInput(
                "invalid_request", f"The output {name!r} needs the parameter interval, such as 0.9."
            )
        tensors.append(_tensor(name, offered[name], is_binary=is_binary))
        if is_binary:
            binaries.append(offered[name].astype("<f8", copy=False).tobytes())
    return tensors, binaries


def _is_binary(output: RequestedOutput, by_default: bool) -> bool:
    if output.parameters is None or output.parameters.binary_data is None:
        return by_default
    return output.parameters.binary_data


def _tensor(name: str, values: Floats, *, is_binary: bool) -> dict[str, Any]:
    described = {"name": name, "datatype": "FP64", "shape": [len(values)]}
    if is_binary:
        return described | {"parameters": {"binary_data_size": 8 * len(values)}}
    return described | {"data": json_numbers(values)}
