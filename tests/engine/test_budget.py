import pickle
from types import SimpleNamespace

import pytest

from app.engine import budget as module
from app.engine.budget import UNLIMITED, Budget


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def test_work_stops_before_the_item_that_would_not_fit(clock):
    done = []
    for item in Budget(10).while_time_lasts(range(9)):
        clock.now += 3
        done.append(item)
    assert done == [0, 1, 2]
    assert list(Budget(0).while_time_lasts("abc")) == ["a"]
    assert list(UNLIMITED.share(0.1).while_time_lasts("abc")) == ["a", "b", "c"]


def test_unused_time_goes_to_the_later_items(clock):
    shares = []
    for _, share in Budget(9).shared_among("abc"):
        shares.append(share.seconds_left)
        clock.now += 1
    assert shares == [3, 4, 7]


def test_a_budget_travels_as_the_seconds_left(clock):
    budget = Budget(10)
    clock.now += 4
    packed = pickle.dumps(budget)
    clock.now = 5000.0
    assert pickle.loads(packed).seconds_left == 6
