"""The same rows get the same answer or the same refusal, however they are sent."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.api.predict.ways import Answered, Refused, Sender
from tests.server import problem

TRAINED_ON = {
    "plain": ["1.5", "2.25", "30", "4.5"],
    "whole": ["1", "2", "30", "4"],
    "german": ["1.234,5", "2,5", "30", "4,5"],
    "rate": ["0.5%", "7%", "30%", "45%"],
    "mass": ["1.5 kg", "2 kg", "30 kg", "4 kg"],
    "marked": ["1.5", "-200", "30", "4.5"],
    "shop": ["1", "2", "7", "30"],
    "town": ["Lyon", "2", "true", "007", "9007199254740993", "2.5", "Nice", "Pau"],
    "iso": ["2024-01-02", "2024-02-01", "2024-03-15", "2024-01-13"],
    "day": ["02/01/2024", "01/02/2024", "15/03/2024", "13/01/2024"],
}
MODELS = [
    ("plain", "whole"),
    ("german", "town"),
    ("rate", "marked"),
    ("mass", "shop"),
    ("iso", "plain"),
    ("day", "town"),
]

GAPS = [None, "NA", "?", "null", "#N/A"]
WORDS = ["heavy", "inf", "None", "-", "TRUE", " Lyon ", "nice", "007"]
NUMERALS = ["2", "2.0", " 7 ", "+30", "2.5", "2,5", "1e1", "1e999", "(5)", "1 234,5", "-200.0"]
MEASURES = ["0.07", "7%", "0.5 %", "2 kg", "2 lb", "$2", "€ 7", "1,234.5", "9007199254740993"]
DATES = ["2024-01-02", "2024-01-02T10:30:00Z", "2 Jan 2024", "13/01/2024", "01/13/2024", "20240102"]
TWO_READINGS = ["1,234", "1.234", "01/02/2024"]
TEXTS = GAPS + WORDS + NUMERALS + MEASURES + DATES
TYPED = [
    [None, 2.0, 2.5, 0.07, -0.0, -200.0, 1e-7, 7.0],
    [None, 2, 7, 0, -200, 20240102, 9007199254740993],
    [None, True, False],
]


@pytest.fixture(scope="module")
def models(server):
    rows = [
        [
            cells[(row + row // (5 + at)) % len(cells)]
            for at, cells in enumerate(TRAINED_ON.values())
        ]
        for row in range(80)
    ]
    lines = ["\t".join([*row, str(number * 37 % 101)]) for number, row in enumerate(rows)]
    table = "\n".join(["\t".join([*TRAINED_ON, "y"]), *lines]).encode()
    dataset = server.upload(table, missing="-200")
    unmarked = server.upload(table)
    return {
        features: server.train(
            dataset if "marked" in features else unmarked,
            features=features,
            categorical=[name for name in features if name in ("shop", "town")],
            estimator={"kind": "linear"},
        )
        for features in MODELS
    }


def columns_of(feature, height, typed):
    """Mostly cells that fit, since one that does not hides what becomes of the others."""
    # A number that has a type shows no decimal mark, where its text in CSV would. So cells
    # with two readings come only among text.
    odd = TEXTS if typed else TEXTS + TWO_READINGS * 4
    usual = [cell for cell in TRAINED_ON[feature] if not typed or cell[:3] not in ("02/", "01/")]
    pools = [usual, usual * 8 + odd, odd]
    if typed:
        pools += [*TYPED, usual + TYPED[0] + TYPED[1]]
    return st.sampled_from(pools).flatmap(
        lambda pool: st.lists(st.sampled_from(pool), min_size=height, max_size=height)
    )


@st.composite
def tables(draw):
    features = draw(st.sampled_from(MODELS))
    height = draw(st.integers(1, 3))
    typed = draw(st.booleans())
    columns = {}
    for feature in features:
        name = draw(st.sampled_from([feature, feature, feature.upper(), f" {feature} "]))
        columns[name] = draw(columns_of(feature, height, typed))
    if draw(st.booleans()):
        columns["extra"] = [draw(st.sampled_from(WORDS))] * height
    names = draw(st.permutations(list(columns)))
    return features, names, [[columns[name][row] for name in names] for row in range(height)]


def agreed(outcomes):
    """The outcome, once every way has been seen to give it."""
    expected = outcomes["json_objects"]
    for way, outcome in outcomes.items():
        if isinstance(outcome, Refused) and outcome.code is None:
            outcome = outcome._replace(code=getattr(expected, "code", None))
        if way == "dataset" and getattr(outcome, "code", None) == "not_a_number":
            # It keeps a unit for the whole column, and not which cells had it.
            outcome = outcome._replace(row=getattr(expected, "row", None))
        assert outcome == expected, way
    return expected


@settings(
    derandomize=True,
    max_examples=100,
    deadline=None,
    database=None,
)
@given(table=tables(), unknown=st.sampled_from(["average", "refuse"]))
def test_every_way_agrees(server, models, table, unknown):
    features, names, rows = table
    sender = Sender(server, models[features], names, rows, unknown)
    # An upload is read with no model at hand, and is told here what the model knows.
    if "town" in features:
        sender.upload_options["labels"] = "town"
    if "day" in features:
        sender.upload_options["date_format"] = "%d/%m/%Y"
    outcomes = sender.outcomes()
    if "german" in features and any(cell in TWO_READINGS for row in rows for cell in row):
        outcomes.pop("dataset", None)  # See the next test.
    agreed(outcomes)


def test_a_dataset_holds_the_numbers_that_its_upload_read(server, models):
    """The model's decimal mark settles a lone 1.234, but an upload has no model at hand."""

    def sender(cell):
        return Sender(server, models["german", "town"], ["german", "town"], [[cell, "Lyon"]])

    lone = sender("1.234")
    assert lone.xlsx() == lone.json_objects() == sender(1234).json_objects()
    assert lone.dataset() == sender(1.234).json_objects()
    lone.upload_options["decimal"] = ","
    assert lone.dataset() == lone.json_objects()


@pytest.mark.parametrize(
    ("features", "cells", "expected"),
    [
        (("plain", "whole"), ["$2", "7"], [2, 7]),
        (("plain", "whole"), ["1,234", "2,5"], [1.234, 2.5]),
        (("plain", "whole"), ["1.234", "2,5"], [1234, 2.5]),
        (("plain", "whole"), ["1.234", "2.5", "2,5", "3,5"], [1.234, 2.5, 2.5, 3.5]),
        (("plain", "whole"), ["1,234", "2.5", "2,5"], "ambiguous_number"),
        (("plain", "whole"), ["2 kg"], "not_a_number"),
        (("plain", "whole"), ["7%"], "not_a_number"),
        (("plain", "whole"), [True], "not_a_number"),
        (("mass", "shop"), ["2 lb"], "not_a_number"),
        (("rate", "marked"), [0.07], "ambiguous_number"),
        (("iso", "plain"), ["01/02/2024", "13/01/2024"], ["2024-02-01", "2024-01-13"]),
        (("town", "german"), [2, 2.0, "2", "2.0"], ["2"] * 4),
        (("town", "german"), ["2 kg"], "unseen_category"),
        (("town", "german"), ["2,5"], "unseen_category"),
    ],
)
def test_what_every_way_agrees_on(server, models, features, cells, expected):
    """`expected` is the code of a refusal, or plain cells that mean the same."""
    [model] = [model for names, model in models.items() if set(names) == set(features)]
    outcome = agreed(Sender(server, model, features, [[cell, 30] for cell in cells]).outcomes())
    if isinstance(expected, str):
        assert (outcome.code, outcome.column, outcome.row) == (expected, features[0], 0)
    else:
        assert isinstance(outcome, Answered)
        assert outcome == Sender(server, model, features, [[c, 30] for c in expected]).json_lists()


@pytest.mark.parametrize(
    ("names", "code"),
    [
        (["plain", "other"], "missing_column"),
        (["plain", "Whole", "WHOLE"], "ambiguous_column"),
        (["plain", "whole", " whole"], "repeated_column"),
    ],
)
def test_every_way_refuses_the_same_names(server, models, names, code):
    sender = Sender(server, models["plain", "whole"], names, [[1.5] * len(names)] * 2)
    assert agreed(sender.outcomes()) == Refused(422, code, "whole", None)


def test_a_datasets_numbers_still_settle_its_text(server, models):
    rows = [["1.5", "1,234"], ["1.5", "heavy"]]
    outcome = agreed(Sender(server, models["plain", "whole"], ["plain", "whole"], rows).outcomes())
    assert outcome == Refused(422, "not_a_number", "whole", 1)


def test_a_nested_value_is_text_in_a_body_as_in_a_file(server, models):
    sender = Sender(server, models["german", "town"], ["german", "town"], [[2, ["Lyon"]]] * 2)
    expected = Refused(422, "unseen_category", "town", 0)
    assert sender.json_objects() == sender.json_lists() == sender.json_lines() == expected


def test_an_absent_key_is_a_gap_only_in_a_file(server, models):
    sender = Sender(server, models["plain", "whole"], ["plain", "whole"], [[2, 2], [2, None]])
    gap = sender.json_objects()
    del sender.objects[1]["whole"]
    assert sender.json_lines() == gap
    assert sender.json_objects().code == "missing_column"
    with_options = server.post(sender.model, "/predict", sender.objects, missing="-1")
    assert "Row 1 (from 0) has no column 'whole'" in problem(with_options, 422)
