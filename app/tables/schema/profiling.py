"""What each column holds, gathered a block at a time in bounded memory."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.table import Block, ColumnProfile, ColumnSchema, Labels, loosely
from app.errors import Notice
from app.tables.values.spelling import normal_form, quoted

TRACKED_VALUES = 100_000
COMPARED_LABELS = 1000
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_KEY_WORDS = {"id", "uid", "uuid", "key", "identifier", "idx", "serial", "sku", "no", "nr", "#"}
_KEY_NAME = re.compile(
    r"(user|customer|order|row|record|item|product|invoice|account|serial|id)(id|no|num|number)"
    r"|index|pid|unnamed|indexlevel"
)


def is_named_like_key(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    if not words or name == "NO":  # nitric oxide
        return False
    return words[0] == "id" or words[-1] in _KEY_WORDS or bool(_KEY_NAME.fullmatch("".join(words)))


def _may_be_key(column: ColumnSchema) -> bool:
    """A first column with no name, beside named ones, is a data frame's index."""
    is_index = column.name == "c1" and column.headerless_width is None
    return column.type == "number" and (is_index or is_named_like_key(column.name))


class Distinct:
    """Counts different values exactly up to a bound, and goes on watching for repeats."""

    def __init__(self) -> None:
        self.seen: Floats | Integers = np.empty(0, np.int64)
        self.rows = 0
        """How many rows `seen` was drawn from."""
        self.repeats = False

    def add(self, values: Floats | Integers, rows: int) -> None:
        is_full = len(self.seen) >= TRACKED_VALUES
        if is_full and self.repeats:
            return
        ordered = np.sort(np.concatenate([self.seen, values]))
        together = ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]
        self.repeats |= len(together) < len(self.seen) + rows
        if not is_full:
            self.seen = together
            self.rows = self.rows + rows

    @property
    def share(self) -> float:
        return len(self.seen) / max(self.rows, 1)


class NumberTally:
    def __init__(self, column: ColumnSchema) -> None:
        self.column = column
        self.rows = self.filled = 0
        self.low = math.inf
        self.high = -math.inf
        self.mean = 0.0
        self.counts_rows = column.type == "number"
        self.start = 0.0
        self.may_be_key = _may_be_key(column)
        self.distinct = Distinct()

    def add(self, values: Floats) -> None:
        self._follow_count(values)
        self.rows += len(values)
        low = float(values.min())
        if math.isnan(low):
            values = values[~np.isnan(values)]
            if not len(values):
                return
            low = float(values.min())
        self.low = min(self.low, low)
        self.high = max(self.high, float(values.max()))
        self.filled += len(values)
        weight = len(values) / self.filled
        self.mean = self.mean * (1 - weight) + self._mean_of(values) * weight
        self.may_be_key = self.may_be_key and bool((values == np.floor(values)).all())
        if self.may_be_key or self.column.type == "date":
            self.distinct.add(values, len(values))

    def _mean_of(self, values: Floats) -> float:
        # Scaling by a power of two is exact, and keeps the sum of huge values finite.
        if max(-self.low, self.high) > 1e300:
            return float((values * 2.0**-32).mean()) * 2.0**32
        return float(values.sum()) / len(values)

    def _follow_count(self, values: Floats) -> None:
        if self.rows == 0:
            self.start = float(values[0])
        self.counts_rows = (
            self.counts_rows
            and self.start in (0, 1)
            and np.array_equal(values, np.arange(len(values)) + (self.start + self.rows))
        )

    def _role(self) -> Literal["row_number", "identifier"] | None:
        if self.counts_rows and self.rows >= 3:
            return "row_number"
        is_key = self.may_be_key and self.filled >= 5 and self.distinct.share >= 0.9
        return "identifier" if is_key else None

    def profile(self) -> ColumnProfile:
        fields = dict(self.column) | {"missing": self.rows - self.filled, "role": self._role()}
        if self.filled:
            mean = min(max(self.mean, self.low), self.high)
            fields |= {"min": self.low, "max": self.high, "mean": mean}
        if self.column.type == "date":
            unique = self.filled == self.rows and not self.distinct.repeats
            fields |= {"distinct": len(self.distinct.seen), "unique": unique}
        return ColumnProfile(**fields)


class LabelTally:
    def __init__(self, column: ColumnSchema) -> None:
        self.column = column
        self.missing = 0
        self.distinct = Distinct()
        self.counts: Counter[str] = Counter()
        """Empty once there are too many labels to compare."""

    def add(self, labels: Labels) -> None:
        counts = np.bincount(labels.codes + 1, minlength=1)
        self.missing += int(counts[0])
        if len(self.distinct.seen) >= TRACKED_VALUES:
            return
        codes = np.flatnonzero(counts[1:])
        used = [labels.values[code] for code in codes.tolist()]
        self.distinct.add(np.fromiter(map(hash, used), np.int64), int(counts[1:].sum()))
        if len(self.distinct.seen) > COMPARED_LABELS:
            self.counts.clear()
        else:
            self.counts.update(dict(zip(used, counts[codes + 1].tolist(), strict=True)))

    @property
    def is_text(self) -> bool:
        """Values that hardly repeat name their rows, and no model can learn from them."""
        count = len(self.distinct.seen)
        share = self.distinct.share
        return (count > 20 and share > 0.5) or (count >= 5 and share > 0.9)

    def profile(self) -> ColumnProfile:
        distinct = len(self.distinct.seen) - len(self.respellings)
        held = {"missing": self.missing, "distinct": distinct}
        kind = {"type": "text" if self.is_text else "category"}
        return ColumnProfile(**dict(self.column) | held | kind)

    def _look_alikes(self, outline: Callable[[str], str]) -> Iterator[tuple[str, str]]:
        """Each label that has the outline of a commoner one, with that one."""
        commonest: dict[str, str] = {}
        for label, _ in () if self.is_text else self.counts.most_common():
            if (usual := commonest.setdefault(outline(label), label)) != label:
                yield label, usual

    @cached_property
    def respellings(self) -> dict[str, str]:
        """A rare LYON beside many Lyon is a slip. Short codes, such as mW and MW, may differ."""
        return {
            label: usual
            for label, usual in self._look_alikes(loosely)
            if len(label) > 2 and self.counts[usual] >= 3 * self.counts[label]
        }

    def notices(self) -> Iterator[Notice]:
        alike = dict(self._look_alikes(lambda label: loosely(normal_form(label)).rstrip(".")))
        apart = {label: usual for label, usual in alike.items() if label not in self.respellings}
        for pairs, code, outcome in (
            (self.respellings, "labels_merged", "they are read as one"),
            (apart, "similar_labels", "they count as two, so spell them alike if they are one"),
        ):
            for label, usual in islice(pairs.items(), 1):
                name = self.column.name
                message = f"Column {name!r} has {quoted(label)} and {quoted(usual)}; {outcome}."
                yield Notice(code=code, message=message, column=name, count=len(pairs))


class Profiler:
    def __init__(self, columns: Sequence[ColumnSchema]) -> None:
        self.rows = 0
        self._tallies = [NumberTally(c) if c.is_numeric else LabelTally(c) for c in columns]
        self._numbers = [tally for tally in self._tallies if isinstance(tally, NumberTally)]
        self._labels = [tally for tally in self._tallies if isinstance(tally, LabelTally)]

    def add(self, block: Block) -> None:
        self.rows += len(block)
        for number_tally, values in zip(self._numbers, block.numbers.T, strict=True):
            number_tally.add(values)
        for label_tally, labels in zip(self._labels, block.labels, strict=True):
            label_tally.add(labels)

    def columns(self) -> list[ColumnProfile]:
        return [tally.profile() for tally in self._tallies]

    def notices(self) -> list[Notice]:
        return [notice for tally in self._labels for notice in tally.notices()]

    def respellings(self) -> dict[str, dict[str, str]]:
        return {tally.column.name: tally.respellings for tally in self._labels if tally.respellings}
