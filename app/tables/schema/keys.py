"""The column names that suggest a key, whose numbers name rows and measure nothing."""

import re

from app.engine.data.table import ColumnSchema

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
"""Splits `customerID`, `customer_id` and `Customer ID` alike."""
_LAST_WORDS = {"id", "uid", "uuid", "key", "identifier", "idx", "serial", "sku", "no", "nr", "#"}
_WHOLE_NAME = re.compile(
    r"(user|customer|order|row|record|item|product|invoice|account|serial|id)(id|no|num|number)"
    r"|index|pid|unnamed|indexlevel"
)


def is_named_like_key(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    if not words or name == "NO":  # nitric oxide
        return False
    if words[0] == "id" or words[-1] in _LAST_WORDS:
        return True
    return _WHOLE_NAME.fullmatch("".join(words)) is not None


def may_be_key(column: ColumnSchema) -> bool:
    if column.type != "number":
        return False
    # A first column with no name, beside named ones, is a data frame's index.
    is_index = column.name == "c1" and column.headerless_width is None
    return is_index or is_named_like_key(column.name)
