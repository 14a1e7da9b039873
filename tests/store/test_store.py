import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event

from app.errors import Conflict, Unavailable
from app.settings import Settings
from app.store import schema
from app.store.store import Store


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_migrations_build_the_declared_schema(store):
    with store.catalogue.reading() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_what_is_stored_is_for_its_owner_alone(store, dataset):
    entries = store.files.local_root.iterdir()
    assert {entry.stat().st_mode & 0o077 for entry in entries} == {0}


def test_a_store_from_a_newer_release_is_refused_untouched(store, dataset):
    root = store.files.local_root
    with closing(sqlite3.connect(root / "catalogue.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = contents(root)
    with pytest.raises(Conflict, match="newer release"):
        Store(Settings(store=str(root))).prepare()
    assert contents(root) == before


def test_an_older_catalogue_loses_no_newer_file_and_reports_them_once(
    store, dataset, model, tmp_path_factory, monkeypatch
):
    warnings = []
    monkeypatch.setattr("app.store.store.log.warning", lambda *parts: warnings.append(parts))
    root = store.files.local_root
    older = shutil.copy(root / "catalogue.db", tmp_path_factory.mktemp("backup"))
    newer = store.models.add("newer", None, model)
    store.catalogue.engine.dispose()
    shutil.copy(older, root)
    files = set(root.glob("[dm]*/*"))
    store.sweep()
    assert warnings == []  # so young a file may be about to get its row
    for path in files:
        os.utime(path, (0, 0))
    store.sweep()
    store.sweep()
    assert set(root.glob("[dm]*/*")) == files
    assert [parts[1:] for parts in warnings] == [(1, newer.file)]


def test_the_sweep_takes_a_dead_processs_scratch_and_leaves_a_living_ones(store):
    mine = store.scratch.new_path()
    mine.touch()
    script = (
        "import os, pathlib, sys; from app.store.scratch import Scratch;"
        "scratch = Scratch(pathlib.Path(sys.argv[1])); scratch.new_path().touch(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, store.scratch.root], check=True)
    assert len(list(store.scratch.root.glob("*/*"))) == 2
    store.sweep()
    assert list(store.scratch.root.glob("*/*")) == [mine]


def test_a_full_catalogue_says_so_and_keeps_nothing_of_the_write(store, model):
    def forbid_growth(connection, _record):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(store.catalogue.engine, "connect", forbid_growth)
    store.catalogue.engine.dispose()
    with pytest.raises(Unavailable, match="disk is full"):
        store.models.add("large", "n" * 100_000, model)
    assert store.models.page(10, None) == []
    assert list(store.files.local_root.glob("models/*")) == []


@pytest.mark.parametrize("filters", [{}, {"name": "a"}, {"status": "ready"}])
def test_a_page_never_sorts_the_whole_list(store, filters):
    plans = []

    def explain(_connection, cursor, statement, parameters, *_):
        plans.extend(
            row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)
        )

    event.listen(store.catalogue.engine, "before_cursor_execute", explain)
    store.models.page(50, 5000, **filters)
    [plan] = plans
    assert plan.startswith("SEARCH")
