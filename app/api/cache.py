"""Ready models, kept in memory for predicting."""

import threading
import time
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool

from app.api.offloading import Offloader
from app.engine.model.model import Model
from app.errors import NotFound
from app.settings import MEGABYTE
from app.store.models import ModelEntry
from app.store.store import Store
from app.tables.rows.reader import RowReader

# What the Python objects of even a small model take, beyond its file's size.
OVERHEAD_BYTES = MEGABYTE // 4
# Models share this many locks by the hash of their IDs, so that no lock needs cleaning up.
LOADING_LOCKS = 16


@dataclass(slots=True)
class LoadedModel:
    id: str
    model: Model
    reader: RowReader
    size: int
    last_used: float
    offloader: Offloader = field(default_factory=Offloader)


class ModelCache:
    """A hit takes no lock: the two dictionaries that it reads are replaced, never changed."""

    def __init__(self, store: Store, max_bytes: float) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._models: dict[str, LoadedModel] = {}
        self._aliases: dict[str, str] = {}
        self._generation: int | None = None
        self._replacing = threading.RLock()
        # So that a burst of requests for one model reads its file once.
        self._loading = [threading.Lock() for _ in range(LOADING_LOCKS)]

    def hit(self, reference: str) -> LoadedModel | None:
        loaded = self._models.get(self._aliases.get(reference, reference))
        if loaded is not None:
            loaded.last_used = time.monotonic()
        return loaded

    async def get(self, reference: str) -> LoadedModel:
        """The model with this ID or alias. Raises NotFound, or Conflict until it is ready."""
        return self.hit(reference) or await run_in_threadpool(self.load, reference)

    def load(self, reference: str) -> LoadedModel:
        """`get`, for a thread."""
        while True:
            loaded = self.hit(reference)
            if loaded is not None:
                return loaded
            entry = self._store.models.get(reference)
            try:
                return self._load_once(entry)
            except NotFound:
                continue  # Deleted meanwhile; an alias will by now point to its successor.

    def refresh(self) -> None:
        """Catches up with alias changes and deletes. If the database is away, nothing changes."""
        with self._replacing:
            generation = self._store.catalogue.generation()
            if generation != self._generation:
                self._aliases = self._store.aliases.targets()
                kept = self._store.models.existing(list(self._models))
                self._models = {id: self._models[id] for id in kept}
                self._generation = generation

    def _load_once(self, entry: ModelEntry) -> LoadedModel:
        with self._loading[hash(entry.id) % LOADING_LOCKS]:
            return self._models.get(entry.id) or self._admit(self._read(entry))

    def _read(self, entry: ModelEntry) -> LoadedModel:
        model, size = self._store.models.load(entry)
        reader = RowReader(model.columns)
        return LoadedModel(entry.id, model, reader, size + OVERHEAD_BYTES, time.monotonic())

    def _admit(self, loaded: LoadedModel) -> LoadedModel:
        with self._replacing:
            self.refresh()
            # After the refresh, so that a delete is seen either here or by the next one.
            self._store.models.get(loaded.id)
            self._models = self._most_recent(self._max_bytes - loaded.size) | {loaded.id: loaded}
        return loaded

    def _most_recent(self, room: float) -> dict[str, LoadedModel]:
        kept = {}
        for loaded in sorted(self._models.values(), key=lambda each: -each.last_used):
            room -= loaded.size
            if room < 0:
                break
            kept[loaded.id] = loaded
        return kept
