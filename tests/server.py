"""A real server process on loopback, and the calls that tests make to it most."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

from app.settings import samples_folder

ORDINATE = Path(sys.executable).with_name("ordinate")
CARS = (samples_folder() / "cars.csv").read_bytes()
CAR_FEATURES = ["horsepower", "weight", "displacement"]
# One row a step, for far longer than any test waits.
ENDLESS = {
    "features": CAR_FEATURES,
    "validation": {"kind": "none"},
    "estimator": {
        "kind": "linear",
        "solver": {
            "kind": "gradient_descent",
            "batch_size": 1,
            "iterations": 1_000_000,
            "learning_rate": 1e-4,
            "schedule": "constant",
        },
    },
}


def eventually(check, seconds=60):
    """The first true value of `check()`."""
    give_up = time.monotonic() + seconds
    while time.monotonic() < give_up:
        if outcome := check():
            return outcome
        time.sleep(0.02)
    raise AssertionError(f"not true within {seconds} s")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def answer(response, status=200):
    assert response.status_code == status, response.text[:1000]
    return response.json()


def problem(response, status, code=None):
    """The `detail` of an error response, once its form has been checked."""
    content = answer(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert content.keys() == {"status", "title", "code", "detail"}
    assert content["status"] == status
    assert code in (None, content["code"]), content
    return content["detail"]


def environment(store, **settings):
    """This process's, with only these Ordinate settings: `max_queue=1` is ORDINATE_MAX_QUEUE."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ORDINATE_")}
    chosen = {"store": store, **settings}
    return inherited | {f"ORDINATE_{name.upper()}": str(value) for name, value in chosen.items()}


class Server:
    def __init__(self, store, *arguments, port=0, **settings):
        with socket.create_server(("127.0.0.1", port)) as placeholder:
            self.port = placeholder.getsockname()[1]
        self.store = store
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [ORDINATE, "serve", "--port", str(self.port), *arguments]
        self.environment = environment(store, **settings)
        key = {"Authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}
        self.http = httpx.Client(base_url=self.url, headers=key, timeout=310, trust_env=False)
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115  (closed in __exit__)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        self._output.close()

    def start(self):
        self.process = subprocess.Popen(
            self.command,
            env=self.environment,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
        )
        eventually(self._is_up, 120)
        return self

    def _is_up(self):
        assert self.process.poll() is None, self.output()
        with suppress(httpx.TransportError):
            return self.http.get("/health").is_success

    def kill(self):
        """SIGKILL for the server and everything that it started."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def output(self):
        self._output.seek(0)
        return self._output.read()

    def catalogue(self, query, *parameters):
        with closing(sqlite3.connect(self.store / "catalogue.db", timeout=30)) as database:
            return database.execute(query, parameters).fetchall()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def workers(self):
        """The training and helper processes."""
        found = []
        for process in self.descendants():
            with suppress(psutil.Error):
                if "--process-name" in process.cmdline():
                    found.append(process)
        return found

    def upload(self, content, **options):
        return answer(self.http.post("/datasets", content=content, params=options), 201)

    def submit(self, data, target="y", wait=0, headers=None, **recipe):
        """The response to POST /models. `data` is a file's bytes, a dataset, or a list of rows."""
        if isinstance(data, bytes):
            data = self.upload(data)
        source = {"rows": data} if isinstance(data, list) else {"dataset": data["id"]}
        request = {**source, "target": target, **recipe}
        return self.http.post("/models", json=request, params={"wait": wait}, headers=headers)

    def train(self, data, target="y", **recipe):
        record = answer(self.submit(data, target, wait=300, **recipe), 201)
        assert record["status"] == "ready", (record["error"], self.output())
        return record

    def train_endlessly(self):
        """The record of a job that is running, and will be until something stops it."""
        header, _, rows = CARS.partition(b"\n")
        record = answer(self.submit(header + b"\n" + rows * 20, "mpg", **ENDLESS), 202)
        eventually(lambda: self.get(record, "/mse-history")["train"])
        return record

    def get(self, model, path="", **options):
        return answer(self.http.get(f"/models/{model['id']}{path}", params=options))

    def post(self, model, path, rows, **options):
        """The response to posting a list of rows, or a file's bytes, to a model's route."""
        body = {"content": rows} if isinstance(rows, bytes) else {"json": {"rows": rows}}
        return self.http.post(f"/models/{model['id']}{path}", params=options, **body)

    def predict(self, model, rows, **options):
        return answer(self.post(model, "/predict", rows, **options))["predictions"]
