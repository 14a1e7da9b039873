"""Rows a few at a time, so that memory is bounded and the work stays in the processor's cache."""

from collections.abc import Iterator

# A megabyte. A step's input and output then fit the cache together, and their memory is reused.
CACHE_CELLS = 2**17
# Fewer rows at a time would spend longer in Python than in NumPy.
FEWEST_SLICE_ROWS = 32


def divided_up(count: int, parts: int) -> int:
    """count / parts, rounded up."""
    return -(-count // parts)


def row_slices(rows: int, width: int, cells: int = CACHE_CELLS) -> Iterator[slice]:
    """Slices of about `cells` numbers each, for rows of `width` numbers."""
    step = max(FEWEST_SLICE_ROWS, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))
