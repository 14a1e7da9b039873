"""An exponential that compiles to vector instructions, which a call to libm prevents."""

import numpy as np
from numba import njit

_f = np.float32
_LOG2_E = _f(1.4426950408889634)
_LOWEST_POWER = _f(-60.0)
# Taylor coefficients of 2^f, highest first. The error is below 2e-7 for |f| ≤ ½.
_SERIES = tuple(_f(np.log(2) ** k / np.prod(np.arange(1, k + 1))) for k in range(6, -1, -1))


@njit(inline="always", fastmath=True)
def decay(x: np.float32) -> np.float32:
    """exp(−x) in single precision, for x ≥ 0. It levels off at 2⁻⁶⁰, clear of denormals."""
    power = max(-x * _LOG2_E, _LOWEST_POWER)
    whole = np.floor(power + _f(0.5))
    fraction = power - whole
    series = _f(0.0)
    for coefficient in _SERIES:
        series = series * fraction + coefficient
    return _f(series * np.int32((np.int32(whole) + 127) << 23).view(np.float32))
