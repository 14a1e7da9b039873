import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server import answer, problem

ROWS = [{"a": x / 2, "b": x * x, "y": x + 1, "z": x % 3} for x in range(10)]


def point(server, name, model, **more):
    return server.http.put(f"/aliases/{name}", json={"model": model["id"], **more})


def test_promotion_and_rollback(server):
    old, new = (server.train(ROWS, features=["a", "b"]) for _ in range(2))
    assert answer(point(server, "live", old)) == {
        "name": "live",
        "model": old["id"],
        "previous": None,
    }
    promoted = answer(point(server, "live", new))
    assert promoted["previous"] == old["id"]
    assert server.get({"id": "live"}) == new
    assert promoted in answer(server.http.get("/aliases"))["items"]
    assert "'live'" in problem(server.http.delete(f"/models/{new['id']}"), 409, "model_in_use")

    point(server, "live", old)
    assert answer(server.post({"id": "live"}, "/predict", [[1, 4]]))["model"] == old["id"]
    assert server.http.delete("/aliases/live").status_code == 204
    problem(server.post({"id": "live"}, "/predict", [[1, 4]]), 404)
    problem(server.http.delete("/aliases/live"), 404, "alias_not_found")


@pytest.mark.parametrize(
    ("target", "features"), [("z", ["a", "b"]), ("y", ["b", "a"]), ("y", ["a"])]
)
def test_a_model_that_would_break_callers_needs_force(server, target, features):
    answer(point(server, "guarded", server.train(ROWS, features=["a", "b"]), force=True))
    other = server.train(ROWS, target, features=features)
    assert "force" in problem(point(server, "guarded", other), 409, "incompatible_model")
    assert answer(point(server, "guarded", other, force=True))["model"] == other["id"]


def test_names_that_cannot_be_aliases(server, cars):
    for name in ("import", "-x", "a b", "a%00", "x" * 65):
        problem(point(server, name, cars), 422, "invalid_alias")
    problem(point(server, cars["id"], cars), 409, "alias_is_an_id")
    problem(point(server, "fine", {"id": "absent"}), 404, "model_not_found")


def test_no_request_fails_while_models_are_swapped_and_deleted(server):
    def keep_predicting():
        statuses = set()
        while not done.is_set():
            statuses.add(server.post({"id": "busy"}, "/predict", [[1]]).status_code)
        return statuses

    first, *others = (server.train(ROWS, features=["a"]) for _ in range(6))
    point(server, "busy", first)
    done = threading.Event()
    with ThreadPoolExecutor() as threads:
        callers = [threads.submit(keep_predicting) for _ in range(2)]
        try:
            for model in others:
                previous = answer(point(server, "busy", model))["previous"]
                assert server.http.delete(f"/models/{previous}").status_code == 204
        finally:
            done.set()
    assert [caller.result() for caller in callers] == [{200}, {200}]


def test_force_may_be_given_in_the_query(server, cars):
    point(server, "forced", server.train(ROWS, features=["a"]))
    response = server.http.put("/aliases/forced?force=true", json={"model": cars["id"]})
    assert answer(response)["model"] == cars["id"]


def test_a_repeated_switch_still_names_the_model_to_roll_back_to(server):
    old, new = (server.train(ROWS, features=["a"]) for _ in range(2))
    point(server, "retried", old)
    assert [answer(point(server, "retried", new))["previous"] for _ in range(2)] == [old["id"]] * 2
