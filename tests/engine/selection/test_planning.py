import pytest

from app.engine.data.table import ColumnProfile, TableProfile
from app.engine.selection.planning import plan
from app.engine.selection.recipe import Recipe
from app.errors import InvalidInput


def column(name, kind="number", **facts):
    return ColumnProfile(name=name, type=kind, **{"min": 0, "max": 9, **facts})


PROFILE = TableProfile(
    rows=100,
    columns=[
        column("n", role="row_number"),
        column("note", "text", distinct=100),
        column("blank", missing=100),
        column("Size"),
        column("shop", "category", distinct=10),
        column("huge", max=1e200),
        column("price", missing=3),
    ],
)


def settle(target="price", exclude=("huge",), **recipe):
    return plan(Recipe(target=target, exclude=exclude, **recipe), PROFILE)


def test_unusable_columns_and_rows_are_left_out_with_a_warning():
    settled = settle(" PRICE")
    assert (settled.recipe.target, settled.recipe.features) == ("price", ["Size", "shop"])
    assert [(notice.code, notice.column) for notice in settled.notices] == [
        ("column_ignored", "n"),
        ("column_ignored", "note"),
        ("column_ignored", "blank"),
        ("rows_dropped", "price"),
    ]


def test_a_counting_column_serves_when_it_is_all_there_is():
    assert settle(exclude=["huge", "size", "shop"]).recipe.features == ["n"]


def test_the_group_column_is_no_feature_by_default():
    assert settle(validation={"group": "Shop"}).recipe.features == ["Size"]


@pytest.mark.parametrize(
    ("recipe", "words"),
    [
        ({"target": "prize"}, "'prize'; did you mean 'price'"),
        ({"target": "shop"}, "category column"),
        ({"target_transform": "log"}, "positive target"),
        ({"features": ["price"]}, "is the target"),
        ({"features": ["size", "Size"]}, "twice"),
        ({"features": ["note"]}, "free text"),
        ({"exclude": []}, "'huge' reaches"),
        ({"exclude": ["huge", "size", "shop", "n"]}, "No column is left"),
        ({"search": {"basis.knots": [3]}}, "basis.knots"),
        ({"validation": {"group": "shop", "folds": 11}}, "10 groups"),
        ({"validation": {"kind": "time", "column": "blank"}}, "empty in 97 row"),
        ({"search": {"intercpt": [True]}}, "intercpt"),
        ({"search": {"a": [1] * 40, "b": [1] * 40}}, "1,600 trials"),
        ({"search": {"prune": [False] * 200}, "validation": {"folds": 90}}, "times folds"),
    ],
)
def test_refusals_name_the_cause(recipe, words):
    with pytest.raises(InvalidInput, match=words):
        settle(**recipe)
