"""Learns a kernel's scale for each feature, by the marginal likelihood of a Gaussian process.

The model is y ~ N(0, v·(K + noise·I)), with v at its best value. Gradients are those of
Rasmussen and Williams (2006), section 5.4.1, and each step of Adam takes a new batch of rows.
"""

import numpy as np

from app.engine.auto.clock import Clock
from app.engine.auto.member import Seen
from app.engine.base import Floats, Integers
from app.engine.families.kernel.functions import SOFTENING, Kernel
from app.engine.numerics import lapack

STEPS = 60
_RATE = 0.25
_FIRST_NOISE = 0.05
_LEAST_NOISE = 1e-6
# The prior draws the logarithms of the scales to their mean, with this standard deviation.
_PRIOR_SD = 1.5
# A step on b rows takes about b² times this many seconds.
_STEP_SECONDS = 7e-8


def learn_scales(
    kernel: Kernel, seen: Seen, groups: Integers, clock: Clock
) -> tuple[Floats, float]:
    """A scale for each group of columns, and the ratio of noise to signal."""
    count = int(groups.max(initial=0)) + 1
    batch = int(np.clip(np.sqrt(clock.left / STEPS / _STEP_SECONDS), 100, 1_000))
    Z, y = seen.take(slice(batch * 10))
    logs = np.log([*[0.5 / np.sqrt(count)] * count, _FIRST_NOISE])
    rng = np.random.default_rng(seen.data.seed)
    first = 0 * logs
    second = 0 * logs
    for step in clock.while_time_lasts(range(1, STEPS + 1)):
        rows = rng.permutation(len(y))[:batch]
        scaled = Z[rows] * np.exp(logs[groups])
        by_column, by_noise = likelihood_gradient(kernel, scaled, y[rows], np.exp(logs[-1]))
        prior = (logs[:-1].mean() - logs[:-1]) / _PRIOR_SD**2 * len(rows) / len(y)
        slope = np.append(np.bincount(groups, by_column, count) + prior, by_noise)
        first = 0.7 * first + 0.3 * slope
        second = 0.9 * second + 0.1 * slope**2
        direction = first / (1 - 0.7**step) / np.sqrt(second / (1 - 0.9**step) + 1e-2)
        logs += _RATE * min(1.0, 2.05 - 2 * step / STEPS) * direction
        logs[-1] = max(logs[-1], np.log(_LEAST_NOISE))
    return np.exp(logs[:-1]), float(np.exp(logs[-1]))


def likelihood_gradient(kernel: Kernel, Z: Floats, y: Floats, noise: float) -> tuple[Floats, float]:
    """Of the log likelihood, by the logarithm of each column's scale and by that of the noise."""
    K, slopes = _with_slopes(kernel, Z)
    K[np.diag_indices(len(y))] += noise
    if not y.any() or not lapack.factorise(K.T):
        return np.zeros(Z.shape[1]), 1.0
    lapack.invert_factorised(K.T)
    inverse = np.triu(K) + np.triu(K, 1).T
    c = inverse @ y
    excess = np.outer(c, c * len(y) / (c @ y))
    excess -= inverse
    slopes *= excess
    by_column = 2 * (np.einsum("ij,ij->j", Z, slopes @ Z) - slopes.sum(axis=1) @ Z**2)
    return by_column, float(noise * np.trace(excess) / 2)


def _with_slopes(kernel: Kernel, Z: Floats) -> tuple[Floats, Floats]:
    """The kernel matrix, and minus its derivative by the squared distance."""
    lifted = kernel.lift(Z)
    K = kernel.between(Z, lifted)
    if kernel.name == "rbf":
        return K, K.copy()
    squares = np.sum(Z**2, axis=1)
    distances = np.sqrt((squares[:, None] + squares - 2 * Z @ Z.T).clip(0.0) + SOFTENING)
    if kernel.name == "matern":
        distances += 1.0
    return K, K / (2 * distances)
