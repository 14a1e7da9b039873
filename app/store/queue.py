"""Training jobs, kept in the catalogue so that a crash loses none.

A claim raises the job's attempt number, and every later write names the attempt that it belongs
to. So a worker that was given up for dead can change nothing, however late it wakes.
"""

import json
import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, and_, case, func, insert, select, update

from app.engine.model.model import Model
from app.errors import Conflict, InvalidInput, Notice, OrdinateError, QueueFull
from app.store.catalogue import select_fields
from app.store.datasets import find_dataset
from app.store.models import ModelEntry, ModelRepository, find_model
from app.store.schema import models

# A running job whose lease has not been renewed for this long goes back to the queue.
LEASE_SECONDS = 15
# A job whose worker has died this often is taken to be the cause, and fails.
MAX_CRASHES = 3


class Superseded(Conflict):
    """The attempt is no longer the job's current one."""


@dataclass(frozen=True)
class Idempotency:
    key: str
    fingerprint: str
    """Equal for requests that are the same."""


@dataclass(frozen=True)
class JobRequest:
    """A request to train. The recipe and the spec are JSON."""

    id: str
    name: str | None
    data: str | Path
    """A dataset's ID, or a table in scratch that this job alone will use."""
    recipe: str
    spec: str
    notices: list[Notice]
    idempotency: Idempotency | None


@dataclass(frozen=True)
class Job:
    """One attempt at training a model."""

    id: str
    attempt: int
    recipe: str
    dataset_id: str | None
    table_file: str

    def is_current(self) -> ColumnElement[bool]:
        return and_(models.c.id == self.id, models.c.attempt == self.attempt, _RUNNING)


@dataclass(frozen=True)
class Lease:
    id: str
    attempt: int
    lease_until: float


@dataclass(frozen=True)
class QueueState:
    leases: list[Lease]
    """One for each running job."""
    has_waiting: bool


_QUEUED = models.c.status == "queued"
_RUNNING = models.c.status == "running"
_NEXT = select_fields(models, Job).where(_QUEUED).order_by(models.c.position).limit(1)
_LEASES = select_fields(models, Lease).where(_RUNNING)
_REQUEUE = update(models).values(status="queued", progress=0, owner=None, history=None)


class Queue(ModelRepository):
    def submit(self, request: JobRequest, capacity: int) -> ModelEntry:
        """The new model, or the first one's entry if the request repeats an earlier one."""
        with self._adding_table(request) as own_table, self.catalogue.writing() as connection:
            earlier = _find_by_key(connection, request.idempotency)
            if earlier is None:
                _check_room(connection, capacity)
                connection.execute(insert(models), _queued_row(connection, request, own_table))
                return find_model(connection, request.id)
        if own_table:
            self.files.remove(own_table)
        return earlier

    def find_by_key(self, idempotency: Idempotency) -> ModelEntry | None:
        """The model that an earlier request with this key made."""
        with self.catalogue.reading() as connection:
            return _find_by_key(connection, idempotency)

    def cancel(self, reference: str) -> ModelEntry:
        with self.catalogue.writing() as connection:
            entry = find_model(connection, reference)
            if entry.has_ended:
                raise Conflict(
                    "job_ended", f"Model {entry.id} is already {entry.status}; nothing to cancel."
                )
            cancelling = update(models).where(models.c.id == entry.id)
            connection.execute(cancelling, {"status": "cancelled"} | _ending())
            cancelled = find_model(connection, entry.id)
        if entry.own_table:
            self.files.remove(entry.own_table)
        return cancelled

    def state(self) -> QueueState:
        """Takes no write lock, so it can be polled."""
        with self.catalogue.reading() as connection:
            leases = [Lease(*row) for row in connection.execute(_LEASES)]
            next_job = connection.execute(_NEXT).first()
        return QueueState(leases, has_waiting=next_job is not None)

    def claim(self, owner: str) -> Job | None:
        """Starts a new attempt at the job that has waited longest."""
        with self.catalogue.writing() as connection:
            row = connection.execute(_NEXT).first()
            if row is None:
                return None
            job = Job(row.id, row.attempt + 1, row.recipe, row.dataset_id, row.table_file)
            claimed = {"status": "running", "attempt": job.attempt, "owner": owner}
            connection.execute(update(models).where(models.c.id == job.id), claimed | _new_lease())
            return job

    def renew(self, job: Job) -> None:
        self._update(job, _new_lease())

    def report(self, job: Job, progress: float, history: str) -> bool:
        """False once the attempt is no longer wanted."""
        furthest = case((models.c.progress > progress, models.c.progress), else_=progress)
        return self._update(job, {"progress": furthest, "history": history})

    def add_progress(self, job: Job, step: float) -> bool:
        """`report`, for a part of the job that runs elsewhere. A repeated part counts twice."""
        total = models.c.progress + step
        return self._update(job, {"progress": case((total < 1, total), else_=models.c.progress)})

    def reclaim_lapsed(self) -> None:
        self._requeue(models.c.lease_until < time.time())

    def release(self, owner: str) -> None:
        """Queues again whatever this owner was running."""
        self._requeue(models.c.owner == owner)

    def publish(self, job: Job, model: Model) -> None:
        """Raises Superseded, and keeps nothing, unless the attempt is still the current one."""
        with self._saving(model) as ready:
            if not self._finish(job, ready | {"history": None}):
                raise Superseded("superseded", "The job was stopped, or given to another worker.")

    def fail(self, job: Job, error: OrdinateError, history: str | None = None) -> None:
        failed: dict[str, object] = {
            "status": "failed",
            "error_code": error.code,
            "error_message": error.detail,
        }
        if history:
            failed["history"] = history
        self._finish(job, failed)

    def record_crash(self, job: Job, reason: str) -> None:
        """The job's worker died under it. It runs again, unless it seems to be the cause."""
        may_retry = and_(job.is_current(), models.c.crashes < MAX_CRASHES - 1)
        with self.catalogue.writing() as connection:
            retry = _REQUEUE.values(crashes=models.c.crashes + 1).where(may_retry)
            if connection.execute(retry).rowcount:
                return
        detail = (
            f"The training process died {MAX_CRASHES} times on this job ({reason}). If memory ran "
            "out, train on fewer rows or terms."
        )
        self.fail(job, OrdinateError("worker_died", detail))

    def _adding_table(self, request: JobRequest) -> AbstractContextManager[str | None]:
        """Stores the rows that came with the request, if any did."""
        if isinstance(request.data, Path):
            return self._adding(request.data, "datasets")
        return nullcontext()

    def _update(self, job: Job, values: dict[str, object]) -> bool:
        with self.catalogue.writing() as connection:
            change = update(models).where(job.is_current()).values(values)
            return connection.execute(change).rowcount > 0

    def _requeue(self, which: ColumnElement[bool]) -> None:
        with self.catalogue.writing() as connection:
            connection.execute(_REQUEUE.where(_RUNNING, which))

    def _finish(self, job: Job, values: dict[str, object]) -> bool:
        is_current = self._update(job, values | _ending())
        if is_current and job.dataset_id is None:
            self.files.remove(job.table_file)
        return is_current


def _new_lease() -> dict[str, object]:
    return {"lease_until": time.time() + LEASE_SECONDS}


def _ending() -> dict[str, object]:
    return {"finished_at": time.time(), "table_file": None}


def _find_by_key(connection: Connection, idempotency: Idempotency | None) -> ModelEntry | None:
    if idempotency is None:
        return None
    same_key = models.c.idempotency_key == idempotency.key
    first = connection.execute(select(models.c.id, models.c.fingerprint).where(same_key)).first()
    if first is None:
        return None
    if first.fingerprint not in (None, idempotency.fingerprint):
        raise InvalidInput(
            "idempotency_key_reused",
            f"This Idempotency-Key made model {first.id} from a different request; send that "
            "request again, or use a new key.",
        )
    return find_model(connection, first.id)


def _check_room(connection: Connection, capacity: int) -> None:
    waiting = connection.execute(select(func.count()).where(_QUEUED)).scalar_one()
    if waiting >= capacity:
        raise QueueFull(
            "queue_full",
            f"The training queue is full at {capacity:,} waiting jobs (ORDINATE_MAX_QUEUE); try "
            "again shortly, or cancel some.",
        )


def _queued_row(
    connection: Connection, request: JobRequest, own_table: str | None
) -> dict[str, object]:
    warnings = [notice.model_dump() for notice in request.notices]
    row: dict[str, object] = {
        "id": request.id,
        "name": request.name,
        "status": "queued",
        "created_at": time.time(),
        "table_file": own_table,
        "recipe": request.recipe,
        "spec": request.spec,
        "report": json.dumps({"warnings": warnings}),
    }
    if isinstance(request.data, str):
        dataset = find_dataset(connection, request.data)
        row["dataset_id"] = dataset.id
        row["table_file"] = dataset.file
    if request.idempotency:
        row["idempotency_key"] = request.idempotency.key
        row["fingerprint"] = request.idempotency.fingerprint
    return row
