"""Lists, newest first and a page at a time."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, Field
from starlette.responses import Response

from app.api.http.options import Name, Options
from app.api.http.responses import json_response

Item = TypeVar("Item")


class Paging(Options):
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$")
    """The `next` of the page before."""

    @property
    def to_fetch(self) -> int:
        """One more than the page holds, which shows whether another page follows."""
        return self.limit + 1

    @property
    def before(self) -> int | None:
        """The position of the last entry that has been shown."""
        return None if self.cursor is None else int(self.cursor)


class NamedPaging(Paging):
    name: Name | None = None
    """Only those with exactly this name."""


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None


class _Positioned(Protocol):
    @property
    def position(self) -> int: ...


Entry = TypeVar("Entry", bound=_Positioned)


def page_response(
    entries: Sequence[Entry], paging: Paging, render: Callable[[Entry], Any]
) -> Response:
    shown = entries[: paging.limit]
    cursor = str(shown[-1].position) if len(entries) > paging.limit else None
    return json_response({"items": [render(entry) for entry in shown], "next": cursor})
