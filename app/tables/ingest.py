"""An upload becomes a dataset file.

The first rows suggest a schema. The table is written by it while every cell is surveyed, and is
written a second time only if the whole table turns out to call for another.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from app.engine.data.table import ColumnSchema, TableProfile
from app.errors import InvalidInput
from app.tables.formats.detection import open_sheet
from app.tables.formats.records import read_records
from app.tables.layout.totals import Totals
from app.tables.options import ReadOptions
from app.tables.schema.assumptions import assumptions
from app.tables.schema.decimal_mark import check_marks
from app.tables.schema.decision import decide_schema
from app.tables.schema.profiling import TableProfiler
from app.tables.schema.survey import ColumnSurvey, Survey
from app.tables.sheet import Chunk, Sheet, empty_table, repeated_column, to_block
from app.tables.stored import TableWriter
from app.tables.values.spelling import Kind, trim

WRONG_TYPE = ("not_a_number", "not_a_date")
MISFITS = (*WRONG_TYPE, "ambiguous_number", "ambiguous_date")
"""The refusals of a cell that another schema might accept."""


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
        if isinstance(error, InvalidInput) and error.code in WRONG_TYPE:
            hint = " If the column holds labels, name it with the labels option."
            raise InvalidInput(error.code, error.detail + hint) from None
        raise


class Ingestion:
    def __init__(self, sheet: Sheet, options: ReadOptions, destination: Path) -> None:
        self._sheet = sheet
        self._options = options
        self._destination = destination
        self._survey = Survey(len(sheet.header), options)

    def run(self) -> TableProfile:
        # No column has a type yet, so a total may stand in any of them.
        totals = Totals([True] * len(self._sheet.header), self._options)
        head = totals.remove(self._sheet.head)
        self._survey.add(head)
        guess = decide_schema(self._sheet, self._survey)
        if self._sheet.read_all is None:
            self._check_marks(guess)
            chunks = [head] if len(head) else []
            return self._write(guess, chunks, totals)

        profile = self._survey_and_write(guess)
        self._survey_marks_again(guess)
        columns = decide_schema(self._sheet, self._survey)
        self._check_marks(columns)
        if profile is not None and columns == guess:
            return profile
        totals = self._totals(columns)
        return self._write(columns, totals.removed_from(self._sheet.chunks(columns)), totals)

    def _survey_and_write(self, guess: Sequence[ColumnSchema]) -> TableProfile | None:
        """Survey the whole table, and write it by the guess. None if a cell does not fit that."""
        totals = self._totals(guess)
        chunks = self._surveying(totals.removed_from(self._sheet.chunks(guess)))
        try:
            return self._write(guess, chunks, totals)
        except InvalidInput as error:
            if error.code not in MISFITS:
                raise
        for _ in chunks:  # The rest must still be surveyed.
            pass
        return None

    def _surveying(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Passes the chunks on, and surveys their rows past the head."""
        last_of_head = self._sheet.head.rows.max(initial=0)
        for chunk in chunks:
            first_new = chunk.rows.searchsorted(last_of_head, "right")
            self._survey.add(chunk.take(slice(first_new, None)))
            yield chunk

    def _survey_marks_again(self, guess: Sequence[ColumnSchema]) -> None:
        """Numbers read in bulk leave no trace of their points, which a late comma makes matter."""
        columns = decide_schema(self._sheet, self._survey)
        surveys = self._survey.columns
        numeric = [at for at, column in enumerate(columns) if column.type == "number"]
        has_commas = any(surveys[at].count((Kind.COMMA, Kind.OPEN_COMMA)) for at in numeric)
        if not has_commas:
            return
        doubted = {at for at in numeric if not _has_same_mark(guess[at], columns[at])}
        if not doubted:
            return
        expected: list[ColumnSchema | None] = list(columns)
        for at in doubted:
            surveys[at] = ColumnSurvey()
            expected[at] = None
        for chunk in self._totals(columns).removed_from(self._sheet.chunks(expected)):
            self._survey.add(chunk, only=doubted)

    def _totals(self, columns: Sequence[ColumnSchema]) -> Totals:
        return Totals([column.type == "number" for column in columns], self._options)

    def _check_marks(self, columns: Sequence[ColumnSchema]) -> None:
        for column, survey in zip(columns, self._survey.columns, strict=True):
            check_marks(column, survey, self._sheet.delimiter)

    def _write(
        self, columns: Sequence[ColumnSchema], chunks: Iterable[Chunk], totals: Totals
    ) -> TableProfile:
        """`totals` is what removes rows from `chunks`, and reports them once all are read."""
        profiler = TableProfiler(columns)
        with self._destination.open("wb") as file:
            writer = TableWriter(file, columns)
            for chunk in chunks:
                block = to_block(chunk, enumerate(columns), verbatim_text=False)
                profiler.add(block)
                writer.add(block)
            profile = self._profile(profiler, totals)
            writer.finish(profile, profiler.respellings())
        return profile

    def _profile(self, profiler: TableProfiler, totals: Totals) -> TableProfile:
        columns = []
        notices = [*self._sheet.notices, *totals.notices()]
        described = zip(self._sheet.header, profiler.columns(), self._survey.columns, strict=True)
        for written_name, column, survey in described:
            is_empty = column.missing == profiler.rows
            if is_empty and not trim(written_name):
                continue
            columns.append(column)
            notices.extend(assumptions(column, survey, self._options))
        if not profiler.rows or not columns:
            raise empty_table()
        notices.extend(profiler.notices())
        return TableProfile(rows=profiler.rows, columns=columns, warnings=notices)


def _has_same_mark(guess: ColumnSchema, decided: ColumnSchema) -> bool:
    """Two columns with no mark do not count: the bulk reader may have hidden their points."""
    return decided.decimal is not None and guess.decimal == decided.decimal
