import json
import re
from pathlib import Path

import pytest

from app.settings import Settings
from tests.server import Server, answer

MANUAL = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo"), "--demo") as server:
        yield server


@pytest.fixture(scope="module")
def document(demo):
    return answer(demo.http.get("/openapi.json"))


def operations(document):
    return [(m, path, o) for path, item in document["paths"].items() for m, o in item.items()]


def examples(holder):
    """What Swagger UI offers for a parameter or a media type."""
    named = [example["value"] for example in holder.get("examples", {}).values()]
    single = [holder["example"]] if "example" in holder else []
    return named + single or holder["schema"].get("examples", holder["schema"].get("enum", []))


def example_requests(path, operation):
    in_path = [p for p in operation.get("parameters", []) if p["in"] == "path"]
    url = path.format(**{parameter["name"]: examples(parameter)[0] for parameter in in_path})
    # Swagger UI sends every default.
    in_query = [p for p in operation.get("parameters", []) if p["in"] == "query"]
    query = {p["name"]: p["schema"]["default"] for p in in_query if "default" in p["schema"]}
    if "requestBody" not in operation:
        return [{"url": url, "params": query}]
    return [
        {
            "url": url,
            "params": query,
            "content": body if isinstance(body, str) else json.dumps(body),
            "headers": {"Content-Type": media_type},
        }
        for media_type, media in operation["requestBody"]["content"].items()
        for body in examples(media)
    ]


def test_every_example_succeeds_on_the_demo_server(demo, document):
    # These need what no example can hold, so their descriptions say what to do first.
    untried = {"/models/{id}/cancel", "/models/import"}
    for method, path, operation in operations(document):
        assert operation["summary"]
        if path not in untried:
            requests = example_requests(path, operation)
            assert requests, (method, path)
            for request in requests:
                response = demo.http.request(method, **request)
                assert response.is_success, (method, request, response.text)
    for job in answer(demo.http.get("/models"))["items"]:
        assert demo.get(job, wait=60)["status"] == "ready"


def test_the_job_that_the_description_offers_can_be_cancelled(demo, document):
    description = document["paths"]["/models/{id}/cancel"]["post"]["description"]
    [body] = re.findall(r"`({.*})`", description, re.S)
    job = answer(demo.http.post("/models?wait=1", content=body), 202)
    assert answer(demo.http.post(f"/models/{job['id']}/cancel"))["status"] == "cancelled"


def test_every_reference_in_the_document_resolves(document):
    referenced = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
    assert referenced <= document["components"]["schemas"].keys()
    assert document["components"]["securitySchemes"]["key"]["scheme"] == "bearer"


def test_the_docs_page_loads_only_from_this_server(demo):
    links = re.findall(r"""(?:src|href)=["']([^"']+)""", demo.http.get("/docs").text)
    assert len(links) == 3
    assert all(link.startswith("/docs/") and demo.http.get(link).is_success for link in links)


def test_the_demos_curl_line_works_and_a_restart_trains_nothing(demo):
    url, body = re.search(r"curl (\S+) -d '(.+)'", demo.output()).groups()
    first = answer(demo.http.post(url, content=body))
    assert first["predictions"] == pytest.approx([16.26], abs=0.005)
    demo.kill()
    assert answer(demo.start().http.post(url, content=body)) == first


def test_the_manual_names_every_setting_and_route(document):
    operating = (MANUAL / "operating.md").read_text()
    api = (MANUAL / "api.md").read_text()
    for name in Settings.model_fields:
        assert f"`ORDINATE_{name.upper()}`" in operating
    for method, path, _ in operations(document):
        assert path.startswith("/v2") or f"`{method.upper()} {path}`" in api
