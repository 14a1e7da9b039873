"""One model as one file, for the store and for export: a zip of JSON and `.npy` arrays.

`format.json` names the format and its version, `model.json` is the model, and `NAME.npy` is the
array that it calls NAME. Every member is covered by its CRC-32. Reading runs no code and never
allocates more than the stated limit, so a file from anywhere can be read.
"""

import io
import json
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from app.engine.model.model import Model
from app.errors import InvalidInput, OrdinateError, TooLarge
from app.settings import MEGABYTE
from app.store.version1 import upgraded_model

FORMAT = "ordinate-model"
VERSION = 2
MAX_MEMBERS = 10_000


def write_model(model: Model, destination: Path) -> None:
    document, arrays = model.to_parts()
    with zipfile.ZipFile(destination, "w") as archive:
        archive.writestr("format.json", json.dumps({"format": FORMAT, "version": VERSION}))
        archive.writestr("model.json", document)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_model(file: IO[bytes], max_bytes: float) -> Model:
    """Raises InvalidInput for anything but a whole model, and TooLarge past `max_bytes`."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check_members(archive.infolist(), max_bytes)
            version = _version_of(json.loads(archive.read("format.json")))
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive.read(name)) for name in names}
            document = archive.read("model.json")
        if version == 1:
            document = json.dumps(upgraded_model(json.loads(document), arrays)).encode()
        return Model.from_parts(document, arrays)
    except (OrdinateError, OSError, MemoryError):
        raise
    # The parsers of zip, .npy and JSON raise a dozen types between them on damaged input.
    except Exception as error:
        raise InvalidInput(
            "invalid_model_file",
            "The file is not an Ordinate model, or it is damaged; export the model again.",
        ) from error


def _check_members(members: list[zipfile.ZipInfo], max_bytes: float) -> None:
    # Compression could hide any size, and an offset before the start would fail as an I/O error.
    if any(m.compress_type != zipfile.ZIP_STORED or m.header_offset < 0 for m in members):
        raise ValueError("not a plain archive")
    if len(members) > MAX_MEMBERS or sum(member.compress_size for member in members) > max_bytes:
        raise TooLarge(
            "model_too_large",
            f"The model holds over {max_bytes / MEGABYTE:g} MB or {MAX_MEMBERS:,} arrays.",
        )


def _version_of(stamp: dict[str, Any]) -> int:
    if stamp["format"] != FORMAT:
        raise ValueError("another format")
    if stamp["version"] > VERSION:
        raise InvalidInput(
            "model_too_new",
            f"The model file has format version {stamp['version']}, and this release reads up "
            f"to {VERSION}; upgrade Ordinate.",
        )
    return int(stamp["version"])


def _array(content: bytes) -> NDArray[Any]:
    """A read-only view of the bytes, so a header that claims a huge shape allocates nothing."""
    stream = io.BytesIO(content)
    npy.read_magic(stream)
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError("not an array of numbers")
    values = np.frombuffer(content, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C")
