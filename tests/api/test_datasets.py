import json

import pytest

from tests.server import CARS, answer, problem

TABLE = b"day,kind,x\n2024-01-01,a,1.5\n2024-01-03,b,\n2024-01-05,a,4.5\n"
ROWS = [{"x": 1.5, "y": 2}, {"x": 3, "y": 5}]


def test_a_dataset_is_described_kept_and_deleted(server):
    response = server.http.post("/datasets", content=TABLE)
    created = answer(response, 201)
    day, _, x = created["columns"]
    assert (day["type"], day["min"], day["max"]) == ("date", "2024-01-01", "2024-01-05")
    assert (x["type"], x["missing"], x["min"], x["max"], x["mean"]) == ("number", 1, 1.5, 4.5, 3)
    path = response.headers["Location"]
    assert answer(server.http.get(path)) == created
    assert server.http.delete(path).status_code == 204
    assert created["id"] in problem(server.http.get(path), 404, "dataset_not_found")
    problem(server.http.delete(path), 404)


@pytest.mark.parametrize(
    "content_type", ["", "application/json", "application/x-www-form-urlencoded"]
)
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS),
        json.dumps({"rows": ROWS}),
        "\r\n".join(map(json.dumps, ROWS)),
        "[x],y\n1,2\n4,3",
    ],
)
def test_a_body_is_read_as_what_it_is(server, text, content_type):
    response = server.http.post("/datasets", content=text, headers={"Content-Type": content_type})
    assert answer(response, 201)["rows"] == 2


def test_a_large_file_is_the_same_raw_chunked_in_a_form_or_as_json(server):
    rows = [{"x": index / 8, "y": index % 7} for index in range(150_000)]
    text = ("x,y\n" + "".join(f"{row['x']},{row['y']}\n" for row in rows)).encode()
    chunks = (text[start : start + 70_001] for start in range(0, len(text), 70_001))
    ways = [{"content": text}, {"content": chunks}, {"files": {"file": text}}, {"json": rows}]
    datasets = [answer(server.http.post("/datasets", **way), 201) for way in ways]
    assert [dataset["rows"] for dataset in datasets] == [150_000] * 4
    assert all(dataset["columns"] == datasets[0]["columns"] for dataset in datasets)


def test_lists_are_paged_newest_first_and_filtered_by_name(server):
    name = "paged'; --"
    ids = [server.upload(TABLE, name=name)["id"] for _ in range(3)]
    form = server.http.post("/datasets", files={"file": TABLE}, data={"name": name})
    ids.append(answer(form, 201)["id"])
    server.upload(TABLE)
    first = answer(server.http.get("/datasets", params={"name": name, "limit": 2}))
    rest = {"name": name, "limit": 2, "cursor": first["next"]}
    second = answer(server.http.get("/datasets", params=rest))
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None


@pytest.mark.parametrize(
    ("request_parts", "named"),
    [
        ({"content": b""}, "empty"),
        ({"content": CARS, "params": {"delimeter": ";"}}, "delimeter"),
        ({"files": {"table": CARS}}, "'file'"),
        ({"files": [("file", CARS), ("file", CARS)]}, "exactly one"),
        ({"files": {"file": CARS}, "data": {"colour": "red"}}, "colour"),
        ({"content": CARS, "headers": {"Content-Type": "multipart/form-data"}}, "boundary"),
        (
            {"content": CARS, "headers": {"Content-Type": "multipart/form-data; boundary=b"}},
            "malformed",
        ),
        (
            {
                "content": b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + CARS,
                "headers": {"Content-Type": "multipart/form-data; boundary=b"},
            },
            "cut short",
        ),
    ],
)
def test_a_bad_upload_names_its_fault_and_leaves_nothing(server, request_parts, named):
    before = set(server.store.glob("datasets/*"))
    assert named in problem(server.http.post("/datasets", **request_parts), 422)
    assert set(server.store.glob("datasets/*")) <= before
    assert list(server.store.glob("scratch/*/*")) == []


@pytest.mark.parametrize("query", ["limit=0", "cursor=x", "cursor=99999999999999999999", "nmae=a"])
def test_bad_paging_is_refused(server, query):
    assert query.partition("=")[0] in problem(server.http.get(f"/datasets?{query}"), 422)


def test_a_table_that_curl_flattened_is_refused(server, cars):
    curl = {"Content-Type": "application/x-www-form-urlencoded"}
    predict = f"/models/{cars['id']}/predict"
    for path in ("/datasets", predict):
        response = server.http.post(path, content=b"".join(CARS.splitlines()), headers=curl)
        assert "--data-binary" in problem(response, 422, "no_line_breaks")
    assert answer(server.http.post("/datasets", content=CARS, headers=curl), 201)["rows"] == 392
    one_row = server.http.post(f"{predict}?header_row=0", content="120,2,380", headers=curl)
    assert answer(one_row)["predictions"] == pytest.approx([16.2565], abs=1e-3)


def test_a_forms_blank_fields_are_left_out_and_its_reading_options_redirected(server):
    def upload(**fields):
        return server.http.post("/datasets", files={"file": TABLE}, data=fields)

    assert answer(upload(name=""), 201)["name"] is None
    assert "?delimiter=" in problem(upload(delimiter=","), 422)
