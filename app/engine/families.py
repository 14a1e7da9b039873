"""The unions that name every family. A new family is one entry in each."""

from typing import Annotated, get_args

from pydantic import Field

from app.engine.base import default_kind
from app.engine.estimator import Estimator
from app.engine.linear.predictor import LinearPredictor
from app.engine.linear.spec import Linear

_Estimators = Linear
_Predictors = LinearPredictor

AnyEstimator = Annotated[_Estimators, Field(discriminator="kind"), default_kind("linear")]
AnyPredictor = Annotated[_Predictors, Field(discriminator="kind")]

FAMILIES: tuple[type[Estimator], ...] = get_args(_Estimators) or (_Estimators,)
