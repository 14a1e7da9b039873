"""The commands that list, promote, move and remove models."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, FileBinaryRead, Option, echo

from app.cli.client import Client, path_of, uploading
from app.cli.options import LOCAL_URL, AsJson, Name, Reference, Url
from app.cli.report import print_record
from app.cli.terminal import fail, print_json, print_table, say


def models(
    name: Annotated[str | None, Option(help="Only the models with this name.")] = None,
    limit: Annotated[int, Option(min=1, help="How many to list at most.")] = 50,
    url: Url = LOCAL_URL,
    as_json: AsJson = False,
) -> None:
    """List the models, newest first."""
    records = list(islice(Client(url).items("/models", {"name": name}), limit))
    if as_json:
        print_json(records)
    else:
        header = ["ID", "Name", "Status", "Target", "Estimator", "R²", "Verdict"]
        print_table(map(_summary, records), header)


def show(model: Reference, url: Url = LOCAL_URL, as_json: AsJson = False) -> None:
    """Report on one model."""
    print_record(Client(url).json("GET", path_of("models", model)), as_json=as_json)


def alias(
    name: Annotated[str | None, Argument(help="The alias.")] = None,
    model: Annotated[str | None, Argument(help="The model to serve under it.")] = None,
    force: Annotated[bool, Option("--force", help="Switch even if the columns differ.")] = False,
    remove: Annotated[bool, Option("--delete", help="Delete the alias.")] = False,
    url: Url = LOCAL_URL,
    as_json: AsJson = False,
) -> None:
    """Point an alias to a model; or show aliases."""
    client = Client(url)
    if remove and (name is None or model is not None):
        fail("--delete takes the name of an alias, and no model.")
    if name is None:
        aliases = list(client.items("/aliases"))
        _print_aliases(aliases, aliases, as_json=as_json)
    elif remove:
        _delete(client, "aliases", name, as_json=as_json)
    elif model is None:
        answer = client.json("GET", path_of("aliases", name))
        _print_aliases(answer, [answer], as_json=as_json)
    else:
        answer = client.json("PUT", path_of("aliases", name), json={"model": model, "force": force})
        _print_aliases(answer, [answer], as_json=as_json)


def cancel(model: Reference, url: Url = LOCAL_URL, as_json: AsJson = False) -> None:
    """Stop a model's training."""
    print_record(Client(url).json("POST", f"{path_of('models', model)}/cancel"), as_json=as_json)


def delete(model: Reference, url: Url = LOCAL_URL, as_json: AsJson = False) -> None:
    """Delete a model, and stop its training."""
    _delete(Client(url), "models", model, as_json=as_json)


def export(
    model: Reference,
    file: Annotated[Path, Argument(dir_okay=False, help="A file, or - for standard output.")],
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    url: Url = LOCAL_URL,
    as_json: AsJson = False,
) -> None:
    """Save a model as one file."""
    content = Client(url).send("GET", f"{path_of('models', model)}/export").content
    if str(file) == "-":
        echo(content, nl=False)
        return
    _save(content, file, force=force)
    say(f"Saved {model} as {file}.")
    if as_json:
        print_json({"file": str(file), "bytes": len(content)})


def import_model(
    file: Annotated[FileBinaryRead, Argument(help="A file that `ordinate export` saved.")],
    name: Name = None,
    url: Url = LOCAL_URL,
    as_json: AsJson = False,
) -> None:
    """Restore an exported model under a new ID."""
    with uploading(file) as upload:
        record = Client(url).json("POST", "/models/import", {"name": name}, content=iter(upload))
    print_record(record, as_json=as_json)


def _save(content: bytes, file: Path, *, force: bool) -> None:
    try:
        with file.open("wb" if force else "xb") as saved:
            saved.write(content)
    except FileExistsError:
        fail(f"{file} exists; add --force to replace it.")
    except OSError as error:
        fail(f"Cannot write {file}: {error.strerror}.")


def _summary(record: dict[str, Any]) -> list[object]:
    metrics = record["metrics"] or {}
    validation = metrics.get("validation") or {}
    diagnosis = record["diagnosis"] or {}
    return [
        record["id"],
        record["name"],
        record["status"],
        record["target"],
        record["spec"]["estimator"]["kind"],
        validation.get("r2"),
        diagnosis.get("verdict"),
    ]


def _print_aliases(answer: object, aliases: list[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        print_json(answer)
    else:
        rows = ([alias["name"], alias["model"], alias["previous"]] for alias in aliases)
        print_table(rows, ["Alias", "Model", "Previous"])


def _delete(client: Client, collection: str, name: str, *, as_json: bool) -> None:
    client.send("DELETE", path_of(collection, name))
    say(f"Deleted {name}.")
    if as_json:
        print_json({"deleted": name})
