import jsonschema_rs
import pytest

from tests.server import answer


@pytest.fixture(scope="module")
def mixed(server):
    rows = [
        {
            "size": None if i < 2 else i * 7 % 40 + 0.5,
            "town": [None, "Lyon", "Nice"][i % 3],
            "shop": i % 2 + 1,
            "day": f"2024-03-{i % 28 + 1:02}",
            "moment": f"2024-03-01T{i % 24:02}:30:00",
            "y": i % 5,
        }
        for i in range(60)
    ]
    return server.train(rows, categorical=["shop"])


def test_the_schema_describes_each_feature(server, mixed):
    schema = server.get(mixed, "/schema")
    assert list(schema["properties"]) == schema["required"] == mixed["features"]
    size, town, shop, day, moment = schema["properties"].values()
    assert (size["type"], size["x-range"]) == (["number", "null"], [0.5, 39.5])
    assert set(town["enum"]) == {"Lyon", "Nice", None}
    assert (shop["type"], sorted(shop["enum"])) == ("number", [1, 2])
    assert (day["format"], day["x-range"]) == ("date", ["2024-03-01", "2024-03-28"])
    assert (moment["format"], moment["x-range"][0]) == ("date-time", "2024-03-01T00:30:00Z")


def test_its_examples_are_valid_and_predict_without_a_warning(server, mixed):
    schema = server.get(mixed, "/schema")
    validator = jsonschema_rs.validator_for(schema, validate_formats=True)
    assert all(map(validator.is_valid, schema["examples"]))
    assert not validator.is_valid(schema["examples"][0] | {"town": "Paris"})
    result = answer(server.post(mixed, "/predict", schema["examples"]))
    assert len(result["predictions"]) == 1
    assert {warning["code"] for warning in result["warnings"]} <= {"implausible"}


def test_the_schema_shows_no_training_row_and_no_rare_value(server):
    rows = [
        {"pay": 1000 + 37 * i**2 + 0.25, "age": 20 + i * 7 % 41, "who": f"person-{i}", "y": i % 5}
        | {"town": "Nice" if i % 4 else "Lyon"}
        for i in range(300)
    ]
    model = server.train(rows, categorical=["who"])
    schema = server.get(model, "/schema")
    assert schema["examples"] == [{"pay": 1_110_000, "age": 40, "who": "other", "town": "Nice"}]
    assert "person" not in str(schema)
    assert len(server.predict(model, schema["examples"])) == 1


def test_the_example_of_a_small_percentage_predicts(server):
    model = server.train([{"rate": f"{tenths / 10}%", "y": tenths} for tenths in range(1, 10)])
    schema = server.get(model, "/schema")
    assert schema["examples"] == [{"rate": "0.5%"}]
    assert jsonschema_rs.is_valid(schema, schema["examples"][0])
    predicted = answer(server.post(model, "/predict", schema["examples"]))
    assert predicted["predictions"] == pytest.approx([5])
