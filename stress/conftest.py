"""`make stress` runs for about half an hour; `make stress ARGS=--short` for about two minutes."""

from dataclasses import dataclass

import pytest

from tests.conftest import start_server  # noqa: F401  (a fixture)


@dataclass(frozen=True)
class Effort:
    kills: int
    load_seconds: int
    examples: int


def pytest_addoption(parser):
    parser.addoption("--short", action="store_true", help="run the short form, as CI does")
    parser.addoption("--seed", type=int, default=0, help="seed of every random choice")


@pytest.fixture
def effort(request):
    return Effort(8, 20, 10) if request.config.getoption("short") else Effort(200, 600, 200)


@pytest.fixture
def seed(request):
    return request.config.getoption("seed")
