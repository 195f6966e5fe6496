"""Find the best candidate for each setting of a user's criterion. Every score is exact.

A "vector" here is one child's class counts, and `rse.compiled` explains the other terms.
"""

import numpy as np
from numpy import uint64

from rse.compiled import exact
from rse.compiled.calls import call, weighted_entropy
from rse.compiled.jit import entry, inlined
from rse.compiled.judge import may_split
from rse.compiled.memory import Custom, Levels, Pool, Scan
from rse.compiled.records import Rules, Setting, State
from rse.splits import TIE

#: 2⁶⁴ over the golden ratio. Multiplying by it spreads keys over a hash table.
MIX = uint64(0x9E3779B97F4A7C15)
#: In a node of at most this many rows, most vectors have come up before.
SMALL_NODE = 128


@inlined
def write_counts(child: int, scan: Scan, pool: Pool, out: np.ndarray) -> None:
    """A child's count of every class, including those that the node lacks."""
    for label in range(len(out)):
        out[label] = pool.counts[scan.number[label], uint64(child)] if scan.counts[label] else 0.0


@inlined
def score_afresh(c: int, row: int, scan: Scan, pool: Pool, custom: Custom, rules: Rules) -> float:
    """A candidate's first term, times the node's weight."""
    n = len(scan.counts)
    left, right = pool.buffer[:n], pool.buffer[n : 2 * n]
    write_counts(2 * c, scan, pool, left)
    write_counts(2 * c + 1, scan, pool, right)
    if rules.of_split:
        total = 0.0
        for count in scan.counts:
            total += count
        return total * call(rules.criterion, left, right, row, custom.calls)
    of_left = weighted_entropy(left, row, custom.calls, rules)
    return of_left + weighted_entropy(right, row, custom.calls, rules)


@inlined
def remember(child: int, scan: Scan, pool: Pool, custom: Custom, state: State) -> int:
    """The index of a child's counts in `custom.vectors`, to which they are added if new."""
    new, key = custom.vectors[state.n_vectors], uint64(0)
    write_counts(child, scan, pool, new)
    for count in new:
        key = (key ^ np.float64(count).view(np.uint64)) * MIX
        key ^= key >> uint64(32)
    mask = uint64(len(custom.table) - 1)
    key = (key * MIX >> uint64(32)) & mask
    while custom.table[key]:
        place, same = custom.table[key] - 1, True
        for label in range(len(new)):
            same &= custom.vectors[place, label] == new[label]
        if same:
            return place
        key = (key + uint64(1)) & mask
    for row in range(custom.values.shape[1]):
        custom.values[state.n_vectors, row] = np.nan
    state.n_vectors += 1
    custom.table[key] = state.n_vectors
    return state.n_vectors - 1


@inlined
def entropy_of(child: int, setting: Setting, custom: Custom, rules: Rules) -> float:
    place, row = custom.vector_of[uint64(child)], uint64(setting.entropy)
    if np.isnan(custom.values[place, row]):
        custom.values[place, row] = weighted_entropy(
            custom.vectors[place], setting.entropy, custom.calls, rules
        )
    return custom.values[place, row]


@inlined
def level_entropy(
    slot: int,
    row: int,
    buffer: np.ndarray,
    levels: Levels,
    custom: Custom,
    rules: Rules,
    state: State,
) -> float:
    """Eq. 14, times the weight, for one level's rows and for the rest."""
    total = 0.0
    for k in range(state.n_classes):
        for left in range(2):
            n = 0
            for other in range(state.n_slots):
                count = levels.counts[other * state.n_classes + k]
                if levels.feature[other] == levels.feature[slot] and count > 0:
                    buffer[n] = count if (other == slot) == left else 0.0
                    n += 1
            total += weighted_entropy(buffer[:n], row, custom.calls, rules)
    return total


@inlined
def remember_pool(scan: Scan, pool: Pool, custom: Custom, state: State) -> None:
    if state.n_vectors + 2 * state.n_candidates > len(custom.vectors):
        state.n_vectors = 0  # the memory is full, so forget everything
        for key in range(len(custom.table)):
            custom.table[key] = 0
    for child in range(2 * state.n_candidates):
        custom.vector_of[child] = remember(child, scan, pool, custom, state)


@inlined
def bar_light_children(pool: Pool, state: State) -> None:
    """A candidate with 0 rows is allowed by no setting."""
    for child in range(2 * state.n_candidates):
        weight = 0.0
        for k in range(state.n_classes):
            weight += pool.counts[k, child]
        if weight < state.min_weight:
            pool.rows[child // 2] = 0.0


@entry
def judge_custom(
    settings: np.ndarray,
    ids: np.ndarray,
    scan: Scan,
    pool: Pool,
    levels: Levels,
    custom: Custom,
    choice: np.ndarray,
    rules: Rules,
    state: State,
) -> None:
    """Fill `choice` from the pool."""
    for c in range(state.n_candidates):
        pool.keep[c] = 0
    if state.min_weight:
        bar_light_children(pool, state)
    # Pairs of counts seldom recur. Nor do large counts, which are worth looking up only if one
    # look-up serves several rows of parameters.
    recurs = not rules.of_split and (state.n_rows <= SMALL_NODE or len(custom.calls.params) > 1)
    if recurs:
        remember_pool(scan, pool, custom, state)
    row = -1  # the row of parameters whose scores, without penalties, are in `pool.term`
    for i in range(len(ids)):
        setting, lowest, choice[i] = settings[ids[i]], np.inf, -1
        if not may_split(setting, state.n_rows, state.depth):
            continue
        new, row = setting.entropy != row, setting.entropy
        for c in range(state.n_candidates):
            pool.score[c], split = np.inf, pool.splits[c]
            if new:
                pool.term[c] = np.nan
            if pool.rows[c] < setting.min_samples_leaf:
                continue
            if np.isnan(pool.term[c]) and not recurs:
                pool.term[c] = score_afresh(c, row, scan, pool, custom, rules)
            elif np.isnan(pool.term[c]):
                pool.term[c] = entropy_of(2 * c, setting, custom, rules)
                pool.term[c] += entropy_of(2 * c + 1, setting, custom, rules)
            spread, slot, buffer = 0.0, split.slot, pool.buffer
            if setting.mu > 0 and slot >= 0 and rules.of_split:
                spread = exact.level_entropy(levels, split.feature, slot, buffer, setting, state)
            elif setting.mu > 0 and slot >= 0:
                spread = level_entropy(slot, row, buffer, levels, custom, rules, state)
            total = pool.term[c] + setting.mu * spread
            pool.score[c] = total / state.total + setting.lam * pool.variance[c]
            lowest = min(lowest, pool.score[c])
        record = np.inf  # a tie goes to the first, so a later candidate is kept only if lower
        for c in range(state.n_candidates):
            if pool.score[c] <= lowest + TIE * abs(lowest) and pool.score[c] < record:
                choice[i] = c if choice[i] < 0 else choice[i]
                pool.keep[c], record = 1, pool.score[c]
