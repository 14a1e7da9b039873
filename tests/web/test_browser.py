"""The page as a person uses it, against the real service."""

import csv
import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.server import CARS, answer

KEY = "a-key-for-tests"
CAR = {"displacement": "380", "horsepower": "120", "weight": "2"}
MARKUP = "<img src=x onerror=alert(1)> it's $(echo no) `x`"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def label(page, text):
    return page.get_by_label(text, exact=True)


def menu(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def choose_file(page, zone, content, name="table.csv"):
    label(page, zone).set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def open_dataset(page, server, content, target):
    page.goto(f"{server.url}/#/datasets/{server.upload(content)['id']}")
    menu(page, "Column to predict").select_option(target)


def train(page, server):
    """The record of the model that the form asks for."""
    press(page, "Train")
    expect(region(page, "Verdict")).to_be_visible()
    return server.get({"id": page.url.rpartition("/")[2]})


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path().read_bytes()


def expect_plot(page, name):
    page.get_by_role("radio", name=name).check()
    picture = page.get_by_role("img", name=f"{name} plot")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0


def run_copied_command(page):
    press(page, "Copy command")
    expect(page.get_by_text("Copied.")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    assert KEY not in command
    environment = {"PATH": os.environ["PATH"], "ORDINATE_API_KEY": KEY}
    return json.loads(subprocess.check_output(["sh", "-c", command], env=environment))


def test_the_whole_path_behind_a_key(start_server, page):
    server = start_server(api_key=KEY, predict_key="lesser")
    page.goto(server.url)
    for key, refusal in [("guess", "is wrong"), ("lesser", "may only predict"), (KEY, None)]:
        label(page, "API key").fill(key)
        press(page, "Continue")
        if refusal:
            expect(page.get_by_role("alert")).to_contain_text(refusal)

    choose_file(page, "Drop a table here", CARS, "my cars.csv")
    expect(page.get_by_text("392 rows · 9 columns")).to_be_visible()
    expect(label(page, "Use name")).not_to_be_checked()
    menu(page, "Column to predict").select_option("mpg")
    for name in ("cylinders", "acceleration", "year", "origin"):
        label(page, f"Use {name}").uncheck()
    menu(page, "Model").select_option("linear")
    model = train(page, server)
    assert model["features"] == list(CAR)

    expect(region(page, "Verdict")).to_contain_text(model["diagnosis"]["message"])
    expect(label(page, "Metrics")).to_contain_text(f"{model['metrics']['validation']['rmse']:.4g}")
    expect(region(page, "Coefficients").get_by_role("row")).to_have_count(5)
    for name in ("Fit", "Effects", "Residuals", "Training"):
        expect_plot(page, name)
    assert downloaded(page, lambda: press(page, "Save PNG")).startswith(b"\x89PNG")

    for name, value in CAR.items():
        label(page, name).fill(value)
    press(page, "Predict")
    expect(label(page, "Prediction")).to_have_text("16.26")
    expect(region(page, "Try a prediction")).to_contain_text("90% interval")
    assert run_copied_command(page)["predictions"] == pytest.approx([16.2565], abs=1e-3)
    label(page, "weight").fill("9")
    expect(label(page, "Prediction")).to_have_count(0)
    press(page, "Predict")
    expect(region(page, "Try a prediction").get_by_label("Warnings")).to_contain_text("weight")

    label(page, "Another column to copy into the answer").fill("name")
    table = downloaded(page, lambda: choose_file(page, "Drop rows to predict", CARS))
    rows = list(csv.DictReader(table.decode("utf-8-sig").splitlines()))
    assert [float(row["prediction"]) for row in rows] == pytest.approx(server.predict(model, CARS))
    assert rows[0].keys() >= {"name", "weight", "lower", "upper"}
    exported = downloaded(page, lambda: press(page, "Export"))
    answer(server.http.post("/models/import", content=exported), 201)

    page.reload()
    expect(region(page, "Verdict")).to_be_visible()


def test_a_sample_trains_with_auto_first(page, server):
    page.goto(server.url)
    page.get_by_role("button", name="A curve").click()
    expect(menu(page, "Column to predict")).to_have_value("y")
    expect(menu(page, "Model")).to_have_value("auto")
    page.get_by_text("Model options").click()
    label(page, "Time budget").fill("2")
    expect(label(page, "Members")).to_have_count(0)
    model = train(page, server)
    trials = server.get(model, "/search")["trials"]
    expect(region(page, "What was tried").get_by_role("row")).to_have_count(len(trials) + 1)
    expect_plot(page, "Search")


def test_options_and_a_search_reach_the_request(page, server):
    open_dataset(page, server, CARS, "mpg")
    menu(page, "Type of cylinders").select_option("category")
    menu(page, "Model").select_option("linear")
    page.get_by_text("Model options").click()
    menu(page, "Basis").select_option("polynomial")
    menu(page, "Interactions").select_option("No")
    page.get_by_text("Validation and more").click()
    menu(page, "Validation").select_option("kfold")
    menu(page, "Group").select_option("year")
    label(page, "Degree").fill("1,5")
    press(page, "Train")
    expect(page.get_by_role("alert")).to_contain_text("degree")

    label(page, "Degree").fill("1; 2")
    spec = train(page, server)["spec"]
    assert spec["search"] == {"basis.degree": [1, 2]}
    assert spec["estimator"]["basis"]["interactions"] is False
    assert spec["categorical"] == ["cylinders"]
    assert spec["validation"]["group"] == "year"
    assert "year" not in spec["features"]


def test_a_new_family_needs_no_change_to_the_page(page, server):
    document = answer(server.http.get("/openapi.json"))
    properties = {"kind": {"const": "forest"}, "tree_count": {"type": "integer", "default": 100}}
    estimator = document["components"]["schemas"]["TrainingRequest"]["properties"]["estimator"]
    estimator["oneOf"].append({"type": "object", "properties": properties})
    page.route("**/openapi.json", lambda route: route.fulfill(json=document))
    open_dataset(page, server, CARS, "mpg")
    menu(page, "Model").select_option("Forest")
    page.get_by_text("Model options").click()
    label(page, "Tree count").fill("7")
    with page.expect_request("**/models") as sent:
        press(page, "Train")
    assert sent.value.post_data_json["estimator"] == {"kind": "forest", "tree_count": 7}


def test_an_ambiguous_file_is_settled_and_can_be_read_again(page, server):
    content = b"when,y\n01/02/2024,1.5\n03/04/2024,-999\n05/06/2024,7\n"
    page.goto(server.url)
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dragged(page, content)})
    expect(page.get_by_role("alert")).to_contain_text("date_format")
    expect(label(page, "Date format")).to_be_focused()
    page.keyboard.type("%d/%m/%Y")
    press(page, "Read again")
    expect(region(page, "Columns")).to_contain_text("2024-02-01 to 2024-06-05")

    page.get_by_text("Change how the file is read").click()
    label(page, "Missing").fill("-999")
    press(page, "Read again")
    expect(region(page, "Columns")).to_contain_text("1.5 to 7")


def dragged(page, content):
    script = """text => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], "dropped.csv"));
        return transfer;
    }"""
    return page.evaluate_handle(script, content.decode())


def test_a_running_job_shows_its_curve_and_can_be_cancelled(page, server):
    model = server.train_endlessly()
    page.goto(f"{server.url}/#/models/{model['id']}")
    curve = page.get_by_role("img", name="Error by iteration")
    expect(curve).not_to_have_text(curve.text_content())
    press(page, "Cancel")
    expect(page.get_by_text("Training was cancelled.")).to_be_visible()
    assert server.get(model)["status"] == "cancelled"


def test_compare_set_an_alias_and_delete(page, server):
    cars = server.upload(CARS)
    server.train(cars, "mpg", name="with one", features=["acceleration"])
    wide = server.train(cars, "mpg", name="with all")
    page.goto(f"{server.url}/#/models")
    label(page, "Compare with one").check()
    label(page, "Compare with all").check()
    press(page, "Compare")
    page.reload()
    expect(page.get_by_role("row", name="RMSE").get_by_role("cell").last).to_contain_text("Best")

    page.get_by_role("link", name="with all", exact=True).click()
    label(page, "Alias").fill("from-the-page")
    press(page, "Set alias")
    expect(region(page, "Call it from your code")).to_contain_text("/from-the-page/predict")
    assert server.get({"id": "from-the-page"})["id"] == wide["id"]
    press(page, "Delete with all")
    expect(page.get_by_role("alert")).to_contain_text("from-the-page")

    page.get_by_role("link", name="Models", exact=True).click()
    press(page, "Delete the alias from-the-page")
    expect(page.get_by_text("from-the-page")).to_have_count(0)
    page.get_by_role("link", name="with all", exact=True).click()
    press(page, "Delete with all")
    expect(page.get_by_role("heading", name="Models")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text(wide["id"])


def test_names_and_cells_stay_text(page, server):
    lines = [f"{i * 7 % 11}.5,{['<b>a</b>', MARKUP][i % 2]},{i * i % 13}" for i in range(40)]
    open_dataset(page, server, "\n".join([f"{MARKUP},__proto__,y", *lines]).encode(), "y")
    expect(region(page, "Columns")).to_contain_text(MARKUP)
    menu(page, "Model").select_option("linear")
    label(page, "Name").fill(MARKUP)
    model = train(page, server)
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    label(page, MARKUP).fill("3")
    menu(page, "__proto__").select_option(MARKUP)
    assert run_copied_command(page)["predictions"] == server.predict(model, [[3, MARKUP]])
    expect(page.locator("main b, main img[src=x]")).to_have_count(0)


def test_a_model_with_no_interval_still_predicts(page, server):
    ridge = {"kind": "linear", "penalty": {"kind": "ridge", "alpha": 0.1}}
    model = server.train(CARS, "mpg", estimator=ridge, validation={"kind": "none"})
    page.goto(f"{server.url}/#/models/{model['id']}")
    expect(region(page, "Verdict")).to_contain_text("Not validated")
    press(page, "Predict")
    expect(region(page, "Try a prediction")).to_contain_text("No interval")


def test_dates_gaps_row_numbers_and_close_values(page, server):
    lines = [
        f"{i + 1},2024-03-{i % 28 + 1:02},{size or ''},37.70{size}{i % 7}"
        for i, size in enumerate([3, 0, 8, 5, 1, 9] * 10)
    ]
    open_dataset(page, server, "\n".join(["id,day,size,y", *lines]).encode(), "y")
    expect(label(page, "Use id")).not_to_be_checked()
    menu(page, "Model").select_option("linear")
    model = train(page, server)
    label(page, "day").fill("2024-03-09")
    label(page, "size").clear()
    press(page, "Predict")
    expect(region(page, "Try a prediction").get_by_label("Warnings")).to_contain_text("size")
    shown = float(label(page, "Prediction").text_content())
    assert [shown] == pytest.approx(server.predict(model, [["2024-03-09", None]]), abs=1e-5)


def test_a_failed_job_says_why(page, server):
    solver = {"kind": "gradient_descent", "learning_rate": 50, "schedule": "constant"}
    model = answer(server.submit(CARS, "mpg", wait=300, estimator={"solver": solver}), 201)
    page.goto(f"{server.url}/#/models/{model['id']}")
    expect(page.get_by_role("alert")).to_have_text(model["error"]["message"])


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab never reaches {target}")


def test_the_keyboard_alone_is_enough(page, server):
    page.goto(server.url)
    tab_to(page, label(page, "Drop a table here"))
    tab_to(page, page.get_by_role("button", name="Cars"))
    page.keyboard.press("Enter")
    tab_to(page, menu(page, "Model"))
    page.keyboard.type("Linear")
    tab_to(page, page.get_by_role("button", name="Train"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("radio", name="Fit"))
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("img", name="Effects plot")).to_be_visible()
    tab_to(page, label(page, "weight"))
    page.keyboard.press("Enter")
    expect(label(page, "Prediction")).to_be_visible()


def test_every_view_fits_a_phone_in_the_dark(page, server, cars):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    views = {
        "": "From a table",
        f"datasets/{cars['dataset']}": "Table",
        "models": "Models",
        f"models/{cars['id']}": "Model of mpg",
        f"compare?model={cars['id']}&model={cars['id']}": "Compare",
        "nowhere": "Cannot show",
    }
    for address, title in views.items():
        page.goto(f"{server.url}/#/{address}")
        expect(page.get_by_role("heading", level=1)).to_contain_text(title)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 340, address
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")


def test_a_number_on_the_page_reads_back_as_itself(page, server):
    page.goto(server.url)
    script = "async value => (await import('./assets/lib/format.js')).number(value)"

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(st.floats(-1e100, 1e100))
    def reads_back(value):
        text = page.evaluate(script, value)
        assert len(text) < 20
        shown = float(text.replace("−", "-").replace(",", ""))
        assert shown == pytest.approx(value, rel=5.1e-4, abs=0)

    reads_back()
