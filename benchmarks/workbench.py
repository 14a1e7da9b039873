"""What a case works with: a scratch folder, its size, and processes that end when it does."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[1]
LOOPBACK = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 10
# It drops an idle connection before a server would.
HTTP = httpx.Client(timeout=320, trust_env=False, limits=httpx.Limits(keepalive_expiry=2))

Command = Sequence[str | int | Path]


class Failed(Exception):
    """The case has no figure worth reporting."""


class Workbench(ExitStack):
    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ordinate-")))
        self.log = self.folder / "processes.log"

    def size(self, full: int, least: int = 300) -> int:
        """`full` at this run's scale, but not shrunk below `least`."""
        return max(round(full * self.scale), min(least, full))

    def spawn(self, command: Command, piped: bool = False) -> subprocess.Popen[str]:
        """Start a process with default settings, but for its store and no usage reporting."""
        environment = {k: v for k, v in os.environ.items() if not k.startswith("ORDINATE_")}
        environment |= {"ORDINATE_STORE": str(self.folder / "store"), "DO_NOT_TRACK": "1"}
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=ROOT,
                env=environment,
                text=True,
                start_new_session=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
            )
        self.callback(stop, process)
        return process

    def run(self, command: Command) -> str:
        """The output of a command that must succeed."""
        process = self.spawn(command, piped=True)
        output, _ = process.communicate()
        if process.returncode:
            raise self.failure(process)
        return output

    def serve(self, command: Command, health_url: str) -> subprocess.Popen[str]:
        """Start a server and wait until it answers."""
        process = self.spawn(command)
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if HTTP.get(health_url).is_success:
                    return process
            time.sleep(0.02)
        raise self.failure(process)

    def failure(self, process: subprocess.Popen[str]) -> Failed:
        return Failed(f"{process.args!r} failed: {self.log.read_text()[-1500:]}")


def stop(process: subprocess.Popen[str]) -> None:
    """End a process from `Workbench.spawn`, and its children, if need be by force."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def on_core(index: int) -> Command:
    """The prefix that keeps a command on one of this machine's cores."""
    return ["taskset", "--cpu-list", sorted(os.sched_getaffinity(0))[index]]
