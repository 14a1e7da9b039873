"""Data goes to stdout and the rest to stderr. No text is read as markup or as an escape.

Rich is imported late, so that `--help` is quick.
"""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

import typer

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# In a pipe a row stays on one line, however long.
PIPE_WIDTH = 100_000


def printable(text: str) -> str:
    """With each unsafe character spelled as its Python escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(sentence: str) -> None:
    """Through the console of the progress bars, which puts it above one that is showing."""
    _stderr().out(printable(sentence), highlight=False)


def fail(sentence: str) -> NoReturn:
    say(f"Error: {sentence}")
    raise typer.Exit(1)


def warn_of(warnings: Iterable[dict[str, Any]]) -> None:
    for warning in warnings:
        count = warning.get("count") or 0
        rows = f" ({count:,} rows)" if count > 1 else ""
        say(f"Warning: {warning['message']}{rows}")


def print_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2 if sys.stdout.isatty() else None))


def print_csv(content: bytes) -> None:
    """Byte for byte, unless a terminal would act on it."""
    if sys.stdout.isatty():
        typer.echo("\n".join(map(printable, content.decode("utf-8-sig").splitlines())))
    else:
        typer.echo(content, nl=False)


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(_cell(value)), overflow="fold") for value in row))
    Console(width=None if sys.stdout.isatty() else PIPE_WIDTH).print(table)


def progress_bar() -> "Progress":
    from rich.progress import Progress

    return Progress(console=_stderr(), transient=True, disable=not sys.stderr.isatty())


@cache
def _stderr() -> "Console":
    from rich.console import Console

    return Console(stderr=True)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.6g}" if isinstance(value, float) else str(value)
