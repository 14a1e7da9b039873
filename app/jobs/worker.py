"""What a training process does. The server imports this too, so the engine is imported late."""

import gc
import importlib
import logging
from contextlib import suppress

from joblib import ParallelBackendBase, parallel_config

from app.engine.model.model import Model
from app.engine.monitor import Cancelled, Monitor
from app.engine.selection.recipe import Recipe
from app.errors import Notice, OrdinateError, Unavailable
from app.jobs.repeater import Repeater
from app.logs import configure_logging
from app.settings import Settings
from app.store.failures import DiskFull, explaining_storage_failures
from app.store.queue import Job, Superseded
from app.store.store import Store
from app.tables.stored import StoredTable

# How often a job reports its progress, and so learns whether it is still wanted.
HEARTBEAT_SECONDS = 0.4

log = logging.getLogger(__name__)
_stores: dict[str, Store] = {}


def prepare(settings: Settings) -> None:
    """Imports the engine and connects to the catalogue before any job has to wait for that."""
    importlib.import_module("app.engine.training")
    store_of(settings).queue.state()
    # loky collects garbage between tasks; this keeps it from walking every imported module.
    gc.freeze()


def load_compiled_loops() -> None:
    from app.engine.training import warm_up

    warm_up()
    gc.freeze()


def run_job(settings: Settings, job: Job, backend: str | ParallelBackendBase) -> None:
    """Ends the job ready or failed, if this attempt is still the current one by then.

    `backend` is the joblib backend that folds and blocks spread over. Raises Unavailable if the
    store is away, and the job then runs again.
    """
    store = store_of(settings)
    monitor = Monitor()
    try:
        with suppress(Cancelled, Superseded):
            store.queue.publish(job, _train(store, job, backend, monitor))
    except Exception as error:
        if isinstance(error, Unavailable) and not isinstance(error, DiskFull):
            raise
        store.queue.fail(job, _explain(job, error), monitor.history().model_dump_json())


def _train(store: Store, job: Job, backend: str | ParallelBackendBase, monitor: Monitor) -> Model:
    from app.engine.training import train

    def beat() -> None:
        if not store.queue.report(job, monitor.progress, monitor.history().model_dump_json()):
            monitor.cancel()

    heartbeat = Repeater("heartbeat", beat, HEARTBEAT_SECONDS)
    with heartbeat, parallel_config(backend, n_jobs=-1), explaining_storage_failures():
        table = open_table(store, job)
        model = train(Recipe.model_validate_json(job.recipe), table, monitor)
    return model if job.dataset_id else _with_notices(model, table.profile.warnings)


def _with_notices(model: Model, notices: list[Notice]) -> Model:
    """With no dataset to show what was assumed in reading the rows, the model's record does."""
    report = model.report.model_copy(update={"warnings": [*notices, *model.report.warnings]})
    return model.model_copy(update={"report": report})


def open_table(store: Store, job: Job) -> StoredTable:
    path = store.files.path(job.table_file)
    if not store.files.filesystem.exists(path):
        raise OrdinateError("dataset_damaged", "The dataset's file is missing; upload it again.")
    return StoredTable(store.files.filesystem, path)


def _explain(job: Job, error: Exception) -> OrdinateError:
    if isinstance(error, OrdinateError):
        return error
    if isinstance(error, MemoryError):
        return OrdinateError("out_of_memory", "Memory ran out; train on fewer rows or terms.")
    log.error("Job %s failed unexpectedly", job.id, exc_info=error)
    detail = f"Training failed with an unexpected {type(error).__name__}; see the server's log."
    return OrdinateError("internal_error", detail)


def store_of(settings: Settings) -> Store:
    """Sets the process up on first use; connections are kept from one job to the next."""
    if settings.store not in _stores:
        configure_logging(settings.log_format)
        _stores[settings.store] = Store(settings)
    return _stores[settings.store]
