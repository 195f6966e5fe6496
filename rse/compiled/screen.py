"""The screen: approximate scores for the whole pool of candidates, in vectorised (SIMD) loops.

The screen only rules candidates out. Those within its error of the best go on to
`rse.compiled.exact`, so its rounding never decides a split. With b = (1 - r) s, each child goes

    from its class counts c,  to Σ cʳ,  to Rényi's entropy H,  to its "term", weight × exp(b H).

The sum of a candidate's two terms, over b times the node's weight, is Eq. 30 but for a constant.
`rse.compiled` explains the other words.
"""

import numpy as np
from numpy import uint64

from rse.compiled.buffers import LANES, Levels, Pool, Scores
from rse.compiled.candidates import sum_others
from rse.compiled.fast_math import EPSILON, exp, log
from rse.compiled.jit import fastmath_inlined, fastmath_kernel, inlined_early, kernel
from rse.compiled.records import Setting, State
from rse.criterion import SATURATED
from rse.splits import TIE

#: Within this distance of r = 1, or of b = 0, the screen uses the formula's limit at that point.
NEAR = 1e-6
#: Stands for the score of a split that a setting does not allow, since fastmath has no infinity.
HUGE = 1e305
#: How many settings in a row may derive their terms from the one before. Each adds some error.
MAX_STEPS = 50
_LOG_ZERO = -1e200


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
    r, b = settings["r"], settings["b"]
    lam, mu = settings["lam"], settings["mu"]
    from_one = np.abs(r - 1)
    renyi_error = np.where(
        from_one < NEAR,
        4 * EPSILON + from_one * span**2,
        EPSILON * (2 * r + 2) / np.maximum(from_one, NEAR),
    )
    relative = 8 * (np.abs(b) * renyi_error + EPSILON * (1 + MAX_STEPS) + TIE)
    # The screen leaves out the entropy's constant, -1 / b. The margin must allow for its size
    # where the exact score includes it, or where a penalty can cancel the rest of the score.
    has_constant = (-b <= SATURATED) | (lam > 0) | (mu > 0)
    absolute = np.where(
        np.abs(b) < NEAR,
        8 * (renyi_error + np.abs(b) * span**2),
        np.where(has_constant, relative, 0) / np.maximum(np.abs(b), NEAR) + 1e-290,
    )
    # Beyond these bounds the powers leave the range of floats, so a huge margin keeps everything.
    in_range = (r * span < 600) & (r > 1e-100) & (b * span < 680)
    return relative, np.where(in_range, absolute * (1 + mu), HUGE / 4)


@inlined_early
def padded(n: int) -> int:
    """Round up to a whole number of vectors."""
    return (n + LANES - 1) // LANES * LANES


@fastmath_kernel
def take_logs(counts: np.ndarray, out: np.ndarray, n: int) -> None:
    for i in range(n):
        out[i] = log(counts[i]) if counts[i] > 0 else _LOG_ZERO


@fastmath_kernel
def add_powers(
    counts: np.ndarray,
    logs: np.ndarray,
    table: np.ndarray,
    r: float,
    overwrite: bool,
    out: np.ndarray,
) -> None:
    """Add cʳ, or c ln c at r = 1, to `out`. If the `table` of those is empty, `logs` are used."""
    if r == 2:
        for i in range(len(out)):
            out[i] = (0.0 if overwrite else out[i]) + counts[i] * counts[i]
    elif len(table):
        for i in range(len(out)):
            out[i] = (0.0 if overwrite else out[i]) + table[np.uint32(np.int32(counts[i]))]
    else:
        for i in range(len(out)):
            power = counts[i] * logs[i] if abs(r - 1) < NEAR else exp(r, logs[i])
            out[i] = (0.0 if overwrite else out[i]) + power


@kernel
def look_up_powers(
    whole: np.ndarray, n_classes: int, table: np.ndarray, out: np.ndarray, n_children: int
) -> None:
    """Look up Σ cʳ for each child, with scalar reads, which are faster than a vector gather.

    Reading memory is the slow part. So the first two classes are done in one pass, and a right
    child's count is the node's less its sibling's.
    """
    first, second = whole[0], whole[1]
    first_total = uint64(first[0] + first[1])
    second_total = uint64(second[0] + second[1])
    for block in range(n_children // 4):
        for offset in (0, 2):
            left, right = uint64(4 * block + offset), uint64(4 * block + offset + 1)
            a, b = first[left], second[left]
            out[left] = table[a] + table[b]
            out[right] = table[first_total - a] + table[second_total - b]
    for k in range(2, n_classes):
        counts = whole[k]
        total = uint64(counts[0] + counts[1])
        for block in range(n_children // 4):
            for offset in (0, 2):
                left, right = uint64(4 * block + offset), uint64(4 * block + offset + 1)
                count = counts[left]
                out[left] += table[count]
                out[right] += table[total - count]


@fastmath_kernel
def to_renyi(
    sums: np.ndarray, weight: np.ndarray, log_weight: np.ndarray, r: float, n: int
) -> None:
    """Turn the sums of `add_powers` into Rényi's entropy of each subset (Eq. 6), in place."""
    if abs(r - 1) < NEAR:
        for i in range(n):
            sums[i] = log_weight[i] - sums[i] / max(weight[i], 1e-300)
    else:
        factor = 1 / (1 - r)
        for i in range(n):
            sums[i] = (log(sums[i]) - r * log_weight[i]) * factor


@fastmath_kernel
def to_terms(renyi: np.ndarray, weight: np.ndarray, b: float, out: np.ndarray, n: int) -> None:
    """Each subset's term: its weight times (Σ pʳ)ˢ, or times its entropy where b = 0 (Eq. 13)."""
    if abs(b) < NEAR:
        for i in range(n):
            out[i] = weight[i] * renyi[i]
    else:
        for i in range(n):
            out[i] = weight[i] * exp(b, renyi[i])


@fastmath_kernel
def to_steps(renyi: np.ndarray, step: float, out: np.ndarray, n: int) -> None:
    """The factor by which each subset's term grows when b grows by `step`."""
    for i in range(n):
        out[i] = exp(step, renyi[i])


@fastmath_kernel
def add_counts(
    counts: np.ndarray, overwrite: bool, whole: np.ndarray, weight: np.ndarray, n: int
) -> None:
    """Add one class's counts to the children's `weight`, and copy them as integers to `whole`."""
    for i in range(n):
        whole[i] = np.int32(min(counts[i], 2.0**30))
        weight[i] = (0.0 if overwrite else weight[i]) + counts[i]


@inlined_early
def prepare(pool: Pool, scores: Scores, needs_logs: bool, state: State) -> None:
    """Pad the pool, and compute what every setting needs: the children's weights, and the logs."""
    n_children = padded(2 * state.n_candidates)
    for c in range(state.n_candidates):
        scores.keep[c] = 0
    for c in range(state.n_candidates, n_children // 2):
        pool.n_rows[c] = 0.0
        for k in range(state.n_classes):
            pool.counts[k, 2 * c] = pool.counts[k, 0]
            pool.counts[k, 2 * c + 1] = pool.counts[k, 1]
    for k in range(state.n_classes):
        add_counts(pool.counts[k], k == 0, scores.whole[k], scores.weight, n_children)
        if needs_logs:
            take_logs(pool.counts[k], scores.logs[k], n_children)
    take_logs(scores.weight, scores.log_weight, n_children)
    if state.min_weight:
        for c in range(state.n_candidates):
            if min(scores.weight[2 * c], scores.weight[2 * c + 1]) < state.min_weight:
                pool.n_rows[c] = 0.0


@inlined_early
def fill_renyi(pool: Pool, scores: Scores, table: np.ndarray, r: float, state: State) -> None:
    """Rényi's entropy of each child in the pool."""
    n_children = padded(2 * state.n_candidates)
    if len(table) and r != 2:
        look_up_powers(scores.whole, state.n_classes, table, scores.renyi, n_children)
    else:
        for k in range(state.n_classes):
            add_powers(pool.counts[k], scores.logs[k], table, r, k == 0, scores.renyi[:n_children])
    to_renyi(scores.renyi, scores.weight, scores.log_weight, r, n_children)


@inlined_early
def prepare_levels(levels: Levels, needs_logs: bool, state: State) -> None:
    n = padded(state.n_slots * state.n_classes)
    if needs_logs:
        take_logs(levels.counts, levels.logs, n)
    take_logs(levels.others, levels.log_others, n)


@inlined_early
def fill_level_terms(levels: Levels, table: np.ndarray, r: float, b: float, state: State) -> None:
    """For each slot and class, the term of that class's counts at the column's other levels."""
    n = state.n_slots * state.n_classes
    add_powers(levels.counts, levels.logs, table, r, True, levels.term[:n])
    sum_others(levels.term, levels.renyi, levels.feature, 0, state.n_slots, state.n_classes)
    to_renyi(levels.renyi, levels.others, levels.log_others, r, padded(n))
    to_terms(levels.renyi, levels.others, b, levels.term, padded(n))


@inlined_early
def fill_level_penalties(
    pool: Pool, levels: Levels, b: float, out: np.ndarray, state: State
) -> None:
    """Eq. 14 for the right child of each categorical split. The left has one level, and gives 0."""
    n_classes = state.n_classes
    pure_term = 0.0 if abs(b) < NEAR else 1.0  # the term of a unit of weight with no entropy
    factor = 1 / state.weight if abs(b) < NEAR else 1 / state.weight / b
    for c in range(state.n_candidates):
        slot = pool.splits[c].slot
        total = 0.0
        if slot >= 0:
            for i in range(uint64(slot * n_classes), uint64((slot + 1) * n_classes)):
                total += levels.term[i] - pure_term * levels.others[i]
        out[c] = total * factor


@fastmath_inlined
def fill_penalties(
    pool: Pool, scores: Scores, lam: float, mu: float, min_leaf: int, n: int
) -> None:
    """Each candidate's second term, or HUGE if one of its children is too small."""
    for c in range(n):
        penalty = lam * pool.variance[c] + mu * scores.level_penalty[c]
        scores.penalty[c] = penalty if pool.n_rows[c] >= min_leaf else HUGE


@inlined_early
def sortable(bits: int) -> int:
    """Map a float's bits to an integer that sorts alike, or back. Only integer min vectorises."""
    return bits ^ ((bits >> 63) & (2**63 - 1))


@inlined_early
def rough_score(scores: Scores, c: int, factor: float) -> float:
    """A candidate's two-term criterion (Eqs. 30-32), less the entropy's constant."""
    return (scores.term[2 * c] + scores.term[2 * c + 1]) * factor + scores.penalty[c]


@fastmath_inlined
def make_shortlist(scores: Scores, setting: Setting, guess: int, state: State) -> int:
    """List the candidates that may be a setting's best, and return their number.

    `guess` is the previous setting's choice. Usually no other comes near it, and one pass suffices.
    """
    n = padded(2 * state.n_candidates) // 2
    factor = 1 / (state.weight * (setting.b if abs(setting.b) >= NEAR else 1.0))
    best = rough_score(scores, guess, factor)
    limit = best + setting.relative_error * abs(best) + setting.absolute_error
    lowest = sortable(np.float64(HUGE).view(np.int64))
    n_near = 0
    for c in range(n):
        score = rough_score(scores, c, factor)
        scores.score[c] = score
        lowest = min(lowest, sortable(np.float64(score).view(np.int64)))
        n_near += score <= limit
    if n_near == 1 and best <= HUGE / 2:
        scores.shortlist[0] = guess
        return 1

    best = np.int64(sortable(lowest)).view(np.float64)
    if best > HUGE / 2:
        return 0
    limit = best + setting.relative_error * abs(best) + setting.absolute_error
    # A vector loop narrows the range for the loop that lists them, which cannot be one.
    first, last = n, 0
    for c in range(n):
        first = min(first, c if scores.score[c] <= limit else n)
        last = max(last, c if scores.score[c] <= limit else 0)
    n_listed = 0
    for c in range(first, last + 1):
        scores.shortlist[uint64(n_listed)] = c  # the next overwrites it, unless it is counted
        n_listed += scores.score[uint64(c)] <= limit
    return n_listed
