"""What the server sends for the page. These tests need no browser."""

import re
from pathlib import Path

import pytest

import app
from tests.server import CARS, problem

WEB = Path(app.__file__).parent / "web"


def test_the_page_may_load_only_its_own_files(server):
    response = server.http.get("/")
    policy = dict(
        rule.split(" ", 1) for rule in response.headers["content-security-policy"].split("; ")
    )
    assert response.headers["content-type"].startswith("text/html")
    assert policy["default-src"] == policy["frame-ancestors"] == policy["trusted-types"] == "'none'"
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
    for address in re.findall(r'(?:src|href)="([^"#]+)"', response.text):
        assert server.http.get(f"/{address}").status_code == 200, address


def test_every_module_is_served_as_a_script(server):
    modules = list(WEB.rglob("*.js"))
    assert modules
    for module in modules:
        response = server.http.get(f"/assets/{module.relative_to(WEB).as_posix()}")
        assert response.headers["content-type"].startswith("text/javascript")
        assert response.content == module.read_bytes()


def test_a_sample_is_served_whole(server):
    assert server.http.get("/assets/samples/cars.csv").content == CARS


@pytest.mark.parametrize("name", ["nothing.js", "lib", "samples/README.md", "..%2Fsettings.py"])
def test_nothing_else_is_served(server, name):
    problem(server.http.get(f"/assets/{name}"), 404, "asset_not_found")
