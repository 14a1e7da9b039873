import numpy as np
import pytest
from pydantic import ValidationError

from app.engine.families.registry import FAMILIES
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict, table

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (300, 2))
NOISE = 0.05 * RANDOM.standard_normal(300)


@pytest.mark.parametrize("family", FAMILIES)
def test_robust_scaling_shrugs_off_a_wild_input(family):
    wild = X.copy()
    wild[0, 0] = 1e12
    data = matrix_table(wild, X[:, 0] + NOISE)

    def error(scaling):
        model = fit(data, estimator=family(scaling=scaling), validation=NO_VALIDATION)
        return np.mean((predict(model, X[1:]) - X[1:, 0]) ** 2)

    assert error("robust") < 0.1 < error("standard")


def test_robust_scaling_straightens_a_long_tail():
    model = fit(table(x=np.exp(2 * X[:, 0]), y=X[:, 0] + NOISE), estimator={"scaling": "robust"})
    assert model.report.metrics.validation.r2 > 0.85


def test_ramps_let_a_linear_model_take_a_step_but_give_no_coefficients():
    data = matrix_table(X, np.sign(X[:, 0]) + NOISE)
    model = fit(data, estimator={"ramps": 32, "penalty": {}})
    assert model.report.metrics.validation.r2 > 0.95
    assert model.report.weights is None
    with pytest.raises(InvalidInput, match="no ramps"):
        model.coefficients()


def test_a_search_may_vary_the_preparation():
    data = matrix_table(X, np.sign(X[:, 0]) + NOISE)
    model = fit(data, estimator={"penalty": {"alpha": 1e-3}}, search={"ramps": [0, 32]})
    straight, bent = sorted(model.search.trials, key=lambda trial: trial.params["ramps"])
    assert bent.mse < straight.mse / 4
    assert model.spec.estimator.ramps == 32


def test_a_model_through_the_origin_cannot_move_it():
    with pytest.raises(ValidationError, match="leave intercept"):
        fit(matrix_table(X, NOISE), estimator={"scaling": "robust", "intercept": False})


def test_a_shifted_log_takes_zeros_and_answers_in_the_targets_units():
    y = np.exp(X[:, 0]) - np.exp(X[:, 0]).min()
    recipe = {"target_transform": "shifted_log", "estimator": {"basis": {"degree": 4}}}
    model = fit(matrix_table(X, y), **recipe)
    assert predict(model, X) == pytest.approx(y, abs=0.02)
    assert model.coefficients().target_shift == pytest.approx(0.15 * np.median(y), rel=0.2)


def test_held_rows_do_not_set_the_shift():
    def served(last):
        y = np.append(np.maximum(X[:-1, 0], 0), last)
        validation = {"kind": "holdout", "shuffle": False}
        return predict(
            fit(matrix_table(X, y), target_transform="shifted_log", validation=validation), X
        )

    assert served(1e5) == pytest.approx(served(3))


@pytest.mark.parametrize("options", [{"scaling": "robust"}, {"ramps": 4}], ids=str)
def test_a_column_too_rare_for_the_sample_still_counts(options, monkeypatch):
    monkeypatch.setattr("app.engine.families.preparation.SAMPLE_ROWS", 20)
    flags = np.eye(300)[:, :6]
    data = matrix_table(flags, 100 * flags.sum(axis=1))
    model = fit(data, estimator=options, validation=NO_VALIDATION)
    assert predict(model, flags[:7]) == pytest.approx([100] * 6 + [0], abs=1e-6)
