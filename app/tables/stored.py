"""The dataset file: blocks, then a JSON index, then the index's length and a signature.

A block holds its number and date columns one after another as little-endian float64, then each
label column as int32 codes followed by a JSON list of its values. Every part starts at a
multiple of 8 bytes, so that it can be mapped into memory as an array.
"""

import mmap
import os
import struct
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
import orjson
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from pydantic import BaseModel

from app.engine.base import Floats
from app.engine.data.table import Block, ColumnSchema, Labels, TableProfile
from app.errors import Conflict
from app.tables.values.cells import recode

VERSION = 1
SIGNATURE = b"ORDTABLE"
TRAILER = struct.Struct("<QQ8s")
"""The index's length, the version and the signature."""
NUMBER = np.dtype("<f8")
CODE = np.dtype("<i4")
ALIGNMENT = 8


class LabelPart(BaseModel):
    codes_at: int
    values_at: int
    values_size: int


class BlockPart(BaseModel):
    rows: int
    numbers_at: int
    labels: list[LabelPart]


class FileIndex(BaseModel):
    profile: TableProfile
    numbers: list[str]
    labels: list[str]
    blocks: list[BlockPart]
    respellings: dict[str, dict[str, str]] = {}
    """By column, labels to read as others. They are known only once every block is written."""


class TableWriter:
    def __init__(self, file: BinaryIO, columns: Sequence[ColumnSchema]) -> None:
        self._file = file
        self._columns = columns
        self._blocks: list[BlockPart] = []

    def add(self, block: Block) -> None:
        by_column = np.ascontiguousarray(block.numbers.T, NUMBER)
        numbers_at = self._append(by_column.ravel().data)
        labels = [self._append_labels(column) for column in block.labels]
        self._blocks.append(BlockPart(rows=len(block), numbers_at=numbers_at, labels=labels))
        if sys.platform == "linux" and len(self._blocks) > 1:
            # This starts the block on its way to the disk and, being unwritten, it stays cached.
            # The store's sync then has little left to wait for.
            os.posix_fadvise(self._file.fileno(), numbers_at, 0, os.POSIX_FADV_DONTNEED)

    def finish(self, profile: TableProfile, respellings: dict[str, dict[str, str]]) -> None:
        numbers = [column.name for column in self._columns if column.is_numeric]
        labels = [column.name for column in self._columns if not column.is_numeric]
        index = FileIndex(
            profile=profile,
            numbers=numbers,
            labels=labels,
            blocks=self._blocks,
            respellings=respellings,
        )
        document = index.model_dump_json().encode()
        self._file.write(document + TRAILER.pack(len(document), VERSION, SIGNATURE))

    def _append_labels(self, labels: Labels) -> LabelPart:
        values = orjson.dumps(labels.values)
        codes_at = self._append(np.ascontiguousarray(labels.codes, CODE).data)
        values_at = self._append(values)
        return LabelPart(codes_at=codes_at, values_at=values_at, values_size=len(values))

    def _append(self, data: bytes | memoryview) -> int:
        """Returns where the data starts."""
        start = self._file.tell()
        size = self._file.write(data)
        padding = bytes(-size % ALIGNMENT)
        self._file.write(padding)
        return start


class StoredTable:
    """A dataset file as the engine's `Table`. Nothing is read until it is asked for."""

    def __init__(self, filesystem: AbstractFileSystem, path: str) -> None:
        self._filesystem = filesystem
        self._path = path

    def __reduce__(self) -> tuple[type["StoredTable"], tuple[AbstractFileSystem, str]]:
        return StoredTable, (self._filesystem, self._path)

    @property
    def profile(self) -> TableProfile:
        return self._index.profile

    @cached_property
    def block_sizes(self) -> Sequence[int]:
        return [part.rows for part in self._index.blocks]

    def block(self, index: int, names: Sequence[str]) -> Block:
        part = self._index.blocks[index]
        number_names = [name for name in names if name not in self._label_positions]
        label_names = [name for name in names if name in self._label_positions]
        numbers = self._read_numbers(part, [self._number_positions[name] for name in number_names])
        labels = [self._read_labels(part, name) for name in label_names]
        return Block(numbers, labels)

    def _read_numbers(self, part: BlockPart, positions: list[int]) -> Floats:
        """One read spans them all, and neighbouring columns come as a view of it, with no copy."""
        if not positions:
            return np.empty((part.rows, 0))
        first = min(positions)
        stop = max(positions) + 1
        column_size = NUMBER.itemsize * part.rows
        data = self._read(part.numbers_at + first * column_size, (stop - first) * column_size)
        span = np.frombuffer(data, NUMBER).reshape(stop - first, part.rows)
        if positions != list(range(first, stop)):
            span = span[np.array(positions) - first]
        return span.T

    def _read_labels(self, part: BlockPart, name: str) -> Labels:
        column = part.labels[self._label_positions[name]]
        end = column.values_at + column.values_size
        data = self._read(column.codes_at, end - column.codes_at)
        codes = np.frombuffer(data, CODE, part.rows)
        values = orjson.loads(data[-column.values_size :])
        if usual := self._index.respellings.get(name):
            return recode(codes, [usual.get(value, value) for value in values])
        return Labels(codes, values)

    def _read(self, start: int, size: int) -> memoryview:
        if self._mapped is not None:
            return self._mapped[start : start + size]
        return memoryview(self._filesystem.cat_file(self._path, start=start, end=start + size))

    @cached_property
    def _mapped(self) -> memoryview | None:
        if not isinstance(self._filesystem, LocalFileSystem):
            return None
        with Path(self._path).open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

    @cached_property
    def _index(self) -> FileIndex:
        try:
            size = self._filesystem.size(self._path) if self._mapped is None else len(self._mapped)
            end = size - TRAILER.size
            length, version, signature = TRAILER.unpack(self._read(end, TRAILER.size))
            if signature == SIGNATURE and version <= VERSION:
                return FileIndex.model_validate_json(bytes(self._read(end - length, length)))
        except (ValueError, struct.error):
            pass
        raise Conflict(
            "unreadable_dataset",
            "The stored dataset is damaged or comes from a later release; upload it again.",
        )

    @cached_property
    def _number_positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._index.numbers)}

    @cached_property
    def _label_positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._index.labels)}
