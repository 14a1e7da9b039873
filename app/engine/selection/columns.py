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


class Columns:
    def __init__(self, profile: TableProfile) -> None:
        self._rows = profile.rows
        self.by_name = {column.name: column for column in profile.columns}

    def name_of(self, wanted: str) -> str:
        if wanted in self.by_name:
            return wanted
        names = list(self.by_name)
        if (name := match_name(wanted, names)) is not None:
            return name
        close = get_close_matches(wanted[:200], names, n=1)
        listed = ", ".join(map(repr, names[:20])) + (", …" if len(names) > 20 else "")
        remedy = f"did you mean {close[0]!r}?" if close else f"its columns are {listed}."
        raise InvalidInput("unknown_column", f"The table has no column {wanted!r}; {remedy}")

    def target(self, recipe: Recipe) -> ColumnProfile:
        target = self.by_name[recipe.target]
        if target.missing == self._rows:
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
        features, notices = self._default(recipe) if recipe.features is None else ([], [])
        if recipe.features is not None:
            features = [self.by_name[n] for n in recipe.features if n not in recipe.exclude]
            self._check_named(features, recipe)
        if not features:
            reasons = " ".join(notice.message for notice in notices[:5])
            raise InvalidInput(
                "no_features", f"No column is left to predict {recipe.target!r} from. {reasons}"
            )
        self._check_categorical(recipe)
        for column in features:
            _check_magnitude(column)
        return features, notices

    def _default(self, recipe: Recipe) -> tuple[list[ColumnProfile], list[Notice]]:
        left_out = {recipe.target, *recipe.exclude}
        offered = [column for name, column in self.by_name.items() if name not in left_out]
        reasons = {column.name: self._reason_to_ignore(column, recipe) for column in offered}
        features = [column for column in offered if not reasons[column.name]]
        features = features or [c for c in offered if c.role == "row_number"][:1]
        notices = [
            Notice(code="column_ignored", column=c.name, message=f"Left out {c.name!r}: {reason}.")
            for c in offered
            if (reason := reasons[c.name]) and c not in features
        ]
        return features, notices

    def _reason_to_ignore(self, column: ColumnProfile, recipe: Recipe) -> str | None:
        validation = recipe.validation
        if column.missing == self._rows:
            return "it is empty"
        if column.name in recipe.categorical:
            return None
        if validation and not validation.in_time_order and column.name == validation.key_column:
            return "it names the validation groups"
        if column.type == "text":
            return "it is free text or an ID (list it in categorical to use it)"
        if column.role:
            return "it numbers or names the rows (list it in features to use it)"
        return None

    def _check_named(self, features: Sequence[ColumnProfile], recipe: Recipe) -> None:
        counts = Counter(column.name for column in features)
        for column in features:
            if column.name == recipe.target:
                fault = "is the target; remove it from features"
            elif counts[column.name] > 1:
                fault = "is listed twice; list it once"
            elif column.missing == self._rows:
                fault = "is empty; remove it from features"
            elif column.type == "text" and column.name not in recipe.categorical:
                fault = "is free text or an ID; remove it, or also list it in categorical"
            else:
                continue
            raise InvalidInput("invalid_feature", f"The feature {column.name!r} {fault}.")

    def _check_categorical(self, recipe: Recipe) -> None:
        for name in recipe.categorical:
            if name == recipe.target or self.by_name[name].type == "date":
                what = "the target" if name == recipe.target else "a date column"
                raise InvalidInput(
                    "invalid_feature", f"{name!r} is {what}; remove it from categorical."
                )


def _check_magnitude(column: ColumnProfile) -> None:
    size = max(abs(column.min or 0), abs(column.max or 0))
    if size > LARGEST or 0 < size < SMALLEST:
        raise InvalidInput(
            "out_of_range",
            f"Column {column.name!r} reaches {size:g}; rescale it so that its largest value lies "
            f"between {SMALLEST:g} and {LARGEST:g}.",
        )
