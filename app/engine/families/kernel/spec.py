"""The options and limits that the kernel families share."""

from typing import Literal, Self

from pydantic import Field

from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.estimator import Estimator, Shape
from app.engine.families.kernel.functions import Kernel
from app.engine.families.kernel.predictor import KernelPredictor, KernelSum
from app.engine.families.kernel.scaling import Scaling
from app.engine.families.kernel.tuning import FIXED, Axis
from app.errors import InvalidInput

# Arithmetic operations in one job: about an hour of one core.
MAX_WORK = 1e14
# From this many rows on, tuning again in every fold is costly.
COSTLY_ROWS = 1_000


class KernelEstimator(Estimator):
    kernel: Literal["rbf", "polynomial", "linear"] = "rbf"
    """exp(−gamma·‖a−b‖²), (gamma·a·b + 1)^degree or a·b, on standardised inputs."""
    gamma: float | None = Field(None, gt=0, le=1e9)
    """Chosen by cross-validation if left out. The linear kernel has none."""
    degree: int = Field(3, ge=1, le=10)
    """Of the polynomial kernel."""

    def check(self, shape: Shape) -> None:
        if shape.fits > (allowed := int(MAX_WORK / self._work(shape))):
            raise InvalidInput(
                "too_much_work",
                f"Trials times folds make {shape.fits:,} kernel fits, and a table of this size "
                f"allows {allowed:,}; search fewer values, or use fewer folds or features.",
            )

    def is_costly(self, shape: Shape) -> bool:
        return self.tunes and shape.rows >= COSTLY_ROWS

    def _work(self, shape: Shape) -> float:
        """Roughly how many operations one fit takes."""
        raise NotImplementedError

    @property
    def _lacks_gamma(self) -> bool:
        return self.gamma is None and self.kernel != "linear"

    @property
    def _gamma_axis(self) -> Axis:
        if not self._lacks_gamma:
            return FIXED
        return Axis(-10, 14, [-1, -5, 3]) if self.kernel == "rbf" else Axis(-10, 4, [-1, -5])

    def _with_gamma(self, power: int, rows: Rows) -> Self:
        """Squared distances between standardised rows grow with the number of terms."""
        gamma = 2.0**power / max(1, len(rows.encoding.terms))
        return self.replace(gamma=gamma) if self._lacks_gamma else self

    @property
    def _function(self) -> Kernel:
        if self.kernel == "linear" or self.gamma is None:
            return Kernel(name="linear")
        return Kernel(name=self.kernel, gamma=self.gamma, degree=self.degree)

    def _predictor(
        self, rows: Rows, scaling: Scaling, centres: Floats, weights: Floats, bias: float = 0.0
    ) -> KernelPredictor:
        """From weights and a bias that predict the standardised target."""
        function = KernelSum(
            kernel=self._function, centres=centres, weights=weights * scaling.target_sd
        )
        bias = scaling.target_mean + bias * scaling.target_sd
        return KernelPredictor(**scaling.inputs_of(rows), function=function, bias=bias)
