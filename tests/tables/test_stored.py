"""The dataset file."""

import pickle

import fsspec
import numpy as np
import pytest

from app.errors import Conflict
from app.tables.ingest import ingest_file
from app.tables.options import ReadOptions
from app.tables.stored import StoredTable


class TestTheStoredFile:
    CONTENT = "a,b,kind,c\n1,2,x,3\n4,5,,6\n"

    def test_neighbouring_columns_are_views(self, files):
        stored = files.upload(self.CONTENT).table
        run = stored.block(0, ["b", "c"])
        whole = stored.block(0, ["a", "b", "c"])
        assert np.shares_memory(run.numbers, whole.numbers)
        assert stored.block(0, ["c", "a", "c"]).numbers.tolist() == [[3, 1, 3], [6, 4, 6]]

    def test_reads_by_range_and_after_pickling(self, files, tmp_path):
        ingest_file(files.save(self.CONTENT), ReadOptions(), tmp_path / "table")
        remote = fsspec.filesystem("memory")
        remote.put_file(str(tmp_path / "table"), "/table")
        block = pickle.loads(pickle.dumps(StoredTable(remote, "/table"))).block(0, ["kind", "c"])
        assert (block.numbers.tolist(), block.labels[0].codes.tolist()) == ([[3], [6]], [0, -1])

    @pytest.mark.parametrize("size", [0, 5, 100])
    def test_another_file_is_refused(self, files, size):
        with pytest.raises(Conflict):
            StoredTable(fsspec.filesystem("file"), str(files.save("x" * size))).block(0, [])
