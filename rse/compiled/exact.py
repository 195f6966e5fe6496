"""Score the screen's shortlist in full, as `rse.criterion` does. Glossary: `rse.compiled`."""

import math

import numpy as np

from rse.compiled.jit import inlined, kernel
from rse.compiled.memory import Levels, Pool
from rse.compiled.records import Setting, State
from rse.criterion import SATURATED
from rse.splits import TIE


@kernel
def weighted_entropy(counts: np.ndarray, r: float, b: float, constant: bool) -> float:
    """The total of `counts` times their RS-entropy, by the formula of `rse.entropy`."""
    top, rest = 0.0, 0.0
    for count in counts:
        rest += min(top, count)
        top = max(top, count)
    if rest == 0:
        return 0.0 if constant else top / b
    total, excess = top + rest, 0.0
    for count in counts:
        if 0 < count < top:
            log_ratio = math.log(count / top)
            excess += count * (log_ratio if r == 1 else math.expm1((r - 1) * log_ratio))
    excess /= total
    renyi = math.log1p(rest / top) + (-excess if r == 1 else math.log1p(excess) / (1 - r))
    if not constant:
        return total * math.exp(b * renyi) / b
    return total * (renyi if abs(b) < 1e-100 else math.expm1(b * renyi) / b)


@inlined
def level_entropy(
    levels: Levels, feature: int, skip: int, buffer: np.ndarray, setting: Setting, state: State
) -> float:
    """Eq. 14, times the weight, over a column's levels other than the slot `skip`."""
    total = 0.0
    for k in range(state.n_classes):
        n = 0
        for slot in range(state.n_slots):
            if levels.feature[slot] == feature and slot != skip:
                buffer[n] = levels.counts[slot * state.n_classes + k]
                n += 1
        total += weighted_entropy(buffer[:n], setting.r, setting.b, np.bool_(True))
    return total


@inlined
def score(pool: Pool, levels: Levels, c: int, setting: Setting, state: State) -> float:
    """The two-term criterion of one candidate (Eqs. 30-32)."""
    total, counts, split = 0.0, pool.buffer[: state.n_classes], pool.splits[c]
    for child in range(2 * c, 2 * c + 2):
        for k in range(len(counts)):
            counts[k] = pool.counts[k, child]
        total += weighted_entropy(counts, setting.r, setting.b, -setting.b <= SATURATED)
    if setting.mu > 0 and split.slot >= 0:
        entropy = level_entropy(levels, split.feature, split.slot, pool.buffer, setting, state)
        total += setting.mu * entropy
    return total / state.total + setting.lam * pool.variance[c]


@inlined
def repeats(pool: Pool, early: int, late: int, setting: Setting, state: State) -> bool:
    """Whether `late` cannot beat `early`, because it has the same counts and no smaller penalty."""
    same = mirrored = True
    for k in range(state.n_classes):
        left, right = pool.counts[k, np.uint64(2 * early)], pool.counts[k, np.uint64(2 * early + 1)]
        one, other = pool.counts[k, np.uint64(2 * late)], pool.counts[k, np.uint64(2 * late + 1)]
        same &= (left == one) & (right == other)
        mirrored &= (left == other) & (right == one)
        if not (same or mirrored):
            return False
    if setting.mu > 0 and pool.splits[early].slot >= 0:
        return same and pool.splits[early].feature == pool.splits[late].feature
    return setting.lam == 0 or pool.variance[early] <= pool.variance[late]


@inlined
def settle(pool: Pool, levels: Levels, n: int, setting: Setting, state: State) -> int:
    """Cut a shortlist of n to the winner and any that could still win when more candidates come.

    Returns how many are left. The winner is first: the earliest that ties with the lowest score.
    """
    listed, kept = pool.shortlist, 1
    for i in range(1, n):
        fresh = True
        for j in range(min(kept, 8 + state.n_classes)):  # the bound keeps the time linear in n
            if repeats(pool, listed[j], listed[i], setting, state):
                fresh = False
                break
        listed[kept] = listed[i]
        kept += fresh
    if kept == 1:
        return 1
    lowest = np.inf
    for c in listed[:kept]:
        pool.score[c] = score(pool, levels, c, setting, state)
        lowest = min(lowest, pool.score[c])
    n, kept, record = kept, 0, np.inf
    for c in listed[:n]:
        if pool.score[c] <= lowest + TIE * abs(lowest) and (kept == 0 or pool.score[c] < record):
            listed[kept], record = c, pool.score[c]
            kept += 1
    return kept
