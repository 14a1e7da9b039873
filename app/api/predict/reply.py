"""A finished answer, on its way from wherever it was computed to the client."""

from typing import NamedTuple, Self

import numpy as np
from starlette.responses import Response

from app.api.http.metrics import EXTRAPOLATED_ROWS, PREDICTED_ROWS
from app.engine.model.serving import Predictions

Headers = tuple[tuple[bytes, bytes], ...]
JSON: Headers = ((b"content-type", b"application/json"),)
CSV: Headers = ((b"content-type", b"text/csv; charset=utf-8"),)


class Reply(NamedTuple):
    """With its counts of rows, which a helper process cannot add to the server's metrics."""

    content: bytes
    headers: Headers = JSON
    predicted: int = 0
    extrapolated: int = 0

    @classmethod
    def of(cls, result: Predictions, content: bytes, headers: Headers) -> Self:
        extrapolated = _count_extrapolated(result) if result.warnings else 0
        return cls(content, headers, len(result.predictions), extrapolated)

    def respond(self) -> Response:
        PREDICTED_ROWS.inc(self.predicted)
        if self.extrapolated:
            EXTRAPOLATED_ROWS.inc(self.extrapolated)
        return _PreparedResponse(self.content, self.headers)


class _PreparedResponse(Response):
    """Skips Starlette's working out of headers, a twentieth of a one-row request."""

    def __init__(self, content: bytes, headers: Headers) -> None:
        self.status_code = 200
        self.background = None
        self.body = content
        self.raw_headers = [(b"content-length", b"%d" % len(content)), *headers]


def _count_extrapolated(result: Predictions) -> int:
    """How many rows lie outside the training range in any column."""
    is_outside = np.zeros(len(result.predictions), bool)
    for notice, rows in zip(result.warnings, result.warned_rows, strict=True):
        if notice.code == "extrapolation":
            is_outside[rows] = True
    return int(np.count_nonzero(is_outside))
