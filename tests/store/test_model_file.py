import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import format as npy

from app.errors import InvalidInput, TooLarge
from app.store.model_file import VERSION, read_model, write_model


@pytest.fixture(scope="module")
def content(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.zip"
    write_model(model, path)
    return path.read_bytes()


def read(content, max_bytes=2**20):
    return read_model(io.BytesIO(content), max_bytes)


def repacked(content, changes, compression=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(packed, "w", compression) as new,
    ):
        for name, member in ({name: old.read(name) for name in old.namelist()} | changes).items():
            if member is not None:
                new.writestr(name, member)
    return packed.getvalue()


def array_file(descr, shape, data=b""):
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue() + data


def test_a_model_comes_back_the_same(model, content):
    document, arrays = read(content).to_parts()
    expected, expected_arrays = model.to_parts()
    assert document == expected
    np.testing.assert_equal(arrays, expected_arrays)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(data=st.data())
def test_damage_is_refused_or_harmless(model, content, data):
    # Half of the draws fall in the archive's directory, which is small and has no checksum.
    last = len(content) - 1
    position = data.draw(st.integers(0, last) | st.integers(last - 600, last))
    damaged = bytearray(content)
    damaged[position] ^= data.draw(st.integers(1, 255))
    try:
        survivor = read(damaged)
    except (InvalidInput, TooLarge):
        return
    assert survivor.model_dump_json() == model.model_dump_json()


@pytest.mark.parametrize(
    "changes",
    [
        {"format.json": None},
        {"format.json": "[]"},
        {"format.json": "[" * 100_000},
        {"format.json": json.dumps({"format": "other", "version": 1})},
        {"model.json": "{}"},
        {"array0.npy": None},
        {"array0.npy": b"junk"},
        {"array0.npy": b"\x93NUMPY\x01\x00\x04\x00{'a("},
        {"array0.npy": array_file("|O", (1,), b"\0" * 8)},
        {"array0.npy": array_file("<f8", (10**12,), b"\0" * 8)},
        {"array0.npy": array_file("<f8", (10**30,))},
    ],
)
def test_what_is_not_a_whole_model_is_refused(content, changes):
    with pytest.raises(InvalidInput, match="damaged"):
        read(repacked(content, changes))


def test_a_newer_format_is_named(content):
    stamp = json.dumps({"format": "ordinate-model", "version": VERSION + 1})
    with pytest.raises(InvalidInput, match="upgrade"):
        read(repacked(content, {"format.json": stamp}))


def test_sizes_are_checked_before_anything_is_read(content):
    with pytest.raises(TooLarge):
        read(content, max_bytes=1000)
    with pytest.raises(InvalidInput):
        read(repacked(content, {"bomb.npy": bytes(2**22)}, zipfile.ZIP_DEFLATED))
