"""Local room for files that are still being written, swept once their process has died."""

import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


class Scratch:
    """Each process has a folder, and holds a lock beside it for as long as it lives."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._folder = root / secrets.token_hex(8)
        self._alive = self.lock(self._folder.name)
        self._creating = threading.Lock()

    def lock(self, name: str) -> BaseFileLock:
        """A lock among this machine's processes, which the system frees if its holder dies."""
        return FileLock(self.root / f"{name}.lock", blocking=False, thread_local=False)

    def new_path(self) -> Path:
        with self._creating:
            if not self._alive.is_locked:
                self._alive.acquire()
            self._folder.mkdir(mode=0o700, exist_ok=True)
        return self._folder / secrets.token_hex(8)

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        path = self.new_path()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def sweep(self) -> None:
        """Removes each process's folder whose lock is free."""
        any_folder = "[0-9a-f]" * len(self._folder.name)
        for folder in self.root.glob(any_folder):
            with suppress(Timeout), self.lock(folder.name):
                _remove(folder)

    def close(self) -> None:
        _remove(self._folder)
        self._alive.release(force=True)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
