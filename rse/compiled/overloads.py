"""Our own criteria in a form that numba can compile, for users' functions to be or to call."""

from collections.abc import Callable

import numpy as np
from numba.extending import overload

from rse import criterion, entropy
from rse.compiled.exact import weighted_entropy
from rse.compiled.jit import kernel


@kernel
def _rs(counts: np.ndarray, r: float, s: float) -> float:
    """The RS-entropy, or NaN where `rse.entropy` would raise an error."""
    if r <= 0:
        return np.nan
    total = 0.0
    for count in counts:
        total += count
    return weighted_entropy(counts, r, (1 - r) * s, True) / total if total else 0.0


def _negative_gain_ratio(left: np.ndarray, right: np.ndarray) -> float:
    """The gain is taken as the mutual information of class and side, which needs fewest logs."""
    n_left, n_right = left.sum(), right.sum()
    n = n_left + n_right
    gain = 0.0
    for k in range(len(left)):
        a, b = left[k], right[k]
        to_left = a * np.log(a / (a + b) * (n / n_left)) if a else 0.0
        to_right = b * np.log(b / (a + b) * (n / n_right)) if b else 0.0
        gain += to_left + to_right
    if gain <= criterion.NO_GAIN * n:
        return 0.0
    return -gain / (n_left * np.log(n / n_left) + n_right * np.log(n / n_right))


#: Each function, with the form of it that numba compiles.
OVERLOADS: dict[Callable, Callable] = {
    entropy.rs_entropy: lambda counts, r, s: _rs(counts, r, s),
    entropy.shannon: lambda counts: _rs(counts, 1.0, 1.0),
    entropy.renyi: lambda counts, r: _rs(counts, r, 0.0),
    entropy.tsallis: lambda counts, r: _rs(counts, r, 1.0),
    entropy.gini: lambda counts: _rs(counts, 2.0, 1.0),
    entropy.type_r: lambda counts, r: _rs(counts, 1 / r, r),
    criterion.negative_gain_ratio: _negative_gain_ratio,
}


def _register(function: Callable, implementation: Callable) -> None:
    overload(function, strict=False)(lambda *_, **__: implementation)


for _function, _implementation in OVERLOADS.items():
    _register(_function, _implementation)
