import pickle

import numpy as np
import pytest

from app.engine.data.tallies import MAX_LEVELS
from app.engine.model.model import Model
from app.engine.model.serving import predict, score
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, table


def blocks(columns, **cells):
    data = table(2, **cells)
    names = [column.name for column in columns]
    return [data.block(index, names) for index in range(len(data.block_sizes))]


def answer(model, unknown="refuse", **cells):
    return predict(model, blocks(model.columns, **cells), unknown=unknown)


def found(result):
    return {(notice.code, notice.column): notice.rows for notice in result.warnings}


@pytest.fixture(scope="module")
def shop():
    size = np.arange(30) + 0.5
    colour = ["red", "green", "blue"] * 10
    return fit(table(colour=colour, size=size, y=np.tile([1, 5, 9], 10) + 2 * size))


def test_levels_match_exactly_and_then_loosely(shop):
    assert shop.report.terms == ["colour=green", "colour=red", "size"]
    assert answer(shop, colour=[" BLUE", "red"], size=[1, 1]).predictions == pytest.approx([11, 3])
    cased = fit(table(c=["a", "A", "A", "b"] * 5, y=[1, 2, 2, 3] * 5))
    assert answer(cased, c=["a", "A", "a "]).predictions == pytest.approx([1, 2, 2])


def test_what_training_never_saw_is_refused_until_asked(shop):
    with pytest.raises(InvalidInput, match=r"'colour' = 'pink' \(row 2\)"):
        answer(shop, colour=["red", "red", "pink"], size=[1, 1, 1])
    with pytest.raises(InvalidInput, match=r"Row 1 .* no 'size'"):
        answer(shop, colour=["red", "red"], size=[1, None])
    result = answer(shop, "average", colour=["pink", "red", None], size=[1, None, 1])
    assert result.predictions == pytest.approx([7, 31, 7])
    assert found(result) == {
        ("unseen_category", "colour"): [0],
        ("imputed", "size"): [1],
        ("imputed", "colour"): [2],
    }


def test_warnings_count_rows_across_blocks(shop):
    result = answer(shop, colour=["red"] * 60, size=[1, 99] * 29 + [1, -9])
    outside, negative = result.warnings
    assert (outside.code, outside.count, outside.rows[:3]) == ("extrapolation", 30, [1, 3, 5])
    assert (negative.code, negative.rows) == ("implausible", [59])


def test_overflow_is_refused(shop):
    with pytest.raises(InvalidInput, match=r"row 1 .* overflows"):
        answer(shop, colour=["red"] * 2, size=[1, 1.7e308])


def test_score_skips_rows_with_no_label(shop):
    columns = [*shop.columns, shop.target]
    rows = blocks(columns, colour=["red", "pink", "red"], size=[1, None, 2], y=[4, None, 4])
    result = score(shop, rows)
    assert (result.n, result.mse, result.r2) == (2, pytest.approx(1), None)
    assert found(result) == {("rows_dropped", "y"): [1]}
    with pytest.raises(InvalidInput, match="No row"):
        score(shop, [])


def test_rare_values_share_a_level_that_also_takes_new_ones():
    city = ["big"] * 500 + ["large"] * 500 + [f"hamlet{i}" for i in range(20)]
    model = fit(table(city=city, y=[1] * 500 + [2] * 500 + [7] * 20))
    assert model.report.terms == ["city=large", "city=(other)"]
    result = answer(model, city=["hamlet3", "new"])
    assert result.predictions == pytest.approx([7, 7])
    assert found(result) == {("unseen_category", "city"): [1]}


def test_width_is_bounded():
    codes = np.arange(6000) % 400
    model = fit(table(code=codes, y=codes % 7), categorical=["code"], validation=NO_VALIDATION)
    assert len(model.report.terms) == MAX_LEVELS


def test_number_codes_and_gaps_get_levels_of_their_own():
    model = fit(table(shop=[10, 2, 3, None] * 8, y=[10, 50, 20, 4] * 8), categorical=["SHOP"])
    assert model.report.terms == ["shop=3", "shop=10", "shop=(missing)"]
    assert answer(model, shop=[2.0, None, 10]).predictions == pytest.approx([50, 4, 10])


def test_a_constant_column_with_gaps_stays_constant():
    x = np.arange(30.0)
    model = fit(table(x=x, c=[0.1, 0.1, None] * 10, y=2 * x + np.tile([0, 0, 1], 10)))
    assert model.report.weights[1] == 0


def test_dates_give_a_trend_and_the_cycles_that_the_span_shows():
    def sales(days):
        weekend = (days + 3) % 7 >= 5
        return 0.01 * days + 5 * np.sin(2 * np.pi * days / 365.25) + 3 * weekend

    days = np.arange(19_000, 20_100)
    dates = days.astype("datetime64[D]")
    model = fit(table(day=dates[:1000], y=sales(days[:1000])))
    future = answer(model, day=dates[1000:])
    assert future.predictions == pytest.approx(sales(days[1000:]))
    assert "2024-10-03" in future.warnings[0].message
    assert fit(table(day=dates[:10], y=sales(days[:10]))).report.terms == ["day"]
    monthly = np.arange("2020-01", "2024-01", dtype="datetime64[M]").astype("datetime64[D]")
    assert fit(table(day=monthly, y=range(48))).encoding.inputs[0].cycles == ("year",)


def test_a_stored_model_predicts_the_same(shop):
    again = Model.from_parts(*shop.to_parts())
    assert again.report == shop.report
    assert list(again.predict(again.sample.features)) == list(shop.predict(shop.sample.features))


def test_a_model_goes_to_another_process_without_what_it_has_cached(shop):
    expected = answer(shop, colour=["red"], size=[1]).predictions
    sent = pickle.loads(pickle.dumps(shop))
    assert set(vars(sent)) == set(Model.model_fields) < set(vars(shop))
    assert answer(sent, colour=["red"], size=[1]).predictions == expected
