"""An exp and a log for the screen, good to `EPSILON`.

A loop that calls the C library's cannot use SIMD instructions. These are plain arithmetic, which
can, and that doubles the speed of a sweep. Both work on the bits of a float, 2ⁿ × 1.fraction:

    | sign: 1 bit | n + 1023: 11 bits | fraction: 52 bits |
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from rse.compiled.jit import fastmath_inlined

#: Bounds the relative error of `exp` and the absolute error of `log`.
EPSILON = 2e-11


def _polynomial(function: Callable, degree: int, low: float, high: float) -> tuple[float, ...]:
    """The coefficients of Chebyshev's interpolant, from the highest power down."""
    interpolant = Chebyshev.interpolate(function, degree, (low, high))
    return tuple(interpolant.convert(kind=Polynomial))[::-1]


_LN2 = math.log(2)
_ROUND = 1.5 * 2**52  # adding it rounds a float to an integer, which is then in its low bits
_EXP = _polynomial(np.exp2, 8, -0.5, 0.5)
_LOG = _polynomial(lambda zz: 2 * np.arctanh(zz**0.5) / zz**0.5, 4, 0, (3 - 8**0.5) ** 2)
_SQRT_HALF = int(np.float64(0.5**0.5).view(np.int64))


@fastmath_inlined
def exp(factor: float, x: float) -> float:
    """exp(factor × x), as 2ⁿ⁺ᶠ. A polynomial gives 2ᶠ, and the integer n joins its exponent."""
    x = min(max(factor * (1 / _LN2) * x, -996.0), 996.0)
    rounded = x + _ROUND
    f = x - (rounded - _ROUND)
    series = 0.0
    for coefficient in _EXP:
        series = series * f + coefficient
    exponent = np.float64(rounded).view(np.int64) << 52
    return np.int64(np.float64(series).view(np.int64) + exponent).view(np.float64)


@fastmath_inlined
def log(x: float) -> float:
    """ln x, as n ln 2 + ln m, where x = 2ⁿ m and √½ ≤ m < √2. A polynomial gives ln m."""
    bits = np.float64(x).view(np.int64)
    n = (bits - _SQRT_HALF) >> 52
    m = np.int64(bits - (n << 52)).view(np.float64)
    z = (m - 1) / (m + 1)  # so that ln m = 2 artanh z
    series = 0.0
    for coefficient in _LOG:
        series = series * (z * z) + coefficient
    return np.float64(np.int32(n)) * _LN2 + z * series
