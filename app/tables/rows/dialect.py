"""How one request spells its numbers and dates, which need not be as training did."""

from collections.abc import Sequence

from app.engine.data.table import ColumnSchema
from app.tables.options import ReadOptions
from app.tables.schema.style import Style, file_style, is_unsettled, restyle
from app.tables.schema.survey import ColumnSurvey, Survey
from app.tables.sheet import Chunk
from app.tables.values.spelling import Kind


class Dialect:
    """Gathers from a request's cells what settles a spelling such as 1,234 or 01/02/2024."""

    def __init__(
        self,
        columns: Sequence[ColumnSchema],
        options: ReadOptions,
        bystanders: Sequence[ColumnSurvey],
    ) -> None:
        self._columns = columns
        self._options = options
        self._bystanders = bystanders
        self._numeric = [at for at, column in enumerate(columns) if column.is_numeric]
        self._survey = Survey(len(columns), options)

    def observe(self, chunk: Chunk) -> None:
        for at in self._numeric:
            # A marker such as -999.9 is a gap, and so shows nothing about the decimal mark.
            markers = [*self._columns[at].markers, *self._options.missing]
            options = self._options.model_copy(update={"missing": markers})
            self._survey.columns[at].add(chunk.columns[at], chunk.rows, options)

    def columns(self) -> list[ColumnSchema]:
        """The model's columns, as the cells seen so far spell them."""
        style = self._style()
        pairs = zip(self._columns, self._survey.columns, strict=True)
        return [self._respelled(column, surveyed, style) for column, surveyed in pairs]

    def unsettled(self) -> set[int]:
        """The columns with numbers such as 1.234, which later rows may yet settle."""
        if self._options.decimal:
            return set()
        style = self._style()
        return {at for at in self._numeric if is_unsettled(self._survey.columns[at], style)}

    def _respelled(
        self, column: ColumnSchema, surveyed: ColumnSurvey, style: Style
    ) -> ColumnSchema:
        respelled = restyle(column, surveyed, self._survey, style)
        if _has_both_marks(surveyed) and not self._options.decimal:
            # No vote between the marks can tell what this column's 1,234 is.
            return respelled.model_copy(update={"decimal": None, "grouped": False})
        return respelled

    def _style(self) -> Style:
        witnesses = [*(self._survey.columns[at] for at in self._numeric), *self._bystanders]
        return file_style([surveyed for surveyed in witnesses if not _has_both_marks(surveyed)])


def _has_both_marks(surveyed: ColumnSurvey) -> bool:
    """Whether it has numbers like 2.5 and also numbers like 2,5."""
    return surveyed.kinds[Kind.POINT] > 0 and surveyed.kinds[Kind.COMMA] > 0
