"""`ordinate predict` and `ordinate score`: a model applied to a file."""

from typing import Annotated, Literal

import typer
from typer import Option

from app.cli import options
from app.cli.client import Client, path_of, uploading
from app.cli.report import METRICS
from app.cli.terminal import print_csv, print_json, print_table, warn_of

Interval = Annotated[float | None, Option(help="The level of a prediction interval, such as 0.9.")]
Unknown = Annotated[
    Literal["refuse", "average"], Option(help="What to do with gaps and categories new to it.")
]


def predict(
    context: typer.Context,
    model: options.Reference,
    file: options.TableFile,
    keep: Annotated[list[str] | None, Option(help="A column to copy; repeatable.")] = None,
    interval: Interval = None,
    explain: Annotated[bool, Option("--explain", help="Add each feature's contribution.")] = False,
    unknown: Unknown = "refuse",
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_row: options.HeaderRow = None,
    sheet: options.Sheet = None,
    date_format: options.DateFormat = None,
    missing: options.Missing = None,
    url: options.Url = options.LOCAL_URL,
    as_json: options.AsJson = False,
) -> None:
    """Predict each row of a file, and print the answers as CSV."""
    client = Client(url)
    path = f"{path_of('models', model)}/predict"
    query = {"interval": interval, "unknown": unknown, "keep": keep, "explain": explain}
    query |= options.read_options(context)
    headers = {"Accept": "application/json" if as_json else "text/csv"}
    with uploading(file) as upload:
        response = client.send("POST", path, query, content=iter(upload), headers=headers)
    if as_json:
        print_json(response.json())
    else:
        print_csv(response.content)


def score(
    context: typer.Context,
    model: options.Reference,
    file: options.TableFile,
    interval: Interval = None,
    unknown: Unknown = "refuse",
    delimiter: options.Delimiter = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header_row: options.HeaderRow = None,
    sheet: options.Sheet = None,
    date_format: options.DateFormat = None,
    missing: options.Missing = None,
    url: options.Url = options.LOCAL_URL,
    as_json: options.AsJson = False,
) -> None:
    """Measure a model's errors on a file that includes the target."""
    client = Client(url)
    path = f"{path_of('models', model)}/score"
    query = {"interval": interval, "unknown": unknown} | options.read_options(context)
    with uploading(file) as upload:
        answer = client.json("POST", path, query, content=iter(upload))
    if as_json:
        print_json(answer)
    else:
        shown = dict(METRICS)
        if "coverage" in answer:
            shown["coverage"] = "Coverage"
        print_table([[answer[key] for key in shown]], list(shown.values()))
        warn_of(answer["warnings"])
