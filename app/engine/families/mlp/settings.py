"""What training one network takes, with every option settled."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

Activation = Literal["relu", "tanh"]


@dataclass(frozen=True)
class NetworkSettings:
    inputs: int
    hidden: tuple[int, ...]
    activation: Activation
    alpha: float
    learning_rate: float
    epochs: int
    batch_size: int

    @property
    def widths(self) -> list[int]:
        return [self.inputs, *self.hidden, 1]

    @property
    def parameters(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.widths))
