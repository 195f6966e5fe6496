"""The screen: approximate scores for the whole pool of candidates, in vectorised (SIMD) loops.

The screen only rules candidates out. Those within its error of the best go on to
`rse.compiled.exact`, so its rounding never decides a split. Here c is a class count, b is
(1 - r) s, and a child's "term" is what `to_terms` gives. `rse.compiled` explains the other words.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from rse.compiled.candidates import sum_others
from rse.compiled.jit import inlined, kernel, loose, vector
from rse.compiled.memory import LANES, Levels, Pool
from rse.compiled.records import Setting, State
from rse.criterion import SATURATED
from rse.splits import TIE

#: Bounds the relative error of `exp` and the absolute error of `log`.
EPSILON = 2e-11
#: Within this distance of r = 1, or of b = 0, the screen uses the formula's limit at that point.
NEAR = 1e-6
#: Stands for the score of a split that a setting does not allow.
HUGE = 1e305
#: How many settings in a row may derive their terms from the one before. Each adds some error.
MAX_STEPS = 50


def _polynomial(function: Callable, degree: int, low: float, high: float) -> tuple[float, ...]:
    """The coefficients of Chebyshev's interpolant, from the highest power down."""
    interpolant = Chebyshev.interpolate(function, degree, (low, high))
    return tuple(interpolant.convert(kind=Polynomial))[::-1]


_LN2 = math.log(2)
_LOG_ZERO = -1e200
_ROUND = 1.5 * 2**52  # adding it rounds a float to the integer in its low bits
_EXP = _polynomial(np.exp2, 8, -0.5, 0.5)
_LOG = _polynomial(lambda zz: 2 * np.arctanh(zz**0.5) / zz**0.5, 4, 0, (3 - 8**0.5) ** 2)
_SQRT_HALF = int(np.float64(0.5**0.5).view(np.int64))


def power_table(r: np.ndarray, most: int) -> np.ndarray:
    """cʳ, or c ln c at r = 1, for each r and each count c up to `most`."""
    counts = np.arange(most + 1.0)
    logs = np.log(np.maximum(counts, 1))
    table = np.outer(r, logs)
    np.exp(np.minimum(table, 690, out=table), out=table)
    table[np.abs(r - 1) < NEAR] = counts * logs
    table[:, 0] = 0
    return table


def margins(settings: np.ndarray, span: float) -> tuple[np.ndarray, np.ndarray]:
    """Relative and absolute bounds on how far above the screen's best the true winner can score.

    `span` is ln(total weight / least weight), which bounds |ln p| and every Rényi entropy.
    """
    r, b, lam, mu = (settings[name] for name in ("r", "b", "lam", "mu"))
    off = np.abs(r - 1)
    renyi_error = np.where(
        off < NEAR, 4 * EPSILON + off * span**2, EPSILON * (2 * r + 2) / np.maximum(off, NEAR)
    )
    linear = np.abs(b) < NEAR
    relative = 8 * (np.abs(b) * renyi_error + EPSILON * (1 + MAX_STEPS) + TIE)
    # The screen leaves out the entropy's constant, -1 / b. The margin must allow for its size
    # where the exact score includes it, or where a penalty can cancel the rest of the score.
    constant = (-b <= SATURATED) | (lam > 0) | (mu > 0)
    absolute = np.where(
        linear,
        8 * (renyi_error + np.abs(b) * span**2),
        constant * relative / np.maximum(np.abs(b), NEAR) + 1e-290,
    )
    # Beyond these bounds the powers leave the range of floats, so a huge margin keeps everything.
    in_range = (r * span < 600) & (r > 1e-100) & (b * span < 680)
    return relative, np.where(in_range, absolute * (1 + mu), HUGE / 4)


@loose
def exp(factor: float, x: float) -> float:
    """exp(factor × x), as 2ⁿ⁺ᶠ. A polynomial gives 2ᶠ, and the integer n joins its exponent."""
    x = min(max(factor * (1 / _LN2) * x, -996.0), 996.0)
    rounded = x + _ROUND
    f, series = x - (rounded - _ROUND), 0.0
    for coefficient in _EXP:
        series = series * f + coefficient
    power = np.float64(rounded).view(np.int64) << 52
    return np.int64(np.float64(series).view(np.int64) + power).view(np.float64)


@loose
def log(x: float) -> float:
    """ln x, as n ln 2 + ln m, where x = 2ⁿ m and √½ ≤ m < √2. A polynomial gives ln m."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    z, series = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _LOG:
        series = series * (z * z) + coefficient
    return np.float64(np.int32(exponent)) * _LN2 + z * series


@inlined
def padded(n: int) -> int:
    return (n + LANES - 1) // LANES * LANES


@vector
def take_logs(counts: np.ndarray, out: np.ndarray, n: int) -> None:
    for i in range(n):
        out[i] = log(counts[i]) if counts[i] > 0 else _LOG_ZERO


@vector
def add_powers(
    counts: np.ndarray,
    logs: np.ndarray,
    table: np.ndarray,
    r: float,
    keep: bool,
    out: np.ndarray,
    n: int,
) -> None:
    """Add cʳ, or c ln c at r = 1, to `out`; or, without `keep`, overwrite it."""
    if r == 2:
        for i in range(n):
            out[i] = (out[i] if keep else 0.0) + counts[i] * counts[i]
    elif len(table):
        for i in range(n):
            out[i] = (out[i] if keep else 0.0) + table[np.uint32(np.int32(counts[i]))]
    else:
        for i in range(n):
            power = counts[i] * logs[i] if abs(r - 1) < NEAR else exp(r, logs[i])
            out[i] = (out[i] if keep else 0.0) + power


@kernel
def look_up_powers(
    whole: np.ndarray, n_classes: int, table: np.ndarray, out: np.ndarray, n: int
) -> None:
    """Look up Σ cʳ for each child, four at a time, which is faster than a vector gather.

    Reading memory is the slow part, so a right child's count is worked out from its sibling's.
    """
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    a, b = whole[0], whole[1]
    all_a, all_b = np.uint64(a[0] + a[1]), np.uint64(b[0] + b[1])
    for block in range(n // 4):
        i = np.uint64(4 * block)
        out[i], out[i + one], out[i + two], out[i + three] = (
            table[a[i]] + table[b[i]],
            table[all_a - a[i]] + table[all_b - b[i]],
            table[a[i + two]] + table[b[i + two]],
            table[all_a - a[i + two]] + table[all_b - b[i + two]],
        )
    for k in range(2, n_classes):
        a = whole[k]
        all_a = np.uint64(a[0] + a[1])
        for block in range(n // 4):
            i = np.uint64(4 * block)
            first, second = a[i], a[i + two]
            out[i] += table[first]
            out[i + one] += table[all_a - first]
            out[i + two] += table[second]
            out[i + three] += table[all_a - second]


@vector
def to_renyi(sums: np.ndarray, total: np.ndarray, log_total: np.ndarray, r: float, n: int) -> None:
    """Turn the sums of `add_powers` into Rényi's entropy of each subset (Eq. 6)."""
    if abs(r - 1) < NEAR:
        for i in range(n):
            sums[i] = log_total[i] - sums[i] / max(total[i], 1e-300)
    else:
        factor = 1 / (1 - r)
        for i in range(n):
            sums[i] = (log(sums[i]) - r * log_total[i]) * factor


@vector
def to_terms(renyi: np.ndarray, total: np.ndarray, b: float, out: np.ndarray, n: int) -> None:
    """Each subset's term: its weight times (Σ pʳ)ˢ, or times its entropy where b = 0 (Eq. 13)."""
    if abs(b) < NEAR:
        for i in range(n):
            out[i] = total[i] * renyi[i]
    else:
        for i in range(n):
            out[i] = total[i] * exp(b, renyi[i])


@vector
def to_steps(renyi: np.ndarray, step: float, out: np.ndarray, n: int) -> None:
    for i in range(n):
        out[i] = exp(step, renyi[i])


@loose
def take_step(term: np.ndarray, step: np.ndarray, n: int) -> None:
    for i in range(n):
        term[i] *= step[i]


@vector
def add_counts(counts: np.ndarray, keep: bool, whole: np.ndarray, out: np.ndarray, n: int) -> None:
    for i in range(n):
        whole[i] = np.int32(min(counts[i], 2.0**30))
        out[i] = (out[i] if keep else 0.0) + counts[i]


@inlined
def prepare(pool: Pool, n: int, fractions: bool, state: State) -> None:
    """Compute what every setting needs: the children's weights, and the logarithms."""
    for c in range(state.n_candidates):
        pool.keep[c] = 0
    for c in range(state.n_candidates, n):  # padding gets 0 rows, so that no setting chooses it
        pool.rows[c] = 0.0
        for k in range(state.n_classes):
            pool.counts[k, 2 * c], pool.counts[k, 2 * c + 1] = pool.counts[k, 0], pool.counts[k, 1]
    for k in range(state.n_classes):
        add_counts(pool.counts[k], k > 0, pool.whole[k], pool.share, 2 * n)
        if fractions:
            take_logs(pool.counts[k], pool.logs[k], 2 * n)
    take_logs(pool.share, pool.log_share, 2 * n)
    for c in range(n if state.min_weight else 0):
        if min(pool.share[2 * c], pool.share[2 * c + 1]) < state.min_weight:
            pool.rows[c] = 0.0


@inlined
def screen_renyi(pool: Pool, n: int, table: np.ndarray, r: float, state: State) -> None:
    if len(table) and r != 2:
        look_up_powers(pool.whole, state.n_classes, table, pool.renyi, 2 * n)
    else:
        for k in range(state.n_classes):
            add_powers(pool.counts[k], pool.logs[k], table, r, k > 0, pool.renyi, 2 * n)
    to_renyi(pool.renyi, pool.share, pool.log_share, r, 2 * n)


@inlined
def prepare_levels(levels: Levels, fractions: bool, state: State) -> None:
    n = padded(state.n_slots * state.n_classes)
    take_logs(levels.counts, levels.logs, n * fractions)
    take_logs(levels.others, levels.log_others, n)


@inlined
def screen_levels(
    pool: Pool, levels: Levels, table: np.ndarray, r: float, b: float, state: State
) -> None:
    """Eq. 14 for the right child of each categorical split. The left has one level, and gives 0."""
    width, n = state.n_classes, state.n_slots * state.n_classes
    add_powers(levels.counts, levels.logs, table, r, np.bool_(False), levels.term, n)
    sum_others(levels.term, levels.renyi, levels.feature, np.int64(0), state.n_slots, width)
    to_renyi(levels.renyi, levels.others, levels.log_others, r, padded(n))
    to_terms(levels.renyi, levels.others, b, levels.term, padded(n))
    one, factor = (0.0, 1 / state.total) if abs(b) < NEAR else (1.0, 1 / state.total / b)
    for c in range(state.n_candidates):
        slot, total = pool.splits[c].slot, 0.0
        for i in range(slot * width, (slot + 1) * width if slot >= 0 else -width):
            total += levels.term[np.uint64(i)] - one * levels.others[np.uint64(i)]
        pool.level_penalty[c] = total * factor


@loose
def weigh_penalties(
    variance: np.ndarray,
    level: np.ndarray,
    rows: np.ndarray,
    lam: float,
    mu: float,
    min_leaf: int,
    out: np.ndarray,
    n: int,
) -> None:
    for c in range(n):
        penalty = lam * variance[c] + mu * level[c]
        out[c] = penalty if rows[c] >= min_leaf else HUGE


@loose
def ordered(bits: int) -> int:
    """Map a float's bits to an integer that sorts alike, or back. Only integer min vectorises."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


@loose
def shortlist(
    term: np.ndarray,
    factor: float,
    penalty: np.ndarray,
    setting: Setting,
    guess: int,
    score: np.ndarray,
    out: np.ndarray,
    n: int,
) -> int:
    """List the candidates that may be a setting's best, and return their number.

    `guess` is the previous setting's choice. Usually no other comes near it, and one pass suffices.
    """
    best = (term[2 * guess] + term[2 * guess + 1]) * factor + penalty[guess]
    limit = best + setting.relative * abs(best) + setting.absolute
    lowest, n_near = ordered(np.float64(HUGE).view(np.int64)), 0
    for c in range(n):
        score[c] = value = (term[2 * c] + term[2 * c + 1]) * factor + penalty[c]
        lowest = min(lowest, ordered(np.float64(value).view(np.int64)))
        n_near += value <= limit
    if n_near == 1 and best <= HUGE / 2:
        out[0] = guess
        return 1
    best = np.int64(ordered(lowest)).view(np.float64)
    if best > HUGE / 2:
        return 0
    limit, first, last, kept = best + setting.relative * abs(best) + setting.absolute, n, 0, 0
    for c in range(n):
        first = min(first, c if score[c] <= limit else n)
        last = max(last, c if score[c] <= limit else 0)
    for c in range(first, last + 1):
        out[np.uint64(kept)] = c
        kept += score[np.uint64(c)] <= limit
    return kept
