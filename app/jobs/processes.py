"""Child processes that yield to the server and die with it."""

import gc
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import psutil
from joblib.externals import loky

from app.errors import Unavailable

NICENESS = 10
HELPERS = 2
HELPER_IDLE_SECONDS = 300

Result = TypeVar("Result")

_helpers: loky.ProcessPoolExecutor | None = None


def single_process() -> loky.ProcessPoolExecutor:
    """A pool of one, since killing any worker of a pool fails every task in it."""
    return loky.ProcessPoolExecutor(1, initializer=_become_child, initargs=(os.getpid(),))


def run_apart(module: str, function: Callable[..., Result], *arguments: object) -> Result:
    """Waits for `function` in a helper process: for work that would hold the GIL for long.

    Every helper imports `module` as it starts, so that only the first call waits for imports.
    """
    global _helpers
    _helpers = helpers = loky.get_reusable_executor(
        HELPERS,
        timeout=HELPER_IDLE_SECONDS,
        initializer=_become_helper,
        initargs=(os.getpid(), module),
    )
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
        time.sleep(0.25)
    os._exit(1)
