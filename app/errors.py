"""What can go wrong, and what is merely worth saying. The API translates these once."""

from pydantic import BaseModel, ConfigDict, Field


class OrdinateError(Exception):
    """A failure with a stable code, and a sentence that names the cause and the remedy."""

    status = 500

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class Unauthorized(OrdinateError):
    status = 401


class Forbidden(OrdinateError):
    status = 403


class NotFound(OrdinateError):
    status = 404


class Conflict(OrdinateError):
    status = 409


class TooLarge(OrdinateError):
    status = 413


class InvalidInput(OrdinateError):
    status = 422


class FitFailed(InvalidInput):
    """A fit that cannot end in a usable model. In a search it fails that trial alone."""


class QueueFull(OrdinateError):
    status = 429


class Unavailable(OrdinateError):
    status = 503


class Notice(BaseModel):
    """An entry of `warnings`."""

    model_config = ConfigDict(frozen=True)

    code: str
    message: str
    column: str | None = Field(None, exclude_if=lambda value: value is None)
    count: int | None = Field(None, exclude_if=lambda value: value is None)
    rows: list[int] | None = Field(None, exclude_if=lambda value: value is None)
