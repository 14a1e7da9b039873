"""What the API says of a dataset and of a model. The classes document it; the functions make it."""

from datetime import UTC, datetime
from typing import Any

import orjson
from pydantic import BaseModel, create_model

from app.engine.data.table import ColumnProfile, ColumnType
from app.engine.model.report import Report
from app.engine.selection.recipe import Recipe
from app.errors import Notice
from app.store.datasets import DatasetEntry
from app.store.models import ModelEntry, Status
from app.tables.values.dates import iso_text


class DatasetColumn(BaseModel):
    name: str
    type: ColumnType
    missing: int
    min: float | str | None
    max: float | str | None
    mean: float | str | None
    distinct: int | None
    role: str | None
    """`row_number` or `identifier`, where a number column only names its rows."""


class DatasetRecord(BaseModel):
    id: str
    name: str | None
    created_at: datetime
    rows: int
    columns: list[DatasetColumn]
    warnings: list[Notice]


class ModelSpec(Recipe):
    """The request with every default and chosen value filled in. It can be sent again."""

    dataset: str | None = None


class JobError(BaseModel):
    code: str
    message: str


class _ModelHeading(BaseModel):
    id: str
    name: str | None
    status: Status
    progress: float
    created_at: datetime
    finished_at: datetime | None
    dataset: str | None
    spec: ModelSpec
    target: str
    features: list[str]
    error: JobError | None


# A job has warnings from the start, and the rest of its report only once it is ready.
_REPORT_FIELDS: dict[str, Any] = {
    name: field.annotation if name == "warnings" else field.annotation | None  # type: ignore[operator]
    for name, field in Report.model_fields.items()
}
ModelRecord = create_model(
    "ModelRecord",
    __base__=_ModelHeading,
    __doc__="A model and its job. What training finds is null until the status is `ready`.",
    **_REPORT_FIELDS,
)


def dataset_record(entry: DatasetEntry) -> dict[str, Any]:
    profile = entry.read_profile()
    return {
        "id": entry.id,
        "name": entry.name,
        "created_at": _timestamp(entry.created_at),
        "rows": profile.rows,
        "columns": [_column(column) for column in profile.columns],
        "warnings": [notice.model_dump() for notice in profile.warnings],
    }


def model_record(entry: ModelEntry) -> dict[str, Any]:
    """From the stored JSON as it is, which keeps a long list cheap."""
    spec = orjson.loads(entry.spec)
    error = {"code": entry.error_code, "message": entry.error_message}
    return {
        "id": entry.id,
        "name": entry.name,
        "status": entry.status,
        "progress": entry.progress,
        "created_at": _timestamp(entry.created_at),
        "finished_at": _timestamp(entry.finished_at),
        "dataset": entry.dataset_id,
        "spec": {"dataset": entry.dataset_id, **spec} if entry.dataset_id else spec,
        "target": spec["target"],
        "features": spec["features"],
        **dict.fromkeys(_REPORT_FIELDS),
        **orjson.loads(entry.report),
        "error": error if entry.error_code else None,
    }


def _column(column: ColumnProfile) -> dict[str, Any]:
    shown = {name: getattr(column, name) for name in DatasetColumn.model_fields}
    if column.type == "date":
        for name in ("min", "max", "mean"):
            if shown[name] is not None:
                shown[name] = iso_text(shown[name])
    return shown


def _timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
