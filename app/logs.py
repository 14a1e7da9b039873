"""Log lines, as text or JSON, that carry the request's ID and never a user's data."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def configure_logging(log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if log_format == "json" else _TextFormatter())
    for name in ("app", "uvicorn"):
        logger = logging.getLogger(name)
        logger.handlers = [handler]
        logger.propagate = False
    logging.getLogger("app").setLevel(logging.INFO)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return " ".join(_fields(record).values())


def _fields(record: logging.LogRecord) -> dict[str, str]:
    error = record.exc_info[1] if record.exc_info else None
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "request_id": request_id.get(),
        "message": record.getMessage(),
        "traceback": _frames(error) if error else None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _frames(error: BaseException) -> str:
    """Where an error arose and its type. Its message is left out, since that may quote a cell."""
    cause = _frames(error.__cause__) if error.__cause__ else ""
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"{cause}\n{frames}{type(error).__name__}"
