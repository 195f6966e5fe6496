"""Choose one node's split for each setting (Algorithm 1, lines 2-19)."""

from typing import Any

import numpy as np

from rse.compiled import exact, screen
from rse.compiled.candidates import add_levels, add_thresholds, start_numerical
from rse.compiled.jit import inlined, kernel
from rse.compiled.memory import Data, Levels, Pool, Scan


@inlined
def may_split(setting: Any, n_rows: int, depth: int) -> bool:
    return depth < setting.max_depth and n_rows >= max(setting.min_split, 2 * setting.min_leaf)


@kernel
def judge(
    settings: Any,
    ids: np.ndarray,
    n_rows: int,
    depth: int,
    pool: Pool,
    levels: Levels,
    choice: np.ndarray,
    state: Any,
) -> None:
    """Give each setting its best candidate in the pool, and mark those worth keeping.

    The settings are sorted, so each step is redone only when its parameters change.
    """
    screen.prepare(pool, state)
    for c in range(state.n_candidates):
        pool.keep[c] = 0
    r, b, lam, mu, min_leaf = 0.0, 0.0, 0.0, 0.0, 0
    best, have_logs, have_levels = -1, False, False
    for i in range(len(ids)):
        setting = settings[ids[i]]
        if not may_split(setting, n_rows, depth):
            continue
        if setting.r != r:
            screen.screen_renyi(pool, setting.r, state)
        if setting.r != r or setting.b != b:
            screen.screen_impurity(pool, setting.b, state)
            r, b, min_leaf, have_levels = setting.r, setting.b, 0, False
        if setting.mu > 0 and state.n_slots and not have_levels:
            if not have_logs:
                screen.prepare_levels(levels, state)
            screen.screen_levels(pool, levels, r, b, state)
            have_logs = have_levels = True
        if setting.lam != lam or setting.mu != mu or setting.min_leaf != min_leaf:
            lam, mu, min_leaf = setting.lam, setting.mu, setting.min_leaf
            n = screen.shortlist(pool, setting, state)
            if n > 1:
                n = exact.settle(pool, levels, n, setting, state)
            for c in pool.shortlist[:n]:
                pool.keep[c] = 1
            best = pool.shortlist[0] if n else -1
        choice[i] = best


@inlined
def thin(pool: Pool, state: Any) -> None:
    """Drop the candidates that no setting can choose any more."""
    kept = 0
    for c in range(state.n_candidates):
        if pool.keep[c]:
            pool.splits[kept] = pool.splits[c]
            pool.rows[kept], pool.variance[kept] = pool.rows[c], pool.variance[c]
            for k in range(state.n_classes):
                pool.counts[k, 2 * kept] = pool.counts[k, 2 * c]
                pool.counts[k, 2 * kept + 1] = pool.counts[k, 2 * c + 1]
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
    n_rows, min_leaf, variance = task.stop - task.start, 0, False
    for i in range(len(ids)):
        setting, choice[i] = settings[ids[i]], -1
        if state.n_classes > 1 and may_split(setting, n_rows, task.depth):
            min_leaf = min(min_leaf, setting.min_leaf) if min_leaf else setting.min_leaf
            variance |= setting.lam > 0
    state.n_candidates = state.n_slots = 0
    limit, drawn, feature, resume = len(pool.rows) // 2, 0, 0, 0
    done = min_leaf == 0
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
            scale, gap_cost = (column.scale, column.gap_cost) if variance else (0.0, 0.0)
            resume = add_thresholds(
                cells, data.weight, feature, scale, gap_cost, resume, min_leaf, limit,
                scan, pool, state,
            )  # fmt: skip
        # As in scikit-learn, more than max_features are drawn if none of those can split.
        enough = drawn >= state.max_features and state.n_candidates > 0
        done = resume == 0 and (enough or drawn == len(scan.order))
        if state.n_candidates >= (1 if done else limit):
            judge(settings, ids, n_rows, task.depth, pool, levels, choice, state)
            if not done:
                thin(pool, state)
                if state.n_candidates > limit // 2:
                    return False
    return True
