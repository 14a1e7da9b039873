"""Tries a model file from outside on everything that will be asked of it, before it is kept."""

import math
import resource
import sys
import zipfile
from collections.abc import Iterator, Sized
from concurrent.futures import TimeoutError as TimedOut
from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson
import psutil
from joblib.externals.loky import BrokenProcessPool

from app.api.predict.row_schema import row_schema
from app.engine.base import Floats
from app.engine.data.inputs import CategoryInput, DateInput, Input
from app.engine.model.model import Model
from app.engine.model.serving import predict
from app.errors import InvalidInput, OrdinateError
from app.jobs.processes import WorkerProcess
from app.settings import MEGABYTE
from app.store.model_file import read_model
from app.tables.rows.reader import RowReader

SECONDS = 120
SPARE_BYTES = 2048 * MEGABYTE
SWEEP_ROWS = 1000
# Of the target's spread. A solver's own fitted values differ from predictions by its rounding.
TOLERANCE = 0.05


def audit(file: Path, max_bytes: float) -> None:
    """In a process of its own, since one number in a file can ask for any time or memory."""
    if not zipfile.is_zipfile(file):  # The commonest fault is not worth a process.
        raise _refusal("it is not a whole zip, which curl sends with -F file=@FILE")
    process = WorkerProcess()
    try:
        process.submit(_audit_within_limits, file, max_bytes).result(SECONDS)
    except (TimedOut, BrokenProcessPool):
        raise _refusal("trying it takes too much time or memory") from None
    finally:
        process.close()


def check_model(model: Model) -> None:
    try:
        with np.errstate(all="ignore"):
            # As it will be read from the store, where JSON has no NaN or Infinity.
            stored = Model.from_parts(*model.to_parts())
            fault = next(_faults(stored), None)
    except Exception as error:  # whatever fails here would fail for a caller
        raise _refusal("a trial of it fails") from error
    if fault:
        raise _refusal(fault)


def _audit_within_limits(file: Path, max_bytes: float) -> None:
    if sys.platform == "linux":
        # BLAS reserves address space for each of its threads on first use.
        np.ones((256, 256)) @ np.ones((256, 256))
        limit = psutil.Process().memory_info().vms + SPARE_BYTES + 4 * file.stat().st_size
        with suppress(ValueError):  # a lower limit is already in force
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    try:
        with file.open("rb") as content:
            check_model(read_model(content, max_bytes))
    except MemoryError:
        raise _refusal("trying it takes too much memory") from None


def _faults(model: Model) -> Iterator[str]:
    names = [column.name for column in model.columns]
    if model.spec.features != names or len({*names, model.target.name}) <= len(names):
        yield "its features are not those of its spec"
    if model.spec.target != model.target.name or model.target.type != "number":
        yield "its target is not that of its spec"
    if not all(map(_is_sound, model.encoding.inputs)):
        yield "the type or the range of a feature is impossible"
    if not _has_whole_findings(model):
        yield "its sample rows, history or trials are incomplete"
    if not _reproduces_its_sample(model):
        yield "it does not give the predictions that it recorded for its own sample rows"
    _try_every_answer(model)


def _is_sound(feature: Input) -> bool:
    if isinstance(feature, CategoryInput):
        return feature.column.type != "date" and len(feature.shares) == len(feature.terms) + 1
    in_order = feature.low <= feature.high and math.isfinite(feature.high - feature.low)
    # Warnings show the mean, which fails for a date that no calendar holds.
    return feature.column.type == feature.kind and in_order and bool(feature.show(feature.mean))


def _has_whole_findings(model: Model) -> bool:
    sample = model.sample
    history = model.history
    measures = [sample.actual, sample.fitted, sample.out_of_fold]
    curves: list[Sized | None] = [
        history.iteration,
        history.train,
        history.validation,
        history.learning_rate,
    ]
    return (
        {a.shape for a in [*measures, *(c.codes for c in sample.labels)]}
        == {(len(sample.numbers),)}
        and all(a.dtype == np.float64 for a in [sample.numbers, *measures])
        and bool(np.isfinite(sample.actual).all() and not np.isinf(sample.numbers).any())
        and len({len(curve) for curve in curves if curve is not None}) == 1
        and all(0 <= iteration < 2**53 for iteration in history.iteration)
        and (model.search is None or any(t.mse is not None for t in model.search.trials))
    )


def _reproduces_its_sample(model: Model) -> bool:
    sample = model.sample
    predicted = model.predict(sample.features)
    allowed = TOLERANCE * sample.actual.std() + 1e-6 * np.abs(sample.actual).max() + 1e-300
    is_comparable = predicted.shape == sample.fitted.shape and predicted.dtype == np.float64
    return is_comparable and bool(np.median(np.abs(predicted - sample.fitted)) <= allowed)


def _try_every_answer(model: Model) -> None:
    schema = row_schema(model)
    rows = RowReader(model.columns).read_json(orjson.loads(orjson.dumps(schema))["examples"])
    X = np.hstack([_sweep(feature) for feature in model.encoding.inputs])
    fitted = model.predictor.apply(X)
    margins = [
        model.calibration.margin(X, fitted, 1e-9) if model.calibration else None,
        model.linear_model.margin(X, 0.9) if model.linear_model else None,
    ]
    answers = [fitted, model.output.apply(fitted), *margins]
    if any(values is not None and values.shape != (len(X),) for values in answers):
        raise ValueError("not one answer for each row")
    predict(model, [rows])
    # A refusal is an answer too: not every model has coefficients, or can explain every row.
    with suppress(OrdinateError):
        predict(model, [rows.take(slice(1))], explain=True)
    with suppress(OrdinateError):
        model.coefficients()


def _sweep(feature: Input) -> Floats:
    """Encoded values through the training range and past both of its ends."""
    if isinstance(feature, CategoryInput):
        return np.resize(feature.shares[1:], (SWEEP_ROWS, len(feature.terms)))
    values = feature.low + (feature.high - feature.low) * np.linspace(-0.1, 1.1, SWEEP_ROWS)
    return feature.encode(values) if isinstance(feature, DateInput) else values[:, None]


def _refusal(reason: str) -> InvalidInput:
    return InvalidInput(
        "invalid_model_file", f"The file is not a usable model: {reason}. Export the model again."
    )
