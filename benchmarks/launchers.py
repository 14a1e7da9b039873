"""Starts the peers, on loopback. Each function gives None where its peer cannot be installed."""

import json
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.contest import Contender, Measurement
from benchmarks.environments import peer_python
from benchmarks.workbench import LOOPBACK, Command, Workbench, free_port


class Server(NamedTuple):
    process: subprocess.Popen[str]
    url: str


Starter = Callable[[], Server]


def in_process(
    bench: Workbench, peer: str, module: str, *arguments: str | Path
) -> Contender | None:
    """A module of benchmarks.peers, which times its own work once for each line that it is sent."""
    python = peer_python(peer)
    if python is None:
        return None
    command = [python, "-m", f"benchmarks.peers.{module}", *arguments]
    process = bench.spawn(command, piped=True)

    def reply() -> str:
        assert process.stdout
        line = process.stdout.readline()
        if not line:
            raise bench.failure(process)
        return line

    def run() -> Measurement:
        print(file=process.stdin, flush=True)
        return Measurement(*json.loads(reply()))

    reply()  # It has loaded its data, and no longer takes the processor from anyone.
    return run


def fastapi(bench: Workbench, table: pl.DataFrame, prefix: Command) -> Starter | None:
    python = peer_python("sklearn")
    if python is None:
        return None
    model = _saved_pipeline(bench, python, table)

    def start() -> Server:
        port = free_port()
        command = [*prefix, python, "-m", "benchmarks.peers.endpoint", model, LOOPBACK, port]
        url = f"http://{LOOPBACK}:{port}"
        return Server(bench.serve(command, f"{url}/openapi.json"), url)

    return start


def mlserver(bench: Workbench, table: pl.DataFrame, prefix: Command = ()) -> Starter | None:
    """MLServer at its quickest on one core: no access log and no pool of workers."""
    python = peer_python("mlserver")
    if python is None:
        return None
    folder = _saved_pipeline(bench, python, table).parent
    model = {"name": "model", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "model-settings.json").write_text(json.dumps(model))
    settings = {"host": LOOPBACK, "debug": False, "parallel_workers": 0}
    settings |= {name: str(folder / name) for name in ("metrics_dir", "environments_dir")}

    def start() -> Server:
        ports = {name: free_port() for name in ("http_port", "grpc_port", "metrics_port")}
        (folder / "settings.json").write_text(json.dumps(settings | ports))
        url = f"http://{LOOPBACK}:{ports['http_port']}/v2/models/model"
        command = [*prefix, python.with_name("mlserver"), "start", folder]
        return Server(bench.serve(command, f"{url}/ready"), url)

    return start


def h2o(bench: Workbench) -> Starter | None:
    if not shutil.which("java"):
        return None
    python = peer_python("h2o")
    if python is None:
        return None
    jar = next(python.parents[1].glob("lib/*/site-packages/h2o/backend/bin/h2o.jar"))

    def start() -> Server:
        port = free_port()
        # Without a list of its members, H2O looks for them by multicast.
        members = bench.folder / "members.txt"
        members.write_text(f"{LOOPBACK}:{port}\n")
        command: Command = [
            *("java", "-Dsys.ai.h2o.telemetry.disabled=true", "-jar", jar),
            *("-ip", LOOPBACK, "-web_ip", LOOPBACK, "-port", port),
            *("-flatfile", members, "-ice_root", bench.folder),
        ]
        url = f"http://{LOOPBACK}:{port}"
        return Server(bench.serve(command, f"{url}/3/Cloud"), url)

    return start


def _saved_pipeline(bench: Workbench, python: Path, table: pl.DataFrame) -> Path:
    """A least-squares model of the table, saved by this peer's own scikit-learn."""
    folder = bench.folder / python.parents[1].name
    folder.mkdir()
    table.write_csv(folder / "table.csv")
    model = folder / "model.joblib"
    bench.run([python, "-m", "benchmarks.peers.pipeline", folder / "table.csv", model])
    return model
