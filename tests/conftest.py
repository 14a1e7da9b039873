"""Fixtures that start the real `ordinate serve` on loopback. tests/server.py has the client."""

from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.server")

from tests.server import CAR_FEATURES, CARS, Server  # noqa: E402


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings, shared by every test that needs nothing else."""
    with Server(tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture(scope="session")
def cars(server):
    """The record of a ready model on `server`: mpg from horsepower, weight and displacement."""
    return server.train(CARS, "mpg", features=CAR_FEATURES)


@pytest.fixture
def start_server(tmp_path):
    """`start_server("--workers", "2", max_queue=1)`. A test's servers all use one store."""
    with ExitStack() as stack:

        def start(*arguments, **settings):
            return stack.enter_context(Server(tmp_path / "store", *arguments, **settings))

        yield start
