"""The one predict path, which scoring and every protocol share."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Integers, Mask
from app.engine.data.table import Block
from app.engine.model.explanation import explain_rows
from app.engine.model.intervals import Method
from app.engine.model.model import Model
from app.engine.model.screening import Screen, Unknown
from app.engine.objectives.metrics import Errors, Metrics
from app.errors import InvalidInput, Notice


@dataclass(slots=True)
class Predictions:
    predictions: Floats
    warnings: list[Notice] = field(default_factory=list)
    warned_rows: list[Integers] = field(default_factory=list)
    """For each warning, all of its rows."""
    lower: Floats | None = None
    upper: Floats | None = None
    interval_method: Method | None = None
    baseline: float | None = None
    contributions: Floats | None = None
    """Shape (rows, features)."""


class Score(Metrics):
    coverage: float | None = Field(None, exclude_if=lambda value: value is None)
    """The share of labels inside the interval that was asked for."""
    interval_method: Method | None = Field(None, exclude_if=lambda value: value is None)
    warnings: list[Notice]


@np.errstate(all="ignore")
def predict(
    model: Model,
    blocks: Iterable[Block],
    *,
    unknown: Unknown = "refuse",
    interval: float | None = None,
    explain: bool = False,
) -> Predictions:
    """One prediction for each row of blocks that were read by `model.columns`."""
    screen = Screen(model.domain, unknown)
    answers = []
    for block in blocks:
        for rows in model.encoding.split(block):
            answers.append(_answer(model, rows, screen, interval, explain))
            screen.offset += len(rows)
    answer = answers[0] if len(answers) == 1 else _join(answers, interval, explain)
    answer.warnings, answer.warned_rows = screen.findings()
    return answer


@np.errstate(all="ignore")
def score(
    model: Model,
    blocks: Iterable[Block],
    *,
    unknown: Unknown = "refuse",
    interval: float | None = None,
) -> Score:
    """Errors on blocks that were read by `[*model.columns, model.target]`."""
    screen = Screen(model.domain, unknown)
    errors = Errors()
    inside = 0
    method = None
    for block in (piece for whole in blocks for piece in model.encoding.split(whole)):
        actual = block.numbers[:, -1]
        labelled = _labelled(model, actual, screen)
        if labelled.any():
            features = Block(block.numbers[:, :-1], block.labels)
            answer = _answer(model, features, screen, interval, explain=False, counted=labelled)
            errors += Errors.of(actual[labelled], answer.predictions[labelled])
            if answer.lower is not None and answer.upper is not None:
                inside += int(np.count_nonzero((answer.lower <= actual) & (actual <= answer.upper)))
                method = answer.interval_method
        screen.offset += len(block)
    _check_scorable(model, errors)
    return Score(
        **dict(errors.metrics()),
        coverage=None if interval is None else inside / errors.count,
        interval_method=method,
        warnings=screen.findings()[0],
    )


def _answer(
    model: Model,
    block: Block,
    screen: Screen,
    interval: float | None,
    explain: bool,
    counted: Mask | None = None,
) -> Predictions:
    is_complete = screen.check(block, counted)
    X = model.encoding.encode(block, complete=is_complete)
    scores = model.predictor.apply(X)
    answer = Predictions(_finite(model.output.apply(scores), screen))
    if model.never_negative:
        _note_negative(model, answer.predictions, counted, screen)
    if interval is not None:
        lower, upper, answer.interval_method = model.interval(X, scores, interval)
        answer.lower = _finite(lower, screen)
        answer.upper = _finite(upper, screen)
    if explain:
        answer.baseline, parts = explain_rows(model, X, screen.offset)
        answer.contributions = _finite(parts, screen)
    return answer


def _finite(values: Floats, screen: Screen) -> Floats:
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        row = screen.offset + int(np.nonzero(~finite)[0][0])
        raise InvalidInput(
            "overflow",
            f"The answer for row {row} (from 0) overflows; its values lie far outside the "
            "training range, so check their units.",
        )
    return values


def _note_negative(model: Model, predictions: Floats, counted: Mask | None, screen: Screen) -> None:
    negative = predictions < 0
    if counted is not None:
        negative &= counted
    [rows] = negative.nonzero()
    if len(rows):
        name = model.target.name
        message = (
            f"{name!r} was never negative in training, but is predicted to be; check the row, or "
            'train with "target_transform": "log".'
        )
        screen.note("implausible", name, rows, message)


def _labelled(model: Model, actual: Floats, screen: Screen) -> Mask:
    gaps = np.isnan(actual)
    name = model.target.name
    [rows] = gaps.nonzero()
    if len(rows):
        screen.note("rows_dropped", name, rows, f"Rows with no {name!r} are not scored.")
    return ~gaps


def _check_scorable(model: Model, errors: Errors) -> None:
    name = model.target.name
    if not errors.count:
        raise InvalidInput("no_rows", f"No row has a {name!r} to score against; send at least one.")
    if not errors.finite:
        raise InvalidInput(
            "overflow", f"The squared errors of {name!r} overflow; check the units of the rows."
        )


def _join(answers: list[Predictions], interval: float | None, explain: bool) -> Predictions:
    def joined(name: str) -> Floats:
        return np.concatenate([getattr(answer, name) for answer in answers] or [np.empty(0)])

    whole = answers[0] if answers else Predictions(np.empty(0))
    whole.predictions = joined("predictions")
    if interval is not None:
        whole.lower = joined("lower")
        whole.upper = joined("upper")
    if explain:
        whole.contributions = joined("contributions")
    return whole
