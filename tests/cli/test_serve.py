import os
import stat
import subprocess
import sys

import pytest

from app.cli import serve
from tests.server import ORDINATE, answer, environment, problem


def test_a_server_that_needs_a_key_makes_one_and_keeps_it(start_server):
    server = start_server(predict_key="limited")
    key_file = server.store / "api-key"
    header = {"Authorization": f"Bearer {key_file.read_text().strip()}"}
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert header["Authorization"] in server.output()
    server.kill()
    server.start()
    problem(server.http.get("/models"), 401)
    answer(server.http.get("/models", headers=header))


@pytest.mark.parametrize(("host", "makes_key"), [("0.0.0.0", True), ("", True), ("::1", False)])
def test_any_address_but_loopback_makes_a_key(tmp_path, monkeypatch, capsys, host, makes_key):
    monkeypatch.setattr(os, "environ", environment(tmp_path))
    monkeypatch.setattr(serve, "configure_logging", lambda _: None)
    monkeypatch.setattr(serve, "_check_address", lambda *_: None)
    monkeypatch.setattr(serve, "_run_uvicorn", print)
    serve.run_server(host, 8000, 1, demo=False)
    key = os.environ.get("ORDINATE_API_KEY")
    assert (key is not None, f"Bearer {key}" in capsys.readouterr().out) == (makes_key, makes_key)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"max_queue": "many"}, "ORDINATE_MAX_QUEUE"),
        ({"api_key": "hidden", "predict_key": "hidden"}, "must differ"),
    ],
)
def test_a_bad_setting_is_one_sentence(tmp_path, settings, named):
    env = environment(tmp_path, **settings)
    run = subprocess.run([ORDINATE, "serve"], env=env, capture_output=True, text=True, timeout=60)
    [line] = run.stderr.splitlines()
    assert run.returncode == 1
    assert named in line
    assert "hidden" not in line


def test_a_port_in_use_is_one_sentence_and_no_greeting(server, tmp_path):
    command = [ORDINATE, "serve", "--port", str(server.port)]
    run = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (1, "")
    assert "--port" in run.stderr


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_is_a_clean_exit(start_server, workers):
    server = start_server("--workers", workers)
    server.upload(b"x,y\n1,2\n")
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert not [path for path in server.store.glob("scratch/*") if path.is_dir()]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("app.cli.main", {"numpy", "fastapi", "pydantic", "httpx"}),
        ("app.main", {"alembic", "matplotlib", "numba", "polars", "scipy"}),
    ],
)
def test_start_up_imports_nothing_heavy(tmp_path, module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], env=environment(tmp_path))
    assert not unwanted & set(imported.decode().split())
