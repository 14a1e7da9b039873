"""Copies what one store holds into another, a row at a time and each after its file."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Table, insert, select

from app.errors import Conflict
from app.store.catalogue import announce_change
from app.store.files import Folder
from app.store.schema import aliases, datasets, models
from app.store.store import Store

Row = dict[str, Any]


@dataclass(frozen=True)
class _Kind:
    """One of the catalogue's tables, and how its rows are matched between two stores."""

    table: Table
    key: str
    """The column that names a row."""
    witness: str
    """A column that tells apart two different rows of one name."""


# Each refers only to those before it.
_KINDS = [
    _Kind(datasets, key="id", witness="created_at"),
    _Kind(models, key="id", witness="created_at"),
    _Kind(aliases, key="name", witness="model_id"),
]
_NOT_STARTED = {"status": "queued", "progress": 0, "owner": None, "history": None}


def copy_store(source: Store, destination: Store) -> dict[str, int]:
    """How many rows each table gained. What is there already stays, so a copy can be resumed."""
    # Listed last to first, so that whatever a listed row refers to is listed too.
    missing = {kind: _missing(kind, source, destination) for kind in reversed(_KINDS)}
    for kind in _KINDS:
        for row in _rows(kind, missing[kind], source):
            copied = _with_file_copied(kind.table, row, source, destination)
            _insert(kind.table, copied, destination)
    return {kind.table.name: len(missing[kind]) for kind in _KINDS}


def _missing(kind: _Kind, source: Store, destination: Store) -> list[str]:
    """Oldest first, which keeps the order of lists and of the queue."""
    offered = _witnesses(kind, source)
    present = _witnesses(kind, destination)
    for name, witness in offered.items():
        if name in present and present[name] != witness:
            raise Conflict(
                "store_conflict",
                f"Both stores have {name!r} among their {kind.table.name}, and the two differ; "
                "delete one of them. Nothing was copied.",
            )
    return [name for name in offered if name not in present]


def _witnesses(kind: _Kind, store: Store) -> dict[str, object]:
    columns = kind.table.c
    query = select(columns[kind.key], columns[kind.witness]).order_by(columns.position)
    with store.catalogue.reading() as connection:
        return dict(connection.execute(query).all())


def _rows(kind: _Kind, names: list[str], store: Store) -> Iterator[Row]:
    """Each read when its turn comes, and left out if it has been deleted by then."""
    for name in names:
        query = select(kind.table).where(kind.table.c[kind.key] == name)
        with store.catalogue.reading() as connection:
            row = connection.execute(query).mappings().first()
        if row is not None:
            yield {column: value for column, value in row.items() if column != "position"}


def _with_file_copied(table: Table, row: Row, source: Store, destination: Store) -> Row:
    """The row as the destination will hold it. An unfinished job starts again there."""
    if row.get("file"):
        folder: Folder = "datasets" if table is datasets else "models"
        file = _copy_file(row["id"], row["file"], folder, source, destination)
        return row | {"file": file}
    if not row.get("table_file"):
        return row
    if row["dataset_id"]:
        file = destination.datasets.get(row["dataset_id"]).file
    else:
        file = _copy_file(row["id"], row["table_file"], "datasets", source, destination)
    return row | _NOT_STARTED | {"table_file": file}


def _copy_file(owner: str, name: str, folder: Folder, source: Store, destination: Store) -> str:
    with destination.scratch.temporary() as path:
        try:
            source.files.filesystem.get_file(source.files.path(name), str(path))
        except FileNotFoundError as error:
            raise Conflict(
                "file_missing",
                f"The file of {owner} ({name}) is missing; restore it, or delete {owner}, and "
                "copy again.",
            ) from error
        return destination.files.add(path, folder, destination.catalogue.tag)


def _insert(table: Table, row: Row, destination: Store) -> None:
    with destination.catalogue.writing() as connection:
        # A key that is in use here goes on naming the model that it made here.
        key = row.get("idempotency_key")
        if key and connection.scalar(select(models.c.id).where(models.c.idempotency_key == key)):
            row = row | {"idempotency_key": None, "fingerprint": None}
        connection.execute(insert(table), row)
        announce_change(connection)
