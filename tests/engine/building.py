"""Tables and fits in memory, for tests of the engine alone."""

from dataclasses import dataclass

import numpy as np

from app.engine.data.rows import Rows
from app.engine.data.source import Source
from app.engine.data.table import Block, ColumnProfile, Labels, TableProfile
from app.engine.data.target import Target, TargetTransform
from app.engine.monitor import Monitor
from app.engine.objectives.objective import SquaredError
from app.engine.selection.planning import plan
from app.engine.selection.recipe import Recipe
from app.engine.selection.splitting import partition_rows
from app.engine.training import train

NO_VALIDATION = {"kind": "none"}


@dataclass
class MemoryTable:
    profile: TableProfile
    cells: dict
    block_sizes: list

    def block(self, index, names):
        start = sum(self.block_sizes[:index])
        return self.whole(names).take(slice(start, start + self.block_sizes[index]))

    def whole(self, names):
        cells = [self.cells[name] for name in names]
        numbers = [column for column in cells if not isinstance(column, Labels)]
        matrix = np.array(numbers).reshape(len(numbers), self.profile.rows).T
        matrix.flags.writeable = False
        return Block(matrix, [column for column in cells if isinstance(column, Labels)])


def _typed(name, values):
    if any(isinstance(value, str) for value in values[:1000]):
        levels = list(dict.fromkeys(value for value in values if value is not None))
        codes = np.array([-1 if value is None else levels.index(value) for value in values])
        facts = {"type": "category", "missing": int((codes < 0).sum()), "distinct": len(levels)}
        return ColumnProfile(name=name, **facts), Labels(codes, levels)
    facts = {"type": "number"}
    if getattr(values, "dtype", np.dtype(float)).kind == "M":
        facts = {"type": "date", "unique": len(np.unique(values)) == len(values)}
        values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    numbers = np.array(values, dtype=float)
    known = numbers[~np.isnan(numbers)]
    if len(known):
        facts |= {"min": known.min(), "max": known.max(), "mean": known.mean()}
    return ColumnProfile(name=name, missing=len(numbers) - len(known), **facts), numbers


def table(block_rows=None, **columns):
    """Numbers, strings or datetime64 values by column name; None is a gap."""
    typed = [_typed(name, values) for name, values in columns.items()]
    rows = len(next(iter(columns.values())))
    step = block_rows or rows
    return MemoryTable(
        TableProfile(rows=rows, columns=[profile for profile, _ in typed]),
        {profile.name: cells for profile, cells in typed},
        [min(step, rows - start) for start in range(0, rows, step)],
    )


def matrix_table(X, y, block_rows=None):
    return table(block_rows, **{f"x{i}": column for i, column in enumerate(X.T)}, y=y)


def fit(data, target="y", **recipe):
    return train(Recipe.model_validate({"target": target, **recipe}), data, Monitor())


def rows_of(data, weight=None, offset=None, objective=None):
    """What a family is given, with the columns that weigh and offset the rows."""
    left_out = [name for name in (weight, offset) if name]
    recipe = Recipe(
        target="y", exclude=left_out, estimator={"penalty": {}}, validation=NO_VALIDATION
    )
    settled = plan(recipe, data.profile)
    target = Target("y", TargetTransform.NONE, objective or SquaredError(), weight, offset)
    source = Source(data, settled.features, [], target, partition_rows(settled, data), seed=0)
    return Rows.of(source, source.partition.served)


def predict(model, X):
    return model.predict(Block(np.asarray(X, dtype=float)))
