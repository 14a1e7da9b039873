"""Limits, request IDs, metrics and the form of errors."""

import json
import socket

from prometheus_client.parser import text_string_to_metric_families

from tests.server import eventually, problem


def sample(server, name, **labels):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_limits_hold_however_the_body_is_sent(start_server):
    def refused(path, content, setting, **headers):
        for sent in (content, iter([content])):
            assert setting in problem(server.http.post(path, content=sent, headers=headers), 413)

    server = start_server(max_upload_mb=3, max_json_mb=1.5, max_rows=5)
    row = {"x": 1.5, "y": 2}
    refused("/datasets", b"x,y\n" + b"1,2\n" * 800_000, "MAX_UPLOAD_MB")
    document = json.dumps({"target": "y", "rows": [row] * 100_000}).encode()
    refused("/models", document, "MAX_JSON_MB")
    refused("/models", document, "MAX_JSON_MB", **{"Content-Type": "application/json"})
    problem(server.submit([row] * 6), 413, "too_many_rows")
    form = {"files": {"file": b"x\n1"}, "data": {"spec": " " * 2**21}}
    problem(server.http.post("/models", **form), 413, "form_too_large")
    assert list(server.store.glob("scratch/*/*")) == []


def test_a_stated_length_is_refused_before_the_body_comes(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(b"POST /datasets HTTP/1.1\r\nHost: localhost\r\n")
        connection.sendall(b"Content-Length: 99999999999\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_abandoned_upload_leaves_nothing(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(b"POST /datasets HTTP/1.1\r\nHost: localhost\r\n")
        connection.sendall(b"Content-Length: 9000000\r\n\r\nx,y\n" + b"1,2\n" * 500_000)
        eventually(lambda: list(server.store.glob("scratch/*/*")))
    eventually(lambda: not list(server.store.glob("scratch/*/*")))


def test_unknown_routes_and_methods_are_problems(server):
    assert "/nowhere" in problem(server.http.get("/nowhere"), 404, "not_found")
    response = server.http.patch("/health")
    problem(response, 405, "method_not_allowed")
    assert "GET" in response.headers["Allow"]
    problem(server.http.get("/models/%00%ED%A0%80"), 404, "model_not_found")


def test_every_answer_has_a_request_id(server):
    def id_of(path, **headers):
        return server.http.get(path, headers=headers).headers["X-Request-ID"]

    assert id_of("/health") != id_of("/nowhere")
    assert id_of("/health", **{"X-Request-ID": "trace-7"}) == "trace-7"
    assert " " not in id_of("/health", **{"X-Request-ID": "not one word"})


def test_metrics_count_by_route_and_never_by_what_was_sent(server, cars):
    def counts():
        return (
            sample(server, "ordinate_requests_total", route="/models/{id}", status="404"),
            sample(server, "ordinate_request_duration_seconds_count", route="/models/{id}/predict"),
            sample(server, "ordinate_extrapolated_rows_total"),
        )

    before = counts()
    server.http.get("/models/unheard-of")
    server.http.request("PROPFIND", "/unheard-of")
    server.predict(cars, [[120, 2, 380], [120, 4000, 380], [9000, 4000, 380]])
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [1, 1, 2]
    assert sample(server, "ordinate_jobs", status="ready") >= 1
    text = server.http.get("/metrics").text
    assert "unheard" not in text
    assert "PROPFIND" not in text
