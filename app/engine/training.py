"""From a recipe and a table to a model."""

import numpy as np

from app.engine.assembly import assemble, draw_sample
from app.engine.budget import Budget
from app.engine.data.rows import Rows
from app.engine.data.source import Source
from app.engine.data.table import Table
from app.engine.families.registry import FAMILIES
from app.engine.model.model import Model
from app.engine.monitor import Monitor
from app.engine.selection.nested import fit_and_validate
from app.engine.selection.planning import Plan, plan
from app.engine.selection.recipe import Recipe
from app.engine.selection.splitting import partition_rows

# Of a time limit, what tuning and fitting may take. The rest is for scoring and the report.
FITTING_SHARE = 0.86
# More is kept back on a large table, every row of which is scored; but at most half.
SCORING_SECONDS_A_ROW = 5e-6


def train(recipe: Recipe, table: Table, monitor: Monitor) -> Model:
    settled = plan(recipe, table.profile)
    budget = _fitting_budget(settled)
    source = Source(
        table,
        settled.features,
        settled.recipe.categorical,
        settled.target,
        partition_rows(settled, table),
        recipe.seed,
    )
    served = Rows.of(source, source.partition.served)
    settled.check(len(served.terms))
    # Solvers and diagnosis test their results for overflow themselves.
    with np.errstate(all="ignore"):
        sample = draw_sample(served)
        validated = fit_and_validate(settled, served, sample.row_numbers, monitor, budget)
        return assemble(settled, table, served, sample, validated, monitor)


def warm_up() -> None:
    """Import every solver and load its compiled loops, so that the first job does not wait."""
    for family in FAMILIES:
        family.warm_up()


def _fitting_budget(settled: Plan) -> Budget:
    limit = settled.recipe.estimator.time_limit
    scoring = min(SCORING_SECONDS_A_ROW * settled.shape.rows, limit / 2)
    return Budget(FITTING_SHARE * (limit - scoring))
