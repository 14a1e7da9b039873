"""Runs the commands that the manual shows, as a reader would, against a demo server.

What a page must do:

- Its `sh` blocks run in order, in one shell, in a folder that looks like a clone. Commands that
  cannot run there, such as `make run` or `docker build`, go in a `console` block.
- A `text` or `json` block straight after an `sh` block is all that it prints, warnings included.
  White space is ignored, and `…` stands for anything.
- The demo server is `localhost:8000`. A page may start a server of its own on port 8001.
"""

import glob
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import pytest

from app.settings import Settings
from tests.server import Server, environment

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(sys.executable).parent
DOCS = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))
PAGES = ["README.md", *DOCS]
TOOLS = ["curl", "jq", "openssl", "rsync", "sqlite3"]
EXAMPLE = re.compile(r"^```sh\n(.*?)^```\n(?:\n```(?:text|json)\n(.*?)^```)?", re.M | re.S)
REFUSAL = re.compile(r'"status": 4\d\d')
SEPARATOR = "--- next example ---"
PAGE_SECONDS = 600


class Example(NamedTuple):
    commands: str
    shown: str
    """The output under it; empty if the page shows none."""

    def script(self):
        """A refusal ends the script, unless the page shows that refusal."""
        on_refusal = "" if REFUSAL.search(self.shown) else "--fail"
        curl = f'curl() {{ command curl --no-progress-meter {on_refusal} "$@"; }}'
        return f"{curl}\n{self.commands}echo '{SEPARATOR}'\n"

    def agrees_with(self, printed):
        pattern = glob.escape(without_spaces(self.shown or "…")).replace("…", "*")
        return fnmatchcase(without_spaces(printed), pattern)


def without_spaces(text):
    return "".join(text.split())


def read(page):
    return (ROOT / page).read_text("utf-8")


def examples_of(page):
    return [Example(*found) for found in EXAMPLE.findall(read(page))]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo"), "--demo") as running:
        yield running


@pytest.fixture
def clone(demo, tmp_path):
    """What a reader's folder holds after `make run`."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (tmp_path / "models").symlink_to(demo.store)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/bin").symlink_to(PROGRAMS)
    return tmp_path


def with_test_ports(code, demo):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        spare_port = placeholder.getsockname()[1]
    ports = {"8000": demo.port, "8001": spare_port}
    return re.sub(r"(localhost:|--port )(800[01])\b", lambda m: f"{m[1]}{ports[m[2]]}", code)


def run(program, code, folder, demo):
    """All that the code prints. Whatever it leaves running is ended."""
    variables = environment(folder / "models", url=demo.url) | {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder),
        "no_proxy": "*",
    }
    process = subprocess.Popen(
        [program, "-c", with_test_ports(code, demo)],
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    )
    try:
        printed, _ = process.communicate(timeout=PAGE_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, printed
    return printed


def run_examples(examples, folder, demo):
    """What each example prints."""
    script = "set -euo pipefail\n" + "".join(example.script() for example in examples)
    for tool in TOOLS:
        if f"{tool} " in script and not shutil.which(tool):
            pytest.skip(f"the page's commands need {tool}")
    return run("bash", script, folder, demo).split(SEPARATOR)[:-1]


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page)])
def test_the_commands_print_what_the_page_shows(page, demo, clone):
    examples = examples_of(page)
    outputs = run_examples(examples, clone, demo)
    disagreements = [
        f"$ {example.commands}{printed}"
        for example, printed in zip(examples, outputs, strict=True)
        if not example.agrees_with(printed)
    ]
    assert not disagreements, f"{page} shows other output than:\n\n" + "\n".join(disagreements)


def test_a_wrong_output_is_noticed():
    example = Example("", '{"predictions": [16.25…]}')
    assert example.agrees_with('{"predictions":[16.2565]}\n')
    assert not example.agrees_with('{"predictions":[16.3]}')
    assert not example.agrees_with('{"predictions":[16.2565]} Warning: …')


def test_the_python_client_example(demo, clone):
    [code] = re.findall(r"^```python\n(.*?)^```", read("docs/inference-protocol.md"), re.M | re.S)
    assert run(sys.executable, code, clone, demo).startswith("[16.2565")


def test_a_backup_of_a_running_server_is_private_and_can_be_served(demo, clone):
    backup = [each for each in examples_of("docs/operating.md") if "rsync" in each.commands]
    run_examples(backup, clone, demo)
    assert (clone / "backup").stat().st_mode & 0o077 == 0
    with Server(clone / "backup") as restored:
        assert restored.predict({"id": "cars"}, [[120, 2, 380]]) == pytest.approx([16.26], abs=0.01)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, "data/README.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            assert anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page for page in DOCS if f"]({page})" not in read("README.md")] == []


def test_every_setting_is_explained():
    for name in Settings.model_fields:
        assert f"| `ORDINATE_{name.upper()}` |" in read("docs/operating.md")
