"""A worker process is followed through its death, and through its replacement by loky."""

import os
import signal
import time
from contextlib import closing

import pytest

from app.jobs.processes import WorkerProcess
from app.settings import MEGABYTE
from tests.server import eventually


def test_a_killed_process_is_seen_to_be_dead():
    with closing(WorkerProcess()) as process:
        pid = process.submit(os.getpid).result()
        assert process.is_alive()
        assert process.memory() > 0
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not process.is_alive())
        assert process.memory() == 0


@pytest.mark.filterwarnings("ignore:A worker stopped")
def test_the_replacement_of_a_grown_process_is_measured():
    def grow():
        os.ballast = b"x" * (400 * MEGABYTE)
        time.sleep(1.1)  # loky looks at memory at most once a second

    with closing(WorkerProcess()) as process:
        first = process.submit(os.getpid).result()
        process.submit(grow).result()
        eventually(lambda: not process.is_alive())
        assert process.submit(os.getpid).result() != first
        assert process.is_alive()
        assert 0 < process.memory() < 400 * MEGABYTE
