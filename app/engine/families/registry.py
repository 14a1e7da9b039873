"""Every family. A new one is imported here and added to the union."""

from typing import get_args

from app.engine.families.estimator import Estimator
from app.engine.families.kernel.ridge import KernelRidge
from app.engine.families.kernel.svr import SVR
from app.engine.families.linear.spec import Linear
from app.engine.families.mlp.spec import MLP

# `auto` deals the slow families to its lanes in this order, so the earlier get more of its time.
Family = Linear | KernelRidge | MLP | SVR

FAMILIES: tuple[type[Estimator], ...] = get_args(Family)
