"""Turns a plan's validation into a partition of one table's rows."""

from collections.abc import Iterator

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.engine.data.partition import DROPPED, Fold, Partition, PartNumbers
from app.engine.data.table import Block, Table, join_blocks
from app.engine.selection.planning import Plan
from app.engine.selection.validation import unplaced_rows
from app.errors import InvalidInput

# Rows are counted in steps, since bincount would widen every part number to 64 bits at once.
_COUNTING_STEP = 2**20


def partition_rows(plan: Plan, table: Table) -> Partition:
    validation = plan.validation
    labelled = (
        _labelled(table, plan.target_profile.name) if plan.target_profile.missing else slice(None)
    )
    keys = _keys(plan, table, labelled)
    rng = np.random.default_rng(plan.recipe.seed)
    parts = validation.assign_parts(plan.shape.rows, keys, plan.tunes, rng)
    sizes = _part_sizes(parts, plan.shape.parts)
    served, folds = validation.arrange(plan.tunes)
    usable = [fold for fold in folds if _is_usable(fold, sizes, plan)]
    if folds and not usable:
        raise InvalidInput(
            "invalid_validation",
            f"Column {validation.key_column!r} has too few different values to split by.",
        )
    if plan.target_profile.missing:
        labelled_parts = parts
        parts = np.full(table.profile.rows, DROPPED, dtype=np.int16)
        parts[labelled] = labelled_parts
    return Partition(parts, sizes, served, usable, validation.in_time_order)


def groups_of(plan: Plan, table: Table, rows: Integers) -> Integers | None:
    """The validation group of each of these rows, numbered from 0."""
    if plan.validation.in_time_order:
        return None
    keys = _keys(plan, table, rows)
    if keys is None:
        return None
    _, groups = np.unique(keys, return_inverse=True)
    return groups


def _is_usable(fold: Fold, sizes: list[int], plan: Plan) -> bool:
    """Whether the fold has rows to score, and enough parts with rows to train on.

    Rows that share a moment stay together. That can leave a period empty, or leave a past of one
    moment, which tuning cannot split.
    """
    splits_the_past = plan.tunes and plan.validation.in_time_order
    parts_needed = 2 if splits_the_past else 1
    training_parts = [part for part in fold.train if sizes[part]]
    has_held_rows = any(sizes[part] for part in fold.held)
    return has_held_rows and len(training_parts) >= parts_needed


def _column(table: Table, name: str) -> Iterator[Block]:
    return (table.block(index, [name]) for index in range(len(table.block_sizes)))


def _labelled(table: Table, target: str) -> Mask:
    """Which rows have a target."""
    return np.concatenate([~np.isnan(block.numbers[:, 0]) for block in _column(table, target)])


def _keys(plan: Plan, table: Table, rows: Mask | Integers | slice) -> Floats | None:
    """These rows' groups or times as numbers, if the validation has a column for them."""
    name = plan.validation.key_column
    if name is None:
        return None
    column = join_blocks(list(_column(table, name))).take(rows)
    keys: Floats
    if column.labels:
        keys = column.labels[0].codes.astype(np.float64)
        gaps = np.count_nonzero(keys < 0)
    else:
        keys = column.numbers[:, 0]
        gaps = np.count_nonzero(np.isnan(keys))
    if gaps:
        raise unplaced_rows(name, int(gaps))
    return keys


def _part_sizes(parts: PartNumbers, count: int) -> list[int]:
    sizes = np.zeros(count, dtype=np.int64)
    for start in range(0, len(parts), _COUNTING_STEP):
        sizes += np.bincount(parts[start : start + _COUNTING_STEP], minlength=count)
    return [int(size) for size in sizes]
