"""An upload becomes a dataset file.

The first rows suggest a schema. The table is written by it while every cell is surveyed, and is
written a second time only if the whole table turns out to call for another.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from app.engine.data.table import ColumnSchema, TableProfile
from app.errors import InvalidInput, Notice
from app.tables.formats.detection import open_sheet
from app.tables.formats.records import read_records
from app.tables.layout.totals import Totals
from app.tables.options import ReadOptions
from app.tables.schema.assumptions import assumptions
from app.tables.schema.inference import check_marks, infer
from app.tables.schema.profiling import Profiler
from app.tables.schema.survey import Evidence, Survey
from app.tables.sheet import Chunk, Sheet, empty_table, repeated_column, to_block
from app.tables.stored import TableWriter
from app.tables.values.spelling import Kind, trim

MISFITS = ("not_a_number", "not_a_date", "ambiguous_number", "ambiguous_date")


def ingest_file(source: Path, options: ReadOptions, destination: Path) -> TableProfile:
    return _ingest(open_sheet(source, options), options, destination)


def ingest_rows(
    rows: list[dict[str, Any]], options: ReadOptions, destination: Path
) -> TableProfile:
    return _ingest(read_records(rows), options, destination)


def _ingest(sheet: Sheet, options: ReadOptions, destination: Path) -> TableProfile:
    for name, count in Counter(sheet.names).items():
        if count > 1:
            raise repeated_column(name, sheet.names)
    try:
        return Ingestion(sheet, options, destination).run()
    except BaseException as error:
        destination.unlink(missing_ok=True)
        if isinstance(error, InvalidInput) and error.code in MISFITS[:2]:
            more = " If the column holds labels, name it with the labels option."
            raise InvalidInput(error.code, error.detail + more) from None
        raise


class Ingestion:
    def __init__(self, sheet: Sheet, options: ReadOptions, destination: Path) -> None:
        self.sheet = sheet
        self.options = options
        self.destination = destination
        self.totals = Totals([True] * len(sheet.header), options)
        self.head = self.totals.remove(sheet.head)
        self.survey = Survey(len(sheet.header), options)
        self.survey.add(self.head)

    def run(self) -> TableProfile:
        guess = infer(self.sheet, self.survey)
        if self.sheet.read_all is None:
            self._check(guess)
            return self._write(guess, [self.head] if len(self.head) else [])
        profile = self._try(guess)
        self._recount_marks(guess)
        columns = infer(self.sheet, self.survey)
        self._check(columns)
        if profile is not None and columns == guess:
            return profile
        return self._write(columns, self._chunks(columns))

    def _try(self, guess: Sequence[ColumnSchema]) -> TableProfile | None:
        """Survey the whole table, and write it for as long as its cells fit the guess."""
        chunks = self._surveyed(self._chunks(guess))
        try:
            return self._write(guess, chunks)
        except InvalidInput as error:
            if error.code not in MISFITS:
                raise
        for _ in chunks:
            pass
        return None

    def _recount_marks(self, guess: Sequence[ColumnSchema]) -> None:
        """Numbers read in bulk leave no trace of their points, which a late comma makes matter."""
        columns = infer(self.sheet, self.survey)
        numeric = [at for at, column in enumerate(columns) if column.type == "number"]
        if not any(self.survey.columns[at].count((Kind.COMMA, Kind.OPEN_COMMA)) for at in numeric):
            return
        doubted = {at for at in numeric if guess[at].decimal != (columns[at].decimal or "")}
        for at in doubted:
            self.survey.columns[at] = Evidence()
        expected = [None if at in doubted else column for at, column in enumerate(columns)]
        totals = Totals([column.type == "number" for column in columns], self.options)
        for chunk in totals.removed_from(self.sheet.chunks(expected)) if doubted else ():
            self.survey.add(chunk, only=doubted)

    def _chunks(self, columns: Sequence[ColumnSchema]) -> Iterator[Chunk]:
        self.totals = Totals([column.type == "number" for column in columns], self.options)
        return self.totals.removed_from(self.sheet.chunks(columns))

    def _surveyed(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        surveyed_to = self.sheet.head.rows.max(initial=0)
        for chunk in chunks:
            self.survey.add(chunk.take(slice(chunk.rows.searchsorted(surveyed_to, "right"), None)))
            yield chunk

    def _check(self, columns: Sequence[ColumnSchema]) -> None:
        for column, evidence in zip(columns, self.survey.columns, strict=True):
            check_marks(column, evidence, self.sheet.delimiter)

    def _write(self, columns: Sequence[ColumnSchema], chunks: Iterable[Chunk]) -> TableProfile:
        profiler = Profiler(columns)
        with self.destination.open("wb") as file:
            writer = TableWriter(file, columns)
            for chunk in chunks:
                block = to_block(chunk, enumerate(columns), verbatim_text=False)
                profiler.add(block)
                writer.add(block)
            profile = self._profile(profiler)
            writer.finish(profile, profiler.respellings())
        return profile

    def _profile(self, profiler: Profiler) -> TableProfile:
        columns = []
        notices = [*self.sheet.notices, *self._totals_notice()]
        described = zip(self.sheet.header, profiler.columns(), self.survey.columns, strict=True)
        for written, column, evidence in described:
            if trim(written) or column.missing < profiler.rows:
                columns.append(column)
                notices += assumptions(column, evidence, self.options)
        if not profiler.rows or not columns:
            raise empty_table()
        warnings = [*notices, *profiler.notices()]
        return TableProfile(rows=profiler.rows, columns=columns, warnings=warnings)

    def _totals_notice(self) -> Iterator[Notice]:
        if rows := self.totals.rows:
            shown = ", ".join(map(str, rows[:10])) + ", …" * (len(rows) > 10)
            message = f"Dropped as totals of other rows: row {shown}."
            yield Notice(code="totals_dropped", message=message, count=len(rows))
