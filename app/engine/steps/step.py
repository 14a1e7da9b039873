"""What every array step provides."""

from app.engine.base import Floats, Integers, Learned


class Step(Learned):
    """A function of each row by itself. Its fields say all that it does."""

    def apply(self, X: Floats) -> Floats:
        """Never changes X."""
        raise NotImplementedError

    @property
    def width(self) -> int:
        """How many columns it makes, where that may be more than it takes."""
        return 0

    def owners(self, inputs: int) -> Integers | None:
        """The input column behind each output column, or None if an output mixes several."""
        return None

    def linear_form(self) -> tuple[Floats, float] | None:
        """Its slopes and its constant, if it gives one weighted sum of its inputs."""
        return None
