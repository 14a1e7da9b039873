"""What datasets, models and jobs share: each is a row that owns a file."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from app.errors import OrdinateError
from app.store.catalogue import Catalogue
from app.store.files import Files, Folder
from app.store.scratch import Scratch

# What an ID or an alias looks like. Other text names nothing, and is kept away from the database.
REFERENCE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


@dataclass(frozen=True)
class Holdings:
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
