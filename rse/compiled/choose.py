"""Choose one node's split for each setting (Algorithm 1, lines 2-19)."""

import numpy as np

from rse.compiled import candidates
from rse.compiled.custom import judge_custom
from rse.compiled.jit import inlined, pasted
from rse.compiled.judge import judge, may_split
from rse.compiled.memory import LANES, Custom, Data, Levels, Pool, Scan
from rse.compiled.records import CONFUSION, Rules, State, Task

#: In a node this small, runs are short and their ends often tie, so none is skipped.
SMALL_NODE = 16
CHOSEN, IN_DOUBT, POOL_FULL = range(3)


@inlined
def rows_to_outvote(counts: np.ndarray, rules: Rules, state: State) -> float:
    """The rows outside the node's largest class, as far as they matter.

    If they are fewer than half a leaf, every leaf below would predict that class,
    and a count of predictions need not grow those leaves.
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
    """One step of a Fisher-Yates shuffle, on Park and Miller's generator."""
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
        candidates.start_numerical(entries, data.weight, column.unit, scan, rules, state)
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
    choice: np.ndarray,
    rules: Rules,
    state: State,
) -> int:
    """Fill `choice` with each setting's best candidate, or say why that needs another try.

    A large node passes through the pool in blocks, so that the work stays in the cache. After
    each block the pool is thinned to the leaders so far.
    """
    limit = len(pool.rows) // 2 - LANES  # gaps double the candidates
    drawn = feature = int(np.int64(0))  # a plain 0 would compile the callees twice
    more = last = np.bool_(False)
    state.n_candidates = state.n_slots = 0
    while True:
        while not last and state.n_candidates < limit:
            if not more:
                feature = draw_column(scan.order, drawn, rules, state)
                drawn += 1
            more = add_column(data, task, feature, more, limit, scan, pool, levels, rules, state)
            # As in scikit-learn, more than max_features are drawn if none of those can split.
            enough = drawn >= rules.max_features and state.n_candidates > 0
            last = not more and (enough or drawn == len(scan.order))
        if rules.function:
            judge_custom(settings, ids, scan, pool, levels, custom, choice, rules, state)
        elif not judge(settings, ids, data.powers, pool, levels, choice, state):
            return IN_DOUBT
        if last:
            return CHOSEN
        thin(pool, state)
        if state.n_candidates > limit // 2:
            return POOL_FULL
