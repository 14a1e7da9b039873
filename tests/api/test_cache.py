from contextlib import closing

import pytest

from app.api.cache import ModelCache
from app.errors import NotFound, Unavailable
from app.settings import Settings
from app.store.store import Store


@pytest.fixture
def store(server, cars, tmp_path):
    """One that holds the models a, b and c."""
    with closing(Store(Settings(store=str(server.store)))) as source:
        model, _ = source.models.load(source.models.get(cars["id"]))
    with closing(Store(Settings(store=str(tmp_path)))) as store:
        store.prepare()
        for id in "abc":
            store.models.add(id, None, model)
        yield store


def held(cache):
    return [id for id in "abc" if cache.hit(id)]


def test_the_least_recently_used_model_makes_room(store):
    cache = ModelCache(store, 2.5 * ModelCache(store, 0).load("a").size)
    cache.load("a")
    cache.load("b")
    cache.hit("a")
    cache.load("c")
    assert held(cache) == ["a", "c"]


def test_a_model_larger_than_the_cache_is_held_alone(store):
    cache = ModelCache(store, 1)
    cache.load("a")
    cache.load("b")
    assert held(cache) == ["b"]


def test_a_refresh_brings_the_changes_of_other_processes(store):
    cache = ModelCache(store, 2**30)
    store.aliases.point("live", "a", force=False)
    assert cache.load("live") is cache.hit("live") is cache.hit("a")
    store.aliases.point("live", "b", force=False)
    store.models.delete("a")
    cache.refresh()
    assert (cache.hit("live"), cache.hit("a")) == (None, None)
    assert cache.load("live").id == "b"
    with pytest.raises(NotFound):
        cache.load("a")


def test_loaded_models_stay_while_the_database_is_away(store, tmp_path):
    cache = ModelCache(store, 2**30)
    store.aliases.point("live", "a", force=False)
    cache.load("live")
    (tmp_path / "catalogue.db").rename(tmp_path / "away.db")
    store.catalogue.engine.dispose()
    with pytest.raises(Unavailable):
        cache.refresh()
    with pytest.raises(Unavailable):
        cache.load("b")
    assert cache.load("live").id == "a"
