"""Child processes that yield to the server and die with it."""

import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import TypeVar

import psutil
from joblib.externals import loky

from app.errors import Unavailable

# Children run at a lower priority, so that predictions stay quick while they work.
NICENESS = 10
HELPERS = 2
# A helper that has had no work for this long exits, and gives its memory back.
HELPER_IDLE_SECONDS = 300
# How often a child looks whether the server is still there.
SERVER_CHECK_SECONDS = 0.25

Result = TypeVar("Result")

_helpers: loky.ProcessPoolExecutor | None = None


class WorkerProcess:
    """A pool of one, since killing any worker of a pool fails every task in it.

    loky replaces a process that has grown, so each one announces its ID as it starts.
    """

    def __init__(self) -> None:
        self._announced, self._announce = multiprocessing.Pipe(duplex=False)
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_become_worker, initargs=(os.getpid(), self._announce)
        )
        self._pid: int | None = None

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """Tasks run in turn. Raises BrokenProcessPool if the process has been found dead."""
        future: Future[Result] = self._pool.submit(function, *arguments)
        return future

    def is_alive(self) -> bool:
        """False also until it has started, and once loky has retired it."""
        pid = self._latest_pid()
        return pid is not None and bool(psutil.pid_exists(pid))

    def memory(self) -> int:
        """Bytes that it holds, or 0 if it is not alive."""
        pid = self._latest_pid()
        if pid is None:
            return 0
        try:
            usage = psutil.Process(pid).memory_info()
        except psutil.Error:
            return 0
        # Pages of a mapped table belong to the system's cache, not to the process.
        return int(usage.rss - getattr(usage, "shared", 0))

    def close(self) -> None:
        """Kills the process, whatever it is doing."""
        self._pool.shutdown(kill_workers=True)
        self._announced.close()
        self._announce.close()
        self._pid = None

    def _latest_pid(self) -> int | None:
        while not self._announced.closed and self._announced.poll():
            self._pid = self._announced.recv()
        return self._pid


def run_apart(module: str, function: Callable[..., Result], *arguments: object) -> Result:
    """Waits for `function` in a helper process: for work that would hold the GIL for long.

    Every helper imports `module` as it starts, so that only the first call waits for imports.
    """
    global _helpers
    helpers = loky.get_reusable_executor(
        HELPERS,
        timeout=HELPER_IDLE_SECONDS,
        initializer=_become_helper,
        initargs=(os.getpid(), module),
    )
    _helpers = helpers
    try:
        result: Result = helpers.submit(function, *arguments).result()
    except loky.BrokenProcessPool as error:
        raise Unavailable(
            "helper_died",
            "The process that was reading this request died, perhaps for lack of memory; try "
            "again, or send fewer rows.",
        ) from error
    return result


def stop_helpers() -> None:
    if _helpers is not None:
        _helpers.shutdown(kill_workers=True)


def _become_worker(server: int, announce: Connection) -> None:
    _become_child(server)
    announce.send(os.getpid())


def _become_helper(server: int, module: str) -> None:
    _become_child(server)
    importlib.import_module(module)
    gc.freeze()


def _become_child(server: int) -> None:
    # Ctrl-C reaches the whole process group; the server decides what becomes of the work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _lower_priority()
    threading.Thread(target=_exit_after, args=(server,), daemon=True).start()


def _lower_priority() -> None:
    niceness = os.nice(NICENESS)
    if sys.platform == "linux":
        # Here each thread has its own priority, and those of BLAS have already started.
        for thread in psutil.Process().threads():
            os.setpriority(os.PRIO_PROCESS, thread.id, niceness)


def _exit_after(server: int) -> None:
    while os.getppid() == server:
        time.sleep(SERVER_CHECK_SECONDS)
    os._exit(1)
