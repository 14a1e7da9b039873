import numpy as np
import pytest
import statsmodels.api as sm

from tests.engine.families.linear.cases import correlated, linear


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("basis", [None, {"degree": 2}])
def test_coefficients_and_margins_match_statsmodels(intercept, basis):
    X, y = correlated(40, 2)
    a, b = X.T
    raw = np.column_stack([*[a**0] * intercept, a, b, *([a * a, a * b, b * b] if basis else [])])
    oracle = sm.OLS(y, raw).fit()
    model = linear(X, y, intercept=intercept, basis=basis)
    result = model.coefficients()
    rows = [row for row in [result.intercept, *result.terms] if row]
    assert [row.estimate for row in rows] == pytest.approx(oracle.params)
    assert [row.std_error for row in rows] == pytest.approx(oracle.bse)
    assert [row.p_value for row in rows] == pytest.approx(oracle.pvalues)
    assert [row.lower for row in rows] == pytest.approx(oracle.conf_int()[:, 0])
    assert (result.residual_sd**2, result.degrees_of_freedom) == pytest.approx(
        (oracle.scale, oracle.df_resid)
    )
    lower, upper = oracle.get_prediction(raw).conf_int(obs=True, alpha=0.01).T
    assert model.linear_model.margin(X, 0.99) == pytest.approx((upper - lower) / 2)


def test_plain_powers_are_recovered_from_a_wide_range():
    x = np.arange(25.0)
    truth = [3, -2, 5, 1, -1, 2]
    result = linear(x[:, None], np.polyval(truth[::-1], x), basis={"degree": 5}).coefficients()
    assert [row.estimate for row in [result.intercept, *result.terms]] == pytest.approx(
        truth, rel=1e-7
    )


def test_only_collinear_terms_lose_their_standard_errors():
    X, y = correlated(40, 2)
    terms = linear(np.column_stack([X, 2 * X[:, 1]]), y).coefficients().terms
    assert [term.std_error is None for term in terms] == [False, True, True]
    assert terms[0].std_error == pytest.approx(linear(X, y).coefficients().terms[0].std_error)


@pytest.mark.parametrize(
    "estimator", [{"penalty": {"alpha": 0.1}}, {"prune": True}, {"solver": {"iterations": 2}}]
)
def test_no_error_bars_where_they_would_be_wrong(estimator):
    X, y = correlated()
    model = linear(X, y, **estimator)
    assert {term.std_error for term in model.coefficients().terms} == {None}
    assert model.linear_model.margin(X, 0.9) is None
