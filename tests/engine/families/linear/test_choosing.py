import numpy as np
import pytest

from app.engine.families.estimator import Estimator
from app.engine.families.linear.spec import Linear
from app.engine.monitor import Cancelled, Monitor
from app.engine.selection.recipe import Recipe
from app.engine.training import train
from tests.engine.building import NO_VALIDATION, fit, matrix_table
from tests.engine.families.linear.cases import correlated, linear, wave


@pytest.mark.parametrize("rows", [60, 3000])
def test_shared_work_gives_the_errors_of_separate_fits(rows, monkeypatch):
    search = {
        "basis.degree": [4, 1, 2],
        "penalty": [None, {"alpha": 1e-12}, {"alpha": 0.1}, {"kind": "lasso", "alpha": 0.01}],
        "intercept": [True, False],
    }

    def errors():
        model = fit(matrix_table(*correlated(rows, 2)), search=search, validation=NO_VALIDATION)
        return {str(trial.params): trial.mse for trial in model.search.trials}

    shared = errors()
    monkeypatch.setattr(Linear, "held_out_errors", vars(Estimator)["held_out_errors"])
    assert shared == pytest.approx(errors(), rel=1e-6)


def test_a_diverging_trial_fails_alone():
    estimator = {"solver": {"schedule": "constant"}}
    search = {"solver.learning_rate": [1e4, 0.1]}
    model = fit(matrix_table(*correlated()), estimator=estimator, search=search)
    assert [trial.mse is None for trial in model.search.trials] == [False, True]


def test_pruning_keeps_the_true_terms_and_its_choice_can_be_sent_again():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((500, 3))
    y = X[:, 0] * X[:, 2] - X[:, 1] ** 3 + rng.normal(0, 0.3, 500)
    model = linear(X, y, basis={"degree": 3}, prune=True)
    kept = {name for name, w in zip(model.report.terms, model.report.weights, strict=True) if w}
    assert {"x0*x2", "x1^3"} <= kept
    assert len(kept) == model.spec.estimator.max_terms <= 8
    again = linear(X, y, **model.spec.estimator.model_dump())
    assert again.report.weights == pytest.approx(model.report.weights)


def test_pruning_finds_no_skill_in_noise():
    def score(seed):
        noise = np.random.default_rng(seed).standard_normal((50, 21))
        model = fit(matrix_table(noise[:, 1:], noise[:, 0]), estimator={"prune": True})
        return model.report.metrics.validation.r2

    assert np.mean([score(seed) for seed in range(4)]) < 0


def test_max_terms_needs_pruning():
    with pytest.raises(ValueError, match="prune"):
        Linear(max_terms=3)


def test_a_long_descent_notices_cancellation():
    class Impatient(Monitor):
        def _add(self, step):
            super()._add(step)
            if len(self.history().train) == 5:
                self.cancel()

    recipe = Recipe(target="y", estimator={"solver": {"iterations": 10**6}})
    monitor = Impatient()
    with pytest.raises(Cancelled):
        train(recipe, matrix_table(*wave(50)), monitor)
    assert len(monitor.history().train) == 6
