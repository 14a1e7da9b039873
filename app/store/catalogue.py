"""The SQL database that says what the store holds. A commit here is what makes a thing exist."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Select,
    Table,
    create_engine,
    event,
    exc,
    make_url,
    select,
    text,
    update,
)

from app.errors import Unavailable
from app.settings import MEGABYTE
from app.store import migrations
from app.store.failures import disk_full
from app.store.schema import state

AnyRows = Select[*tuple[Any, ...]]

# How long a writer waits for SQLite's lock, or may sit idle while it holds PostgreSQL's.
BUSY_SECONDS = 30
# Beyond the pool's own: one for each of the 40 threads that Starlette runs requests on.
EXTRA_CONNECTIONS = 40
# SQLite keeps its journal between transactions, cut back to this size.
JOURNAL_BYTES = 4 * MEGABYTE
# Arbitrary, but every release must take the same PostgreSQL advisory lock.
WRITE_LOCK_KEY = 7303780
# A server that has vanished closes no connection, and TCP alone would wait for many minutes.
POSTGRESQL_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
# Not a lock on a row, as the first migration has none yet. A frozen writer loses it in time.
_TAKE_TURN = text(
    f"SELECT set_config('idle_in_transaction_session_timeout', '{BUSY_SECONDS}s', true),"
    f" pg_advisory_xact_lock({WRITE_LOCK_KEY})"
)


class Catalogue:
    def __init__(self, url: str | URL) -> None:
        self._is_sqlite = make_url(url).get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            max_overflow=EXTRA_CONNECTIONS,
            hide_parameters=True,
            pool_pre_ping=not self._is_sqlite,
            connect_args={} if self._is_sqlite else POSTGRESQL_TIMEOUTS,
        )
        # SQLite waits for a lock by sleeping; this hands it over at once within a process.
        self._turn_to_write = threading.Lock()
        if self._is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    def migrate(self) -> None:
        if self._is_sqlite:
            # SQLite would make it readable by every user of the machine.
            with suppress(FileExistsError):
                Path(str(self.engine.url.database)).touch(mode=0o600, exist_ok=False)
        with self.reading() as connection:
            if migrations.is_current(connection):
                return
        with self.writing() as connection:
            migrations.upgrade(connection)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (
            exc.OperationalError,
            exc.InterfaceError,
            exc.InternalError,
            exc.TimeoutError,
        ) as error:
            raise _outage(error) from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that excludes every other writer, so what it has read stays true."""
        with self._turn_to_write, self.reading() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_TAKE_TURN)
            yield connection
            connection.commit()

    @cached_property
    def tag(self) -> str:
        """Starts the name of every file that this catalogue owns."""
        with self.reading() as connection:
            return str(connection.scalar(select(state.c.tag)))

    def generation(self) -> int:
        """Rises with each `announce_change`."""
        with self.reading() as connection:
            return int(connection.execute(select(state.c.generation)).scalar_one())


def announce_change(connection: Connection) -> None:
    """Tells every process's model cache that an alias has changed or a model has gone."""
    connection.execute(update(state).values(generation=state.c.generation + 1))


def select_fields(table: Table, entry: type[Any]) -> AnyRows:
    """The columns that fill the dataclass `entry`, in its order."""
    return select(*(table.c[field.name] for field in fields(entry)))


def newest_first(
    query: AnyRows, limit: int, before: int | None, filters: Mapping[str, str | None]
) -> AnyRows:
    """One page of a list. It costs the same however long the list is."""
    columns = query.selected_columns
    wanted = [columns[name] == value for name, value in filters.items() if value is not None]
    if before is not None:
        wanted.append(columns.position < before)
    return query.where(*wanted).order_by(columns.position.desc()).limit(limit)


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
    # Not WAL, which before SQLite 3.51.3 can lose commits. A journal that is kept between
    # transactions needs fewer syncs, and leaves room to commit a delete on a full disk.
    connection.execute("PRAGMA journal_mode = PERSIST")
    connection.execute(f"PRAGMA journal_size_limit = {JOURNAL_BYTES}")
    connection.execute("PRAGMA synchronous = EXTRA")
    connection.execute("PRAGMA foreign_keys = ON")


def _outage(error: exc.SQLAlchemyError) -> Unavailable:
    cause = getattr(error, "orig", None)
    if getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return disk_full()
    return Unavailable("database_unavailable", "The database cannot be used; try again shortly.")
