"""Two ways in which a server process learns that it is to stop."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from types import FrameType


def on_stop_signal(action: Callable[[], None]) -> None:
    """The lifespan hears of a shutdown only once requests have drained, which is too late."""
    if threading.current_thread() is not threading.main_thread():
        return
    _run_before_handler(signal.SIGINT, action)
    _run_before_handler(signal.SIGTERM, action)


def stop_with_supervisor() -> None:
    """Under `--workers`, uvicorn's processes would outlive a supervisor that was killed."""
    supervisor = multiprocessing.parent_process()
    if supervisor is None:
        return

    def follow() -> None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=follow, daemon=True).start()


def _run_before_handler(stop_signal: signal.Signals, action: Callable[[], None]) -> None:
    servers_handler = signal.getsignal(stop_signal)

    def handle(number: int, frame: FrameType | None) -> None:
        action()
        if callable(servers_handler):
            servers_handler(number, frame)

    signal.signal(stop_signal, handle)
