"""From rows to the bytes of an answer. A task runs on the loop, in a thread or in a helper."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from starlette.responses import Response

from app.api.http.bodies import Body
from app.api.http.limits import check_rows
from app.api.http.metrics import EXTRAPOLATED_ROWS, PREDICTED_ROWS
from app.api.http.problems import dataset_was_read
from app.api.predict.requests import PredictOptions, ScoreOptions, rows_or_dataset
from app.api.predict.responses import Answer, ScoreAnswer
from app.engine.data.table import Block, ColumnSchema, Table
from app.engine.model import serving
from app.engine.model.model import Model
from app.settings import Settings
from app.tables.rows.reader import RowReader, file_blocks, table_blocks

Headers = tuple[tuple[bytes, bytes], ...]
JSON: Headers = ((b"content-type", b"application/json"),)
CSV: Headers = ((b"content-type", b"text/csv; charset=utf-8"),)


class _Prepared(Response):
    """Skips Starlette's working out of headers, a twentieth of a one-row request."""

    def __init__(self, content: bytes, headers: Headers) -> None:
        self.status_code = 200
        self.background = None
        self.body = content
        self.raw_headers = [(b"content-length", b"%d" % len(content)), *headers]


class Reply(NamedTuple):
    """With its counts, which a helper process cannot add to the server's metrics."""

    content: bytes
    headers: Headers = JSON
    predicted: int = 0
    extrapolated: int = 0

    def respond(self) -> Response:
        PREDICTED_ROWS.inc(self.predicted)
        if self.extrapolated:
            EXTRAPOLATED_ROWS.inc(self.extrapolated)
        return _Prepared(self.content, self.headers)


def row_counts(result: serving.Predictions) -> tuple[int, int]:
    """How many rows were predicted, and how many of them lie outside the training range."""
    if not result.warnings:
        return len(result.predictions), 0
    warned = zip(result.warnings, result.warned_rows, strict=True)
    outside = [rows for notice, rows in warned if notice.code == "extrapolation"]
    extrapolated = np.count_nonzero(np.bincount(np.concatenate(outside))) if outside else 0
    return len(result.predictions), int(extrapolated)


@dataclass(slots=True)
class RowsHandler:
    model_id: str
    model: Model
    settings: Settings
    options: ScoreOptions

    @property
    def columns(self) -> Sequence[ColumnSchema]:
        """What is read from each row."""
        raise NotImplementedError

    def answer(self, blocks: Iterable[Block]) -> Reply:
        raise NotImplementedError

    def on_rows(self, rows: list[Any], reader: RowReader | None = None) -> Reply:
        check_rows(len(rows), self.settings)
        return self.answer([(reader or RowReader(self.columns)).read(rows)])

    def on_block(self, block: Block) -> Reply:
        check_rows(len(block), self.settings)
        return self.answer([block])

    def on_table(self, table: Table) -> Reply:
        check_rows(table.profile.rows, self.settings)
        return self.answer(table_blocks(table, self.columns))

    def on_body(self, body: Body) -> Reply:
        """For a body on disk: a file, large JSON, or JSON that comes with reading options."""
        if body.is_json and "encoding" not in self.options.for_reading:
            if isinstance(rows := rows_or_dataset(body.json(), self.columns), str):
                raise dataset_was_read()
            if not self.options.for_reading:
                return self.on_rows(rows)
        blocks = file_blocks(body.table_file(self.options), self.options, self.columns)
        return self.answer(self._limited(blocks))

    def _limited(self, blocks: Iterable[Block]) -> Iterator[Block]:
        rows = 0
        for block in blocks:
            check_rows(rows := rows + len(block), self.settings)
            yield block


class ScoreHandler(RowsHandler):
    @property
    def columns(self) -> Sequence[ColumnSchema]:
        return [*self.model.columns, self.model.target]

    def answer(self, blocks: Iterable[Block]) -> Reply:
        unknown = self.options.unknown
        interval = self.options.interval
        score = serving.score(self.model, blocks, unknown=unknown, interval=interval)
        return Reply(ScoreAnswer(model=self.model_id, **dict(score)).model_dump_json().encode())


@dataclass(slots=True)
class PredictHandler(RowsHandler):
    options: PredictOptions
    as_csv: bool

    @property
    def columns(self) -> Sequence[ColumnSchema]:
        if not (kept := self.options.keep):
            return self.model.columns
        return [*self.model.columns, *(ColumnSchema(name=name, type="text") for name in kept)]

    def answer(self, blocks: Iterable[Block]) -> Reply:
        options = self.options
        kept: dict[str, list[str | None]] = {name: [] for name in options.keep}
        result = serving.predict(
            self.model,
            _setting_aside(kept, blocks) if kept else blocks,
            unknown=options.unknown,
            interval=options.interval,
            explain=options.explain,
        )
        answer = Answer(self.model_id, self.model.columns, result, kept)
        if self.as_csv:
            return Reply(answer.to_csv(), CSV, *row_counts(result))
        return Reply(answer.to_json(), JSON, *row_counts(result))


def _setting_aside(kept: dict[str, list[str | None]], blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks without their last label columns, whose cells are added to `kept`."""
    for block in blocks:
        for cells, labels in zip(kept.values(), block.labels[-len(kept) :], strict=True):
            cells += np.array([*labels.values, None], dtype=object)[labels.codes].tolist()
        yield Block(block.numbers, block.labels[: -len(kept)])
