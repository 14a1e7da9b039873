"""Model files of version 1 in the shapes that release 0.1.0's store lacks, with its answers."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from app.engine.data.table import Block
from app.engine.model.serving import predict
from app.engine.monitor import Monitor
from app.engine.selection.recipe import Recipe
from app.engine.training import train
from app.store.model_file import read_model
from tests.engine.building import table

FILES = Path(__file__).with_name("model_files") / "1"
EXPECTED = json.loads((FILES / "expected.json").read_text())


def opened(name):
    with (FILES / f"{name}.zip").open("rb") as file:
        return read_model(file, math.inf)


def answers_of(model, count=4):
    """For the first rows of its sample, some of them moved."""
    rows = model.sample.features.take(slice(count))
    rows = Block(np.array(rows.numbers), rows.labels)
    rows.numbers[::2, 0] *= 1.7
    bounded = predict(model, [rows], unknown="average", interval=0.8)
    explained = predict(model, [rows.take(slice(2))], unknown="average", explain=True)
    answers = {key: getattr(bounded, key) for key in ("predictions", "lower", "upper")}
    answers["contributions"] = explained.contributions.ravel()
    if model.linear:
        terms = model.coefficients().terms
        answers["coefficients"] = [v for t in terms for v in (t.estimate, t.std_error or 0)]
    return answers


@pytest.mark.parametrize("name", EXPECTED)
def test_it_answers_as_it_did(name):
    answers = answers_of(opened(name))
    assert answers.keys() == EXPECTED[name].keys()
    for key, expected in EXPECTED[name].items():
        assert answers[key] == pytest.approx(expected, rel=1e-9, abs=1e-11), key


@pytest.mark.parametrize("name", EXPECTED)
def test_its_spec_trains_as_good_a_model_again(name):
    model = opened(name)
    sample = model.sample
    a, b = sample.numbers.T
    [kinds] = sample.labels
    data = table(a=a, b=b, kind=[kinds.values[code] for code in kinds.codes], y=sample.actual)
    again = train(Recipe.model_validate_json(model.spec.model_dump_json()), data, Monitor())
    assert again.report.metrics.train.rmse < 1.25 * model.report.metrics.train.rmse
