"""A network in training."""

from collections.abc import Iterator

import numpy as np

from app.engine.base import Floats
from app.engine.data.examples import Examples
from app.engine.families.mlp import loops
from app.engine.families.mlp.loops import AVERAGE, CURRENT, PENALTY, STATE_ROWS
from app.engine.families.mlp.settings import NetworkSettings
from app.engine.families.scaling import Scaling
from app.engine.numerics.slices import divided_up
from app.engine.steps.basic import Dense, Elementwise
from app.engine.steps.step import Step

# Rows times parameters between two looks at the monitor or the budget: some 30 ms.
STRETCH_WORK = 2**28
# The running average spans this many epochs, but no more steps than this, lest it lag.
MEMORY_EPOCHS = 2
LONGEST_MEMORY = 500


class Trainer:
    """Adam on the mean weighted loss + alpha·‖weights‖²/2.

    What it offers is a running average of the parameters, which is free of most of the noise of
    small batches (Polyak and Juditsky, 1992). Examples are row-major and in single precision.
    """

    def __init__(
        self, settings: NetworkSettings, scaling: Scaling, unit_error: float, seed: int
    ) -> None:
        """The loss is taken in multiples of `unit_error`, so that alpha suits any target."""
        self._settings = settings
        objective = scaling.objective
        self._gradient = loops.compiled_gradient(objective.gradient)
        factor = scaling.target_sd / unit_error
        self._units = float(objective.parameter), scaling.target_mean, scaling.target_sd, factor
        self._random = np.random.default_rng(seed)
        self._widths = np.array(settings.widths)
        self._tanh = settings.activation == "tanh"
        self._steps = 0
        self._state = np.zeros((STATE_ROWS, settings.parameters), np.float32)
        # The last layer stays at zero, so that the network starts by predicting the mean.
        for weights, biases in loops.layers_of(self._state[CURRENT], self._widths)[:-1]:
            bound = np.sqrt(3 / max(1, len(weights)))  # keeps the variance of the inputs
            weights[:] = self._random.uniform(-bound, bound, weights.shape)
            biases[:] = self._random.uniform(-bound, bound, biases.shape) / 2
        for weights, _ in loops.layers_of(self._state[PENALTY], self._widths):
            weights[:] = settings.alpha
        self._state[AVERAGE] = self._state[CURRENT]

    @property
    def parameters(self) -> Floats:
        return np.array(self._state[AVERAGE])

    def epoch(self, examples: Examples, rate: float) -> Iterator[float]:
        """One shuffled pass, which yields the share done after every short stretch."""
        rows = len(examples)
        batch_size = min(self._settings.batch_size, rows)
        stretch = batch_size * max(1, STRETCH_WORK // (batch_size * self._settings.parameters))
        memory = float(min(MEMORY_EPOCHS * rows / batch_size, LONGEST_MEMORY))
        relative_weight = examples.weight / examples.weight.mean()
        columns = examples.inputs, examples.target, relative_weight, examples.offset
        network = self._state, self._widths, self._tanh
        order = self._random.permutation(rows)
        for start in range(0, rows, stretch):
            some = order[start : start + stretch]
            schedule = self._steps, rate, memory
            loops.descend(
                *network, self._gradient, self._units, columns, some, batch_size, schedule
            )
            self._steps += divided_up(len(some), batch_size)
            yield (start + len(some)) / rows

    def scores(self, inputs: Floats) -> Floats:
        return loops.predict(self._state[AVERAGE], self._widths, self._tanh, inputs)

    def steps(self, parameters: Floats, factor: float = 1.0, shift: float = 0.0) -> list[Step]:
        """The network in double precision, with its output times `factor` plus `shift`."""
        *hidden, (weights, bias) = loops.layers_of(parameters, self._widths)
        steps: list[Step] = []
        for matrix, biases in hidden:
            steps.append(Dense(weights=matrix.astype(float), bias=biases.astype(float)))
            steps.append(Elementwise(function=self._settings.activation))
        output_weights = weights[:, 0].astype(float) * factor
        output_bias = np.array(float(bias[0]) * factor + shift)
        return [*steps, Dense(weights=output_weights, bias=output_bias)]
