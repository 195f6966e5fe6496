"""Approximate scores for a whole pool, in loops that the processor runs as vectors.

The screen only rules candidates out. Those within its error of the best go on to
`rse.compiled.exact`, so its rounding never decides a split.
"""

import math
from typing import Any

import numpy as np

from rse.compiled.candidates import sum_others
from rse.compiled.jit import loose
from rse.compiled.memory import LANES, Levels, Pool
from rse.criterion import SATURATED
from rse.splits import TIE

#: Bounds the relative error of `exp` and the absolute error of `log`.
EPSILON = 2e-11
#: Nearer than this to r = 1, or to (1 - r) s = 0, the screen uses the limit.
NEAR = 1e-6
#: Stands for ln 0, and for the score of a split that a setting does not allow.
HUGE = 1e305

_LN2 = math.log(2)
_ROUND = 1.5 * 2**52  # adding it rounds a float to the integer in its low bits
_EXP = tuple(_LN2**n / math.factorial(n) for n in range(9, -1, -1))
_LOG = tuple(2 / n for n in range(11, 0, -2))
_SQRT_HALF = int(np.float64(0.5**0.5).view(np.int64))


def margins(r: Any, b: Any, lam: Any, mu: Any, span: float) -> tuple[np.ndarray, np.ndarray]:
    """How far above the best screened score the true winner can be: relative and absolute.

    `span` is ln(total weight / least weight), which bounds |ln p| and every Rényi entropy.
    """
    off = np.abs(r - 1)
    renyi_error = np.where(
        off < NEAR, 4 * EPSILON + off * span**2, EPSILON * (2 * r + 2) / np.maximum(off, NEAR)
    )
    linear = np.abs(b) < NEAR
    relative = 8 * (np.abs(b) * renyi_error + EPSILON + TIE)
    # The constant 1 / b matters where it is in the true score, or a penalty offsets the rest.
    constant = (-b <= SATURATED) | (lam > 0) | (mu > 0)
    absolute = np.where(
        linear,
        8 * (renyi_error + np.abs(b) * span**2),
        constant * relative / np.maximum(np.abs(b), NEAR) + 1e-290,
    )
    # Past these the screen's powers leave the range of floats, and it rules nothing out.
    in_range = (r * span < 600) & (r > 1e-100) & (b * span < 680)
    return relative, np.where(in_range, absolute * (1 + mu), HUGE / 4)


@loose
def exp(x: float) -> float:
    """Taylor's series for the fraction of x / ln 2, with the integer put in the exponent."""
    x = min(max(x, -690.0), 690.0) * (1 / _LN2)
    rounded = x + _ROUND
    f, series = x - (rounded - _ROUND), 0.0
    for coefficient in _EXP:
        series = series * f + coefficient
    power = (np.float64(rounded).view(np.int64) & 0xFFF) << 52
    return np.int64(np.float64(series).view(np.int64) + power).view(np.float64)


@loose
def log(x: float) -> float:
    """The exponent, plus the series of 2 atanh for a mantissa between √½ and √2."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _LOG:
        series = series * (z * z) + coefficient
    return np.float64(np.int32(exponent)) * _LN2 + z * series


@loose
def padded(n: int) -> int:
    return (n + LANES - 1) // LANES * LANES


@loose
def take_logs(counts: np.ndarray, per_weight: float, out: np.ndarray, n: int) -> None:
    for i in range(n):
        out[i] = log(counts[i] * per_weight) if counts[i] > 0 else -HUGE / 1e5


@loose
def add_powers(
    counts: np.ndarray, logs: np.ndarray, per_weight: float, r: float, out: np.ndarray, n: int
) -> None:
    """Add pʳ, or p ln p at r = 1, where p is a share of the whole node."""
    if abs(r - 1) < NEAR:
        for i in range(n):
            out[i] += counts[i] * per_weight * logs[i]
    elif r == 2:
        for i in range(n):
            out[i] += (counts[i] * per_weight) ** 2
    else:
        for i in range(n):
            out[i] += exp(r * logs[i])


@loose
def to_renyi(
    sums: np.ndarray, total: np.ndarray, log_total: np.ndarray, per_weight: float, r: float, n: int
) -> None:
    """Turn the sums of `add_powers` into Rényi's entropy of each subset (Eq. 6)."""
    if abs(r - 1) < NEAR:
        for i in range(n):
            sums[i] = log_total[i] - sums[i] / max(total[i] * per_weight, 1e-300)
    else:
        factor = 1 / (1 - r)
        for i in range(n):
            sums[i] = (log(sums[i]) - r * log_total[i]) * factor


@loose
def to_terms(
    renyi: np.ndarray, total: np.ndarray, factor: float, b: float, one: float, out: Any, n: int
) -> None:
    """Each subset's weight times its RS-entropy (Eq. 10); `one` = 0 drops the constant."""
    if abs(b) < NEAR:
        for i in range(n):
            out[i] = total[i] * factor * renyi[i]
    else:
        factor /= b
        for i in range(n):
            out[i] = total[i] * factor * (exp(b * renyi[i]) - one)


@loose
def clear(values: np.ndarray, n: int) -> None:
    for i in range(n):
        values[i] = 0.0


@loose
def prepare(pool: Pool, state: Any) -> None:
    """What every setting shares: the children's sizes, and the logarithms."""
    n, per_weight = padded(2 * state.n_candidates), 1 / state.total
    clear(pool.share, n)
    for k in range(state.n_classes):
        counts = pool.counts[k]
        for i in range(2 * state.n_candidates, n):
            counts[i] = state.total
        for i in range(n):
            pool.share[i] += counts[i]
        take_logs(counts, per_weight, pool.logs[k], n)
    take_logs(pool.share, per_weight, pool.log_share, n)


@loose
def screen_renyi(pool: Pool, r: float, state: Any) -> None:
    n, per_weight = padded(2 * state.n_candidates), 1 / state.total
    clear(pool.renyi, n)
    for k in range(state.n_classes):
        add_powers(pool.counts[k], pool.logs[k], per_weight, r, pool.renyi, n)
    to_renyi(pool.renyi, pool.share, pool.log_share, per_weight, r, n)


@loose
def screen_impurity(pool: Pool, b: float, state: Any) -> None:
    n = padded(2 * state.n_candidates)
    to_terms(pool.renyi, pool.share, 1 / state.total, b, 0.0, pool.term, n)


@loose
def prepare_levels(levels: Levels, state: Any) -> None:
    n = padded(state.n_slots * state.n_classes)
    take_logs(levels.counts, 1 / state.total, levels.logs, n)
    take_logs(levels.others, 1 / state.total, levels.log_others, n)


@loose
def screen_levels(pool: Pool, levels: Levels, r: float, b: float, state: Any) -> None:
    """Eq. 14 for the right child of each categorical split. The left has one level, so 0."""
    width, per_weight = state.n_classes, 1 / state.total
    n = padded(state.n_slots * width)
    clear(levels.term, n)
    add_powers(levels.counts, levels.logs, per_weight, r, levels.term, n)
    sum_others(levels.term, levels.renyi, levels.feature, 0, state.n_slots, width)
    to_renyi(levels.renyi, levels.others, levels.log_others, per_weight, r, n)
    to_terms(levels.renyi, levels.others, per_weight, b, 1.0, levels.term, n)
    for c in range(state.n_candidates):
        slot, total = pool.splits[c].slot, 0.0
        if slot >= 0:
            for k in range(width):
                total += levels.term[np.uint64(slot * width + k)]
        pool.level_penalty[c] = total


@loose
def shortlist(pool: Pool, setting: Any, state: Any) -> int:
    """List the candidates that may be a setting's best, and return their number."""
    n, lam, min_leaf = state.n_candidates, setting.lam, float(setting.min_leaf)
    mu = setting.mu if state.n_slots else 0.0
    score, best = pool.score, HUGE
    for c in range(n):
        value = pool.term[2 * c] + pool.term[2 * c + 1]
        value += lam * pool.variance[c] + mu * pool.level_penalty[c]
        score[c] = value if pool.rows[c] >= min_leaf else HUGE
        best = min(best, score[c])
    if best == HUGE:
        return 0
    limit, kept = best + setting.relative * abs(best) + setting.absolute, 0
    for c in range(n):
        if score[c] <= limit:
            pool.shortlist[np.uint64(kept)] = c
            kept += 1
    return kept
