"""One table, saved in many ways."""

import io
import json
from datetime import date

import polars as pl
import xlsxwriter

HEADER = ["town", "sold", "new", "area", "price"]
ROWS = [
    [
        ["Évry", "Le Mans", "Pau, Sud"][i % 3],
        date(2023, i % 12 + 1, i % 28 + 1),
        i % 4 == 0,
        950.25 + 13 * (i * 7 % 31),
        120_000 + 911 * (i * 5 % 43),
    ]
    for i in range(130)
]
EXPECTED = {
    "town": [row[0] for row in ROWS],
    "sold": [row[1].isoformat() for row in ROWS],
    "new": [str(row[2]).lower() for row in ROWS],
    "area": [row[3] for row in ROWS],
    "price": [row[4] for row in ROWS],
}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def text(sep=",", end="\n", number=str, day="%Y-%m-%d", quote=False):
    def field(cell):
        return f'"{cell}"' if quote or (sep.strip() or sep) in cell else cell

    body = [[t, d.strftime(day), str(n), number(a), number(p)] for t, d, n, a, p in ROWS]
    return "".join(sep.join(map(field, row)) + end for row in [HEADER, *body])


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def workbook(*sheets, top=0, left=0):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
        for rows in sheets:
            page = book.add_worksheet()
            for at, row in enumerate(rows):
                page.write_row(top + at, left, row)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def with_line(content, at, line):
    lines = content.splitlines(keepends=True)
    return "".join([*lines[:at], line, *lines[at:]])


TOTALS = ["Total", "", "", sum(EXPECTED["area"]), sum(EXPECTED["price"])]
FORMS = {
    "clean": text(),
    "bom and crlf": "\ufeff" + text(end="\r\n"),
    "bare cr": text(end="\r"),
    "doubled line ends": text(end="\r\r\n"),
    "no last newline": text()[:-1],
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces": text(" "),
    "padded": text(" , ", quote=True),
    "all quoted": text(quote=True),
    "trailing separators": text(end=",,\n") + ",,,,,,\n",
    "trailing separator in the rows only": text(end=",\n").replace("price,", "price"),
    "blank rows": with_line(with_line(text(), 90, "\n,,,,\n  \n"), 3, "\n") + "\n\n",
    "title": "Sales, by town\n\n" + text(),
    "export details": "Made,2024-01-01\nRows,130\n\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "group names": "Where,When,What,What,What\n" + text(),
    "units": with_line(text(), 1, ",,,m²,EUR\n"),
    "decimal comma": text(";", number=lambda v: str(v).replace(".", ",")),
    "thousands commas": text(number="{:,}".format),
    "thousands points": text(";", number=german),
    "thousands spaces": text(";", number=lambda v: german(v).replace(".", "\u202f")),
    "currency": text(number="${:,}".format),
    "exponents": text(number="{:.8E}".format),
    "day first": text(day="%d/%m/%Y"),
    "month first": text(day="%m/%d/%y"),
    "dotted dates": text(";", day="%d.%m.%Y"),
    "month names": text(day="%b %d, %Y"),
    "midnight": text(day="%m/%d/%Y 12:00:00 AM"),
    "decomposed accents": text().replace("É", "E\u0301"),
    "json": json.dumps(RECORDS, default=str),
    "json rows": "\ufeff" + json.dumps({"rows": RECORDS}, default=str, indent=1),
    "json lines": "\r\n".join(json.dumps(record, default=str) for record in RECORDS),
    "parquet": parquet(pl.DataFrame(RECORDS)),
    "parquet of text": parquet(pl.DataFrame(RECORDS).cast(pl.String)),
    "workbook": workbook([HEADER, *ROWS]),
    "workbook off centre": workbook([["Sales"], [], HEADER, *ROWS], top=2, left=1),
    "workbook behind notes": workbook([["Read me"], ["Prices in euros"]], [HEADER, *ROWS]),
    "workbook of text": workbook([HEADER, *([*r[:3], *map(german, r[3:])] for r in ROWS)]),
}
