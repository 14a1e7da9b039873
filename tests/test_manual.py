"""Runs the commands that the manual shows, as a reader would, against a demo server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.server import Server, environment

ROOT = Path(__file__).parents[1]
# Any refusal or failed step ends the script.
PREAMBLE = """
set -euo pipefail
curl() { command curl --fail --show-error "$@"; }
"""
# Each page, with words that its text says the commands will print.
PAGES = {
    "README.md": ['"predictions":[16.2565', '"r2":0.7069'],
    "docs/tutorial.md": ["underfit", "extrapolation", '"previous":"m', "ready\n"],
    "docs/predicting.md": ['"predictions":[16.2565', "name,prediction", '"name":"cars"'],
    "docs/cli.md": ["Validation", "[16.2565"],
    "docs/inference-protocol.md": ['"data":[16.2565'],
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo"), "--demo") as running:
        yield running


def shown(page, language, demo):
    blocks = re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S
    )
    return "".join(blocks).replace("localhost:8000", f"localhost:{demo.port}")


def run(command, folder, demo):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = environment(folder, url=demo.url) | {"PATH": path, "no_proxy": "*"}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not shutil.which("curl"), reason="the manual's commands need curl")
@pytest.mark.parametrize("page", PAGES)
def test_the_commands_do_what_the_page_says(page, demo, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    output = run(["bash", "-c", PREAMBLE + shown(page, "sh", demo)], tmp_path, demo)
    for words in PAGES[page]:
        assert words in output


def test_the_python_client_example(demo, tmp_path):
    code = shown("docs/inference-protocol.md", "python", demo)
    assert run([sys.executable, "-c", code], tmp_path, demo).startswith("[16.2565")


@pytest.mark.skipif(not all(map(shutil.which, ["rsync", "sqlite3"])), reason="needs their commands")
def test_a_backup_of_a_running_server_is_private_and_can_be_served(demo, tmp_path):
    (tmp_path / "models").symlink_to(demo.store)
    commands = re.findall(r"^(?:rsync|sqlite3) .*", shown("docs/operating.md", "sh", demo), re.M)
    run(["bash", "-ec", "\n".join(commands)], tmp_path, demo)
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0
    with Server(tmp_path / "backup") as restored:
        assert restored.predict({"id": "cars"}, [[120, 2, 380]]) == pytest.approx([16.26], abs=0.01)
