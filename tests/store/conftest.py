import pytest

from app.engine.monitor import Monitor
from app.engine.selection.recipe import Recipe
from app.engine.training import train
from app.settings import Settings, samples_folder
from app.store.ids import new_id
from app.store.queue import JobRequest
from app.store.store import Store
from app.tables.ingest import ingest_file
from app.tables.options import ReadOptions
from app.tables.stored import StoredTable


def open_store(folder):
    store = Store(Settings(store=str(folder)))
    store.prepare()
    return store


def add_cars(store):
    with store.scratch.temporary() as table:
        profile = ingest_file(samples_folder() / "cars.csv", ReadOptions(), table)
        return store.datasets.add(new_id("d"), "cars", table, profile)


@pytest.fixture
def store(tmp_path):
    store = open_store(tmp_path / "store")
    yield store
    store.close()


@pytest.fixture
def dataset(store):
    return add_cars(store)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("source"))
    table = StoredTable(store.files.filesystem, store.files.path(add_cars(store).file))
    yield train(Recipe(target="mpg", features=["weight", "origin"]), table, Monitor())
    store.close()


@pytest.fixture
def submit(store, dataset):
    def submit(data=dataset.id, idempotency=None, capacity=100):
        request = JobRequest(new_id("m"), None, data, "{}", "{}", [], idempotency)
        return store.queue.submit(request, capacity)

    return submit
