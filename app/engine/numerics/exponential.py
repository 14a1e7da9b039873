"""An exponential that compiles to vector instructions, which a call to libm prevents."""

import math

import numpy as np
from numba import njit

_LOG2_E = np.float32(math.log2(math.e))
# Results level off at 2 to this power, clear of denormals, which are slow to compute with.
_LOWEST_POWER = np.float32(-60.0)
# Taylor coefficients of 2^f, highest first. At this degree the error is below 2e-7 for |f| ≤ ½.
_DEGREE = 6
_SERIES = tuple(np.float32(math.log(2) ** k / math.factorial(k)) for k in range(_DEGREE, -1, -1))
# The layout of a single-precision number.
_EXPONENT_BIAS = 127
_MANTISSA_BITS = 23


@njit(inline="always", fastmath=True)
def decay(x: np.float32) -> np.float32:
    """exp(−x) in single precision, for x ≥ 0, as 2^whole · 2^fraction."""
    power = max(-x * _LOG2_E, _LOWEST_POWER)
    whole = np.floor(power + np.float32(0.5))
    fraction = power - whole
    two_to_fraction = np.float32(0.0)
    for coefficient in _SERIES:
        two_to_fraction = two_to_fraction * fraction + coefficient
    # A whole power of two is written straight into the exponent's bits.
    bits = np.int32((np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS)
    two_to_whole = bits.view(np.float32)
    return np.float32(two_to_fraction * two_to_whole)
