"""Cuts a large text file into pieces that can be parsed one at a time."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from app.tables.formats.text import lines_of, with_newlines

MOST_QUOTED_LINES = 20
"""How far a closing quote is sought. An inch mark, as in 5", is a quote that never closes."""


def pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Whole lines of about `size` bytes, where possible not ending inside quotes.

    The caller may read on in the file between pieces. Blank lines at its very end are left out.
    """
    while length := _length_to_line_end(file, size):
        data = file.read(length)
        if _has_odd_quotes(data):
            data += _rest_of_quotes(file)
        data = with_newlines(data)
        is_last = _length_to_line_end(file, 0) == 0
        yield data.rstrip(b"\n") if is_last else data


def _length_to_line_end(file: BinaryIO, size: int) -> int:
    """Measured ahead, because joining the rest of a line to a large piece would copy it."""
    start = file.tell()
    end_of_file = file.seek(0, io.SEEK_END)
    file.seek(min(start + size, end_of_file))
    next(lines_of(file), None)
    length = file.tell() - start
    file.seek(start)
    return length


def _has_odd_quotes(data: bytes) -> bool:
    # Searching is much faster than counting, and most files have no quote.
    return b'"' in data and data.count(b'"') % 2 == 1


def _rest_of_quotes(file: BinaryIO) -> bytes:
    lines = []
    for line in islice(lines_of(file), MOST_QUOTED_LINES):
        lines.append(line)
        if _has_odd_quotes(line):
            break
    return b"".join(lines)
