"""What a sender may say about a file, to settle what the file leaves open."""

import codecs
import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, field_validator

from app.engine.base import Spec

ESCAPING_CODECS = ("unicode-escape", "raw-unicode-escape", "utf-7", "idna", "punycode")
"""Python knows these as encodings, but they are ways to escape text and no file is saved in one."""
RESERVED_CHARACTERS = '"\r\n\0'
"""These cannot separate fields."""
DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


class ReadOptions(Spec):
    delimiter: str | None = Field(None, examples=["comma", "semicolon", "tab"])
    """One character, or `tab`, `space`, `comma`, `semicolon` or `pipe`. Detected if left out."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark; the other mark then separates thousands. Detected if left out."""
    encoding: str = Field("utf-8", max_length=40, examples=["utf-8", "cp1252", "utf-16"])
    """The encoding of a text file, such as `cp1252` or `utf-16`."""
    header_row: int | None = Field(None, ge=0, le=1000)
    """The row with the column names, from 1. With 0, columns are named c1, c2, …"""
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1."""
    date_format: str | None = Field(None, max_length=100, examples=["%d/%m/%Y", "%m/%d/%Y"])
    """A `strptime` pattern, such as `%d/%m/%Y`."""
    missing: list[Annotated[str, Field(max_length=100)]] = Field([], max_length=100)
    """More values that mean "missing". A number matches however it is spelled."""
    labels: list[str] = Field([], max_length=100)
    """Columns to keep as labels, even if most of their cells look like numbers or dates."""

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        character = DELIMITER_NAMES.get(given.lower(), given)
        is_one_character = len(character) == 1 and character.isascii()
        if not is_one_character or character in RESERVED_CHARACTERS:
            raise ValueError("give one ASCII character, or tab, space, comma, semicolon or pipe")
        return character

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)  # Fails for a codec that is not for text, such as base64.
            if codecs.lookup(name).name in ESCAPING_CODECS:
                raise LookupError(name)
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not an encoding; try utf-8, cp1252 or utf-16") from None
        return name

    @field_validator("date_format")
    @classmethod
    def _usable_pattern(cls, pattern: str | None) -> str | None:
        if pattern is None:
            return None
        moment = datetime(2001, 2, 3, tzinfo=UTC)
        try:
            if datetime.strptime(moment.strftime(pattern), pattern).year == moment.year:
                return pattern
        except (ValueError, re.error):
            pass
        raise ValueError(f"{pattern!r} is not a date pattern with a year, such as %d/%m/%Y")
