"""Choose one node's split for each setting (Algorithm 1, lines 2-19)."""

from typing import Any

import numpy as np

from rse.compiled import candidates, exact, screen
from rse.compiled.candidates import add_levels, start_numerical
from rse.compiled.jit import inlined, kernel, pasted
from rse.compiled.memory import LANES, Data, Levels, Pool, Scan

#: In a node this small, runs are short and their ends often tie, so none is skipped.
SMALL_NODE = 16


@inlined
def may_split(setting: Any, n_rows: int, depth: int) -> bool:
    return depth < setting.max_depth and n_rows >= max(setting.min_split, 2 * setting.min_leaf)


@inlined
def in_doubt(pool: Pool, n_listed: int) -> bool:
    """Whether both ends of a skipped run are on the shortlist.

    By concavity, a threshold inside can tie with the best only if both ends are within
    `MAX_RUN` + 1 times the tie tolerance of it, and the screen's margin is wider than that.
    """
    for i in range(1, n_listed):
        c = pool.shortlist[i]
        if pool.splits[c].ends_run and pool.shortlist[i - 1] == c - 1:
            return True
    return False


@kernel
def judge(
    settings: Any,
    ids: np.ndarray,
    n_rows: int,
    depth: int,
    powers: np.ndarray,
    pool: Pool,
    levels: Levels,
    choice: np.ndarray,
    state: Any,
) -> bool:
    """Give each setting its best candidate in the pool, and mark those worth keeping.

    The settings are sorted, so each step is redone only when its parameters change.
    False means that a skipped threshold might win.
    """
    n, fractions = screen.padded(2 * state.n_candidates) // 2, powers.shape[1] == 0
    screen.prepare(pool, n, fractions, state)
    for c in range(state.n_candidates):
        pool.keep[c] = 0
    r, b, lam, mu, min_leaf = 0.0, 0.0, 0.0, 0.0, 0
    best, have_logs, step, n_steps = -1, False, 0.0, 0
    for i in range(len(ids)):
        setting = settings[ids[i]]
        if not may_split(setting, n_rows, depth):
            continue
        table, new_entropy = powers[setting.powers], setting.r != r or setting.b != b
        if setting.r != r:
            screen.screen_renyi(pool, n, table, setting.r, state)
            step = 0.0
        # Along a grid's evenly spaced s, each term is the last times a constant.
        even = setting.r == r and min(abs(b), abs(setting.b)) >= screen.NEAR
        if new_entropy and even and n_steps < screen.MAX_STEPS:
            if abs(setting.b - b - step) > 1e-13 or step == 0:
                step = setting.b - b
                screen.to_steps(pool.renyi, step, pool.step, 2 * n)
            screen.take_step(pool.term, pool.step, 2 * n)
            n_steps += 1
        elif new_entropy:
            screen.to_terms(pool.renyi, pool.share, setting.b, pool.term, 2 * n)
            n_steps = 0
        r, b = setting.r, setting.b

        new_mu = setting.mu if state.n_slots else 0.0
        new_penalty = setting.lam != lam or new_mu != mu or setting.min_leaf != min_leaf
        if new_mu > 0 and (new_entropy or mu == 0):
            if not have_logs:
                cells = screen.padded(state.n_slots * state.n_classes)
                screen.take_logs(levels.counts, levels.logs, cells * fractions)
                screen.take_logs(levels.others, levels.log_others, cells)
            screen.screen_levels(pool, levels, table, r, b, state)
            have_logs = new_penalty = True
        lam, mu, min_leaf = setting.lam, new_mu, setting.min_leaf
        if new_penalty:
            screen.weigh_penalties(
                pool.variance, pool.level_penalty, pool.rows, lam, mu, float(min_leaf),
                pool.penalty, n,
            )  # fmt: skip

        if new_entropy or new_penalty:
            factor = 1 / state.total / (b if abs(b) >= screen.NEAR else 1.0)
            listed = screen.shortlist(
                pool.term, factor, pool.penalty, setting, pool.score, pool.shortlist, n
            )
            if listed > 1:
                if in_doubt(pool, listed):
                    return False
                listed = exact.settle(pool, levels, listed, setting, state)
            for c in pool.shortlist[:listed]:
                pool.keep[c] = 1
            best = pool.shortlist[0] if listed else -1
        choice[i] = best
    return True


@inlined
def thin(pool: Pool, state: Any) -> None:
    """Drop the candidates that no setting can choose any more."""
    kept = np.int64(0)
    for c in range(state.n_candidates):
        if pool.keep[c]:
            candidates.copy_candidate(pool, c, kept, state)
            kept += 1
    state.n_candidates = kept


@inlined
def draw_column(order: np.ndarray, drawn: int, state: Any) -> int:
    """One step of a Fisher-Yates shuffle, on Park and Miller's generator."""
    if state.shuffle:
        state.seed = state.seed * 48271 % 2147483647
        other = drawn + state.seed * (len(order) - drawn) // 2147483647
        order[drawn], order[other] = order[other], order[drawn]
    return order[drawn]


@inlined
def rows_to_outvote(counts: np.ndarray, state: Any) -> float:
    """The rows outside the node's largest class, as far as they matter.

    If they are fewer than half a leaf, every leaf below would predict that class,
    and a sweep need not grow those leaves.
    """
    if state.recording or state.weighted:
        return np.inf if state.n_classes > 1 else 0.0
    most = 0.0
    for count in counts:
        most = max(most, count)
    return state.total - most


@pasted
def choose(
    data: Data,
    task: Any,
    settings: Any,
    ids: np.ndarray,
    scan: Scan,
    pool: Pool,
    levels: Levels,
    choice: np.ndarray,
    state: Any,
) -> bool:
    """Fill `choice` with candidates, or -1 for a leaf. False asks for a larger pool.

    A large node passes through the pool in blocks, so that the work stays in the cache.
    """
    n_rows, variance = task.stop - task.start, np.bool_(False)
    skip_runs = data.powers.shape[1] > 0 and state.min_weight == 0 and n_rows > SMALL_NODE
    min_leaf, max_leaf, others = n_rows, 0, rows_to_outvote(scan.counts, state)
    for i in range(len(ids)):
        setting, choice[i] = settings[ids[i]], -1
        if 2 * others >= setting.min_leaf and may_split(setting, n_rows, task.depth):
            min_leaf, max_leaf = min(min_leaf, setting.min_leaf), max(max_leaf, setting.min_leaf)
            variance |= setting.lam > 0
            skip_runs &= setting.concave != 0 and setting.lam == 0
    state.n_candidates = state.n_slots = 0
    limit, done = len(pool.rows) // 2 - LANES, max_leaf == 0
    drawn = feature = resume = np.int64(0)  # a plain 0 would compile the callees twice
    while not done:
        if resume == 0:
            feature = draw_column(scan.order, drawn, state)
            drawn += 1
        cells, column = data.cells[feature][task.start : task.stop], data.columns[feature]
        if cells[0].value == cells[n_rows - 1].value:
            pass
        elif column.categorical:
            add_levels(cells, data.weight, feature, min_leaf, scan.number, levels, pool, state)
        else:
            if resume == 0:
                start_numerical(cells, data.weight, column.unit, variance, scan, state)
            first, gaps = state.n_candidates, state.observed < n_rows
            edge = max_leaf if skip_runs and not gaps else n_rows
            resume = candidates.add_thresholds(
                cells, data.weight, resume, min_leaf, edge, limit,
                scan, pool.splits, pool.counts, state,
            )  # fmt: skip
            scale = column.scale / state.total if variance else 0.0
            candidates.finish_thresholds(first, feature, n_rows, scale, scan.squares, pool, state)
            if gaps:
                cost = column.gap_cost / state.total if variance else 0.0
                candidates.add_gaps(first, n_rows, cost, scan.missing, pool, state)
        # As in scikit-learn, more than max_features are drawn if none of those can split.
        enough = drawn >= state.max_features and state.n_candidates > 0
        done = resume == 0 and (enough or drawn == len(scan.order))
        if state.n_candidates < (1 if done else limit):
            continue
        if not judge(settings, ids, n_rows, task.depth, data.powers, pool, levels, choice, state):
            skip_runs = done = False
            drawn = resume = state.n_candidates = state.n_slots = np.int64(0)
        elif not done:
            thin(pool, state)
            if state.n_candidates > limit // 2:
                return False
    return True
