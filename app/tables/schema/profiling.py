"""What each column holds, gathered a block at a time in bounded memory."""

from collections.abc import Sequence

from app.engine.data.table import Block, ColumnProfile, ColumnSchema
from app.errors import Notice
from app.tables.schema.label_profile import LabelProfiler
from app.tables.schema.number_profile import NumberProfiler


class TableProfiler:
    def __init__(self, columns: Sequence[ColumnSchema]) -> None:
        self.rows = 0
        self._all = [
            NumberProfiler(column) if column.is_numeric else LabelProfiler(column)
            for column in columns
        ]
        self._numbers = [each for each in self._all if isinstance(each, NumberProfiler)]
        self._labels = [each for each in self._all if isinstance(each, LabelProfiler)]

    def add(self, block: Block) -> None:
        self.rows += len(block)
        for number_profiler, values in zip(self._numbers, block.numbers.T, strict=True):
            number_profiler.add(values)
        for label_profiler, labels in zip(self._labels, block.labels, strict=True):
            label_profiler.add(labels)

    def columns(self) -> list[ColumnProfile]:
        return [profiler.profile() for profiler in self._all]

    def notices(self) -> list[Notice]:
        return [notice for profiler in self._labels for notice in profiler.notices()]

    def respellings(self) -> dict[str, dict[str, str]]:
        """By column, the labels to read as others."""
        return {
            profiler.column.name: profiler.respellings
            for profiler in self._labels
            if profiler.respellings
        }
