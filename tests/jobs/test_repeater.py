import threading

from app.jobs import repeater
from app.jobs.repeater import Repeater


def test_it_outlives_failures_and_logs_an_outage_once(monkeypatch):
    calls = []
    logged = []
    recovered = threading.Event()
    monkeypatch.setattr(repeater.log, "exception", lambda _, name: logged.append(name))

    def step():
        calls.append(None)
        if len(calls) < 4:
            raise OSError
        recovered.set()

    with Repeater("chore", step, 0.001):
        assert recovered.wait(30)
    assert logged == ["chore"]


def test_waking_it_does_not_wait_for_the_interval():
    called = threading.Event()
    with Repeater("chore", called.set, 3600) as chore:
        chore.wake()
        assert called.wait(30)
