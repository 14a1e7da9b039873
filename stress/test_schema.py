"""Schemathesis finds no 5xx, and no answer that the OpenAPI document does not describe."""

import subprocess

from tests.server import ORDINATE

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)


def test_schema(start_server, effort, seed, tmp_path):
    # The time limit bounds `?wait=` on whatever jobs are invented.
    server = start_server("--demo", max_job_seconds=5)
    options = {
        "--checks": ",".join(CHECKS),
        "--max-examples": effort.examples,
        "--seed": seed,
        "--request-timeout": 120,
        "--suppress-health-check": "all",
        "--generation-database": "none",
    }
    command = [ORDINATE.with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += [f"{name}={value}" for name, value in options.items()]
    run = subprocess.run(command, cwd=tmp_path, timeout=3600)
    assert run.returncode == 0, server.output()
    assert not server.catalogue("SELECT id FROM models WHERE error_code = 'internal_error'")
