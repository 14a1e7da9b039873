import json
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.settings import samples_folder
from tests.server import CAR_FEATURES, ORDINATE

CARS_FILE = str(samples_folder() / "cars.csv")
TRAIN = ["train", CARS_FILE, "--target", "mpg", *(f"--feature={name}" for name in CAR_FEATURES)]


@pytest.fixture
def ordinate(server):
    def run(*arguments, status=0, input=None, url=server.url, key=""):
        environment = {"ORDINATE_URL": url, "ORDINATE_API_KEY": key}
        result = CliRunner().invoke(cli, arguments, input, environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_train_reports_and_the_model_is_listed(ordinate):
    report = ordinate(*TRAIN, "--name", "from the terminal").stdout
    assert "0.706955" in report
    [record] = json.loads(ordinate("models", "--name", "from the terminal", "--json").stdout)
    assert ordinate("show", record["id"]).stdout == report
    assert record["id"] in ordinate("models").stdout
    ordinate("delete", record["id"])
    assert record["id"] in ordinate("show", record["id"], status=1).stderr


def test_train_passes_every_option(ordinate):
    table = "".join(f"{i % 3}|{i},5|{i % 7}|{i + 1}\n" for i in range(30))
    result = ordinate(
        *("train", "-", "--target", "c4", "--categorical", "c1", "--exclude", "c3", "--json"),
        *("--header-row", "0", "--delimiter", "|", "--decimal", ",", "--missing", "30"),
        *("--estimator", "linear", "--spec", '{"seed": 7, "estimator": {"intercept": false}}'),
        input=table,
    )
    record = json.loads(result.stdout)
    spec = record["spec"]
    assert (spec["features"], spec["categorical"], spec["seed"]) == (["c1", "c2"], ["c1"], 7)
    assert (spec["estimator"]["intercept"], record["rows"]["dropped"]) == (False, 1)


def test_predict_and_score(ordinate, cars):
    lines = ordinate("predict", cars["id"], CARS_FILE, "--keep=name", "--interval=.9").stdout
    assert lines.splitlines()[0] == "name,prediction,lower,upper"
    assert len(lines.splitlines()) == 393
    result = ordinate("predict", cars["id"], "-", "--json", input='{"rows": [[120, 2, 380]]}')
    assert json.loads(result.stdout)["predictions"] == pytest.approx([16.25651689])
    assert "0.706955" in ordinate("score", cars["id"], CARS_FILE).stdout


def test_export_import_and_alias(ordinate, cars, tmp_path):
    file = str(tmp_path / "cars.zip")
    ordinate("export", cars["id"], file)
    assert "--force" in ordinate("export", cars["id"], file, status=1).stderr
    copy = json.loads(ordinate("import", file, "--json").stdout)["id"]
    ordinate("alias", "terminal", cars["id"])
    moved = json.loads(ordinate("alias", "terminal", copy, "--json").stdout)
    assert (moved["model"], moved["previous"]) == (copy, cars["id"])
    assert copy in ordinate("alias").stdout
    ordinate("alias", "terminal", "--delete")
    ordinate("alias", "terminal", status=1)


def test_cancel(ordinate, server):
    job = server.train_endlessly()["id"]
    assert json.loads(ordinate("cancel", job, "--json").stdout)["status"] == "cancelled"


def test_a_failure_is_a_sentence_on_stderr(ordinate):
    solver = {"kind": "gradient_descent", "learning_rate": 1000, "schedule": "constant"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = ordinate("models", url=f"127.0.0.1:{closed.getsockname()[1]}", status=1)
    for result, named in [
        (ordinate("train", CARS_FILE, "--target", "mpgg", status=1), "did you mean 'mpg'"),
        (
            ordinate(*TRAIN, "--spec", json.dumps({"estimator": {"solver": solver}}), status=1),
            "rate",
        ),
        (ordinate(*TRAIN, "--spec", "[1]", status=1), "--spec"),
        (ordinate("show", "a/b?c", status=1), "Error"),
        (away, "ordinate serve"),
    ]:
        assert (result.stdout, result.stderr.count("\n")) == ("", 1)
        assert named in result.stderr


def test_the_key_is_sent(ordinate, start_server):
    url = start_server(api_key="secret").url
    assert "ORDINATE_API_KEY" in ordinate("models", url=url, status=1).stderr
    assert ordinate("models", "--json", url=url, key="secret\n").stdout == "[]\n"


def test_names_are_neither_markup_nor_escapes(ordinate, server):
    name = "[/bold]:smile:\x1b]0;x\x07\x9b"
    model = server.train([{name: x + 0.5, "y": x % 3} for x in range(10)])
    assert r"[/bold]:smile:\x1b]0;x\x07\x9b" in ordinate("show", model["id"]).stdout


def test_a_pipe_is_a_file_too(server, cars):
    command = [ORDINATE, "predict", cars["id"], "-", "--url", server.url]
    rows = b"horsepower,weight,displacement\n120,2,380\n"
    assert subprocess.check_output(command, input=rows).startswith(b"prediction\r\n16.2565")


def test_help_loads_no_heavy_library():
    code = "import sys, app.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"httpx", "rich", "numpy", "pydantic"} & set(loaded)


def test_version(ordinate):
    assert ordinate("--version").stdout == f"ordinate {version('ordinate')}\n"


def test_an_export_can_be_piped(ordinate, server, cars):
    exported = server.http.get(f"/models/{cars['id']}/export").content
    assert ordinate("export", cars["id"], "-").stdout_bytes == exported


@pytest.mark.parametrize("reference", ["", ".."])
def test_a_blank_reference_is_named(ordinate, reference):
    assert "neither an ID nor an alias" in ordinate("delete", reference, status=1).stderr
