"""A network in training."""

from collections.abc import Iterator, Sequence

import numpy as np

from app.engine.base import Floats
from app.engine.families.mlp import loops
from app.engine.families.mlp.predictor import Activation, Layer, Network, parameter_count

# Rows times parameters between two looks at the monitor or the clock: some 30 ms.
_STRETCH_WORK = 2**28
_LONGEST_MEMORY = 500


class Trainer:
    """Adam on ‖y − ŷ‖²/2n + alpha·‖weights‖²/2.

    What it offers is a running average of the parameters, which is free of most of the noise of
    small batches (Polyak and Juditsky, 1992). Inputs are row-major and in single precision.
    """

    def __init__(
        self, widths: Sequence[int], activation: Activation, alpha: float, seed: int
    ) -> None:
        self._rng = np.random.default_rng(seed)
        self._widths = np.array([*widths, 1])
        self._activation = activation
        self._steps = 0
        # The parameters, their average, Adam's two moments, and each parameter's penalty.
        self._state = np.zeros((5, parameter_count(widths)), np.float32)
        for weights, biases in loops.layers_of(self._state[0], self._widths)[:-1]:
            bound = np.sqrt(3 / max(1, len(weights)))
            weights[:] = self._rng.uniform(-bound, bound, weights.shape)
            biases[:] = self._rng.uniform(-bound, bound, biases.shape) / 2
        for weights, _ in loops.layers_of(self._state[4], self._widths):
            weights[:] = alpha
        self._state[1] = self._state[0]

    @property
    def parameters(self) -> Floats:
        return np.array(self._state[1])

    def epoch(self, Z: Floats, y: Floats, batch_size: int, rate: float) -> Iterator[float]:
        """One shuffled pass, which yields the share done after every short stretch."""
        order = self._rng.permutation(len(y))
        tanh = self._activation == "tanh"
        stretch = batch_size * max(1, _STRETCH_WORK // (batch_size * self._state.shape[1]))
        memory = float(min(2 * len(y) / min(batch_size, len(y)), _LONGEST_MEMORY))
        for start in range(0, len(y), stretch):
            rows = order[start : start + stretch]
            schedule = (self._steps, rate, memory)
            loops.descend(self._state, self._widths, tanh, (Z, y, rows), batch_size, schedule)
            self._steps += -(-len(rows) // batch_size)
            yield (start + len(rows)) / len(y)

    def predict(self, Z: Floats) -> Floats:
        return loops.predict(self._state[1], self._widths, self._activation == "tanh", Z)

    def network(self, parameters: Floats) -> Network:
        *hidden, (weights, bias) = loops.layers_of(parameters, self._widths)
        return Network(
            activation=self._activation,
            hidden=[Layer(weights=w.astype(float), biases=b.astype(float)) for w, b in hidden],
            weights=weights[:, 0].astype(float),
            bias=float(bias[0]),
        )
