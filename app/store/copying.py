"""Copies what one store holds into another, a row at a time and each after its file."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Table, insert, select

from app.errors import Conflict
from app.store.catalogue import announce_change
from app.store.files import Folder
from app.store.schema import aliases, datasets, models
from app.store.store import Store

Row = dict[str, Any]

# In the order of their references: the column that names a row, and one that tells two apart.
_IDENTITIES = {
    datasets: ("id", "created_at"),
    models: ("id", "created_at"),
    aliases: ("name", "model_id"),
}
_NOT_STARTED = {"status": "queued", "progress": 0, "owner": None, "history": None}


def copy_store(source: Store, destination: Store) -> dict[str, int]:
    """How many rows each table gained. What is there already stays, so a copy can be resumed."""
    missing = {table: _missing(table, source, destination) for table in reversed(_IDENTITIES)}
    for table in _IDENTITIES:
        for row in _rows(table, missing[table], source):
            _insert(table, _moved(table, row, source, destination), destination)
    return {table.name: len(missing[table]) for table in _IDENTITIES}


def _missing(table: Table, source: Store, destination: Store) -> list[str]:
    """Oldest first, which keeps the order of lists and of the queue."""
    offered = _identities(table, source)
    present = _identities(table, destination)
    for name, identity in offered.items():
        if present.get(name, identity) != identity:
            raise Conflict(
                "store_conflict",
                f"Both stores have {name!r} among their {table.name}, and the two differ; delete "
                "one of them. Nothing was copied.",
            )
    return [name for name in offered if name not in present]


def _identities(table: Table, store: Store) -> dict[str, object]:
    query = select(*table.c[_IDENTITIES[table]]).order_by(table.c.position)
    with store.catalogue.reading() as connection:
        return {row[0]: row[1] for row in connection.execute(query)}


def _rows(table: Table, names: list[str], store: Store) -> Iterator[Row]:
    """Each read when its turn comes, and left out if it has been deleted by then."""
    key = table.c[_IDENTITIES[table][0]]
    for name in names:
        with store.catalogue.reading() as connection:
            row = connection.execute(select(table).where(key == name)).mappings().first()
        if row is not None:
            yield {column: value for column, value in row.items() if column != "position"}


def _moved(table: Table, row: Row, source: Store, destination: Store) -> Row:
    """The row as the destination will hold it, once its file is there."""
    if row.get("file"):
        folder: Folder = "datasets" if table is datasets else "models"
        return row | {"file": _copy_file(row["id"], row["file"], folder, source, destination)}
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
