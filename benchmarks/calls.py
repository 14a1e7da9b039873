"""Prediction requests in each protocol, sent once for their answer or many times by wrk."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks.service import accepted
from benchmarks.workbench import HTTP, Command, Failed, Workbench

HEADER_LENGTH = "Inference-Header-Content-Length"
CONNECTIONS = 16
LOAD_SECONDS = 3


@dataclass(frozen=True)
class Call:
    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def send(self) -> httpx.Response:
        return accepted(HTTP.post(self.url, content=self.body, headers=self.headers))

    def predictions(self) -> np.ndarray:
        response = self.send()
        length = response.headers.get(HEADER_LENGTH)
        if length:
            return np.frombuffer(response.content, offset=int(length))
        answer = response.json()
        return np.ravel(answer.get("predictions") or answer["outputs"][0]["data"])

    def load(self, bench: Workbench, prefix: Command = ()) -> dict[str, float]:
        """The `requests`, `seconds` and `p99` of a short run of wrk with no failed request."""
        if not shutil.which("wrk"):
            raise Failed("This case needs wrk (Debian: apt-get install wrk)")
        body = bench.folder / "body"
        body.write_bytes(self.body)
        command = [*prefix, "wrk", "--threads", 1, "--connections", CONNECTIONS, "--timeout", 30]
        command += ["--duration", bench.size(LOAD_SECONDS, least=1)]
        command += ["--script", Path(__file__).with_name("post.lua"), self.url, body]
        for name, value in self.headers.items():
            command += [name, value]
        output = bench.run(command)
        summary: dict[str, float] = json.loads(output.splitlines()[-1])
        if summary["errors"] or not summary["requests"]:
            raise Failed(f"{self.url} failed under load: {summary}")
        return summary


Encoder = Callable[[str, pl.DataFrame], Call]
"""From a URL and rows to the request in one protocol."""


def as_lists(url: str, rows: pl.DataFrame) -> Call:
    return Call(url, _encoded({"rows": rows.rows()}))


def as_objects(url: str, rows: pl.DataFrame) -> Call:
    return Call(url, _encoded({"rows": rows.to_dicts()}))


def as_tensor(url: str, rows: pl.DataFrame) -> Call:
    tensor = _tensor(rows) | {"data": rows.to_numpy().ravel().tolist()}
    return Call(url, _encoded({"inputs": [tensor]}))


def as_binary_tensor(url: str, rows: pl.DataFrame) -> Call:
    """Binary in both directions, as tritonclient asks by default."""
    data = rows.to_numpy().tobytes(order="C")
    tensor = _tensor(rows) | {"parameters": {"binary_data_size": len(data)}}
    header = _encoded({"inputs": [tensor], "parameters": {"binary_data_output": True}})
    return Call(url, header + data, {HEADER_LENGTH: str(len(header))})


def _tensor(rows: pl.DataFrame) -> dict[str, Any]:
    return {"name": "input", "shape": rows.shape, "datatype": "FP64"}


def _encoded(document: dict[str, Any]) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()
