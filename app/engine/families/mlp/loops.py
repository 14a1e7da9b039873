"""The network's compiled passes: BLAS for the products, fused loops for everything else.

All parameters lie in one vector: for each layer its weights, shape (inputs, outputs), then its
biases. Training is in single precision.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import cfunc, njit

from app.engine.base import Floats, Integers
from app.engine.numerics.exponential import decay

# The rows of a state, each with a number for every parameter.
STATE_ROWS = 5
CURRENT, AVERAGE, FIRST_MOMENT, SECOND_MOMENT, PENALTY = range(STATE_ROWS)

_f = np.float32
# Adam's usual constants.
_BETA_1 = _f(0.9)
_BETA_2 = _f(0.999)
_EPSILON = _f(1e-8)
# Smaller values become zero: left to decay, they would turn denormal and slow every product.
_NEGLIGIBLE = _f(1e-15)
_PREDICTED_AT_ONCE = 256
# Early on, the average spans this part of the steps so far, so that it forgets the random start.
_EARLY_MEMORY = 5

# Not every shortcut of fast mathematics: a run that diverges must still show as NaN.
_SHORTCUTS = {"contract", "reassoc", "arcp", "nsz"}
compiled = njit(cache=True, nogil=True, fastmath=_SHORTCUTS, error_model="numpy")

Gradient = Callable[[Any, Any, float], Any]
"""Of a row's loss by its score, given its target, its score and the objective's parameter."""
Units = tuple[float, float, float, float]
"""The objective's parameter; the target's mean and standard deviation, in whose units the loss
is defined; and the factor that brings its gradient to standard units."""
Columns = tuple[Floats, Floats, Floats, Floats]
"""The inputs, target, weight and offset of `Examples`. The weights average 1."""


@cache
def compiled_gradient(gradient: Gradient) -> Gradient:
    """As a C function, so that one compiled copy of the loops serves every objective."""
    function: Gradient = cfunc("float64(float64, float64, float64)", cache=True)(gradient)
    return function


@compiled
def layers_of(parameters: Floats, widths: Integers) -> list[tuple[Floats, Floats]]:
    """Views of each layer's weights and biases."""
    layers = []
    start = 0
    for k in range(len(widths) - 1):
        middle = start + widths[k] * widths[k + 1]
        weights = parameters[start:middle].reshape(widths[k], widths[k + 1])
        start = middle + widths[k + 1]
        layers.append((weights, parameters[middle:start]))
    return layers


@compiled
def _activate(sums: Floats, biases: Floats, tanh: bool) -> None:
    for i in range(len(sums)):
        if tanh:
            for j in range(len(biases)):
                value = sums[i, j] + biases[j]
                small = decay(_f(2.0) * abs(value))
                sums[i, j] = np.copysign((_f(1.0) - small) / (_f(1.0) + small), value)
        else:
            for j in range(len(biases)):
                value = sums[i, j] + biases[j]
                sums[i, j] = _f(0.0) if value < 0 else value


@compiled
def _forward(layers: list[tuple[Floats, Floats]], Z: Floats, tanh: bool) -> list[Floats]:
    """The input, then the output of each layer."""
    outputs = [Z]
    for weights, biases in layers[:-1]:
        outputs.append(outputs[-1] @ weights)
        _activate(outputs[-1], biases, tanh)
    weights, biases = layers[-1]
    outputs.append((outputs[-1] @ weights.ravel() + biases[0]).reshape(-1, 1))
    return outputs


@compiled
def _through_activation(slopes: Floats, outputs: Floats, tanh: bool, total: Floats) -> None:
    """Multiply by the activation's derivative, and sum over the rows into `total`."""
    total[:] = 0
    for i in range(len(slopes)):
        for j in range(len(total)):
            output = outputs[i, j]
            derivative = _f(1.0) - output * output if tanh else _f(output > 0)
            slope = slopes[i, j] * derivative
            slopes[i, j] = slope
            total[j] += slope


@compiled
def backpropagate(
    parameters: Floats,
    widths: Integers,
    tanh: bool,
    loss_gradient: Gradient,
    units: Units,
    examples: Columns,
    batch: Integers,
    gradient: Floats,
) -> None:
    """Write the gradient of the batch's mean weighted loss."""
    inputs, target, weight, offset = examples
    parameter, mean, sd, factor = units
    layers = layers_of(parameters, widths)
    gradients = layers_of(gradient, widths)
    outputs = _forward(layers, _gather(inputs, batch), tanh)
    scores = outputs[-1]
    slopes = np.empty_like(scores)
    for place, row in enumerate(batch):
        score = mean + sd * (scores[place, 0] + offset[row])
        slope = factor * loss_gradient(mean + sd * target[row], score, parameter)
        slopes[place, 0] = weight[row] * slope / len(batch)
    gradients[-1][1][0] = slopes.sum()
    for k in range(len(layers) - 1, -1, -1):
        np.dot(outputs[k].T, slopes, gradients[k][0])
        if k:
            slopes = slopes @ layers[k][0].T
            _through_activation(slopes, outputs[k], tanh, gradients[k - 1][1])


@compiled
def _flushed(value: np.float32) -> np.float32:
    return _f(0.0) if abs(value) < _NEGLIGIBLE else value


@compiled
def _adam(state: Floats, gradient: Floats, step: int, rate: float, memory: float) -> None:
    """One step (Kingma and Ba, 2015), and an update of the parameters' running average."""
    parameters = state[CURRENT]
    average = state[AVERAGE]
    first = state[FIRST_MOMENT]
    second = state[SECOND_MOMENT]
    penalty = state[PENALTY]
    size = _f(rate * np.sqrt(1 - float(_BETA_2) ** step) / (1 - float(_BETA_1) ** step))
    pull = _f(max(1 / memory, _EARLY_MEMORY / (step + _EARLY_MEMORY - 1)))
    for j in range(len(gradient)):
        slope = gradient[j] + penalty[j] * parameters[j]
        first[j] = _flushed(_BETA_1 * first[j] + (_f(1.0) - _BETA_1) * slope)
        second[j] = _BETA_2 * second[j] + (_f(1.0) - _BETA_2) * (slope * slope + _EPSILON**2)
    for j in range(len(gradient)):
        parameters[j] = _flushed(parameters[j] - size * first[j] / np.sqrt(second[j]))
        average[j] = _flushed(average[j] + pull * (parameters[j] - average[j]))


@compiled
def descend(
    state: Floats,
    widths: Integers,
    tanh: bool,
    loss_gradient: Gradient,
    units: Units,
    examples: Columns,
    order: Integers,
    batch_size: int,
    schedule: tuple[int, float, float],
) -> None:
    """A step for each batch of the rows in `order`.

    `schedule` is (steps taken so far, learning rate, steps that the average remembers).
    """
    step, rate, memory = schedule
    gradient = np.empty_like(state[CURRENT])
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        backpropagate(state[CURRENT], widths, tanh, loss_gradient, units, examples, batch, gradient)
        step += 1
        _adam(state, gradient, step, rate, memory)


@compiled
def _gather(Z: Floats, rows: Integers) -> Floats:
    batch = np.empty((len(rows), Z.shape[1]), Z.dtype)
    for i in range(len(rows)):
        source = Z[rows[i]]
        for j in range(len(source)):
            batch[i, j] = source[j]
    return batch


@compiled
def predict(parameters: Floats, widths: Integers, tanh: bool, Z: Floats) -> Floats:
    layers = layers_of(parameters, widths)
    predictions = np.empty(len(Z))
    for start in range(0, len(Z), _PREDICTED_AT_ONCE):
        end = start + _PREDICTED_AT_ONCE
        predictions[start:end] = _forward(layers, Z[start:end], tanh)[-1].ravel()
    return predictions
