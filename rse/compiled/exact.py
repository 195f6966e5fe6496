"""Score the screen's shortlist in full, as `rse.criterion` does. Terms: `rse.compiled`."""

import math

import numpy as np
from numpy import uint64

from rse.compiled.buffers import Levels, Pool, Scores
from rse.compiled.jit import inlined, inlined_early, kernel
from rse.compiled.records import Setting, State
from rse.criterion import SATURATED
from rse.splits import TIE


@kernel
def weighted_entropy(counts: np.ndarray, r: float, b: float, with_constant: bool) -> float:
    """The total of `counts` times their RS-entropy, by the formula of `rse.entropy`.

    b is (1 - r) s. The entropy's additive constant, -1 / b, can be left out.
    """
    largest = rest = 0.0
    for count in counts:
        rest += min(largest, count)
        largest = max(largest, count)
    if rest == 0:
        return 0.0 if with_constant else largest / b
    total = largest + rest
    excess = 0.0
    for count in counts:
        if 0 < count < largest:
            log_ratio = math.log(count / largest)
            excess += count * (log_ratio if r == 1 else math.expm1((r - 1) * log_ratio))
    excess /= total
    renyi = math.log1p(rest / largest) + (-excess if r == 1 else math.log1p(excess) / (1 - r))
    if not with_constant:
        return total * math.exp(b * renyi) / b
    return total * (renyi if abs(b) < 1e-100 else math.expm1(b * renyi) / b)


@inlined
def level_entropy(
    levels: Levels, slot: int, vector: np.ndarray, setting: Setting, state: State
) -> float:
    """Eq. 14, times the weight, for the split on a slot. The child with one level adds nothing."""
    total = 0.0
    for k in range(state.n_classes):
        n = 0
        for other in range(state.n_slots):
            if levels.feature[other] == levels.feature[slot] and other != slot:
                vector[n] = levels.counts[other * state.n_classes + k]
                n += 1
        total += weighted_entropy(vector[:n], setting.r, setting.b, True)
    return total


@inlined_early
def score(
    pool: Pool, levels: Levels, c: int, vector: np.ndarray, setting: Setting, state: State
) -> float:
    """The two-term criterion of one candidate (Eqs. 30-32)."""
    counts = vector[: state.n_classes]
    total = 0.0
    for child in range(2 * c, 2 * c + 2):
        for k in range(len(counts)):
            counts[k] = pool.counts[k, child]
        total += weighted_entropy(counts, setting.r, setting.b, -setting.b <= SATURATED)
    slot = pool.splits[c].slot
    if setting.mu > 0 and slot >= 0:
        total += setting.mu * level_entropy(levels, slot, vector, setting, state)
    return total / state.weight + setting.lam * pool.variance[c]


@inlined_early
def is_repeat(pool: Pool, early: int, late: int, setting: Setting, state: State) -> bool:
    """Whether `late` cannot beat `early`, because it has the same counts and no smaller penalty."""
    is_same = is_mirrored = True
    for k in range(state.n_classes):
        counts = pool.counts[k]
        left, right = counts[uint64(2 * early)], counts[uint64(2 * early + 1)]
        late_left, late_right = counts[uint64(2 * late)], counts[uint64(2 * late + 1)]
        is_same &= (left == late_left) & (right == late_right)
        is_mirrored &= (left == late_right) & (right == late_left)
        if not (is_same or is_mirrored):
            return False
    if setting.mu > 0 and pool.splits[early].slot >= 0:
        return is_same and pool.splits[early].feature == pool.splits[late].feature
    return setting.lam == 0 or pool.variance[early] <= pool.variance[late]


@inlined_early
def drop_repeats(pool: Pool, shortlist: np.ndarray, setting: Setting, state: State) -> int:
    """Move the candidates that repeat no earlier one to the front, and return their number."""
    n_kept = 1
    for late in shortlist[1:]:
        is_new = True
        n_compared = min(n_kept, 8 + state.n_classes)  # the bound keeps the time linear
        for early in shortlist[:n_compared]:
            if is_repeat(pool, early, late, setting, state):
                is_new = False
                break
        if is_new:
            shortlist[n_kept] = late
            n_kept += 1
    return n_kept


@inlined
def break_ties(
    pool: Pool, scores: Scores, levels: Levels, n_listed: int, setting: Setting, state: State
) -> int:
    """Cut the shortlist to the winner, and any that could still win when more candidates come.

    Returns how many are left. The winner is first: the earliest that ties with the lowest score.
    """
    shortlist = scores.shortlist
    n_listed = drop_repeats(pool, shortlist[:n_listed], setting, state)
    if n_listed == 1:
        return 1
    lowest = np.inf
    for c in shortlist[:n_listed]:
        scores.score[c] = score(pool, levels, c, scores.vector, setting, state)
        lowest = min(lowest, scores.score[c])
    n_kept = 0
    last_kept = np.inf  # a tie goes to the first, so a later candidate is kept only if lower
    for c in shortlist[:n_listed]:
        is_tied = scores.score[c] <= lowest + TIE * abs(lowest)
        if is_tied and (n_kept == 0 or scores.score[c] < last_kept):
            shortlist[n_kept] = c
            last_kept = scores.score[c]
            n_kept += 1
    return n_kept
