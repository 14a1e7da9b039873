"""Learns a kernel's scale for each feature, by the marginal likelihood of a Gaussian process.

The model is y ~ N(0, v·(K + noise/weight)), with v at its best value. Gradients are those of
Rasmussen and Williams (2006), section 5.4.1, and each step takes a new batch of rows.
"""

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.budget import Budget
from app.engine.data.examples import Examples
from app.engine.monitor import Monitor
from app.engine.numerics import lapack
from app.engine.steps.kernel import SOFTENING, Kernel

STEPS = 60
# A step costs the cube of its batch. Smaller batches than the least show too little of a curve.
FEWEST_BATCH_ROWS = 100
MOST_BATCH_ROWS = 1_000
SAMPLE_ROWS = 10 * MOST_BATCH_ROWS
# A step on b rows takes as long as b² times this many operations of a matrix product.
STEP_COST = 2_500
# The start: typical rows lie within one length of each other, and are mostly signal.
FIRST_DISTANCE = 0.5
FIRST_NOISE = 0.05
# Keeps the matrix positive definite in double precision.
LEAST_NOISE = 1e-6
# The prior draws the logarithms of the scales to their mean, with this standard deviation.
PRIOR_SD = 1.5


class _Adam:
    """Steps of about `RATE` in each coordinate, whatever its gradient (Kingma and Ba, 2015)."""

    # In logarithms: a scale can change a hundredfold in a third of the steps.
    RATE = 0.25
    # Short memories, since the whole run is short.
    GRADIENT_MEMORY = 0.7
    SQUARE_MEMORY = 0.9
    # A gradient whose square is below this is flat ground, and gets no full step.
    FLAT = 1e-2

    def __init__(self, size: int) -> None:
        self._gradient = np.zeros(size)
        self._square = np.zeros(size)

    def step(self, number: int, gradient: Floats) -> Floats:
        self._gradient += (1 - self.GRADIENT_MEMORY) * (gradient - self._gradient)
        self._square += (1 - self.SQUARE_MEMORY) * (gradient**2 - self._square)
        mean = self._gradient / (1 - self.GRADIENT_MEMORY**number)
        square = self._square / (1 - self.SQUARE_MEMORY**number)
        # The rate falls over the second half, which averages out the noise of the batches.
        annealing = min(1.0, 2 * (STEPS + 1 - number) / STEPS)
        return self.RATE * annealing * mean / np.sqrt(square + self.FLAT)


def learn_scales(
    kernel: Kernel, sample: Examples, groups: Integers, seed: int, monitor: Monitor, budget: Budget
) -> tuple[Floats, float]:
    """A scale for each group of standardised columns, and the ratio of noise to signal."""
    count = int(groups.max(initial=0)) + 1
    affordable = np.sqrt(budget.operations_left / (STEPS * STEP_COST))
    batch_rows = int(np.clip(affordable, FEWEST_BATCH_ROWS, MOST_BATCH_ROWS))
    log_scales = np.full(count, np.log(FIRST_DISTANCE / np.sqrt(count)))
    log_noise = np.log(FIRST_NOISE * sample.weight.mean())
    least_log_noise = np.log(LEAST_NOISE * sample.weight.mean())
    random = np.random.default_rng(seed)
    adam = _Adam(count + 1)
    for number in budget.while_time_lasts(range(1, STEPS + 1)):
        monitor.advance(number / STEPS)
        batch = sample.take(random.permutation(len(sample))[:batch_rows])
        scaled = batch.with_inputs(batch.inputs * np.exp(log_scales[groups]))
        by_column, by_noise = likelihood_gradient(kernel, scaled, np.exp(log_noise))
        # A batch bears its share of the prior.
        prior = (log_scales.mean() - log_scales) / PRIOR_SD**2 * len(batch) / len(sample)
        by_scale = np.bincount(groups, by_column, count) + prior
        step = adam.step(number, np.append(by_scale, by_noise))
        log_scales += step[:-1]
        log_noise = max(log_noise + step[-1], least_log_noise)
    return np.exp(log_scales), float(np.exp(log_noise))


def likelihood_gradient(kernel: Kernel, examples: Examples, noise: float) -> tuple[Floats, float]:
    """Of the log likelihood, by the logarithm of each column's scale and by that of the noise."""
    Z = examples.inputs
    y = examples.net_target
    noises = noise / examples.weight
    K, slopes = _with_slopes(kernel, Z)
    K[np.diag_indices(len(y))] += noises
    if not y.any() or not lapack.factorise(K.T):
        return np.zeros(Z.shape[1]), 1.0
    lapack.invert_factorised(K.T)
    inverse = np.triu(K) + np.triu(K, 1).T
    c = inverse @ y
    excess = np.outer(c, c * len(y) / (c @ y))
    excess -= inverse
    slopes *= excess
    by_column = 2 * (np.einsum("ij,ij->j", Z, slopes @ Z) - slopes.sum(axis=1) @ Z**2)
    return by_column, float(noises @ excess.diagonal() / 2)


def _with_slopes(kernel: Kernel, Z: Floats) -> tuple[Floats, Floats]:
    """The kernel matrix, and minus its derivative by the squared distance."""
    K = kernel.between(Z, kernel.lift(Z))
    if kernel.name == "rbf":
        return K, K.copy()
    norms = np.sum(Z**2, axis=1)
    squared_distances = norms[:, None] + norms - 2 * Z @ Z.T
    distances = np.sqrt(squared_distances.clip(0.0) + SOFTENING)
    if kernel.name == "matern":
        distances += 1.0
    return K, K / (2 * distances)
