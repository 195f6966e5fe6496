"""Find the pool's best candidate for each setting of a user's criterion. Every score is exact.

A "vector" here is one child's class counts, and `rse.compiled` explains the other terms.
"""

import numpy as np
from numpy import uint64

from rse.compiled import exact
from rse.compiled.best_split import may_split
from rse.compiled.buffers import Buffers, Calls, Levels, Memo, Pool, Scan
from rse.compiled.calls import call, users_entropy
from rse.compiled.jit import inlined_early, kernel
from rse.compiled.records import Setting, State
from rse.splits import TIE

#: 2⁶⁴ over the golden ratio. Multiplying by it spreads keys over a hash table.
MIX = uint64(0x9E3779B97F4A7C15)
#: In a node of at most this many rows, most vectors have come up before.
SMALL_NODE = 128


@inlined_early
def write_vector(child: int, scan: Scan, pool: Pool, out: np.ndarray) -> None:
    """A child's count of every class, including those that the node lacks."""
    for label in range(len(out)):
        out[label] = pool.counts[scan.k_of[label], uint64(child)] if scan.counts[label] else 0.0


@inlined_early
def memoise(memo: Memo, state: State) -> int:
    """Look up the vector in the memo's first free place, keep it if new, and return its index."""
    vector = memo.vectors[state.n_memoised]
    key = uint64(0)
    for count in vector:
        key = (key ^ np.float64(count).view(np.uint64)) * MIX
        key ^= key >> uint64(32)
    mask = uint64(len(memo.table) - 1)
    key = (key * MIX >> uint64(32)) & mask
    while memo.table[key]:  # linear probing
        index = memo.table[key] - 1
        is_same = True
        for label in range(len(vector)):
            is_same &= memo.vectors[index, label] == vector[label]
        if is_same:
            return index
        key = (key + uint64(1)) & mask
    for row in range(memo.values.shape[1]):
        memo.values[state.n_memoised, row] = np.nan
    state.n_memoised += 1
    memo.table[key] = state.n_memoised
    return state.n_memoised - 1


@inlined_early
def memoise_pool(scan: Scan, pool: Pool, memo: Memo, state: State) -> None:
    """Give each child in the pool its place in the memo."""
    if state.n_memoised + 2 * state.n_candidates > len(memo.vectors):
        state.n_memoised = 0  # it is full, so forget everything
        for key in range(len(memo.table)):
            memo.table[key] = 0
    for child in range(2 * state.n_candidates):
        write_vector(child, scan, pool, memo.vectors[state.n_memoised])
        memo.vector_of[child] = memoise(memo, state)


@inlined_early
def first_term_by_memo(c: int, row: int, memo: Memo, state: State) -> float:
    """A candidate's first term, times the node's weight. The entropy is called if need be."""
    total = 0.0
    for child in range(2 * c, 2 * c + 2):
        index = memo.vector_of[uint64(child)]
        if np.isnan(memo.values[index, row]):
            memo.values[index, row] = users_entropy(memo.vectors[index], row, memo.calls, state)
        total += memo.values[index, row]
    return total


@inlined_early
def first_term(left: np.ndarray, right: np.ndarray, row: int, calls: Calls, state: State) -> float:
    """The same, from the two children's vectors."""
    if state.of_split:
        return state.weight * call(state.criterion, left, right, row, calls, state)
    return users_entropy(left, row, calls, state) + users_entropy(right, row, calls, state)


@inlined_early
def level_entropy(
    levels: Levels, slot: int, vector: np.ndarray, setting: Setting, calls: Calls, state: State
) -> float:
    """Eq. 14, times the weight, for the split on a slot. Beside a score of splits it is Shannon's.

    Both children count, since a user's entropy of one level need not be 0.
    """
    if state.of_split:
        return exact.level_entropy(levels, slot, vector, setting, state)
    total = 0.0
    for k in range(state.n_classes):
        for is_left in (False, True):
            n = 0
            for other in range(state.n_slots):
                count = levels.counts[other * state.n_classes + k]
                if levels.feature[other] == levels.feature[slot] and count > 0:
                    vector[n] = count if (other == slot) == is_left else 0.0
                    n += 1
            total += users_entropy(vector[:n], setting.criterion_row, calls, state)
    return total


@inlined_early
def bar_light_children(pool: Pool, state: State) -> None:
    """Bar each candidate that has a child of less than the least weight."""
    for child in range(2 * state.n_candidates):
        weight = 0.0
        for k in range(state.n_classes):
            weight += pool.counts[k, child]
        if weight < state.min_weight:
            pool.n_rows[child // 2] = 0.0


@inlined_early
def fill_scores(buffers: Buffers, setting: Setting, use_memo: bool, state: State) -> None:
    """Score each candidate for one setting. `scores.term` has the first terms so far, or NaN."""
    scan = buffers.scan
    pool = buffers.pool
    scores = buffers.scores
    levels = buffers.levels
    memo = buffers.memo
    row = setting.criterion_row
    n_labels = len(scan.counts)
    left, right = scores.vector[:n_labels], scores.vector[n_labels : 2 * n_labels]
    for c in range(state.n_candidates):
        if pool.n_rows[c] < setting.min_samples_leaf:
            scores.score[c] = np.inf
            continue
        if np.isnan(scores.term[c]):
            if use_memo:
                scores.term[c] = first_term_by_memo(c, row, memo, state)
            else:
                write_vector(2 * c, scan, pool, left)
                write_vector(2 * c + 1, scan, pool, right)
                scores.term[c] = first_term(left, right, row, memo.calls, state)
        total = scores.term[c]
        slot = pool.splits[c].slot
        if setting.mu > 0 and slot >= 0:
            entropy = level_entropy(levels, slot, scores.vector, setting, memo.calls, state)
            total += setting.mu * entropy
        scores.score[c] = total / state.weight + setting.lam * pool.variance[c]
        state.has_forbidden |= total == np.inf


@inlined_early
def first_lowest(score: np.ndarray, keep: np.ndarray) -> int:
    """The first candidate that ties with the lowest score, or -1 if all the scores are infinite.

    It is marked in `keep`, with any that could still win when more candidates come.
    """
    lowest = np.inf
    for value in score:
        lowest = min(lowest, value)
    best = -1
    last_kept = np.inf  # a tie goes to the first, so a later candidate is kept only if lower
    for c in range(len(score)):
        if score[c] <= lowest + TIE * abs(lowest) and score[c] < last_kept:
            keep[c] = 1
            last_kept = score[c]
            if best < 0:
                best = c
    return best


@kernel
def best_splits_by_users_criterion(
    buffers: Buffers, ids: np.ndarray, choice: np.ndarray, state: State
) -> None:
    """Fill `choice` from the pool."""
    settings = buffers.settings
    scan = buffers.scan
    pool = buffers.pool
    scores = buffers.scores
    memo = buffers.memo
    for c in range(state.n_candidates):
        scores.keep[c] = 0
    if state.min_weight:
        bar_light_children(pool, state)
    # Pairs of vectors seldom recur. Nor do large counts, which are worth looking up only if one
    # look-up serves several rows of parameters.
    use_memo = not state.of_split and (state.n_rows <= SMALL_NODE or len(memo.calls.params) > 1)
    if use_memo:
        memoise_pool(scan, pool, memo, state)
    row = -1  # the row of parameters whose first terms are in `scores.term`
    for i in range(len(ids)):
        setting = settings[ids[i]]
        if not may_split(setting, state):
            continue
        if setting.criterion_row != row:
            row = setting.criterion_row
            for c in range(state.n_candidates):
                scores.term[c] = np.nan
        fill_scores(buffers, setting, use_memo, state)
        choice[i] = first_lowest(scores.score[: state.n_candidates], scores.keep)
