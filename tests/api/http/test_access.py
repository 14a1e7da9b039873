"""The middleware's access rules. Clients at other addresses are simulated, in this process."""

import asyncio
import re
from contextlib import closing

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from app.api.factory import create_app
from app.settings import Settings
from tests.server import CARS, answer, problem

OPEN = {
    "GET /",
    "GET /assets/x",
    "GET /docs",
    "GET /docs/assets/x",
    "GET /openapi.json",
    "GET /health",
    "GET /ready",
    "GET /v2/health/live",
    "GET /v2/health/ready",
}
PREDICTING = re.compile(r"POST .*/(predict|infer)|GET .*/schema|GET /v2.*")
ELSEWHERE = "192.0.2.7"


@pytest.fixture
def app_with(tmp_path):
    def build(**settings):
        return create_app(Settings(store=str(tmp_path), **settings))

    return build


def call(app, route, client="127.0.0.1", **headers):
    async def request():
        transport = httpx.ASGITransport(app, client=(client, 1234))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            return await http.request(*route.split(), headers=headers)

    return asyncio.run(request())


def every_route(app):
    """A request for each route, and for a file under each mount."""
    for route in iter_route_contexts(app.api.routes):
        path = re.sub(r"\{[^}]*\}", "x", route.path if route.methods else f"{route.path}/x")
        yield from (f"{method} {path}" for method in (route.methods or {"GET"}) - {"HEAD"})


def test_every_route_needs_the_key_that_it_should(app_with):
    app = app_with(api_key="full", predict_key="limited")
    routes = list(every_route(app))
    assert len(routes) > 20

    def let_in(**headers):
        return {
            r for r in routes if call(app, r, ELSEWHERE, **headers).status_code not in (401, 403)
        }

    with closing(app.service.store) as store:
        store.prepare()
        open_routes = {r for r in routes if r in OPEN or r.startswith("GET /assets/")}
        assert let_in() == let_in(Authorization="Bearer wrong") == open_routes
        predicting = set(filter(PREDICTING.fullmatch, routes))
        assert let_in(Authorization="Bearer limited") == open_routes | predicting
        assert let_in(Authorization="bearer  full") == set(routes)


def test_with_no_key_no_route_answers_another_machine_or_host(app_with):
    app = app_with()
    for route in every_route(app):
        assert call(app, route, ELSEWHERE).status_code == 403
        assert call(app, route, Host="rebound.example").status_code == 403
        assert call(app, route, Origin="https://other.example").status_code == 403


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("LOCALHOST", 200),
        ("127.0.0.2:1", 200),
        ("[::1]:8000", 200),
        ("localhost.example", 403),
        ("127.0.0.1.example:8000", 403),
        ("localhost:80@other.example", 403),
        ("", 403),
    ],
)
def test_loopback_hosts(app_with, host, status):
    assert call(app_with(), "GET /health", "::ffff:127.0.0.1", Host=host).status_code == status


@pytest.mark.parametrize(
    ("origin", "host", "status"),
    [
        ("http://api.example:8000", "API.example:8000", 200),
        ("https://api.example", "api.example:443", 200),
        ("http://api.example:9000", "api.example:8000", 403),
        ("null", "api.example", 403),
        ("null", "", 403),
    ],
)
def test_an_origin_must_be_the_host(app_with, origin, host, status):
    response = call(app_with(api_key="k"), "GET /health", Origin=origin, Host=host)
    assert response.status_code == status


def test_an_allowed_origin_gets_cors_and_still_needs_the_key(app_with):
    app = app_with(api_key="k", allowed_origins="https://a.example/, https://b.example")
    asking = {
        "Access-Control-Request-Method": "PUT",
        "Access-Control-Request-Headers": "authorization",
    }
    assert call(app, "OPTIONS /aliases/x", Origin="https://a.example", **asking).is_success
    problem(call(app, "OPTIONS /aliases/x", Origin="https://c.example", **asking), 403)
    refused = call(app, "GET /models", Origin="https://b.example")
    problem(refused, 401, "unauthorized")
    assert refused.headers["Access-Control-Allow-Origin"] == "https://b.example"
    assert refused.headers["WWW-Authenticate"] == "Bearer"


def test_a_predict_key_alone_gives_nobody_more(app_with):
    app = app_with(predict_key="limited")
    problem(call(app, "GET /models"), 401)
    problem(call(app, "GET /models", Authorization="Bearer "), 401)
    problem(call(app, "GET /models", Authorization="Bearer limited"), 403)


def test_no_websocket_gets_past_the_gate(app_with):
    async def send(message):
        sent.append(message["type"])

    sent = []
    asyncio.run(app_with()({"type": "websocket", "path": "/docs/assets/x"}, None, send))
    assert sent == ["websocket.close"]


def test_a_local_proxy_does_not_make_its_clients_local(server):
    problem(server.http.get("/models", headers={"X-Forwarded-For": ELSEWHERE}), 403)


def test_the_predict_key_reads_no_dataset_and_logs_hold_no_key_or_cell(start_server):
    server = start_server(
        api_key="full-secret", predict_key="predict-secret", access_log=True, log_format="json"
    )
    dataset = server.upload(CARS, missing="cell-in-query")
    model = server.train(dataset, "mpg", features=["weight"])
    path = f"/models/{model['id']}/predict"
    limited = {"Authorization": "Bearer predict-secret", "X-Request-ID": "trace-7"}
    answer(server.http.post(path, json={"rows": [[2]]}, headers=limited))
    problem(server.http.post(path, json={"dataset": dataset["id"]}, headers=limited), 403)
    problem(server.http.post(path, json={"rows": [["cell-in-body"]]}, headers=limited), 422)
    assert '"request_id": "trace-7"' in server.output()
    assert not re.search("-secret|cell-in", server.output())
