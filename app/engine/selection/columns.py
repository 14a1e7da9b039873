"""Which of a table's columns a recipe means, and whether they can be used."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from app.engine.data.table import ColumnProfile, TableProfile, match_name
from app.engine.data.target import TargetTransform
from app.engine.selection.recipe import Recipe
from app.errors import InvalidInput, Notice

# Squares of numbers outside this range leave floating point.
LARGEST = 1e100
SMALLEST = 1e-100
# These keep a refusal short.
MAX_LISTED_COLUMNS = 20
MAX_LISTED_REASONS = 5
# Looking for a close match is slow on a long name, so only its start is compared.
MAX_COMPARED_CHARACTERS = 200


class Columns:
    def __init__(self, profile: TableProfile) -> None:
        self._rows = profile.rows
        self.by_name = {column.name: column for column in profile.columns}

    def name_of(self, wanted: str) -> str:
        """The column's name as the table spells it."""
        if wanted in self.by_name:
            return wanted
        names = list(self.by_name)
        name = match_name(wanted, names)
        if name is None:
            raise _unknown_column(wanted, names)
        return name

    def target(self, recipe: Recipe) -> ColumnProfile:
        target = self.by_name[recipe.target]
        if self._is_empty(target):
            raise InvalidInput("invalid_target", f"The target {target.name!r} is empty.")
        if target.type != "number":
            raise InvalidInput(
                "invalid_target",
                f"The target {target.name!r} is a {target.type} column; regression needs numbers.",
            )
        if recipe.target_transform is TargetTransform.LOG and (target.min or 0) <= 0:
            raise InvalidInput(
                "invalid_target",
                f"target_transform 'log' needs a positive target, but {target.name!r} goes down "
                f"to {target.min:g}; leave the transform out or shift the column.",
            )
        _check_magnitude(target)
        return target

    def features(self, recipe: Recipe) -> tuple[list[ColumnProfile], list[Notice]]:
        """The features of a recipe whose names are resolved, and why others were left out."""
        notices: list[Notice] = []
        if recipe.features is None:
            features, notices = self._default_features(recipe)
        else:
            features = self._named_features(recipe.features, recipe)
        if not features:
            reasons = " ".join(notice.message for notice in notices[:MAX_LISTED_REASONS])
            raise InvalidInput(
                "no_features", f"No column is left to predict {recipe.target!r} from. {reasons}"
            )
        self._check_categorical(recipe)
        for column in features:
            _check_magnitude(column)
        return features, notices

    def _default_features(self, recipe: Recipe) -> tuple[list[ColumnProfile], list[Notice]]:
        left_out = {recipe.target, *recipe.exclude}
        offered = [column for name, column in self.by_name.items() if name not in left_out]
        reasons = {column.name: self._reason_to_ignore(column, recipe) for column in offered}
        features = [column for column in offered if reasons[column.name] is None]
        if not features:
            # With nothing else to predict from, a column that numbers the rows is kept.
            row_numbers = [column for column in offered if column.role == "row_number"]
            features = row_numbers[:1]
        kept = {column.name for column in features}
        notices = [
            Notice(code="column_ignored", column=name, message=f"Left out {name!r}: {reason}.")
            for name, reason in reasons.items()
            if name not in kept
        ]
        return features, notices

    def _reason_to_ignore(self, column: ColumnProfile, recipe: Recipe) -> str | None:
        if self._is_empty(column):
            return "it is empty"
        if column.name in recipe.categorical:
            return None
        if column.name == _group_column(recipe):
            return "it names the validation groups"
        if column.type == "text":
            return "it is free text or an ID (list it in categorical to use it)"
        if column.role:
            return "it numbers or names the rows (list it in features to use it)"
        return None

    def _named_features(self, names: Sequence[str], recipe: Recipe) -> list[ColumnProfile]:
        features = [self.by_name[name] for name in names if name not in recipe.exclude]
        counts = Counter(column.name for column in features)
        for column in features:
            if column.name == recipe.target:
                fault = "is the target; remove it from features"
            elif counts[column.name] > 1:
                fault = "is listed twice; list it once"
            elif self._is_empty(column):
                fault = "is empty; remove it from features"
            elif column.type == "text" and column.name not in recipe.categorical:
                fault = "is free text or an ID; remove it, or also list it in categorical"
            else:
                continue
            raise InvalidInput("invalid_feature", f"The feature {column.name!r} {fault}.")
        return features

    def _check_categorical(self, recipe: Recipe) -> None:
        for name in recipe.categorical:
            if name == recipe.target:
                fault = "is the target"
            elif self.by_name[name].type == "date":
                fault = "is a date column"
            else:
                continue
            raise InvalidInput("invalid_feature", f"{name!r} {fault}; remove it from categorical.")

    def _is_empty(self, column: ColumnProfile) -> bool:
        return column.missing == self._rows


def _group_column(recipe: Recipe) -> str | None:
    validation = recipe.validation
    if validation is None or validation.in_time_order:
        return None
    return validation.key_column


def _unknown_column(wanted: str, names: Sequence[str]) -> InvalidInput:
    close = get_close_matches(wanted[:MAX_COMPARED_CHARACTERS], names, n=1)
    if close:
        remedy = f"did you mean {close[0]!r}?"
    else:
        listed = [repr(name) for name in names[:MAX_LISTED_COLUMNS]]
        if len(names) > MAX_LISTED_COLUMNS:
            listed.append("…")
        remedy = f"its columns are {', '.join(listed)}."
    return InvalidInput("unknown_column", f"The table has no column {wanted!r}; {remedy}")


def _check_magnitude(column: ColumnProfile) -> None:
    size = max(abs(column.min or 0), abs(column.max or 0))
    if size > LARGEST or 0 < size < SMALLEST:
        raise InvalidInput(
            "out_of_range",
            f"Column {column.name!r} reaches {size:g}; rescale it so that its largest value lies "
            f"between {SMALLEST:g} and {LARGEST:g}.",
        )
