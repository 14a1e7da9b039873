"""One cluster for all tests. Each test gets it whole, whatever the one before has killed."""

from contextlib import ExitStack

import pytest

from tests.cluster.servers import Cluster


@pytest.fixture(scope="session")
def _cluster():
    with Cluster(workers=2) as cluster:
        yield cluster


@pytest.fixture
def cluster(_cluster):
    _cluster.start()
    return _cluster


@pytest.fixture
def store(cluster):
    """The settings of a new, empty store."""
    return cluster.new_store()


@pytest.fixture
def start_replica(cluster, store):
    """Each call starts one more replica of `store`."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(cluster.replica(**store, **settings))


@pytest.fixture
def replica(start_replica):
    return start_replica()
