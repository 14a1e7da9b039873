"""The inner folds on which candidates are tried out, cut to a bounded number of held rows."""

from typing import NamedTuple

from app.engine.data.examples import Examples
from app.engine.data.rows import Rows

# With this many, one more fold would cost a fit and hardly change a comparison.
ENOUGH_HELD_ROWS = 2_500
MOST_HELD_ROWS = 20_000
MOST_HELD_CELLS = 2**24


class ScoringFold(NamedTuple):
    train: Rows
    held: Examples
    """Encoded but not prepared, as a fitted pipeline takes them."""


def scoring_folds(rows: Rows) -> list[ScoringFold]:
    """The same rows in the same order, whatever their preparation and their target's scale."""
    limit = min(MOST_HELD_ROWS, MOST_HELD_CELLS // max(1, len(rows.encoding.terms)))
    return [
        ScoringFold(train, held.encoded(held.sample_batch(limit)))
        for train, held in rows.folds(ENOUGH_HELD_ROWS)
    ]
