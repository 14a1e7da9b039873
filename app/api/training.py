"""A request to train, in any of its three forms, on its way into the queue."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import JsonValue

from app.api.http.bodies import Body
from app.api.http.documents import dump_json, parse_json, validate
from app.api.http.limits import check_rows
from app.api.http.options import Name, Naming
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


class TrainingOptions(FileOptions, Naming):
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
class StagedRequest:
    """A request whose body has been read, and is no longer needed."""

    request: TrainingRequest
    table: Path
    profile: TableProfile | None
    """Of the rows that came with the request, which are now at `table`."""
    idempotency: Idempotency | None


def stage(
    body: Body, options: TrainingOptions, key: str | None, table: Path, settings: Settings
) -> StagedRequest:
    """Checks the request, and writes any rows that came with it to `table`."""
    document = _json_object(body) if body.is_json else _form_object(body.fields)
    rows = document.pop("rows", None)
    request = validate({"name": options.name} | document, TrainingRequest)
    has_file = not body.is_json
    ways_sent = [request.dataset is not None, rows is not None, has_file]
    if ways_sent.count(True) != 1:
        raise InvalidInput(
            "data_required",
            "Send the data in exactly one way: 'dataset', 'rows' or a form's 'file'.",
        )
    profile = None
    if rows is not None:
        profile = ingest_rows(_checked(rows, settings), options, table)
    elif has_file:
        profile = ingest_file(body.file(), options, table)
    elif options.for_reading:
        raise dataset_was_read()
    idempotency = Idempotency(key, _fingerprint(request, options, body, rows)) if key else None
    return StagedRequest(request, table, profile, idempotency)


def enqueue(service: Service, staged: StagedRequest) -> ModelEntry:
    """Refuses what can be refused at once, and commits the rest to the queue."""
    queue = service.store.queue
    idempotency = staged.idempotency
    # Before anything else: the first request's dataset may have been deleted since.
    if idempotency:
        earlier = queue.find_by_key(idempotency)
        if earlier:
            return earlier
    entry = queue.submit(_job_request(service, staged), service.settings.max_queue)
    service.dispatcher.wake()
    return entry


def _job_request(service: Service, staged: StagedRequest) -> JobRequest:
    request = staged.request
    if staged.profile is None:
        profile = service.store.datasets.get(request.dataset or "").read_profile()
        reading_notices = []  # The dataset's own record shows them.
    else:
        profile = staged.profile
        reading_notices = profile.warnings
    recipe = request.recipe()
    settled = plan(recipe, profile)
    return JobRequest(
        id=new_id("m"),
        name=request.name,
        data=request.dataset or staged.table,
        recipe=recipe.model_dump_json(),
        spec=settled.recipe.model_dump_json(),
        notices=[*reading_notices, *settled.notices],
        idempotency=staged.idempotency,
    )


def _json_object(body: Body) -> dict[str, Any]:
    document = body.json()
    if not isinstance(document, dict):
        raise _needs_a_target()
    return document


def _form_object(fields: dict[str, list[str]]) -> dict[str, Any]:
    if not fields:
        raise _needs_a_target()
    named: dict[str, str | list[str]] = {}
    for key, values in fields.items():
        is_list = key in REPEATED_FIELDS or len(values) > 1
        named[key] = values if is_list else values[0]
    spec_text = str(named.pop("spec", "{}"))
    spec = parse_json(spec_text.encode(), "The form's 'spec'")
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
