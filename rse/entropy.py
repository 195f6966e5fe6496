"""The entropy family of Section 2, in nats.

Every function takes counts, or any non-negative weights, along the last axis.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def _shares(counts: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return p and ln p in rising order of p, with ln 0 given as 0."""
    c = np.asarray(counts, dtype=float)
    if c.ndim == 0 or c.shape[-1] == 0 or not (np.isfinite(c) & (c >= 0)).all():
        raise ValueError("counts must be one or more finite, non-negative numbers")
    c = np.sort(c, axis=-1)
    total = c.sum(axis=-1, keepdims=True)
    p = c / np.where(total > 0, total, 1.0)
    log_p = np.log(np.where(p > 0, p, 1.0))
    # A share near 1 has lost the digits that matter; the other shares still hold them.
    log_p[..., -1] = np.log1p(-p[..., :-1].sum(axis=-1))
    return p, log_p


def shannon(counts: ArrayLike) -> np.ndarray:
    """Shannon's entropy of `counts`, -Σ p ln p (Eq. 1).

    Examples
    --------
    >>> import rse
    >>> print(rse.shannon([3, 1]).round(4))
    0.5623
    """
    p, log_p = _shares(counts)
    return 0.0 - (p * log_p).sum(axis=-1)


def renyi(counts: ArrayLike, r: float) -> np.ndarray:
    """Rényi's entropy of `counts`, ln(Σ pʳ) / (1 - r) (Eq. 6).

    Examples
    --------
    >>> import rse
    >>> print(rse.renyi([3, 1], r=2).round(4))
    0.47
    """
    if not 0 < r < np.inf:
        raise ValueError(f"r must be positive and finite, not {r}")
    if r == 1:
        return shannon(counts)
    p, log_p = _shares(counts)
    # Taking the largest share out of the sum leaves terms of one sign, so nothing
    # cancels near r = 1 and nothing underflows at large r.
    log_top = log_p[..., -1:]
    excess = p * np.expm1((r - 1) * np.where(p > 0, log_p - log_top, 0.0))
    return np.log1p(excess.sum(axis=-1)) / (1 - r) - log_top[..., 0] + 0.0


def rs_entropy(counts: ArrayLike, r: float, s: float) -> np.ndarray:
    """The unified RS-entropy of `counts`, ((Σ pʳ)ˢ - 1) / ((1 - r) s) (Eqs. 10 and 13).

    It is Rényi's entropy at s = 0, and Shannon's at r = 1 for every s.
    An empty set of counts has entropy 0.

    Examples
    --------
    >>> import rse
    >>> print(rse.rs_entropy([[3, 1], [4, 0]], r=2.2, s=2.4).round(4))
    [0.2539 0.    ]
    """
    if not np.isfinite(s):
        raise ValueError(f"s must be finite, not {s}")
    h = renyi(counts, r)
    b = (1 - r) * s
    return h if abs(b) < 1e-100 else np.expm1(b * h) / b


def tsallis(counts: ArrayLike, r: float) -> np.ndarray:
    """Tsallis's entropy of `counts`, (Σ pʳ - 1) / (1 - r) (Eqs. 7 and 11).

    Examples
    --------
    >>> import rse
    >>> print(rse.tsallis([3, 1], r=3).round(5))
    0.28125
    """
    return rs_entropy(counts, r, 1.0)


def gini(counts: ArrayLike) -> np.ndarray:
    """The Gini index of `counts`, 1 - Σ p² (Eq. 8).

    Examples
    --------
    >>> import rse
    >>> print(rse.gini([3, 1]).round(4))
    0.375
    """
    return rs_entropy(counts, 2.0, 1.0)


def type_r(counts: ArrayLike, r: float) -> np.ndarray:
    """The entropy of type r of `counts`, ((Σ p^(1/r))ʳ - 1) / (r - 1) (Eqs. 9 and 12).

    Examples
    --------
    >>> import rse
    >>> print(rse.type_r([3, 1], r=2).round(4))
    0.866
    """
    if not 0 < r < np.inf:
        raise ValueError(f"r must be positive and finite, not {r}")
    return rs_entropy(counts, 1 / r, r)
