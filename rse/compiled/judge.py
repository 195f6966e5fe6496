"""Find the best candidate for each setting of the RS-entropy: roughly, then exactly.

`rse.compiled` explains setting, pool, screen and run, and `screen` explains b and a child's term.
"""

import numpy as np

from rse.compiled import exact, screen
from rse.compiled.jit import inlined
from rse.compiled.memory import Levels, Pool
from rse.compiled.records import Setting, State


@inlined
def may_split(setting: Setting, n_rows: int, depth: int) -> bool:
    least = max(setting.min_samples_split, 2 * setting.min_samples_leaf)
    return depth < setting.max_depth and n_rows >= least


@inlined
def in_doubt(pool: Pool, n_listed: int) -> bool:
    """Whether a skipped threshold might win, because both ends of its run are on the shortlist.

    By concavity, a threshold inside can tie with the best only if both ends are within
    `MAX_RUN` + 1 times the tie tolerance of it, and the screen's margin is wider than that.
    """
    for i in range(1, n_listed):
        c = pool.shortlist[i]
        if pool.splits[c].ends_run and pool.shortlist[i - 1] == c - 1:
            return True
    return False


@inlined
def next_terms(
    pool: Pool, n: int, b: float, old_b: float, step: float, n_steps: int
) -> tuple[float, int]:
    """Update the children's terms from `old_b` to `b`, at the same r.

    Where s is evenly spaced, as in a grid, each step multiplies a term by the same factor, kept in
    `pool.step`. Returns the change in b that it is for, and the number of such steps in a row.
    """
    if min(abs(b), abs(old_b)) < screen.NEAR or n_steps >= screen.MAX_STEPS:
        screen.to_terms(pool.renyi, pool.share, b, pool.term, 2 * n)
        return step, 0
    if abs(b - old_b - step) > 1e-13 or step == 0:
        step = b - old_b
        screen.to_steps(pool.renyi, step, pool.step, 2 * n)
    screen.take_step(pool.term, pool.step, 2 * n)
    return step, n_steps + 1


@inlined
def best_of(pool: Pool, levels: Levels, n: int, setting: Setting, guess: int, state: State) -> int:
    """A setting's best candidate, or -1 if it allows none, or -2 if a skipped threshold might win.

    The pool's terms and penalties must already be those of this setting.
    """
    factor = 1 / (state.total * (setting.b if abs(setting.b) >= screen.NEAR else 1.0))
    listed = screen.shortlist(
        pool.term, factor, pool.penalty, setting, guess, pool.score, pool.shortlist, n
    )
    if listed > 1:
        if in_doubt(pool, listed):
            return -2
        listed = exact.settle(pool, levels, listed, setting, state)
    for c in pool.shortlist[:listed]:
        pool.keep[c] = 1
    return pool.shortlist[0] if listed else -1


@inlined
def judge(
    settings: np.ndarray,
    ids: np.ndarray,
    powers: np.ndarray,
    pool: Pool,
    levels: Levels,
    choice: np.ndarray,
    state: State,
) -> bool:
    """Fill `choice` from the pool. False means that a skipped threshold might win.

    Similar settings come together, and each step is redone only when its parameters change.
    """
    if state.n_candidates == 0:
        return True
    n, fractions = screen.padded(2 * state.n_candidates) // 2, powers.shape[1] == 0
    screen.prepare(pool, n, fractions, state)
    r, b, lam, mu, min_leaf = 0.0, 0.0, 0.0, 0.0, 0  # those of the previous setting
    best, have_logs, step, n_steps = -1, False, 0.0, 0
    for i in range(len(ids)):
        setting = settings[ids[i]]
        if not may_split(setting, state.n_rows, state.depth):
            continue
        if state.n_candidates == 1 and setting.min_samples_leaf == min_leaf:
            choice[i] = best
            continue
        table, new_mu = powers[setting.entropy], setting.mu if state.n_slots else 0.0
        new_entropy = setting.r != r or setting.b != b
        new_levels = new_mu > 0 and (new_entropy or mu == 0)
        new_weights = setting.lam != lam or new_mu != mu or setting.min_samples_leaf != min_leaf

        if setting.r != r:
            screen.screen_renyi(pool, n, table, setting.r, state)
            step, n_steps = 0.0, screen.MAX_STEPS
        if new_entropy:
            step, n_steps = next_terms(pool, n, setting.b, b, step, n_steps)
        r, b, lam, mu, min_leaf = (
            setting.r,
            setting.b,
            setting.lam,
            new_mu,
            setting.min_samples_leaf,
        )
        if new_levels:
            if not have_logs:
                screen.prepare_levels(levels, fractions, state)
                have_logs = True
            screen.screen_levels(pool, levels, table, r, b, state)
        if new_levels or new_weights:
            screen.weigh_penalties(
                pool.variance, pool.level_penalty, pool.rows, lam, mu, min_leaf, pool.penalty, n
            )
        if new_entropy or new_weights:
            best = best_of(pool, levels, n, setting, max(best, 0), state)
        if best == -2:
            return False
        choice[i] = best
    return True
