"""What datasets, models and jobs share: each is a row that owns a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from app.errors import OrdinateError
from app.store.catalogue import Catalogue
from app.store.files import Files, Folder
from app.store.scratch import Scratch


@dataclass(frozen=True)
class Repository:
    catalogue: Catalogue
    files: Files
    scratch: Scratch

    @contextmanager
    def _adding(self, source: Path, folder: Folder) -> Iterator[str]:
        """Stores the file before its row is committed, and takes it back if the row is refused."""
        name = self.files.add(source, folder, self.catalogue.tag)
        try:
            yield name
        except OrdinateError as error:
            # A commit whose answer was lost may yet have happened, so that file stays.
            if error.code != "database_unavailable":
                self.files.remove(name)
            raise
