"""Whether a column holds dates, numbers or labels.

A column of values with a few stray words is still one of values. The words are then refused by
row, which is better than quietly training on a measurement as if it were a category.
"""

import re

from app.tables.schema.keys import is_named_like_key
from app.tables.schema.survey import ColumnSurvey
from app.tables.values.cells import EXACT_INTEGERS
from app.tables.values.numbers import is_currency, is_unit
from app.tables.values.spelling import DATES, DIGIT, FRACTIONS, NUMBERS, Kind

STRAY_SHARE = 0.05
"""Up to this share of a column, words are strays whatever they say."""
RARE_WORD_SHARE = 0.25
"""Below this share, they are strays if each is also much rarer than a usual value."""
FEW_WORDS = 5
"""More different words than this look like a vocabulary, and not like a way to mark gaps."""
VOCABULARY_SHARE = 0.5
"""Above this share, a vocabulary makes the column labels."""
TICKET_VOCABULARY_SHARE = 0.15
"""The same for words with digits beside whole numbers, which are likely all codes."""
MOST_SCALE_LEVELS = 12
"""Up to this many values that repeat are a scale, of which a word may be one more level."""
ROWS_PER_ODD_UNIT = 7
"""Units vary if more than one number in this many has another unit than the column's."""
FEW_CODES = 5
"""This many different words shaped like codes may be typing slips; more make a column of codes."""

_CODE = re.compile(
    r"[0-9]{0,20}[A-Z][-A-Z]{0,9}[0-9]+[-A-Z0-9]*"  # C536379
    r"|[0-9]+[A-Z]{1,3}"  # 85123A
    r"|[0-9]+-[0-9]{4}"  # 12345-6789
)
_CODE_NAME = re.compile(r"code|zip|postal", re.IGNORECASE)


def holds_dates(column: ColumnSurvey) -> bool:
    dates = column.count(DATES)
    numbers = column.count(NUMBERS)
    others = numbers + column.kinds[Kind.WORD]
    only_months = dates == column.kinds[Kind.MONTH]
    if only_months and others:  # Beside 2012-13, 2010-11 is a season and not November.
        return False
    return dates > numbers and _are_strays(column, dates, others)


def holds_numbers(column: ColumnSurvey) -> bool:
    """A column with nothing in it counts as numbers."""
    with_odd_unit = column.units.total() - column.units[own_unit(column) or ""]
    if _are_phrases(column, with_odd_unit):
        return False
    numbers = column.count(NUMBERS) - with_odd_unit
    others = column.count(DATES) + column.kinds[Kind.WORD] + with_odd_unit
    if numbers == 0:
        return others == 0
    return _are_strays(column, numbers, others)


def holds_codes(name: str, column: ColumnSurvey) -> bool:
    """Digits that name something: 007, a key too long for a float, or 536365 beside C536379."""
    if column.count(FRACTIONS):
        return False
    codes = [word for word in column.words if _CODE.fullmatch(word)]
    if column.kinds[Kind.PADDED] or len(codes) > FEW_CODES:
        return True
    if is_named_like_key(name) or _CODE_NAME.search(name):
        return bool(codes) or column.largest_whole >= EXACT_INTEGERS
    return False


def own_unit(column: ColumnSurvey) -> str | None:
    """A unit that is the column's habit. A rare `12 million` among plain numbers is not one."""
    if not column.units:
        return None
    [(unit, count)] = column.units.most_common(1)
    is_usual = count >= column.count(NUMBERS) / 2
    return unit if is_usual or is_currency(unit) else None


def _are_phrases(column: ColumnSurvey, with_odd_unit: int) -> bool:
    """Like 1 Room and 2 Rooms, where 1 kg and 300 g would be a fault."""
    numbers = column.count(NUMBERS)
    most_have_units = column.units.total() > numbers / 2
    units_vary = with_odd_unit * ROWS_PER_ODD_UNIT > numbers
    return most_have_units and units_vary and not all(map(is_unit, column.units))


def _are_strays(column: ColumnSurvey, values: int, others: int) -> bool:
    """Whether the other cells are faults among values, as opposed to labels beside labels."""
    share = others / (values + others)
    is_alone = others == 1 and values > 1
    if is_alone or share <= STRAY_SHARE:
        return True
    if _is_vocabulary(column, share):
        return False
    if share < RARE_WORD_SHARE and _are_rare_words(column, values, others):
        return True
    if _is_scale(column, values):
        return False
    # Two values could be any pair of labels, so it takes a third to show a measurement.
    return len(column.values) > max(len(column.words), 2)


def _is_vocabulary(column: ColumnSurvey, share: float) -> bool:
    if len(column.words) <= FEW_WORDS:
        return False
    if _could_be_tickets(column):
        return share > TICKET_VOCABULARY_SHARE
    return share > VOCABULARY_SHARE


def _could_be_tickets(column: ColumnSurvey) -> bool:
    """Codes of which some are all digits: 113803 beside PC 17599."""
    with_digits = [word for word in column.words if DIGIT.search(word)]
    are_whole = all(value % 1 == 0 for value in column.values)
    return are_whole and len(with_digits) > len(column.words) / 2


def _are_rare_words(column: ColumnSurvey, values: int, others: int) -> bool:
    """Whether a word fills at most half as many rows as a value does, on average."""
    if all(map(DIGIT.search, column.words)):  # The 3+ of 0, 1, 2, 3+ is a level, however rare.
        return False
    return 2 * others * len(column.values) <= values * len(column.words)


def _is_scale(column: ColumnSurvey, values: int) -> bool:
    """A few values that repeat, like the 1 and 2 of Studio, 1, 2."""
    levels = len(column.values)
    return levels <= MOST_SCALE_LEVELS and values >= 2 * levels
