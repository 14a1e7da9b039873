"""Whether a column of labels is a category or text, and which of its labels look alike."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from app.engine.data.table import ColumnProfile, ColumnSchema, Labels, loosely
from app.errors import Notice
from app.tables.schema.distinct import DistinctCounter
from app.tables.values.spelling import normal_form, quoted

TEXT_SHARE = 0.5
"""With more different labels than this for each row, most are seen too seldom to learn from."""
FEW_LABELS = 20
"""A small table may show each of this many labels of a true category only once or twice."""
TEXT_SHARE_OF_FEW = 0.9
"""So a few labels are text only if they hardly repeat at all."""
LEAST_TEXT_LABELS = 5
"""Fewer all differ too easily by chance."""
COMPARED_LABELS = 1000
"""Look-alikes are sought in columns of up to this many labels, each of which is kept in memory."""
SLIP_RATIO = 3
"""A label is a slip for one in another letter case that is at least this many times as common."""
LONGEST_CODE = 2
"""Letter case matters in labels this short, such as mW and MW."""


class LabelProfiler:
    def __init__(self, column: ColumnSchema) -> None:
        self.column = column
        self._missing = 0
        self._distinct = DistinctCounter()
        self._counts: Counter[str] = Counter()
        """Empty once there are too many labels to compare."""

    def add(self, labels: Labels) -> None:
        counts_with_gaps = np.bincount(labels.codes + 1, minlength=1)  # A gap's code is -1.
        self._missing += int(counts_with_gaps[0])
        if self._distinct.is_full:
            return
        counts = counts_with_gaps[1:]
        codes = np.flatnonzero(counts)
        used = [labels.values[code] for code in codes.tolist()]
        hashes = np.fromiter(map(hash, used), np.int64)
        self._distinct.add(hashes, int(counts.sum()))
        if self._distinct.count > COMPARED_LABELS:
            self._counts.clear()
        else:
            self._counts.update(dict(zip(used, counts[codes].tolist(), strict=True)))

    def profile(self) -> ColumnProfile:
        fields = dict(self.column)
        fields["type"] = "text" if self._is_text() else "category"
        fields["missing"] = self._missing
        fields["distinct"] = self._distinct.count - len(self.respellings)
        return ColumnProfile(**fields)

    @cached_property
    def respellings(self) -> dict[str, str]:
        """Each slip, such as a rare LYON beside many Lyon, with the label that it stands for."""
        slips = {}
        for label, usual in self._look_alikes(loosely):
            is_rare = self._counts[usual] >= SLIP_RATIO * self._counts[label]
            if is_rare and len(label) > LONGEST_CODE:
                slips[label] = usual
        return slips

    def notices(self) -> Iterator[Notice]:
        merged = self.respellings
        if merged:
            yield self._notice("labels_merged", merged, "they are read as one")
        alike = self._look_alikes(_without_case_width_or_stop)
        apart = {label: usual for label, usual in alike if label not in merged}
        if apart:
            outcome = "they count as two, so spell them alike if they are one"
            yield self._notice("similar_labels", apart, outcome)

    def _notice(self, code: str, pairs: dict[str, str], outcome: str) -> Notice:
        name = self.column.name
        label, usual = next(iter(pairs.items()))
        message = f"Column {name!r} has {quoted(label)} and {quoted(usual)}; {outcome}."
        return Notice(code=code, message=message, column=name, count=len(pairs))

    def _is_text(self) -> bool:
        """Values that hardly repeat name their rows, and no model can learn from them."""
        if self._distinct.count < LEAST_TEXT_LABELS:
            return False
        if self._distinct.count <= FEW_LABELS:
            return self._distinct.share > TEXT_SHARE_OF_FEW
        return self._distinct.share > TEXT_SHARE

    def _look_alikes(self, outline: Callable[[str], str]) -> Iterator[tuple[str, str]]:
        """Each label that has the outline of a commoner one, with that one."""
        if self._is_text():
            return
        commonest: dict[str, str] = {}
        for label, _ in self._counts.most_common():
            usual = commonest.setdefault(outline(label), label)
            if usual != label:
                yield label, usual


def _without_case_width_or_stop(label: str) -> str:
    return loosely(normal_form(label)).rstrip(".")
