"""A training request, without its data."""

from typing import Annotated

from pydantic import Field, JsonValue

from app.engine.auto.spec import AnyEstimator
from app.engine.base import Spec
from app.engine.data.target import TargetTransform
from app.engine.families.linear.spec import Linear
from app.engine.selection.validation import Validation

Grid = dict[str, Annotated[list[JsonValue], Field(min_length=1)]]


class Recipe(Spec):
    target: str
    """The number column to predict."""
    features: list[str] | None = Field(None, min_length=1)
    """The columns to predict it from. By default, every usable one."""
    exclude: list[str] = []
    """Columns to leave out."""
    categorical: list[str] = []
    """Number or text columns whose values are names of categories."""
    target_transform: TargetTransform = TargetTransform.NONE
    """`log` fits the target's logarithm, and `shifted_log` first makes the target positive.

    Answers stay in the target's units.
    """
    estimator: AnyEstimator = Linear()
    validation: Validation | None = None
    """By default five shuffled folds, or folds in time where each row has its own date."""
    search: Grid = {}
    """Values to try, by dotted path inside `estimator`. Every combination is a trial."""
    seed: int = Field(0, ge=0, lt=2**32)
