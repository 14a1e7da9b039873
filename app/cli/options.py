"""Arguments and options that several client commands take."""

from typing import Annotated, Any

from typer import Argument, Context, FileBinaryRead, Option

LOCAL_URL = "http://127.0.0.1:8000"

Url = Annotated[str, Option("--url", envvar="ORDINATE_URL", help="The server.")]
AsJson = Annotated[bool, Option("--json", help="Print the server's answer as JSON.")]
Reference = Annotated[str, Argument(metavar="MODEL", help="A model's ID or alias.")]
TableFile = Annotated[
    FileBinaryRead, Argument(metavar="FILE", help="A table in any format; - for standard input.")
]
Name = Annotated[str | None, Option(help="A name to find the model by.")]

Delimiter = Annotated[str | None, Option(help="The file's separator.")]
Decimal = Annotated[str | None, Option(help="The file's decimal mark.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")]
HeaderRow = Annotated[int | None, Option(help="The header's row, from 1; 0 for none.")]
Sheet = Annotated[str | None, Option(help="The workbook's sheet.")]
DateFormat = Annotated[str | None, Option(help="Such as %d/%m/%Y.")]
Missing = Annotated[list[str] | None, Option(help="A value that means missing; repeatable.")]

READ_OPTIONS = ("delimiter", "decimal", "encoding", "header_row", "sheet", "date_format", "missing")


def read_options(context: Context) -> dict[str, Any]:
    """Those for reading a file, which Typer needs each command to list among its parameters."""
    return {name: context.params[name] for name in READ_OPTIONS}
