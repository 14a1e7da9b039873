"""The store of every release opens, and its models answer as they did."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.server import Server, answer
from tests.store.make_release_store import RELEASES


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def test_a_released_store_still_works(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    with Server(shutil.copytree(release, tmp_path / "store")) as server:
        for alias, answers in expected["answers"].items():
            now = answer(server.post({"id": alias}, "/predict", expected["rows"], interval=0.8))
            for key, values in answers.items():
                assert now[key] == pytest.approx(values, rel=1e-9), (alias, key)
            assert server.get({"id": alias})["metrics"]["train"]["n"] > 0
            spec = server.get({"id": alias})["spec"]
            assert server.train({"id": expected["dataset"]}, **spec)["status"] == "ready"
        again = server.train({"id": expected["dataset"]}, "price")
        assert again["rows"]["train"] == server.get({"id": "linear"})["rows"]["train"]


def test_a_job_queued_by_the_first_release_runs_and_its_idempotency_key_holds(tmp_path):
    store = shutil.copytree(RELEASES / "0.1.0", tmp_path / "store")
    with closing(sqlite3.connect(store / "catalogue.db")) as database, database:
        [(id, dataset)] = database.execute(
            """UPDATE models SET status = 'queued', finished_at = NULL, file = NULL, recipe = spec,
            report = '{"warnings": []}', table_file = (SELECT file FROM datasets),
            idempotency_key = 'once', fingerprint = 'of the old defaults'
            WHERE spec LIKE '%"members":[{%' RETURNING id, dataset_id"""
        ).fetchall()
    with Server(store) as server:
        assert server.get({"id": id}, wait=60)["status"] == "ready"
        request = {"dataset": dataset, "target": "price", "estimator": {"kind": "auto"}}
        again = server.http.post("/models", json=request, headers={"Idempotency-Key": "once"})
        assert again.json()["id"] == id
