"""Everything that the service keeps: a catalogue of rows, and the files that they name."""

import getpass
import hashlib
import logging
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, select, union

from app.errors import InvalidInput
from app.settings import Settings
from app.store import schema
from app.store.aliases import Aliases
from app.store.catalogue import Catalogue
from app.store.datasets import Datasets
from app.store.files import Files
from app.store.models import Models
from app.store.queue import Queue
from app.store.scratch import Scratch

# A file is stored before its row is committed, so a young one may be about to get its row.
COMMIT_SECONDS = 60
# The log names at most this many files that have no row.
LISTED_FILES = 20

log = logging.getLogger(__name__)


class Store:
    """Making one touches nothing; `prepare` does."""

    def __init__(self, settings: Settings) -> None:
        self.files = Files(settings.store)
        self.catalogue = Catalogue(_database_url(settings, self.files.local_root))
        self.scratch = Scratch(_scratch_root(settings, self.files.local_root))
        self.datasets = Datasets(self.catalogue, self.files, self.scratch)
        self.models = Models(self.catalogue, self.files, self.scratch)
        self.queue = Queue(self.catalogue, self.files, self.scratch)
        self.aliases = Aliases(self.catalogue)
        self._reported: set[str] = set()

    def prepare(self) -> None:
        """Creates or upgrades the store. One from a newer release is refused, untouched."""
        self.files.prepare()
        self.catalogue.migrate()
        self.scratch.root.mkdir(mode=0o700, exist_ok=True)

    def sweep(self) -> None:
        """Removes the half-written files of dead processes, and reports whole ones with no row.

        A whole file is never removed here: its row may be in a newer catalogue than this one.
        """
        self.scratch.sweep()
        unrecorded = self.unrecorded_files()
        if unrecorded - self._reported:
            log.warning(
                "%d stored file(s) have no record in the catalogue, and are kept. If the catalogue "
                "is older than they are, restore a newer one. The files: %s",
                len(unrecorded),
                ", ".join(sorted(unrecorded)[:LISTED_FILES]),
            )
        self._reported = unrecorded

    def unrecorded_files(self) -> set[str]:
        unrecorded = set()
        for name in self.files.names(self.catalogue.tag) - self._named_files():
            with suppress(FileNotFoundError):
                if self.files.age(name) > COMMIT_SECONDS:
                    unrecorded.add(name)
        return unrecorded

    def close(self) -> None:
        self.scratch.close()
        self.catalogue.engine.dispose()

    def _named_files(self) -> set[str]:
        columns = schema.datasets.c.file, schema.models.c.file, schema.models.c.table_file
        with self.catalogue.reading() as connection:
            return set(connection.scalars(union(*map(select, columns))))


def _database_url(settings: Settings, local_root: Path | None) -> str | URL:
    if settings.database_url:
        # Hosting services hand out postgres://, which SQLAlchemy does not know.
        return re.sub("^postgres:", "postgresql:", settings.database_url.get_secret_value())
    if local_root is None:
        raise InvalidInput(
            "database_required", "A store that is not a local folder needs ORDINATE_DATABASE_URL."
        )
    return URL.create("sqlite", database=str(local_root / "catalogue.db"))


def _scratch_root(settings: Settings, local_root: Path | None) -> Path:
    """Inside a local store, so that a finished file is moved into place and never copied."""
    if local_root:
        return local_root / "scratch"
    digest = hashlib.sha256(settings.store.encode()).hexdigest()[:16]
    return Path(tempfile.gettempdir()) / f"ordinate-{getpass.getuser()}-{digest}"
