"""A request to train, in any of its three forms, on its way into the queue."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import JsonValue

from app.api.http.bodies import Body, dump_json, parse_json, validate
from app.api.http.limits import check_rows
from app.api.http.pagination import Name, Naming
from app.api.http.problems import dataset_was_read
from app.api.predict.requests import FileOptions
from app.api.service import Service
from app.engine.data.table import TableProfile
from app.engine.selection.planning import plan
from app.engine.selection.recipe import Recipe
from app.errors import InvalidInput
from app.settings import Settings
from app.store.ids import new_id
from app.store.models import ModelEntry
from app.store.queue import Idempotency, JobRequest
from app.tables.ingest import ingest_file, ingest_rows

REPEATED_FIELDS = ("features", "exclude", "categorical")


class SubmissionOptions(FileOptions, Naming):
    pass


class TrainingRequest(Recipe):
    """What to train, and on which data: `dataset` or `rows`."""

    dataset: str | None = None
    """The ID of an uploaded dataset."""
    rows: list[dict[str, JsonValue]] | None = None
    """The table itself. It is kept only until the job ends."""
    name: Name | None = None
    """A label, by which lists can be filtered."""

    def recipe(self) -> Recipe:
        return Recipe.model_construct(**{key: getattr(self, key) for key in Recipe.model_fields})


@dataclass(frozen=True)
class Submission:
    request: TrainingRequest
    table: Path
    profile: TableProfile | None
    """Of the rows that came with the request, which are now at `table`."""
    idempotency: Idempotency | None


def stage(
    body: Body, options: SubmissionOptions, key: str | None, table: Path, settings: Settings
) -> Submission:
    """Checks the request, and writes any rows that came with it to `table`."""
    document = _json_object(body) if body.is_json else _form_object(body.fields)
    rows = document.pop("rows", None)
    request = validate({"name": options.name} | document, TrainingRequest)
    if [request.dataset is not None, rows is not None, not body.is_json].count(True) != 1:
        raise InvalidInput(
            "data_required",
            "Send the data in exactly one way: 'dataset', 'rows' or a form's 'file'.",
        )
    profile = None
    if rows is not None:
        profile = ingest_rows(_checked(rows, settings), options, table)
    elif not body.is_json:
        profile = ingest_file(body.file(), options, table)
    elif options.for_reading:
        raise dataset_was_read()
    idempotency = Idempotency(key, _fingerprint(request, options, body, rows)) if key else None
    return Submission(request, table, profile, idempotency)


def submit(service: Service, submission: Submission) -> ModelEntry:
    """Refuses what can be refused at once, and commits the rest to the queue."""
    queue = service.store.queue
    idempotency = submission.idempotency
    # Before anything else: the first request's dataset may have been deleted since.
    if idempotency and (earlier := queue.find_by_key(idempotency)):
        return earlier
    entry = queue.submit(_order(service, submission), service.settings.max_queue)
    service.dispatcher.wake()
    return entry


def _order(service: Service, submission: Submission) -> JobRequest:
    request = submission.request
    own = submission.profile
    recipe = request.recipe()
    settled = plan(recipe, own or service.store.datasets.get(request.dataset or "").read_profile())
    return JobRequest(
        id=new_id("m"),
        name=request.name,
        data=request.dataset or submission.table,
        recipe=recipe.model_dump_json(),
        spec=settled.recipe.model_dump_json(),
        notices=[*(own.warnings if own else ()), *settled.notices],
        idempotency=submission.idempotency,
    )


def _json_object(body: Body) -> dict[str, Any]:
    if not isinstance(document := body.json(), dict):
        raise _needs_a_target()
    return document


def _form_object(fields: dict[str, list[str]]) -> dict[str, Any]:
    if not fields:
        raise _needs_a_target()
    named = {
        key: values if key in REPEATED_FIELDS or len(values) > 1 else values[0]
        for key, values in fields.items()
    }
    spec = parse_json(str(named.pop("spec", "{}")).encode(), "The form's 'spec'")
    if not isinstance(spec, dict):
        raise InvalidInput("invalid_request", "The form's 'spec' must be a JSON object.")
    return spec | named


def _needs_a_target() -> InvalidInput:
    return InvalidInput(
        "invalid_request",
        "Send a JSON object with 'target' and 'dataset' or 'rows', or a form, as in "
        "curl -F file=@table.csv -F target=COLUMN.",
    )


def _checked(rows: object, settings: Settings) -> list[dict[str, Any]]:
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise InvalidInput(
            "invalid_rows", """'rows' must be a list of objects, such as [{"x": 1, "y": 2}]."""
        )
    check_rows(len(rows), settings)
    return rows


def _fingerprint(request: TrainingRequest, options: FileOptions, body: Body, rows: object) -> str:
    """Of what was asked for, whatever the spacing, the order of keys or the form's boundary."""
    asked = [request.model_dump(mode="json"), options.for_reading, rows]
    digest = hashlib.sha256(dump_json(asked, orjson.OPT_SORT_KEYS))
    if not body.is_json:
        with body.file().open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
