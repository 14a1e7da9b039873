"""Learns the encoding of any fold, from one pass that tallies each part of the rows."""

from collections.abc import Hashable, Sequence

from app.engine.data.encoding import Encoding, split_columns
from app.engine.data.inputs import Input, NumberInput
from app.engine.data.partition import DROPPED, Partition, Parts
from app.engine.data.table import ColumnProfile, Table
from app.engine.data.tallies import CategoryTally, DateTally, NumberTally, Tally


class Encoder:
    def __init__(
        self,
        table: Table,
        features: Sequence[ColumnProfile],
        categorical: Sequence[str],
        partition: Partition,
    ) -> None:
        self.has_gaps = any(column.missing for column in features if column.is_numeric)
        """In its number columns."""
        self._features = features
        self._learned: dict[Parts, tuple[Encoding, Hashable]] = {}
        self._tallies: dict[str, Tally] = {}
        serves_every_row = partition.count(partition.served) == table.profile.rows
        for column in features:
            kind = _tally_kind(column, column.name in categorical, serves_every_row)
            if kind is not None:
                self._tallies[column.name] = kind(column, len(partition.sizes))
        if self._tallies:
            self._tally(table, partition)

    def learn(self, parts: Parts) -> tuple[Encoding, Hashable]:
        """What `parts` alone teach, and a key that is equal where folds encode rows alike."""
        if parts not in self._learned:
            inputs, keys = zip(*(self._input(each, parts) for each in self._features), strict=True)
            self._learned[parts] = Encoding(inputs=list(inputs)), keys
        return self._learned[parts]

    def _input(self, column: ColumnProfile, parts: Parts) -> tuple[Input, Hashable]:
        if column.name in self._tallies:
            return self._tallies[column.name].learn(parts)
        from_profile = NumberInput(
            column=column.to_schema(),
            mean=column.mean or 0.0,
            low=column.min or 0.0,
            high=column.max or 0.0,
            gaps=False,
        )
        return from_profile, None

    def _tally(self, table: Table, partition: Partition) -> None:
        tallies = list(self._tallies.values())
        columns = [tally.column for tally in tallies]
        start = 0
        for index, size in enumerate(table.block_sizes):
            block = table.block(index, list(self._tallies))
            parts = partition.part_of_row[start : start + size]
            start += size
            kept = parts != DROPPED
            if not kept.all():
                block = block.take(kept)
                parts = parts[kept]
            for tally, cells in zip(tallies, split_columns(block, columns), strict=True):
                tally.add(cells, parts)  # type: ignore[arg-type]


def _tally_kind(column: ColumnProfile, coded: bool, serves_every_row: bool) -> type[Tally] | None:
    if coded or not column.is_numeric:
        return CategoryTally
    if column.type == "date":
        return DateTally
    # With no gaps to fill, only the served model uses a mean or a range, and where it is
    # fitted on every row the profile has them.
    if serves_every_row and not column.missing:
        return None
    return NumberTally
