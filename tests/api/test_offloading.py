import asyncio
import threading

import pytest

from app.api import offloading


class Clock:
    """Stands in for the time module, so that work takes exactly as long as it is told to."""

    now = 0.0

    def thread_time(self):
        return self.now


@pytest.fixture
def ran_on_loop(monkeypatch):
    clock = Clock()
    measured = offloading.Offloader()
    monkeypatch.setattr(offloading, "time", clock)

    def run(rows, seconds, kind="plain"):
        def work():
            clock.now += seconds
            return threading.current_thread() is threading.main_thread()

        return asyncio.run(measured.run(kind, rows, work))

    return run


def test_only_what_was_seen_to_be_quick_runs_on_the_loop(ran_on_loop):
    assert not ran_on_loop(100, 0.001)
    assert ran_on_loop(100, 0.001)
    assert ran_on_loop(1, 0.001)
    assert not ran_on_loop(1, 0.001, kind="explain")
    assert [ran_on_loop(101, 1.0) for _ in range(2)] == [False, False]


def test_work_that_turns_slow_leaves_the_loop(ran_on_loop):
    ran_on_loop(100, 0.001)
    assert [ran_on_loop(100, 1.0) for _ in range(3)] == [True, False, False]
