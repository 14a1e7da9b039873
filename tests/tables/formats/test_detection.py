"""One entry in `FORMATS` is all that a new reader needs."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from app.tables.formats import detection
from app.tables.sheet import Chunk, Sheet
from app.tables.values.cells import Cells


def read_octets(source, options, wanted):
    """A format whose every byte after the signature is a number."""
    numbers = np.array(list(source.read_bytes().removeprefix(b"\xffOCT")), float)
    return Sheet(["x"], Chunk([Cells(numbers)], np.arange(len(numbers)) + 1))


@pytest.fixture
def octets_format(monkeypatch):
    monkeypatch.setitem(sys.modules, "app.tables.formats.octets", SimpleNamespace(read=read_octets))
    entry = detection.Format("octets", signatures=(b"\xffOCT",))
    monkeypatch.setattr(detection, "FORMATS", (*detection.FORMATS, entry))


@pytest.mark.usefixtures("octets_format")
def test_a_new_format_serves_uploads_and_predictions(files):
    upload = files.upload(b"\xffOCT\x05\x09")
    assert upload.cells == {"x": [5, 9]}
    assert files.conform(b"\xffOCT\x07", upload.schema) == {"x": [7]}
