"""Models, by ID or alias, in any status."""

import math
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, bindparam, delete, func, insert, select

from app.engine.model.model import Model
from app.errors import Conflict, InvalidInput, NotFound
from app.store.catalogue import announce_change, newest_first, select_fields
from app.store.failures import explaining_storage_failures, storage_failure
from app.store.ids import REFERENCE
from app.store.model_file import read_model, write_model
from app.store.repository import Repository
from app.store.schema import aliases, models

Status = Literal["queued", "running", "ready", "failed", "cancelled"]
UNFINISHED = models.c.status.in_(["queued", "running"])


@dataclass(frozen=True)
class ModelEntry:
    position: int
    id: str
    name: str | None
    status: Status
    progress: float
    created_at: float
    finished_at: float | None
    file: str | None
    dataset_id: str | None
    table_file: str | None
    error_code: str | None
    error_message: str | None
    spec: str
    report: str

    @property
    def has_ended(self) -> bool:
        return self.finished_at is not None

    @property
    def own_table(self) -> str | None:
        """Rows that came with the request. They are kept only until the job ends."""
        return None if self.dataset_id else self.table_file

    def ready_file(self) -> str:
        """Raises Conflict unless the model is ready."""
        if self.file is not None:
            return self.file
        remedy = "train it again" if self.has_ended else f"GET /models/{self.id}?wait=60 waits"
        reason = f" {self.error_message}" if self.error_message else ""
        raise Conflict(
            "model_not_ready", f"Model {self.id} is {self.status}, not ready; {remedy}.{reason}"
        )


_ENTRIES = select_fields(models, ModelEntry)
_ALIASED = select(aliases.c.model_id).where(aliases.c.name == bindparam("reference"))
_BY_REFERENCE = _ENTRIES.where(
    models.c.id == func.coalesce(_ALIASED.scalar_subquery(), bindparam("reference"))
)


class ModelRepository(Repository):
    """What `Models` and `Queue` share: both make rows of the models table ready."""

    @contextmanager
    def _saving(self, model: Model) -> Iterator[dict[str, object]]:
        """Stores the model's file, and yields the columns that make a row ready with it."""
        with self.scratch.temporary() as path:
            with explaining_storage_failures():
                write_model(model, path)
            with self._adding(path, "models") as file:
                yield {
                    "status": "ready",
                    "progress": 1.0,
                    "file": file,
                    "spec": model.spec.model_dump_json(),
                    "report": model.report.model_dump_json(),
                }


class Models(ModelRepository):
    def add(self, id: str, name: str | None, model: Model) -> ModelEntry:
        """Keeps a model that was trained elsewhere."""
        now = time.time()
        row = {"id": id, "name": name, "created_at": now, "finished_at": now}
        with self._saving(model) as ready, self.catalogue.writing() as connection:
            connection.execute(insert(models), {**row, **ready})
            return find_model(connection, id)

    def get(self, reference: str) -> ModelEntry:
        with self.catalogue.reading() as connection:
            return find_model(connection, reference)

    def page(self, limit: int, before: int | None, **filters: str | None) -> list[ModelEntry]:
        query = newest_first(_ENTRIES, limit, before, filters)
        with self.catalogue.reading() as connection:
            return [ModelEntry(*row) for row in connection.execute(query)]

    def load(self, entry: ModelEntry) -> tuple[Model, int]:
        """The model, and its size in bytes."""
        try:
            with self.files.open(entry.ready_file()) as file:
                model = read_model(file, math.inf)
                size = file.seek(0, os.SEEK_END)
        except (FileNotFoundError, InvalidInput) as error:
            self.get(entry.id)  # A model deleted meanwhile is unknown, not damaged.
            raise Conflict(
                "model_damaged",
                f"The file of model {entry.id} ({entry.file}) is missing, damaged or from a "
                "newer release; restore it from a backup, or train the model again.",
            ) from error
        except OSError as error:
            raise storage_failure(error) from error
        return model, size

    def history_so_far(self, reference: str) -> str | None:
        with self.catalogue.reading() as connection:
            id = find_model(connection, reference).id
            history: str | None = connection.scalar(select(models.c.history).filter_by(id=id))
            return history

    def existing(self, ids: Collection[str]) -> set[str]:
        with self.catalogue.reading() as connection:
            return set(connection.scalars(select(models.c.id).where(models.c.id.in_(ids))))

    def count_by_status(self) -> dict[str, int]:
        query = select(models.c.status, func.count()).group_by(models.c.status)
        with self.catalogue.reading() as connection:
            return dict(connection.execute(query).all())

    def delete(self, reference: str) -> str:
        """Gives the ID of the model that it deleted."""
        with self.catalogue.writing() as connection:
            entry = find_model(connection, reference)
            _refuse_if_aliased(connection, entry.id)
            connection.execute(delete(models).where(models.c.id == entry.id))
            announce_change(connection)
        file = entry.file or entry.own_table
        if file:
            self.files.remove(file)
        return entry.id


def find_model(connection: Connection, reference: str) -> ModelEntry:
    if REFERENCE.fullmatch(reference):
        row = connection.execute(_BY_REFERENCE, {"reference": reference}).first()
        if row is not None:
            return ModelEntry(*row)
    raise NotFound(
        "model_not_found", f"No model has the ID or alias {reference!r:.80}; see GET /models."
    )


def _refuse_if_aliased(connection: Connection, id: str) -> None:
    names = connection.scalars(select(aliases.c.name).where(aliases.c.model_id == id)).all()
    if names:
        raise Conflict(
            "model_in_use",
            f"Model {id} is served under the alias {', '.join(map(repr, names))}; point the "
            "alias to another model, or delete it, first.",
        )
