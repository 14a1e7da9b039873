"""The store's files. Each is written once, whole, under a name that is never used again."""

import os
import posixpath
import secrets
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Literal

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from app.store.failures import explaining_storage_failures

Folder = Literal["datasets", "models"]
SUFFIXES: dict[Folder, str] = {"datasets": "table", "models": "zip"}


class Files:
    def __init__(self, url: str) -> None:
        self.filesystem, self._root = _locate(url)
        is_local = isinstance(self.filesystem, LocalFileSystem)
        self.local_root = Path(self._root) if is_local else None

    def prepare(self) -> None:
        """Makes the folder, or the bucket, if there is none."""
        if self.local_root:
            self.local_root.mkdir(mode=0o700, parents=True, exist_ok=True)
        else:
            self.filesystem.makedirs(self._root, exist_ok=True)

    def check(self) -> None:
        """Raises Unavailable unless the store answers."""
        with explaining_storage_failures():
            self.filesystem.exists(self.path("probe"))

    def path(self, name: str) -> str:
        """Where `filesystem` keeps the file."""
        return f"{self._root}/{name}"

    def open(self, name: str) -> IO[bytes]:
        file: IO[bytes] = self.filesystem.open(self.path(name), "rb")
        return file

    def add(self, source: Path, folder: Folder, tag: str) -> str:
        """Takes a scratch file in, durably, and gives its name for the row that will own it."""
        name = f"{folder}/{tag}-{secrets.token_hex(12)}.{SUFFIXES[folder]}"
        with explaining_storage_failures():
            if self.local_root:
                _move_durably(source, self.local_root / name)
            else:
                self.filesystem.put_file(str(source), self.path(name))
        return name

    def remove(self, name: str) -> None:
        """No row names the file any more, so if this fails the sweep will report it."""
        with suppress(OSError):
            self.filesystem.rm_file(self.path(name))

    def names(self, tag: str) -> set[str]:
        """The files of the catalogue with this tag. Any others are not ours to touch."""
        names = set()
        for folder in SUFFIXES:
            for path in self.filesystem.find(self.path(folder)):
                if path.startswith(self.path(f"{folder}/{tag}-")):
                    names.add(f"{folder}/{posixpath.basename(path)}")
        return names

    def age(self, name: str) -> float:
        """Seconds since the file was written."""
        written: datetime = self.filesystem.modified(self.path(name))
        return time.time() - written.timestamp()


def _locate(url: str) -> tuple[AbstractFileSystem, str]:
    if url.startswith("s3://"):
        from app.store.s3 import S3

        return S3.from_environment(), url.removeprefix("s3://").rstrip("/")
    filesystem, root = url_to_fs(url)
    return filesystem, root


def _move_durably(source: Path, destination: Path) -> None:
    if not destination.parent.is_dir():
        destination.parent.mkdir(mode=0o700, exist_ok=True)
        _sync(destination.parent.parent)
    _sync(source)
    source.replace(destination)
    _sync(destination.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
