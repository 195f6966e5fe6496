"""Choose a node's split for each setting (Algorithm 1, lines 2-19). Glossary: `rse.compiled`."""

import numpy as np

from rse.compiled import candidates
from rse.compiled.calls import call_kernel
from rse.compiled.jit import inlined, pasted
from rse.compiled.judge import judge, may_split
from rse.compiled.memory import LANES, Custom, Data, Levels, Pool, Scan, Spreads
from rse.compiled.records import CONFUSION, Rules, State, Task

#: A node of at most this many rows skips no threshold, as its runs are short and often tie.
SMALL_NODE = 16
CHOSEN, IN_DOUBT, POOL_FULL = range(3)


@inlined
def rows_to_outvote(counts: np.ndarray, rules: Rules, state: State) -> float:
    """The number of rows outside the node's largest class.

    If that is under half of `min_samples_leaf`, every leaf below would predict the largest class,
    so a confusion matrix does not need those leaves. With weights, or for any other output, this
    shortcut does not hold, and a mixed node gives infinity.
    """
    if rules.output != CONFUSION or rules.weighted:
        return np.inf if state.n_classes > 1 else 0.0
    most = 0.0
    for count in counts:
        most = max(most, count)
    return state.total - most


@inlined
def plan(
    data: Data, settings: np.ndarray, ids: np.ndarray, scan: Scan, rules: Rules, state: State
) -> bool:
    """Note in `state` what the settings need of this node. False if none may split it."""
    others = rows_to_outvote(scan.counts, rules, state)
    min_leaf, max_leaf, variance, concave = state.n_rows, 0, False, True
    for i in ids:
        setting, leaf = settings[i], settings[i].min_samples_leaf
        if 2 * others >= leaf and may_split(setting, state.n_rows, state.depth):
            min_leaf, max_leaf = min(min_leaf, leaf), max(max_leaf, leaf)
            variance |= setting.lam > 0
            concave &= setting.concave
    state.min_leaf, state.max_leaf, state.variance = min_leaf, max_leaf, variance
    plain = data.powers.shape[1] > 0 and state.min_weight == 0 and state.n_rows > SMALL_NODE
    state.skip_runs = plain and concave and not variance
    return max_leaf > 0


@inlined
def draw_column(order: np.ndarray, drawn: int, rules: Rules, state: State) -> int:
    """The next column to try. A shuffle is Fisher-Yates, with Park and Miller's generator."""
    if rules.shuffle:
        state.seed = state.seed * 48271 % 2147483647
        other = drawn + state.seed * (len(order) - drawn) // 2147483647
        order[drawn], order[other] = order[other], order[drawn]
    return order[drawn]


@pasted
def add_column(
    data: Data,
    task: Task,
    feature: int,
    resume: bool,
    limit: int,
    scan: Scan,
    pool: Pool,
    levels: Levels,
    spreads: Spreads,
    rules: Rules,
    state: State,
) -> bool:
    """Add a column's candidates. True if the pool reached `limit` before the last of them."""
    entries, column = candidates.entries_of(data, task, feature), data.columns[feature]
    if entries[0].value == entries[-1].value:
        return False
    if column.categorical:
        candidates.add_levels(
            entries, data.weight, feature, scan.number, levels, pool, rules, state
        )
        return False
    first, state.feature = state.n_candidates, feature
    if not resume:
        candidates.start_numerical(entries, data.weight, scan, rules, state)
        if state.variance:
            observed = entries[: state.observed]
            candidates.measure_spread(
                observed, data.weight, column, np.bool_(False), scan, spreads, rules, state
            )
    more = candidates.add_thresholds(
        entries,
        data.weight,
        limit,
        scan,
        pool.splits,
        pool.rows,
        pool.variance,
        pool.counts,
        rules,
        state,
    )
    candidates.finish_thresholds(first, column, scan, pool, state)
    return more


@inlined
def thin(pool: Pool, state: State) -> None:
    """Drop the candidates that no setting can choose any more."""
    kept = int(np.int64(0))
    for c in range(state.n_candidates):
        if pool.keep[c]:
            candidates.copy_candidate(pool, c, kept, state)
            kept += 1
    state.n_candidates = kept


@pasted
def choose(
    data: Data,
    task: Task,
    settings: np.ndarray,
    ids: np.ndarray,
    scan: Scan,
    pool: Pool,
    levels: Levels,
    custom: Custom,
    spreads: Spreads,
    choice: np.ndarray,
    rules: Rules,
    state: State,
) -> int:
    """Fill `choice` with each setting's best candidate, and return CHOSEN.

    A large node's candidates pass through the pool in blocks that fit the processor's cache. After
    each block, only those that may still win are kept. The caller must try again after POOL_FULL
    (too many were kept) or IN_DOUBT (a skipped threshold might win).
    """
    limit = len(pool.rows) // 2 - LANES  # half, because gaps double a column's candidates
    drawn = feature = int(np.int64(0))  # with a literal 0, numba would compile callees twice
    more, last = np.bool_(False), False
    state.n_candidates = state.n_slots = 0
    while True:
        while not last and state.n_candidates < limit:
            if not more:
                feature = draw_column(scan.order, drawn, rules, state)
                drawn += 1
            more = add_column(
                data, task, feature, more, limit, scan, pool, levels, spreads, rules, state
            )
            # As in scikit-learn, more than max_features are drawn if none of those can split.
            enough = drawn >= rules.max_features and state.n_candidates > 0
            last = not more and (enough or drawn == len(scan.order))
        if rules.criterion:
            arguments = (settings, ids, scan, pool, levels, custom, choice, rules, state)
            call_kernel(rules.judge_custom, arguments)
        elif not judge(settings, ids, data.powers, pool, levels, choice, state):
            return IN_DOUBT
        if last:
            return CHOSEN
        thin(pool, state)
        if state.n_candidates > limit // 2:
            return POOL_FULL
