"""The unions that name every family. A new family is one entry in each."""

from typing import Annotated, get_args

from pydantic import Field

from app.engine.auto.predictor import Blend
from app.engine.auto.spec import Auto
from app.engine.base import default_kind
from app.engine.families.estimator import Estimator
from app.engine.families.kernel.predictor import KernelPredictor
from app.engine.families.kernel.ridge import KernelRidge
from app.engine.families.kernel.svr import SVR
from app.engine.families.linear.predictor import LinearPredictor
from app.engine.families.linear.spec import Linear
from app.engine.families.mlp.predictor import MLPPredictor
from app.engine.families.mlp.spec import MLP

_Estimators = Linear | KernelRidge | SVR | MLP | Auto
_Predictors = LinearPredictor | KernelPredictor | MLPPredictor | Blend

AnyEstimator = Annotated[_Estimators, Field(discriminator="kind"), default_kind("linear")]
AnyPredictor = Annotated[_Predictors, Field(discriminator="kind")]

FAMILIES: tuple[type[Estimator], ...] = get_args(_Estimators)
