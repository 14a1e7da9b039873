import pytest

from app.engine.monitor import HISTORY_POINTS, Cancelled, Monitor


@pytest.mark.parametrize("count", [1, HISTORY_POINTS, HISTORY_POINTS + 1, 45_678])
def test_history_is_thinned_but_keeps_both_ends(count):
    monitor = Monitor()
    for iteration in range(1, count + 1):
        monitor.record(float(iteration))
    history = monitor.history()
    assert history.iteration == history.train == sorted(set(history.iteration))
    assert (history.iteration[0], history.iteration[-1]) == (1, count)
    assert min(count, HISTORY_POINTS // 2) <= len(history.train) <= HISTORY_POINTS
    assert history.validation is None


def test_steps_add_up_and_hear_a_cancel():
    monitor = Monitor()
    step = monitor.portion(0.5).portion(0.5)
    step.advance(0.4)
    step.record(1.0)
    assert (monitor.progress, monitor.history().train) == (pytest.approx(0.1), [])
    monitor.cancel()
    with pytest.raises(Cancelled):
        step.advance()
