"""The store of every release opens, and its models answer as they did."""

import json
import shutil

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
                assert now[key] == pytest.approx(values, rel=1e-6), (alias, key)
            assert server.get({"id": alias})["metrics"]["train"]["n"] > 0
        again = server.train({"id": expected["dataset"]}, "price")
        assert again["rows"]["train"] == server.get({"id": "linear"})["rows"]["train"]
