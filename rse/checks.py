"""Refuse the settings at which the criterion is not defined, or cannot be computed in floats."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rse.encoding import Sample

#: Above this (1 - r) s, the entropy can overflow.
MAX_GROWTH = 50.0
#: With k classes, (Σ pʳ)ˢ can be as small as exp(-(r - 1) s ln k). Floats end near exp(-708).
MAX_DECAY = 700.0
#: The largest (r - 1) s in the paper. It is always allowed, since it suits over 2,000 classes.
PAPERS_DECAY = 90
#: The square of a larger number could overflow.
LARGEST = 1e100


def check_setting(r: ArrayLike, s: ArrayLike, lam: ArrayLike, mu: ArrayLike) -> None:
    """Check one setting, or arrays of them, as far as that is possible without the data."""
    for name, value in {"r": r, "s": s, "lam": lam, "mu": mu}.items():
        _check_number(name, value)
    check_range(r, s, 2)


def check_range(r: ArrayLike, s: ArrayLike, n_classes: int) -> None:
    """Refuse r and s if the entropy of this many classes could overflow or underflow."""
    lowest, highest = _ends(np.subtract(1, r) * s)
    if highest > MAX_GROWTH:
        raise ValueError(f"(1 - r) * s must be at most {MAX_GROWTH:g}, or the entropy overflows")
    n_classes = max(n_classes, 2)
    limit = max(PAPERS_DECAY, int(MAX_DECAY / math.log(n_classes)))
    if -lowest > limit:
        raise ValueError(
            f"(r - 1) * s is {-lowest:g}, but with {n_classes} classes or more it must be "
            f"at most {limit}. Beyond that the entropy underflows, and cannot tell splits apart"
        )


def _ends(array: np.ndarray) -> tuple[float, float]:
    if array.ndim == 0:  # a forest checks each of its trees, and NumPy's min is slow
        return float(array), float(array)
    return float(array.min()), float(array.max())


def _check_number(name: str, value: ArrayLike) -> None:
    array = np.asarray(value)
    low, high = _ends(array) if array.dtype.kind in "iuf" else (math.nan, math.nan)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if name == "r" and low <= 0:
        raise ValueError(f"r must be positive, not {low:g}")
    if name != "s" and low < 0:
        raise ValueError(f"{name} must not be negative, but is {low:g}")
    if max(-low, high) > LARGEST:
        raise ValueError(f"{name} must be at most 1e100 in size, or the score overflows")


def check_scale(penalty_scale: str | None, sample: Sample | None = None) -> None:
    if penalty_scale not in ("minmax", None):
        raise ValueError(f"penalty_scale must be 'minmax' or None, not {penalty_scale!r}")
    if penalty_scale is None and sample is not None and (np.abs(sample.X) > LARGEST).any():
        raise ValueError("X has values beyond 1e100, whose raw variance could overflow")
