"""Uploaded tables."""

import time
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select

from app.engine.data.table import TableProfile
from app.errors import Conflict, NotFound
from app.store.catalogue import newest_first, select_fields
from app.store.ids import REFERENCE
from app.store.models import UNFINISHED
from app.store.repository import Repository
from app.store.schema import datasets, models


@dataclass(frozen=True)
class DatasetEntry:
    position: int
    id: str
    name: str | None
    created_at: float
    file: str
    profile: str

    def read_profile(self) -> TableProfile:
        return TableProfile.model_validate_json(self.profile)


_ENTRIES = select_fields(datasets, DatasetEntry)


class Datasets(Repository):
    def add(self, id: str, name: str | None, table: Path, profile: TableProfile) -> DatasetEntry:
        row = {"id": id, "name": name, "profile": profile.model_dump_json()}
        with self._adding(table, "datasets") as file, self.catalogue.writing() as connection:
            connection.execute(insert(datasets), {**row, "file": file, "created_at": time.time()})
            return find_dataset(connection, id)

    def get(self, id: str) -> DatasetEntry:
        with self.catalogue.reading() as connection:
            return find_dataset(connection, id)

    def page(self, limit: int, before: int | None, name: str | None) -> list[DatasetEntry]:
        query = newest_first(_ENTRIES, limit, before, {"name": name})
        with self.catalogue.reading() as connection:
            return [DatasetEntry(*row) for row in connection.execute(query)]

    def delete(self, id: str) -> None:
        unfinished = select(models.c.id).where(models.c.dataset_id == id, UNFINISHED)
        with self.catalogue.writing() as connection:
            dataset = find_dataset(connection, id)
            job = connection.scalar(unfinished.limit(1))
            if job:
                raise Conflict(
                    "dataset_in_use",
                    f"Model {job} is still training on dataset {id}; wait for it, or cancel it.",
                )
            connection.execute(delete(datasets).where(datasets.c.id == id))
        self.files.remove(dataset.file)


def find_dataset(connection: Connection, id: str) -> DatasetEntry:
    if REFERENCE.fullmatch(id):
        row = connection.execute(_ENTRIES.where(datasets.c.id == id)).first()
        if row is not None:
            return DatasetEntry(*row)
    raise NotFound("dataset_not_found", f"No dataset has the ID {id!r:.80}; see GET /datasets.")
