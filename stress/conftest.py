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
    if request.config.getoption("short"):
        return Effort(kills=8, load_seconds=20, examples=10)
    return Effort(kills=200, load_seconds=600, examples=200)


@pytest.fixture
def seed(request):
    return request.config.getoption("seed")
