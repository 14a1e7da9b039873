import subprocess
from contextlib import closing

import pytest

from app.errors import Conflict
from app.store.copying import copy_store
from app.store.queue import Idempotency
from tests.server import ORDINATE, environment
from tests.store.conftest import open_store


@pytest.fixture
def other(tmp_path):
    with closing(open_store(tmp_path / "other")) as other:
        yield other


def ids(entries):
    return [entry.id for entry in entries]


def test_a_copy_owns_its_files_and_keeps_ids_order_and_aliases(store, other, dataset, model):
    for id in ("m_b", "m_a", "m_c"):
        store.models.add(id, None, model)
        store.aliases.point("live", id, force=False)
    before = store.files.names(store.catalogue.tag)

    assert copy_store(store, other) == {"datasets": 1, "models": 3, "aliases": 1}
    assert ids(other.models.page(9, None)) == ["m_c", "m_a", "m_b"]
    assert other.aliases.get("live") == store.aliases.get("live")
    assert other.models.load(other.models.get("live"))[0].report == model.report
    assert other.datasets.get(dataset.id).profile == dataset.profile
    assert len(other.files.names(other.catalogue.tag)) == 4
    assert store.files.names(store.catalogue.tag) == before


def test_a_running_job_is_queued_again_on_the_copied_dataset(store, other, dataset, submit):
    entry = submit(idempotency=Idempotency("key", "request"))
    store.queue.claim("here")
    copy_store(store, other)
    job = other.queue.claim("there")
    assert (job.id, job.table_file) == (entry.id, other.datasets.get(dataset.id).file)
    assert other.queue.find_by_key(Idempotency("key", "request")).id == entry.id


def test_a_copy_that_was_cut_short_is_finished_by_the_next(store, other, dataset, model):
    file = store.files.local_root / store.models.add("m_a", None, model).file
    hidden = file.rename(file.with_name("hidden"))
    with pytest.raises(Conflict, match=r"m_a.*missing"):
        copy_store(store, other)
    hidden.rename(file)
    assert copy_store(store, other) == {"datasets": 0, "models": 1, "aliases": 0}
    assert not any(copy_store(store, other).values())


def test_an_alias_in_use_is_never_moved(store, other, dataset, model):
    for each, id in ((store, "m_a"), (other, "m_b")):
        each.aliases.point("live", each.models.add(id, None, model).id, force=False)
    with pytest.raises(Conflict, match="'live'"):
        copy_store(store, other)
    assert ids(other.models.page(9, None)) == ["m_b"]
    assert not other.datasets.page(9, None, None)


def test_the_command_makes_no_store_of_a_misspelt_folder(tmp_path):
    command = [ORDINATE, "store", "copy", tmp_path / "modles"]
    ran = subprocess.run(command, env=environment(tmp_path / "new"), capture_output=True, text=True)
    assert ran.returncode == 1
    assert "not a store" in ran.stderr
    assert not any(tmp_path.iterdir())
