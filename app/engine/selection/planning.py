"""Settles a recipe against a table's profile, and refuses what can be refused before any work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.engine.data.table import ColumnProfile, TableProfile
from app.engine.data.tallies import MAX_DATE_TERMS, MAX_LEVELS
from app.engine.data.target import Target
from app.engine.families.estimator import Shape
from app.engine.objectives.objective import Objective, SquaredError
from app.engine.selection.columns import Columns
from app.engine.selection.recipe import Recipe
from app.engine.selection.search import Candidate, expand_grid
from app.engine.selection.validation import Holdout, KFold, Time, Validation, unplaced_rows
from app.errors import InvalidInput, Notice

MAX_FITS = 10_000
MAX_WIDTH = 5_000
# Below this, the first periods of a time split are too short to learn from.
MIN_ROWS_PER_PERIOD = 4
# On fewer rows, a hold-out would be a single one.
MIN_ROWS_TO_HOLD_OUT = 10
# The profile does not count the values of number codes, so they are taken to be at most this many.
ASSUMED_CODES = 50


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    """With names as the table spells them, and its features and validation filled in."""
    target: Target
    target_profile: ColumnProfile
    features: Sequence[ColumnProfile]
    validation: Validation
    candidates: Sequence[Candidate]
    shape: Shape
    notices: Sequence[Notice]

    @property
    def tunes(self) -> bool:
        return _tunes(self.candidates)

    def check(self, width: int) -> None:
        """Refuse a job that is too large, given the number of encoded inputs."""
        if width > MAX_WIDTH:
            raise InvalidInput(
                "too_many_terms",
                f"The features encode to about {width:,} terms, over the limit of {MAX_WIDTH:,}; "
                "exclude some, starting with the categories that have the most values.",
            )
        if self.shape.fits > MAX_FITS:
            raise InvalidInput(
                "too_many_fits",
                f"Trials times folds come to {self.shape.fits:,}, over the limit of {MAX_FITS:,}; "
                "search fewer values or lower validation.folds.",
            )
        for candidate in self.candidates:
            candidate.estimator.check(replace(self.shape, width=width))


def plan(recipe: Recipe, profile: TableProfile) -> Plan:
    columns = Columns(profile)
    rows = profile.rows - columns.by_name[columns.name_of(recipe.target)].missing
    recipe = _resolve_names(recipe, columns)
    target = columns.target(recipe)
    _check_enough(rows, target)
    if recipe.validation:
        recipe = recipe.replace(validation=recipe.validation.resolve(rows, columns.name_of))
    features, notices = columns.features(recipe)
    candidates = expand_grid(recipe.estimator, recipe.search)
    validation = recipe.validation or _default_validation(recipe, features, candidates, rows)
    validation = validation.resolve(rows, columns.name_of)
    _check_key_column(validation, columns, target)
    objective = SquaredError()
    _check_objective(candidates, objective)
    settled = Plan(
        recipe=recipe.replace(features=[column.name for column in features], validation=validation),
        target=Target(target.name, recipe.target_transform, objective),
        target_profile=target,
        features=features,
        validation=validation,
        candidates=candidates,
        shape=_shape(recipe, features, candidates, validation, rows),
        notices=[*notices, *_dropped_rows(target)],
    )
    settled.check(settled.shape.width)
    return settled


def _resolve_names(recipe: Recipe, columns: Columns) -> Recipe:
    lists = {key: getattr(recipe, key) for key in ("features", "exclude", "categorical")}
    resolved = {key: list(map(columns.name_of, names)) for key, names in lists.items() if names}
    return recipe.replace(target=columns.name_of(recipe.target), **resolved)


def _check_enough(rows: int, target: ColumnProfile) -> None:
    if rows < 2:
        raise InvalidInput(
            "too_few_rows", f"Only one row has a {target.name!r}; training needs at least two rows."
        )


def _check_objective(candidates: Sequence[Candidate], objective: Objective) -> None:
    for candidate in candidates:
        if not candidate.estimator.takes(objective):
            family = type(candidate.estimator).__name__
            raise InvalidInput(
                "unsupported_objective",
                f"{family} cannot minimise {type(objective).__name__}; choose another family.",
            )


def _tunes(candidates: Sequence[Candidate]) -> bool:
    return any(candidate.params or candidate.estimator.tunes for candidate in candidates)


def _default_validation(
    recipe: Recipe, features: Sequence[ColumnProfile], candidates: Sequence[Candidate], rows: int
) -> Validation:
    date = next((c.name for c in features if c.type == "date" and c.unique), None)
    nested: Validation = KFold()
    if date is not None and rows >= 2 * MIN_ROWS_PER_PERIOD:
        usual = Time(column=date)
        periods = rows // MIN_ROWS_PER_PERIOD
        nested = usual.replace(folds=min(usual.folds, periods - 1))
    shape = _shape(recipe, features, candidates, nested, rows)
    is_costly = any(candidate.estimator.is_costly(shape) for candidate in candidates)
    if is_costly and _tunes(candidates) and rows >= MIN_ROWS_TO_HOLD_OUT:
        return Holdout(refit=True, latest=date, shuffle=date is None)
    return nested


def _check_key_column(validation: Validation, columns: Columns, target: ColumnProfile) -> None:
    """What the profile already shows; splitting the rows finds the rest."""
    if validation.key_column is None:
        return
    column = columns.by_name[validation.key_column]
    if column.missing > target.missing:
        raise unplaced_rows(column.name, column.missing - target.missing)
    if isinstance(validation, KFold) and column.type == "category" and column.distinct:
        validation.check_groups(column.distinct)
    if validation.in_time_order and (not column.is_numeric or column is target):
        raise InvalidInput(
            "invalid_validation",
            f"Column {column.name!r} cannot order the rows in time; name a date or number column "
            "other than the target.",
        )


def _shape(
    recipe: Recipe,
    features: Sequence[ColumnProfile],
    candidates: Sequence[Candidate],
    validation: Validation,
    rows: int,
) -> Shape:
    served, folds = validation.arrange(_tunes(candidates))
    coded = [c.name in recipe.categorical or not c.is_numeric for c in features]
    return Shape(
        rows=rows,
        width=sum(_width(column, code, rows) for column, code in zip(features, coded, strict=True)),
        continuous=coded.count(False),
        parts=len({*served, *(part for fold in folds for part in fold.held)}),
        fits=len(candidates) * (len(folds) + 1),
        features=[column.name for column in features],
    )


def _width(column: ColumnProfile, coded: bool, rows: int) -> int:
    """An estimate; training checks again once the encoding is learned."""
    if not coded:
        return MAX_DATE_TERMS if column.type == "date" else 1
    if column.distinct is None:  # number codes, which the profile does not count
        return int(min((column.max or 0) - (column.min or 0), rows, ASSUMED_CODES))
    return min(column.distinct - 1, MAX_LEVELS) + bool(column.missing)


def _dropped_rows(target: ColumnProfile) -> list[Notice]:
    if not target.missing:
        return []
    message = f"Dropped {target.missing:,} row(s) with no {target.name!r}."
    return [Notice(code="rows_dropped", column=target.name, count=target.missing, message=message)]
