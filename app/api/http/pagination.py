"""Lists, newest first and a page at a time."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, Protocol, TypeVar

import orjson
from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

Item = TypeVar("Item")
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class Options(BaseModel):
    """Query parameters. An unknown one is refused, since it is most likely a misspelt one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


async def _no_options(_: Annotated[Options, Query()]) -> None:
    pass


# For a route that changes something, where an option such as `dry_run` must not pass unread.
NO_OPTIONS = [Depends(_no_options)]


class Naming(Options):
    name: Name | None = None
    """A label, by which lists can be filtered."""


class Paging(Options):
    limit: int = Field(50, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,9}$")
    """The `next` of the page before."""

    @property
    def window(self) -> tuple[int, int | None]:
        """How many entries to fetch, one more than the page holds, and from before where."""
        return self.limit + 1, None if self.cursor is None else int(self.cursor)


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


def json_response(content: object, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": location} if location else None
    return Response(orjson.dumps(content), status, headers, "application/json")
