from xml.etree import ElementTree

import numpy as np
import pytest

from app.engine.monitor import History
from app.errors import NotFound
from app.plots.gallery import plot_history, plot_model
from tests.engine.building import NO_VALIDATION, fit, matrix_table, table

X = np.linspace(1, 2, 40)
NOISE = np.random.default_rng(0).normal(0, 0.1, 40)
QUADRATIC = {"basis": {"kind": "polynomial", "degree": 2}}


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_one_feature_gets_a_curve_and_more_get_predicted_against_actual():
    single = texts(plot_model(fit(table(x=X, y=X + NOISE)), "fit", "svg"))
    assert {"x", "y", "Model", "90% interval"} <= set(single)
    several = fit(table(x=X, z=X**2, y=X + NOISE), validation=NO_VALIDATION)
    assert {"Actual y", "Predicted against actual, 40 training rows"} <= set(
        texts(plot_model(several, "fit", "svg"))
    )


@pytest.mark.parametrize("name", ["fit", "residuals", "effects"])
def test_names_stay_text(name):
    odd = "$\\oops$ <b>&\x01価"
    model = fit(table(**{"$a$": ["$\\x$", "_b"] * 20, odd: X + NOISE}), odd)
    assert any(odd.replace("\x01", " ") in text for text in texts(plot_model(model, name, "svg")))


@pytest.mark.parametrize(
    "data",
    [
        table(x=X, y=np.ones(40)),
        table(x=np.ones(40), y=X),
        table(x=X * 1e90, y=1e15 + X),
        table(x=np.array(["0001-01-01", "9999-12-31"] * 20, "datetime64[s]"), y=X),
        table(x=np.datetime64("2020-01-01") + 30 * np.arange(40), y=X),
        table(x=[None, *X[1:]], y=2 * X),
    ],
    ids=["flat target", "flat feature", "huge", "ends of time", "dates", "gaps"],
)
def test_awkward_tables_are_drawn(data):
    model = fit(data)
    for name in ("fit", "residuals", "effects"):
        assert texts(plot_model(model, name, "svg"))


def test_effects_show_the_strongest_features():
    inputs = np.random.default_rng(0).standard_normal((200, 12))
    shown = texts(
        plot_model(fit(matrix_table(inputs, inputs[:, 3:].sum(axis=1))), "effects", "svg")
    )
    assert {text for text in shown if text.startswith("x")} == {f"x{i}" for i in range(3, 12)}


def test_a_search_is_drawn_along_its_option_or_trial_by_trial():
    data = table(x=X, y=X**2 + NOISE)
    along = fit(data, estimator=QUADRATIC, search={"basis.degree": [1, 2, 3]})
    assert {"basis.degree", "Chosen"} <= set(texts(plot_model(along, "search", "svg")))
    listed = fit(data, search={"intercept": [True, False]})
    assert "intercept=False" in texts(plot_model(listed, "search", "svg"))
    with pytest.raises(NotFound):
        plot_model(fit(data), "search", "svg")


def test_histories_that_are_empty_or_run_away():
    assert "No iteration has been recorded" in texts(plot_history(History(), "svg"))
    errors = [1.0, 1e150, 1e308]
    history = History(iteration=[1, 2, 3], train=errors, validation=errors, learning_rate=[1, 1, 1])
    assert {"Validation", "Learning rate"} <= set(texts(plot_history(history, "svg")))
