"""Query parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Query
from pydantic import BaseModel, ConfigDict, Field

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
