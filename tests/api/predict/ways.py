"""Every way in which rows can reach a model, each giving an outcome that can be compared."""

import csv
import io
import json
import re
import struct
from typing import NamedTuple

import polars as pl
import xlsxwriter


class Answered(NamedTuple):
    predictions: list[float]
    warnings: list[tuple[str, str, list[int]]]


class Refused(NamedTuple):
    status: int
    code: str | None
    """None under /v2, whose errors have no code."""
    column: str
    row: int | None
    """From 0."""


class Sender:
    """Sends one table, given as its names and its rows. A gap is None."""

    def __init__(self, server, model, names, rows, unknown="refuse"):
        self.server = server
        self.model = model
        self.names = names
        self.rows = rows
        self.unknown = unknown
        self.upload_options = {}
        self.columns = [[row[at] for row in rows] for at in range(len(names))]
        self.objects = [dict(zip(names, row, strict=True)) for row in rows]

    def outcomes(self):
        """By way. One that cannot carry these cells is left out."""
        ways = [
            self.json_objects,
            self.json_lists,
            self.json_lines,
            self.csv,
            self.xlsx,
            self.parquet,
            self.dataset,
            self.json_tensors,
            self.binary_tensors,
        ]
        outcomes = {way.__name__: way() for way in ways}
        return {way: outcome for way, outcome in outcomes.items() if outcome is not None}

    def json_objects(self):
        return self._predict(json.dumps({"rows": self.objects}))

    def json_lists(self):
        plain = [name.strip().lower() for name in self.names]
        if sorted(name for name in plain if name != "extra") != sorted(self.model["features"]):
            return None
        places = [plain.index(feature) for feature in self.model["features"]]
        return self._predict(
            json.dumps({"rows": [[row[at] for at in places] for row in self.rows]})
        )

    def json_lines(self):
        lines = "".join(json.dumps(row) + "\n" for row in self.objects)
        return self._outcome(self._post("predict", files={"file": lines.encode()}), first_row=1)

    def csv(self):
        return self._predict(self._csv_text(), first_row=2)

    def xlsx(self):
        if any(type(cell) is int and abs(cell) >= 10**15 for row in self.rows for cell in row):
            return None  # A workbook holds 15 digits.
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([self.names, *self._with_marked_gaps()]):
                sheet.write_row(number, 0, row)
        return self._predict(file.getvalue(), first_row=2)

    def parquet(self):
        if any(len(_types(cells)) > 1 for cells in self.columns):
            return None
        file = io.BytesIO()
        pl.DataFrame(dict(zip(self.names, self.columns, strict=True))).write_parquet(file)
        return self._predict(file.getvalue(), first_row=1)

    def dataset(self):
        """None if the upload is refused, which it may be for lack of what the model knows."""
        options = self.upload_options
        upload = self.server.http.post("/datasets", json={"rows": self.objects}, params=options)
        if upload.status_code == 422:
            return None
        dataset = upload.json()["id"]
        outcome = self._predict(json.dumps({"dataset": dataset}), first_row=1)
        self.server.http.delete(f"/datasets/{dataset}")
        return outcome

    def json_tensors(self):
        inputs = [
            {"name": name, "shape": [len(cells)], "datatype": "BYTES", "data": cells}
            for name, cells in zip(self.names, self.columns, strict=True)
        ]
        return self._infer(inputs, b"")

    def binary_tensors(self):
        packed = [_pack(cells) for cells in self.columns]
        if None in packed:
            return None
        inputs = [
            {"name": name, "shape": [len(self.rows)], "datatype": datatype}
            | {"parameters": {"binary_data_size": len(data)}}
            for name, (datatype, data) in zip(self.names, packed, strict=True)
        ]
        return self._infer(inputs, b"".join(data for _, data in packed))

    def _with_marked_gaps(self):
        """In text and workbooks a row of empty cells is no row, so there a gap is NA."""
        return [["NA" if cell is None else cell for cell in row] for row in self.rows]

    def _csv_text(self):
        text = io.StringIO()
        csv.writer(text).writerows([self.names, *self._with_marked_gaps()])
        return text.getvalue()

    def _post(self, route, **body):
        path = f"/models/{self.model['id']}/{route}"
        return self.server.http.post(path, params={"unknown": self.unknown}, **body)

    def _predict(self, content, first_row=0):
        return self._outcome(self._post("predict", content=content), first_row)

    def _outcome(self, response, first_row):
        document = response.json()
        if response.is_success:
            return _answered(document["predictions"], document["warnings"])
        return _refused(response.status_code, document["code"], document["detail"], first_row)

    def _infer(self, inputs, binary):
        opening = json.dumps({"inputs": inputs, "parameters": {"unknown": self.unknown}}).encode()
        response = self.server.http.post(
            f"/v2/models/{self.model['id']}/infer",
            content=opening + binary,
            headers={"Inference-Header-Content-Length": str(len(opening))},
        )
        document = response.json()
        if not response.is_success:
            return _refused(response.status_code, None, document["error"], 0)
        warnings = json.loads(document["parameters"].get("warnings", "[]"))
        return _answered(document["outputs"][0]["data"], warnings)


def _types(cells):
    return {type(cell) for cell in cells if cell is not None}


def _pack(cells):
    """A datatype and the cells in it, or None if no datatype holds them all."""
    types = _types(cells)
    if types <= {str}:
        texts = [(cell or "").encode() for cell in cells]
        return "BYTES", b"".join(struct.pack("<I", len(text)) + text for text in texts)
    if types == {float}:
        floats = [float("nan") if cell is None else cell for cell in cells]
        return "FP64", struct.pack(f"<{len(cells)}d", *floats)
    if len(types) > 1 or None in cells:
        return None
    datatype, letter = ("INT64", "q") if types == {int} else ("BOOL", "?")
    return datatype, struct.pack(f"<{len(cells)}{letter}", *cells)


def _answered(predictions, warnings):
    # Sums run in another order for rows than for columns, which changes the last digits.
    rounded = [float(f"{prediction:.9g}") for prediction in predictions]
    return Answered(rounded, [(w["code"], w["column"], w["rows"]) for w in warnings])


def _refused(status, code, message, first_row):
    column = re.search(r"'(.*?)'", message)[1]
    place = re.search(r"[Rr]ow (\d+)( \(from 0\))?", message)
    if place is None or "has no column" in message or "could mean" in message:
        return Refused(status, code, column, None)
    counts_from_0 = place[2] or "never saw" in message
    return Refused(status, code, column, int(place[1]) - (0 if counts_from_0 else first_row))
