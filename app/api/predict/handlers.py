"""From a request's rows to its reply. A handler runs on the loop, in a thread or in a helper."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.api.http.bodies import Body
from app.api.http.limits import check_rows
from app.api.http.problems import dataset_was_read
from app.api.predict.reply import CSV, JSON, Reply
from app.api.predict.requests import PredictOptions, ScoreOptions, rows_or_dataset
from app.api.predict.responses import PredictionWriter, ScoreAnswer
from app.engine.data.table import Block, ColumnSchema, Table
from app.engine.model import serving
from app.engine.model.model import Model
from app.settings import Settings
from app.tables.rows.reader import RowReader

KeptCells = dict[str, list[str | None]]


@dataclass(slots=True)
class RowsHandler(ABC):
    """It holds no reader, so that it can be pickled for a helper process."""

    model_id: str
    model: Model
    settings: Settings
    options: ScoreOptions

    @property
    @abstractmethod
    def extra_columns(self) -> tuple[ColumnSchema, ...]:
        """What is read from each row after the model's features."""

    @abstractmethod
    def answer(self, blocks: Iterable[Block]) -> Reply: ...

    def on_block(self, block: Block) -> Reply:
        check_rows(len(block), self.settings)
        return self.answer([block])

    def on_rows(self, rows: list[Any], reader: RowReader) -> Reply:
        check_rows(len(rows), self.settings)
        options = self.options if self.options.for_reading else None
        return self.answer([reader.read_json(rows, options)])

    def on_dataset(self, table: Table, reader: RowReader) -> Reply:
        check_rows(table.profile.rows, self.settings)
        return self.answer(reader.read_dataset(table))

    def on_body(self, body: Body) -> Reply:
        """For a body on disk: a file, or JSON that is large or not in UTF-8."""
        reader = RowReader([*self.model.columns, *self.extra_columns])
        if body.is_json and not self.options.has_other_encoding:
            rows = rows_or_dataset(body.json(), reader.columns)
            if isinstance(rows, str):
                raise dataset_was_read()
            return self.on_rows(rows, reader)
        blocks = reader.read_file(body.table_file(self.options), self.options)
        return self.answer(self._within_limit(blocks))

    def _within_limit(self, blocks: Iterable[Block]) -> Iterator[Block]:
        rows = 0
        for block in blocks:
            rows += len(block)
            check_rows(rows, self.settings)
            yield block


class ScoreHandler(RowsHandler):
    @property
    def extra_columns(self) -> tuple[ColumnSchema, ...]:
        return (self.model.target,)

    def answer(self, blocks: Iterable[Block]) -> Reply:
        options = self.options
        score = serving.score(
            self.model, blocks, unknown=options.unknown, interval=options.interval
        )
        answer = ScoreAnswer(model=self.model_id, **dict(score))
        return Reply(answer.model_dump_json().encode())


@dataclass(slots=True)
class PredictHandler(RowsHandler):
    options: PredictOptions
    as_csv: bool

    @property
    def extra_columns(self) -> tuple[ColumnSchema, ...]:
        return self.options.kept_columns

    def answer(self, blocks: Iterable[Block]) -> Reply:
        options = self.options
        kept: KeptCells = {name: [] for name in options.keep}
        result = serving.predict(
            self.model,
            _setting_aside(kept, blocks) if kept else blocks,
            unknown=options.unknown,
            interval=options.interval,
            explain=options.explain,
        )
        writer = PredictionWriter(self.model_id, self.model.columns, result, kept)
        if self.as_csv:
            return Reply.of(result, writer.to_csv(), CSV)
        return Reply.of(result, writer.to_json(), JSON)


def _setting_aside(kept: KeptCells, blocks: Iterable[Block]) -> Iterator[Block]:
    """The blocks without their last label columns, whose cells are added to `kept`."""
    for block in blocks:
        for cells, labels in zip(kept.values(), block.labels[-len(kept) :], strict=True):
            cells += np.array([*labels.values, None], dtype=object)[labels.codes].tolist()
        yield Block(block.numbers, block.labels[: -len(kept)])
