import csv
import io
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.api.predict.responses import SLICE_CELLS, PredictAnswer, PredictionWriter, defuse
from app.engine.data.table import ColumnSchema
from app.engine.model.serving import Predictions

FEATURES = [ColumnSchema(name=name, type="number") for name in ("a", "=b")]


def read(content, **dialect):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))


@pytest.mark.parametrize("rows", [0, 1, 100, SLICE_CELLS + 7])
def test_both_formats_hold_every_number_exactly(rows):
    numbers = np.random.default_rng(0).standard_normal((rows, 5)) * [1, 1e-20, 1e20, 1, 1]
    result = Predictions(
        numbers[:, 0],
        lower=numbers[:, 1],
        upper=numbers[:, 2],
        interval_method="conformal",
        baseline=0.1,
        contributions=numbers[:, 3:],
    )
    keys = list(map(str, range(rows)))
    answer = PredictionWriter("m", FEATURES, result, {"key": keys})

    document = PredictAnswer.model_validate(json.loads(answer.to_json()), extra="forbid")
    assert [document.predictions, document.lower, document.upper] == numbers.T[:3].tolist()
    assert document.contributions == [{"a": a, "=b": b} for a, b in numbers[:, 3:]]
    assert document.kept == {"key": keys}

    header, *table = read(answer.to_csv())
    assert header[:5] == ["key", "prediction", "lower", "upper", "baseline"]
    assert header[5:] == ["contribution_a", "contribution_=b"]
    expected = np.column_stack([range(rows), numbers[:, :3], [0.1] * rows, numbers[:, 3:]])
    assert [list(map(float, row)) for row in table] == expected.tolist()


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text('=+-@ \t\r\n;,"a1(é', max_size=8))
def test_no_cell_or_header_starts_a_formula_whichever_separator_is_assumed(text):
    content = PredictionWriter("m", FEATURES, Predictions(np.ones(1)), {text: [text]}).to_csv()
    for delimiter in ",;\t":
        for cell in (cell for row in read(content, delimiter=delimiter) for cell in row):
            assert not re.match(r"\s*[-+=@]", cell) or re.match(r"[-+][\d,]+(\.0)?$", cell)


@pytest.mark.parametrize("text", ["-5", "+1.5e3", "-1,5", "007", "a-b", "x@example.org", "a; b"])
def test_harmless_text_is_unchanged(text):
    assert defuse(text) == text


def test_only_a_table_with_other_letters_has_a_byte_order_mark():
    def table(cell):
        return PredictionWriter(
            "m", FEATURES, Predictions(np.ones(1)), {"prediction": [cell]}
        ).to_csv()

    assert table("a") == b"prediction (input),prediction\r\na,1.0\r\n"
    assert table("é").startswith(b"\xef\xbb\xbf")


def test_every_warned_row_is_marked(server, cars):
    rows = b"vin,horsepower,weight,displacement\n" + b"=1+1,120,2,380\n00,300,2,30\n" * 30
    path = f"/models/{cars['id']}/predict?keep=vin"
    header, *table = read(
        server.http.post(path, content=rows, headers={"Accept": "text/csv"}).content
    )
    assert header == ["vin", "prediction", "warning"]
    both = "extrapolation: horsepower | extrapolation: displacement"
    assert [(row[0], row[2]) for row in table] == [("'=1+1", ""), ("00", both)] * 30
