"""What `ordinate serve --demo` puts in the store: the things that the examples in /docs name."""

from collections.abc import Callable
from contextlib import closing

from app.api.http.openapi import DEMO, DEMO_ALIAS, DEMO_SPARE
from app.engine.model.model import Model
from app.engine.monitor import Monitor
from app.engine.selection.recipe import Recipe
from app.errors import NotFound
from app.jobs.processes import WorkerProcess
from app.settings import Settings, samples_folder
from app.store.ids import new_id
from app.store.store import Store
from app.tables.ingest import ingest_file
from app.tables.options import ReadOptions
from app.tables.stored import StoredTable

CARS = Recipe(target="mpg", features=["horsepower", "weight", "displacement"])
QUARTIC = Recipe(target="y")


def ensure_demo(settings: Settings, store: Store) -> None:
    if _exists(store.models.get, DEMO) and _exists(store.datasets.get, DEMO):
        return
    # In a process of its own, so that the server never carries the training libraries.
    with closing(WorkerProcess()) as process:
        process.submit(_seed, settings).result()


def _seed(settings: Settings) -> None:
    with closing(Store(settings)) as store:
        _add_dataset(store, DEMO_SPARE, "quartic")
        if not _exists(store.models.get, DEMO_SPARE):
            store.models.add(DEMO_SPARE, "quartic", _train(store, DEMO_SPARE, QUARTIC))
        _add_dataset(store, DEMO, "cars")
        if not _exists(store.models.get, DEMO):
            cars = store.models.add(new_id("m"), "cars", _train(store, DEMO, CARS))
            if not _exists(store.aliases.get, DEMO_ALIAS):
                store.aliases.point(DEMO_ALIAS, cars.id, force=False)
            store.aliases.point(DEMO, cars.id, force=False)


def _add_dataset(store: Store, id: str, sample: str) -> None:
    if not _exists(store.datasets.get, id):
        with store.scratch.temporary() as table:
            profile = ingest_file(samples_folder() / f"{sample}.csv", ReadOptions(), table)
            store.datasets.add(id, sample, table, profile)


def _train(store: Store, dataset: str, recipe: Recipe) -> Model:
    from app.engine.training import train

    path = store.files.path(store.datasets.get(dataset).file)
    return train(recipe, StoredTable(store.files.filesystem, path), Monitor())


def _exists(get: Callable[[str], object], reference: str) -> bool:
    try:
        get(reference)
    except NotFound:
        return False
    return True
