"""Turns a plan's validation into a partition of one table's rows."""

from collections.abc import Iterator

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.engine.data.partition import DROPPED, Fold, Partition, PartNumbers
from app.engine.data.table import Block, Table, join_blocks
from app.engine.selection.planning import Plan
from app.engine.selection.validation import unplaced_rows
from app.errors import InvalidInput

_COUNTING_STEP = 2**20


def partition_rows(plan: Plan, table: Table) -> Partition:
    validation = plan.validation
    labelled = _labelled(table, plan.target.name) if plan.target.missing else slice(None)
    keys = _keys(plan, table, labelled)
    rng = np.random.default_rng(plan.recipe.seed)
    parts = validation.deal(plan.shape.rows, keys, plan.tunes, rng)
    sizes = _sizes(parts, plan.shape.parts)
    served, folds = validation.arrange(plan.tunes)
    filled = [fold for fold in folds if _is_usable(fold, sizes, plan)]
    if folds and not filled:
        raise InvalidInput(
            "invalid_validation",
            f"Column {validation.key_column!r} has too few different values to split by.",
        )
    if plan.target.missing:
        dealt = parts
        parts = np.full(table.profile.rows, DROPPED, dtype=np.int16)
        parts[labelled] = dealt
    return Partition(parts, sizes, served, filled, validation.in_time_order)


def groups_of(plan: Plan, table: Table, rows: Integers) -> Integers | None:
    """The validation group of each of these rows, numbered from 0."""
    keys = None if plan.validation.in_time_order else _keys(plan, table, rows)
    return None if keys is None else np.unique(keys, return_inverse=True)[1]


def _is_usable(fold: Fold, sizes: list[int], plan: Plan) -> bool:
    """Rows that share a moment stay together, which can leave a period empty, or leave a past
    of one moment, which tuning cannot split."""
    train, held = (sum(sizes[part] > 0 for part in side) for side in fold)
    return held > 0 and train > (plan.tunes and plan.validation.in_time_order)


def _column(table: Table, name: str) -> Iterator[Block]:
    return (table.block(index, [name]) for index in range(len(table.block_sizes)))


def _labelled(table: Table, target: str) -> Mask:
    return np.concatenate([~np.isnan(block.numbers[:, 0]) for block in _column(table, target)])


def _keys(plan: Plan, table: Table, rows: Mask | Integers | slice) -> Floats | None:
    if (name := plan.validation.key_column) is None:
        return None
    column = join_blocks(list(_column(table, name))).take(rows)
    keys = column.labels[0].codes.astype(np.float64) if column.labels else column.numbers[:, 0]
    if gaps := int(np.count_nonzero(keys < 0 if column.labels else np.isnan(keys))):
        raise unplaced_rows(name, gaps)
    return keys


def _sizes(parts: PartNumbers, count: int) -> list[int]:
    """In steps, since bincount would widen every part number to 64 bits at once."""
    steps = range(0, len(parts), _COUNTING_STEP)
    counts = [np.bincount(parts[at : at + _COUNTING_STEP], minlength=count) for at in steps]
    return [int(size) for size in np.sum(counts, axis=0)]
