import math
from functools import partial

import fsspec
import pytest

from app.engine.data.table import join_blocks
from app.errors import OrdinateError
from app.tables import sheet
from app.tables.formats import parquet
from app.tables.formats.delimited import reader as delimited
from app.tables.ingest import ingest_file
from app.tables.options import ReadOptions
from app.tables.rows.reader import RowReader
from app.tables.stored import StoredTable
from app.tables.values.dates import iso_text


def cells_of(blocks, columns):
    """Plain lists by column name, with None for a gap and dates in ISO 8601."""
    block = join_blocks(list(blocks))
    numbers = iter(block.numbers.T.tolist())
    labels = iter(block.labels)
    cells = {}
    for column in columns:
        if column.is_numeric:
            write = iso_text if column.type == "date" else float
            cells[column.name] = [None if math.isnan(v) else write(v) for v in next(numbers)]
        else:
            found = next(labels)
            cells[column.name] = [found.values[c] if c >= 0 else None for c in found.codes]
    return cells


class Upload:
    def __init__(self, path):
        self.table = StoredTable(fsspec.filesystem("file"), str(path))
        self.profile = self.table.profile
        self.columns = {column.name: column for column in self.profile.columns}
        self.schema = [column.to_schema() for column in self.profile.columns]
        self.codes = [notice.code for notice in self.profile.warnings]
        blocks = (
            self.table.block(at, list(self.columns)) for at in range(len(self.table.block_sizes))
        )
        self.cells = cells_of(blocks, self.schema)


class Files:
    """Sends content the way the service does: as a file."""

    cells_of = staticmethod(cells_of)

    def __init__(self, folder):
        self.folder = folder
        self.count = 0

    def save(self, content):
        self.count += 1
        path = self.folder / f"file{self.count}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def upload(self, content, **options):
        source = self.save(content)
        ingest_file(source, ReadOptions(**options), source.with_suffix(".table"))
        return Upload(source.with_suffix(".table"))

    def conform(self, content, columns, **options):
        blocks = RowReader(columns).read_file(self.save(content), ReadOptions(**options))
        return cells_of(blocks, columns)

    def refusal(self, content, columns=None, **options):
        """The code and the sentence, as one string."""
        send = partial(self.conform, columns=columns) if columns else self.upload
        with pytest.raises(OrdinateError) as caught:
            send(content, **options)
        return f"{caught.value.code}: {caught.value.detail}"


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("files"))


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a table of a few hundred rows take the paths of a large one."""
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1)
    monkeypatch.setattr(parquet, "HEAD_ROWS", 20)
    monkeypatch.setattr(sheet, "BLOCK_CELLS", 150)


@pytest.fixture(params=["small", "large"])
def any_size(request):
    if request.param == "large":
        request.getfixturevalue("small_blocks")
