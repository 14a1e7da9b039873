import logging
import threading

from app.jobs.repeater import Repeater


def test_it_outlives_failures_and_logs_an_outage_once(caplog):
    calls, recovered = [], threading.Event()

    def step():
        calls.append(None)
        if len(calls) < 4:
            raise OSError
        recovered.set()

    with caplog.at_level(logging.ERROR), Repeater("chore", step, 0.001):
        assert recovered.wait(30)
    assert caplog.messages == ["The chore failed, and will keep trying"]


def test_waking_it_does_not_wait_for_the_interval():
    called = threading.Event()
    with Repeater("chore", called.set, 3600) as repeater:
        repeater.wake()
        assert called.wait(30)
