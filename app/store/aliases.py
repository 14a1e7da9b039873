"""Stable names for callers to use while the model behind them changes."""

import json
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from app.engine.data.table import loosely
from app.errors import Conflict, InvalidInput, NotFound
from app.store.catalogue import Catalogue, announce_change, newest_first, select_fields
from app.store.ids import REFERENCE
from app.store.models import ModelEntry, find_model
from app.store.schema import aliases, models


@dataclass(frozen=True)
class AliasEntry:
    position: int
    name: str
    model_id: str
    previous_id: str | None


_ENTRIES = select_fields(aliases, AliasEntry)


@dataclass(frozen=True)
class Aliases:
    catalogue: Catalogue

    def point(self, name: str, reference: str, *, force: bool) -> AliasEntry:
        with self.catalogue.writing() as connection:
            _check_name(connection, name)
            model = find_model(connection, reference)
            model.ready_file()  # Refuses one that is not ready.
            current = _find(connection, name)
            if current is None:
                connection.execute(insert(aliases), {"name": name, "model_id": model.id})
            elif current.model_id != model.id:  # A retry must not lose the way back.
                if not force:
                    _check_same_columns(name, find_model(connection, current.model_id), model)
                move = update(aliases).values(model_id=model.id, previous_id=current.model_id)
                connection.execute(move.where(aliases.c.name == name))
            announce_change(connection)
            return _require(connection, name)

    def get(self, name: str) -> AliasEntry:
        with self.catalogue.reading() as connection:
            return _require(connection, name)

    def page(self, limit: int, before: int | None) -> list[AliasEntry]:
        query = newest_first(_ENTRIES, limit, before, {})
        with self.catalogue.reading() as connection:
            return [AliasEntry(*row) for row in connection.execute(query)]

    def targets(self) -> dict[str, str]:
        """The model's ID for each alias."""
        with self.catalogue.reading() as connection:
            return {row.name: row.model_id for row in connection.execute(_ENTRIES)}

    def delete(self, name: str) -> None:
        with self.catalogue.writing() as connection:
            _require(connection, name)
            connection.execute(delete(aliases).where(aliases.c.name == name))
            announce_change(connection)


def _find(connection: Connection, name: str) -> AliasEntry | None:
    row = connection.execute(_ENTRIES.where(aliases.c.name == name)).first()
    return AliasEntry(*row) if row else None


def _require(connection: Connection, name: str) -> AliasEntry:
    alias = _find(connection, name) if REFERENCE.fullmatch(name) else None
    if alias is None:
        raise NotFound("alias_not_found", f"There is no alias {name!r:.80}; see GET /aliases.")
    return alias


def _check_name(connection: Connection, name: str) -> None:
    # /models/import is a route of its own.
    if not REFERENCE.fullmatch(name) or name == "import":
        raise InvalidInput(
            "invalid_alias",
            f"{name!r:.80} cannot be an alias. Use up to 64 letters, digits, dots, hyphens and "
            "underscores, starting with a letter or a digit, other than 'import'.",
        )
    if connection.scalar(select(models.c.id).where(models.c.id == name)):
        raise Conflict("alias_is_an_id", f"{name!r} is a model's ID; choose another name.")


def _check_same_columns(name: str, current: ModelEntry, new: ModelEntry) -> None:
    before = _columns(current)
    after = _columns(new)
    if list(map(loosely, before)) != list(map(loosely, after)):
        raise Conflict(
            "incompatible_model",
            f"Callers of {name!r} expect the target {before[0]!r} and the features {before[1:]}, "
            f"but model {new.id} has the target {after[0]!r} and the features {after[1:]}. "
            'Send "force": true to switch anyway.',
        )


def _columns(entry: ModelEntry) -> list[str]:
    spec = json.loads(entry.spec)
    return [spec["target"], *spec["features"]]
