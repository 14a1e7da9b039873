"""The rows that all of a blend's members learn from."""

from dataclasses import dataclass

import numpy as np

from app.engine.base import Floats, Mask
from app.engine.budget import Budget
from app.engine.data.encoding import PIECE_CELLS
from app.engine.data.partition import INNER_FOLDS
from app.engine.data.rows import Rows
from app.engine.data.terms import Terms
from app.engine.families.sampling import FEWEST_ROWS
from app.engine.numerics.standardising import standardised
from app.engine.steps.basic import Select
from app.engine.steps.step import Step
from app.errors import Notice

MAX_CELLS = 2**25
# No member gets through more numbers than this in a second.
CELLS_A_SECOND = 2**22
# What a row costs beside its terms, counted in terms.
ROW_OVERHEAD = 10
# Past this many terms, even the quick members would use up the budget.
MAX_TERMS = 500
# What they take of it for each fold at that many terms. It grows with the cube of the terms.
FOLD_SECONDS = 0.6
# The mean of this many rows is as good as that of them all.
CONSTANT_ROWS = 100_000

# A target is wild if it is among the few most extreme, and this many ranges beyond all the rest.
WILD_RANGES = 3
MOST_WILD_ROWS = 5
ROWS_PER_WILD_ROW = 100
FEWEST_ROWS_TO_JUDGE = 10


@dataclass(frozen=True)
class Pool:
    rows: Rows
    """In memory and in random order, so that a fit that runs out of time has seen a fair sample."""
    target: Floats
    has_offsets: bool
    wild_rows: int
    """How many were left out: too few to learn from, they would swamp every error."""
    offered_rows: int

    @classmethod
    def of(cls, rows: Rows, budget: Budget) -> "Pool":
        cells = min(MAX_CELLS, budget.seconds_left * CELLS_A_SECOND)
        limit = max(FEWEST_ROWS, int(cells / (len(rows.terms) + ROW_OVERHEAD)))
        batch = rows.sample_batch(limit)
        is_wild = _is_wild(rows.target_of(batch))
        order = np.random.default_rng(rows.seed).permutation(np.flatnonzero(~is_wild))
        batch = batch.take(order)
        kept = rows.narrowed_to(batch, _affordable_folds(len(rows.terms), budget))
        if len(kept.terms) > MAX_TERMS:
            kept = kept.prepared(_most_correlated)
        return cls(
            rows=kept,
            target=rows.target_of(batch),
            has_offsets=bool(batch.offset.any()),
            wild_rows=int(is_wild.sum()),
            offered_rows=len(rows),
        )

    def notices(self) -> list[Notice]:
        notices = []
        read = len(self.rows) + self.wild_rows
        if read < self.offered_rows:
            message = (
                f"auto learned from at most {read:,} of the {self.offered_rows:,} rows, drawn at "
                "random."
            )
            notices.append(Notice(code="approximated", message=message))
        if self.wild_rows:
            message = (
                f"auto did not learn from {self.wild_rows} row(s) whose target lies far beyond all "
                "others; the metrics still count them. Check them for typing errors."
            )
            notices.append(Notice(code="outliers_ignored", count=self.wild_rows, message=message))
        return notices


def best_constant(rows: Rows) -> float:
    batch = rows.sample_batch(CONSTANT_ROWS)
    return rows.objective.best_constant(rows.target_of(batch), batch.weight, batch.offset)


def _affordable_folds(terms: int, budget: Budget) -> int:
    seconds_each = FOLD_SECONDS * np.clip(terms / MAX_TERMS, 1 / MAX_TERMS, 1) ** 3
    return int(np.clip(budget.seconds_left / seconds_each, 1, INNER_FOLDS))


def _is_wild(target: Floats) -> Mask:
    if len(target) < FEWEST_ROWS_TO_JUDGE:
        return np.zeros(len(target), dtype=bool)
    depth = min(1 + len(target) // ROWS_PER_WILD_ROW, MOST_WILD_ROWS)
    ends = [depth, -1 - depth]
    low, high = np.partition(target, ends)[ends]
    margin = WILD_RANGES * (high - low) or np.inf
    return np.asarray((target < low - margin) | (target > high + margin))


def _most_correlated(rows: Rows) -> tuple[list[Step], Terms]:
    sample = rows.sample(PIECE_CELLS // len(rows.terms))
    target = standardised(sample.net_target)
    strength = np.abs((sample.weight * target) @ standardised(sample.inputs))
    columns = np.sort(np.argsort(-strength)[:MAX_TERMS])
    return [Select(columns=columns)], rows.terms.take(columns)
