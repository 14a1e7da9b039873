import math
from itertools import permutations

import numpy as np
import pytest
import statsmodels.api as sm

from app.engine.data.table import Block
from app.engine.model.intervals import PREDICTION
from app.engine.model.serving import predict, score
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, matrix_table, table


def draw(rows, width=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, width)), rng.standard_normal(rows)


def diagnosis(X, y, **recipe):
    return fit(matrix_table(X, y), **recipe).report.diagnosis


def leaked(model):
    return {notice.column for notice in model.report.warnings if notice.code == "possible_leak"}


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [
        (lambda X, noise: 0.6 * X[:, 0] + noise, "good"),
        (lambda X, noise: X[:, 0] + np.exp(X[:, 1] / 2) * noise, "good"),
        (lambda X, noise: X @ [1, 2, 3], "good"),
        (lambda X, noise: noise, "no_signal"),
        (lambda X, noise: 0 * noise, "no_signal"),
        (lambda X, noise: X[:, 0] ** 2 + noise, "underfit"),
        (lambda X, noise: X[:, 0] * X[:, 2] + noise, "underfit"),
        (lambda X, noise: 9 * X[:, 0] + np.sin(3 * X[:, 1]) + noise / 2, "underfit"),
    ],
)
def test_verdicts_hold_across_samples(truth, verdict):
    for seed in range(5):
        X, noise = draw(400, seed=seed)
        assert diagnosis(X, truth(X, noise)).verdict == verdict


def test_many_terms_on_few_rows_overfit():
    X, noise = draw(50, 30)
    result = diagnosis(X, X[:, 0] + noise)
    assert result.verdict == "overfit"
    assert "penalty" in result.message
    assert diagnosis(X, noise, validation=NO_VALIDATION) is None


def test_a_well_tuned_penalty_is_no_underfit_but_a_heavy_one_is():
    X, noise = draw(300, 100)
    y = 0.07 * X.sum(axis=1) + noise
    assert diagnosis(X, y, estimator={"penalty": {"kind": "ridge"}}).verdict == "good"
    heavy = diagnosis(X[:, :30], X[:, :30].sum(axis=1), estimator={"penalty": {"alpha": 5}})
    assert heavy.verdict == "underfit"
    assert "a smaller alpha" in heavy.message


def test_a_clean_curve_on_few_rows_is_signal():
    for seed in range(5):
        x = np.random.default_rng(seed).uniform(-3, 3, (18, 1))
        assert diagnosis(x, x[:, 0] ** 2 + draw(18)[1] / 5).verdict == "underfit"


def test_noise_that_tuning_memorises_is_no_signal():
    X, noise = draw(120, 8)
    spikes = {"kind": "kernel_ridge", "gamma": 5}
    tuning = {"estimator": spikes, "search": {"alpha": [1e-6, 1e-5]}}
    assert diagnosis(X, noise, **tuning).verdict == "no_signal"
    assert diagnosis(X, 3 * X[:, 0] + noise, **tuning).verdict == "overfit"


def test_no_basis_is_advised_for_what_it_cannot_expand():
    X, noise = draw(400)
    kind = np.where(X[:, 1] > 0, "p", "q").tolist()
    model = fit(table(x=X[:, 0], kind=kind, y=X[:, 0] * np.sign(X[:, 1]) + noise))
    assert "'x' times 'kind'" in model.report.diagnosis.message
    assert "basis" not in model.report.diagnosis.message


def test_what_a_group_shares_is_neither_structure_nor_local_noise():
    for seed in range(3):
        traits, luck = draw(60, seed=seed)
        X, noise = draw(1500, seed=9)
        patient = np.arange(1500) // 25
        a, b, c = traits[patient].T
        y = 2 * a + X[:, 0] + luck[patient] + 0.4 * noise
        grouped = {"validation": {"group": "patient"}}
        model = fit(table(a=a, b=b, c=c, x=X[:, 0], patient=patient, y=y), **grouped)
        assert model.report.diagnosis.verdict == "good"
        assert not model.calibration.curves
        bent = fit(table(a=a, x=X[:, 0], patient=patient, y=y + X[:, 0] ** 2), **grouped)
        assert bent.report.diagnosis.verdict == "underfit"


@pytest.mark.parametrize(("rows", "step"), [(730, 1), (1500, 1), (72, 30)])
def test_folds_too_early_to_know_the_seasons_do_not_judge_the_model(rows, step):
    days = 19_000 + step * np.arange(rows)
    y = 10 * np.sin(2 * np.pi * days / 365.25) + days / 100 + draw(rows)[1]
    model = fit(table(day=days.astype("datetime64[D]"), y=y))
    assert model.report.diagnosis.verdict == "good"
    assert "latest periods" in model.report.diagnosis.message
    result = predict(model, [model.sample.features], interval=0.9)
    assert 2.5 < np.mean(result.upper - result.lower) < 5  # the noise alone needs 3.3


def test_a_tuned_model_that_predicts_well_is_not_called_overfit():
    X, noise = draw(150)
    data = matrix_table(X, np.sin(2 * X[:, 0]) * X[:, 1] + 2 * X[:, 2] + noise / 5)
    report = fit(data, estimator={"kind": "kernel_ridge"}).report
    assert report.metrics.validation.mse > 2 * report.metrics.train.mse
    assert report.diagnosis.verdict == "good"


@pytest.mark.parametrize(
    "give_away",
    [
        lambda y, other: {"copy": 1.2 * y + 0.001 * other},
        lambda y, other: {"dollars": 1.1 * y, "pounds": 0.8 * y},
        lambda y, other: {"gappy": np.where(other > 4, np.nan, 2 * y)},
        lambda y, other: {"logged": np.log(y)},
        lambda y, other: {"part": other, "rest": y - other},
        lambda y, other: {"area": other, "rate": y / other},
        lambda y, other: {"high": 1.0 * (y > np.median(y))},
    ],
)
def test_columns_that_give_the_target_away_are_named(give_away):
    X, noise = draw(300)
    y = np.exp(2 + 0.3 * X[:, 0] + 0.3 * noise)
    columns = give_away(y, np.exp(1 + 0.3 * X[:, 1]))
    model = fit(table(x=X[:, 0], **columns, y=y))
    assert leaked(model) == set(columns)
    assert model.report.diagnosis.verdict == "suspect"
    assert all(f'"{name}"' in model.report.diagnosis.message for name in columns)


def test_a_strong_honest_fit_is_no_leak():
    X, noise = draw(300)
    assert not leaked(fit(matrix_table(X, X @ [3, 2, 0] + 0.1 * noise)))
    assert not leaked(fit(table(x=X[:, 0], on=X[:, 1] > 0, y=50 * (X[:, 1] > 0) + noise)))


def test_a_law_stays_one_beside_a_constant_or_a_repeated_column():
    X, noise = draw(300)
    x = X[:, 0]
    assert not leaked(fit(table(x=x, same=0 * x, y=3 * x)))
    assert not leaked(fit(table(x=x, again=2 * x, other=X[:, 1], y=3 * x + 0.1 * noise)))


def test_advice_names_a_log_target_and_number_codes():
    X, noise = draw(2000)
    rng = np.random.default_rng(1)
    zone = rng.integers(100, 130, 2000)
    floors = rng.integers(1, 20, 2000)
    y = np.exp(0.5 * X[:, 0] + 0.4 * rng.standard_normal(130)[zone] + 0.2 * noise + floors / 20)
    message = fit(table(x=X[:, 0], zone=zone, floors=floors, y=y)).report.diagnosis.message
    assert '"target_transform": "log"' in message
    assert '"categorical": ["zone"]' in message


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_where_it_is_quiet_and_where_it_is_noisy(level):
    def sample(rows, seed):
        X, noise = draw(rows, seed=seed)
        return X, X[:, 0] + np.exp(X[:, 1] / 2) * noise

    model = fit(matrix_table(*sample(3000, 1)))
    X, y = sample(9000, 2)
    result = predict(model, [Block(X)], interval=level)
    inside = (result.lower <= y) & (y <= result.upper)
    assert result.interval_method == "conformal"
    assert inside.mean() == pytest.approx(level, abs=0.03)
    assert inside[X[:, 1] < -0.5].mean() == pytest.approx(level, abs=0.06)
    assert inside[X[:, 1] > 0.5].mean() == pytest.approx(level, abs=0.06)
    assert score(model, [Block(np.c_[X, y])], interval=level).coverage == inside.mean()


def test_the_errors_of_early_time_folds_are_not_taken_for_noise_at_those_dates():
    days = np.arange(19_000, 19_900)
    y = 20 * np.sin(2 * np.pi * days / 365.25) + draw(900)[1]
    model = fit(table(day=days.astype("datetime64[D]"), y=y))
    assert all(curve.term == PREDICTION for curve in model.calibration.curves)


def test_too_few_rows_give_the_classical_interval_or_a_refusal():
    X, noise = draw(40)
    y = X[:, 0] + noise
    result = predict(fit(matrix_table(X, y)), [Block(X)], interval=0.99)
    oracle = sm.OLS(y, sm.add_constant(X)).fit().get_prediction().conf_int(obs=True, alpha=0.01)
    assert result.interval_method == "student_t"
    assert np.c_[result.lower, result.upper] == pytest.approx(oracle)
    ridge = fit(matrix_table(X, y), estimator={"penalty": {"kind": "ridge", "alpha": 1}})
    with pytest.raises(InvalidInput, match="needs 99 validated rows"):
        predict(ridge, [Block(X)], interval=0.99)


def test_linear_contributions_are_exact():
    X, _ = draw(100)
    result = predict(fit(matrix_table(X, 5 + X @ [1, 2, 3])), [Block(X)], explain=True)
    assert result.contributions == pytest.approx((X - X.mean(axis=0)) * [1, 2, 3])


@pytest.mark.parametrize("transform", ["none", "log"])
def test_contributions_add_up(transform):
    X, noise = draw(200)
    y = np.exp(X[:, 0] * X[:, 1] / 4 + noise / 10)
    data = table(a=X[:, 0], kind=["pqr"[i % 3] for i in range(200)], b=X[:, 1], y=y)
    for estimator in ({}, {"basis": {"kind": "polynomial", "degree": 2}}):
        model = fit(data, estimator=estimator, target_transform=transform)
        result = predict(model, [model.sample.features], explain=True)
        assert result.baseline + result.contributions.sum(axis=1) == pytest.approx(
            result.predictions
        )


def test_sampled_contributions_are_near_the_shapley_values():
    def truth(X):
        return X[:, 0] * X[:, 1] + 2 * X[:, 2]

    X = draw(500)[0]
    row = np.array([2.0, 1.5, -1.0])
    exact = np.zeros(3)
    for order in permutations(range(3)):
        mixed = X.copy()
        for feature in order:
            before = truth(mixed).mean()
            mixed[:, feature] = row[feature]
            exact[feature] += (truth(mixed).mean() - before) / math.factorial(3)
    model = fit(matrix_table(X, truth(X)), estimator={"basis": {"kind": "polynomial", "degree": 2}})
    result = predict(model, [Block(row[None])], explain=True)
    assert result.contributions[0] == pytest.approx(exact, abs=0.35)
