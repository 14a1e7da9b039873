"""Fewer rows, where a fit cannot afford them all."""

from app.engine.data.rows import Rows
from app.errors import Notice

# However short the time, so that every part keeps some rows.
FEWEST_ROWS = 200


def at_most(rows: Rows, affordable: float) -> Rows:
    limit = max(FEWEST_ROWS, affordable)
    if len(rows) <= limit:
        return rows
    return rows.narrowed_to(rows.sample_batch(int(limit)))


def sampling_notices(name: str, used: int, rows: int, remedy: str = "") -> list[Notice]:
    if used >= rows:
        return []
    message = f"{name} was fitted on a random {used:,} of the {rows:,} rows{remedy}."
    return [Notice(code="approximated", message=message)]
