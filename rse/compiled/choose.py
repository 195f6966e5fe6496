"""Choose a node's split for each setting (Algorithm 1, lines 2-19). Terms: `rse.compiled`."""

import numpy as np

from rse.compiled import candidates
from rse.compiled.best_split import best_splits, may_split
from rse.compiled.buffers import Buffers, Pool
from rse.compiled.jit import inlined, inlined_early
from rse.compiled.records import CONFUSION, State, Task
from rse.compiled.rows import entries_of
from rse.compiled.users_criterion import best_splits_by_users_criterion
from rse.compiled.variance import fill_squares

#: A node of at most this many rows skips no threshold, as its runs are short and often tie.
SMALL_NODE = 16
#: The outcomes of `choose_splits`.
CHOSEN, IN_DOUBT, POOL_FULL = range(3)


@inlined_early
def largest_useful_leaf(counts: np.ndarray, state: State) -> int:
    """The largest min_samples_leaf at which splitting this node can change the walk's output.

    If the rows outside the node's largest class are under half of a leaf, every leaf below would
    predict that class, so a confusion matrix of unweighted rows does not need those leaves.
    """
    if state.n_classes == 1:
        return 0
    if state.output != CONFUSION or state.is_weighted:
        return state.n_rows
    largest = 0.0
    for count in counts:
        largest = max(largest, count)
    return 2 * int(state.weight - largest)


@inlined
def note_needs(buffers: Buffers, ids: np.ndarray, state: State) -> bool:
    """Note in `state` what the settings need of this node. False if none may split it."""
    settings = buffers.settings
    has_whole_counts = buffers.powers.shape[1] > 0
    useful_leaf = largest_useful_leaf(buffers.scan.counts, state)
    min_leaf, max_leaf = state.n_rows, 0
    needs_variance = False
    all_concave = True
    for i in ids:
        setting = settings[i]
        if setting.min_samples_leaf <= useful_leaf and may_split(setting, state):
            min_leaf = min(min_leaf, setting.min_samples_leaf)
            max_leaf = max(max_leaf, setting.min_samples_leaf)
            needs_variance |= setting.lam > 0
            all_concave &= setting.is_concave
    state.min_leaf, state.max_leaf = min_leaf, max_leaf
    state.needs_variance = needs_variance
    may_skip = has_whole_counts and state.min_weight == 0 and state.n_rows > SMALL_NODE
    state.skip_runs = may_skip and all_concave and not needs_variance
    return max_leaf > 0


@inlined_early
def draw_column(order: np.ndarray, n_drawn: int, state: State) -> int:
    """The next column to try. A shuffle is Fisher-Yates, with Park and Miller's generator."""
    if state.shuffle:
        state.seed = state.seed * 48271 % 2147483647
        other = n_drawn + state.seed * (len(order) - n_drawn) // 2147483647
        order[n_drawn], order[other] = order[other], order[n_drawn]
    return order[n_drawn]


@inlined_early
def add_column(buffers: Buffers, node: Task, resume: bool, state: State) -> bool:
    """Add the candidates of `state.feature`. True if the block filled up before the last."""
    data = buffers.data
    scan = buffers.scan
    pool = buffers.pool
    levels = buffers.levels
    column = data.columns[state.feature]
    entries = entries_of(data, node, state.feature)
    if entries[0].value == entries[-1].value:
        return False
    if column.categorical:
        first_slot = state.n_slots
        candidates.count_levels(entries, data.weight, scan.k_of, levels, state)
        candidates.add_levels(first_slot, levels, pool, state)
        return False
    if not resume:
        candidates.start_scan(entries, data.weight, scan, state)
        if state.needs_variance:
            fill_squares(buffers, entries[: state.n_observed], column, False, state)
    first = state.n_candidates
    is_unfinished = candidates.add_thresholds(entries, data.weight, scan, pool, state)
    candidates.finish_thresholds(first, column, scan, pool, state)
    return is_unfinished


@inlined
def drop_beaten(pool: Pool, keep: np.ndarray, state: State) -> None:
    """Drop the candidates that no setting can choose any more."""
    n_kept = 0
    for c in range(state.n_candidates):
        if keep[c]:
            candidates.copy_candidate(pool, c, n_kept, state.n_classes)
            n_kept += 1
    state.n_candidates = n_kept


@inlined_early
def choose_splits(
    buffers: Buffers, node: Task, ids: np.ndarray, choice: np.ndarray, state: State
) -> int:
    """Fill `choice` with the best candidate of each setting in `ids`, and return CHOSEN.

    A large node's candidates pass through the pool in blocks that fit the processor's cache. After
    each block, only those that may still win are kept. The caller must try again after POOL_FULL
    (too many were kept) or IN_DOUBT (a skipped threshold might win).
    """
    order = buffers.scan.order
    pool = buffers.pool
    keep = buffers.scores.keep
    block_size = candidates.block_size(pool)
    state.n_candidates = state.n_slots = 0
    state.has_forbidden = False
    n_drawn = 0
    is_unfinished = False  # the current column has more candidates
    while True:
        is_last_block = False
        while not is_last_block and state.n_candidates < block_size:
            if not is_unfinished:
                state.feature = draw_column(order, n_drawn, state)
                n_drawn += 1
            is_unfinished = add_column(buffers, node, is_unfinished, state)
            # As in scikit-learn, more than max_features are drawn if none of those can split.
            has_enough = n_drawn >= state.max_features and state.n_candidates > 0
            is_last_block = not is_unfinished and (has_enough or n_drawn == len(order))

        if state.criterion:
            best_splits_by_users_criterion(buffers, ids, choice, state)
        elif not best_splits(buffers, ids, choice, state):
            return IN_DOUBT
        all_forbidden = state.has_forbidden and choice[0] < 0
        if is_last_block and (n_drawn == len(order) or not all_forbidden):
            return CHOSEN
        drop_beaten(pool, keep, state)
        if state.n_candidates > block_size // 2:
            return POOL_FULL
