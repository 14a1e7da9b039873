"""The words that mark a row as a summary of others."""

import re
from itertools import chain

import numpy as np

from app.engine.base import Mask
from app.tables.sheet import Chunk

FOOTER_ROWS = 3
"""How many of the last rows count as the foot of a table."""
LONGEST_LABEL = 40
"""A longer cell is prose, even if it starts with Total."""
SEARCHED_VALUES = 1000
"""Of a column with more different texts, only these and the footer's are searched, for speed."""


def _label(words: str) -> re.Pattern[str]:
    return re.compile(rf" *(?:{words}) ?:? *", re.IGNORECASE)


_SUM = (
    r"(?:grand |sub-? ?)?totals?|sum|totale|totaal|totalt|totaux|summe|gesamt\w*|итого|всего|"
    r"合计|合計|总计|합계"
)
BARE_TOTAL = _label(_SUM)
"""The word alone."""
ANY_SUMMARY = _label(rf"{_SUM}|(?:grand |sub-? ?)?totals?\b.*|.* totals?|average|mean")
"""Also `Total North`, `North total` and `Average`, which may as well be ordinary labels."""
STATISTIC = _label(r"min(?:imum)?|max(?:imum)?|median|count|avg|std?\.? ?(?:dev)?")


def labelled_rows(chunk: Chunk, label: re.Pattern[str]) -> Mask:
    """The rows that have the label in some column."""
    found = np.zeros(len(chunk), bool)
    for cells in chunk.columns:
        if cells.text is None:
            continue
        values = cells.text.values
        # Values are listed as they appear, so in a column of names a footer's come last.
        all_codes = range(len(values))
        searched = chain(all_codes[:SEARCHED_VALUES], all_codes[SEARCHED_VALUES:][-FOOTER_ROWS:])
        short = (code for code in searched if len(values[code]) <= LONGEST_LABEL)
        codes = [code for code in short if label.fullmatch(values[code])]
        if codes:
            found |= np.isin(cells.text.codes, codes)
    return found
