"""`ordinate train`: from a file to a report."""

import json
from typing import Annotated, Any

import typer
from typer import Option

from app.cli import options
from app.cli.client import Client, given, path_of, uploading
from app.cli.report import print_record
from app.cli.terminal import fail, progress_bar, say

# How long the server holds each answer, and so how often the progress bar moves.
POLL_SECONDS = 0.25


def train(
    context: typer.Context,
    file: options.TableFile,
    target: Annotated[str, Option(help="The column to predict.")],
    feature: Annotated[list[str] | None, Option(help="A column to use; repeatable.")] = None,
    exclude: Annotated[list[str] | None, Option(help="A column to leave out; repeatable.")] = None,
    categorical: Annotated[list[str] | None, Option(help="A column of codes; repeatable.")] = None,
    estimator: Annotated[str | None, Option(help="A kind, such as linear, svr or auto.")] = None,
    spec: Annotated[str, Option(help="The rest of the request, as a JSON object.")] = "{}",
    name: options.Name = None,
    wait: Annotated[bool, Option(help="Follow the job until it ends.")] = True,
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_row: options.HeaderRow = None,
    sheet: options.Sheet = None,
    date_format: options.DateFormat = None,
    missing: options.Missing = None,
    labels: Annotated[
        list[str] | None, Option(help="A column to read as text; repeatable.")
    ] = None,
    url: options.Url = options.LOCAL_URL,
    as_json: options.AsJson = False,
) -> None:
    """Train a model on a file, and report how good it is."""
    client = Client(url)
    request = _parse_spec(spec, estimator)
    request |= given({"exclude": exclude, "categorical": categorical, "name": name})
    form = given({"target": target, "features": feature, "spec": json.dumps(request)})
    query = options.read_options(context) | {"labels": labels}
    with uploading(file) as upload:
        record = client.json("POST", "/models", query, data=form, files={"file": upload})
    if wait:
        record = _follow(client, record)
    if as_json or not record["error"]:
        print_record(record, as_json=as_json)
    if record["status"] in ("failed", "cancelled"):
        fail(record["error"]["message"] if record["error"] else "The job was cancelled.")


def _parse_spec(text: str, kind: str | None) -> dict[str, Any]:
    try:
        spec = {**json.loads(text)}  # Unpacking refuses anything but an object.
        if kind:
            spec["estimator"] = {**spec.get("estimator", {}), "kind": kind}
    except (ValueError, TypeError) as error:
        fail(f'--spec must be a JSON object, such as {{"target_transform": "log"}}: {error}.')
    return spec


def _follow(client: Client, record: dict[str, Any]) -> dict[str, Any]:
    try:
        with progress_bar() as bar:
            task = bar.add_task("Training", total=1)
            while record["status"] in ("queued", "running"):
                record = client.json("GET", path_of("models", record["id"]), {"wait": POLL_SECONDS})
                stage = "Queued" if record["status"] == "queued" else "Training"
                bar.update(task, completed=record["progress"], description=stage)
    except KeyboardInterrupt:
        say(f"The job goes on; `ordinate cancel {record['id']}` stops it.")
        raise
    return record
