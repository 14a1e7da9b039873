"""Quick looks at the bytes of a piece, for what Polars would read otherwise than `csv` does."""

import codecs

import numpy as np

from app.engine.base import Integers

NEWLINE = ord("\n")
QUOTE = ord('"')
ZERO = ord("0")
SCAN_BYTES = 2**17
"""Small enough that several passes over it stay in the processor's cache."""


def is_padded(data: bytes, separator: str) -> bool:
    """Polars does not see a quote behind a space, nor a run of spaces as one separator."""
    if separator == " ":
        return data.startswith(b" ") or any(run in data for run in (b"  ", b"\n ", b" \n"))
    if data.startswith(codecs.BOM_UTF8):
        return True
    if QUOTE not in data:  # One byte is much faster to search for than two.
        return False
    return b' "' in data or b'" ' in data


def has_leading_zero(data: bytes, separator: str) -> bool:
    """Whether a field may start like 007."""
    if data.startswith(b"0") and data[1:2].isdigit():
        return True
    octets = np.frombuffer(data, np.uint8)
    for start in range(0, len(octets), SCAN_BYTES):
        part = octets[start : start + SCAN_BYTES + 2]
        before = part[:-2]
        # A newline, a tab and a space all come before the quote in ASCII.
        starts_field = (before == ord(separator)) | (before <= QUOTE)
        is_zero = part[1:-1] == ZERO
        digit_follows = part[2:] - ZERO < 10  # Bytes below the digits wrap round to above them.
        if (starts_field & is_zero & digit_follows).any():
            return True
    return False


def all_records_have(fields: int, data: bytes, separator: str) -> bool:
    """Empty lines are let pass."""
    octets = np.frombuffer(data, np.uint8)
    ends: Integers = np.flatnonzero(octets == NEWLINE)
    separators: Integers = np.flatnonzero(octets == ord(separator))
    if QUOTE in data:
        quotes = np.flatnonzero(octets == QUOTE)
        ends = _outside_quotes(ends, quotes)
        separators = _outside_quotes(separators, quotes)
    ends = np.append(ends, len(data))
    separators_in_record = np.diff(np.searchsorted(separators, ends), prepend=0)
    is_full = separators_in_record == fields - 1
    is_empty = np.diff(ends, prepend=-1) == 1
    return bool((is_full | is_empty).all())


def _outside_quotes(positions: Integers, quotes: Integers) -> Integers:
    quotes_before = np.searchsorted(quotes, positions)
    outside: Integers = positions[quotes_before % 2 == 0]
    return outside
