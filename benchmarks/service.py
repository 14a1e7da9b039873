"""Ordinate as the benchmark sees it: a server process and its HTTP API."""

import io
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import polars as pl
import psutil

from benchmarks.workbench import HTTP, LOOPBACK, Command, Failed, Workbench, free_port

ORDINATE = Path(sys.executable).with_name("ordinate")
PIECE_BYTES = 2**20
UNVALIDATED = {"validation": {"kind": "none"}}


class Service:
    def __init__(self, bench: Workbench, prefix: Command = ()) -> None:
        port = free_port()
        self.url = f"http://{LOOPBACK}:{port}"
        self.process = bench.serve(
            [*prefix, ORDINATE, "serve", "--port", port], f"{self.url}/health"
        )

    def get(self, path: str, **request: Any) -> httpx.Response:
        return accepted(HTTP.get(self.url + path, **request))

    def post(self, path: str, **request: Any) -> httpx.Response:
        return accepted(HTTP.post(self.url + path, **request))

    def upload(self, table: pl.DataFrame) -> str:
        return str(self.post("/datasets", content=parquet(table)).json()["id"])

    def upload_file(self, path: Path) -> dict[str, Any]:
        """The dataset's record. The file goes in large pieces, or the client would be the cost."""
        with path.open("rb") as file:
            pieces = iter(partial(file.read, PIECE_BYTES), b"")
            length = {"Content-Length": str(path.stat().st_size)}
            return dict(self.post("/datasets", content=pieces, headers=length).json())

    def train(self, dataset: str, **spec: Any) -> dict[str, Any]:
        """The record of a ready model, by default of the column y."""
        request = {"dataset": dataset, "target": "y"} | spec
        record: dict[str, Any] = self.post("/models?wait=300", json=request).json()
        if record["status"] != "ready":
            raise Failed(f"The model is {record['status']}: {record['error']}")
        return record

    def model(self, table: pl.DataFrame, **spec: Any) -> str:
        """The ID of a ready model of this table."""
        return str(self.train(self.upload(table), **spec)["id"])

    def memory(self, *, private: bool = False) -> int:
        """Resident bytes of the server and its workers.

        `private` leaves out pages of mapped files, which the system takes back when it needs them.
        """
        server = psutil.Process(self.process.pid)
        total = 0
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.Error):
                usage = process.memory_info()
                total += usage.rss
                if private:
                    total -= usage.shared
        return total


def accepted(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        raise Failed(f"{response.url.path} answered {response.status_code}: {response.text[:300]}")
    return response


def parquet(table: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    table.write_parquet(file, compression="uncompressed")
    return file.getvalue()
