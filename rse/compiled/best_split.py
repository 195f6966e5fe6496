"""Find the pool's best candidate for each setting of the RS-entropy: roughly, then exactly.

`rse.compiled` explains setting, pool, screen and run, and `screen` explains b and a child's term.
"""

import numpy as np

from rse.compiled import exact, screen
from rse.compiled.buffers import Buffers, Levels, Pool, Scores
from rse.compiled.jit import inlined, inlined_early
from rse.compiled.records import Setting, State

#: What `best_candidate` gives if the setting allows none, and if a skipped threshold might win.
NONE = -1
UNSURE = -2


@inlined_early
def may_split(setting: Setting, state: State) -> bool:
    """Whether a setting's limits let the current node be split."""
    least = max(setting.min_samples_split, 2 * setting.min_samples_leaf)
    return state.depth < setting.max_depth and state.n_rows >= least


@inlined_early
def is_in_doubt(splits: np.ndarray, shortlist: np.ndarray) -> bool:
    """Whether a skipped threshold might win, because both ends of its run are on the shortlist.

    By concavity, a threshold inside can tie with the best only if both ends are within
    `MAX_RUN` + 1 times the tie tolerance of it, and the screen's margin is wider than that.
    """
    for i in range(1, len(shortlist)):
        c = shortlist[i]
        if splits[c].ends_run and shortlist[i - 1] == c - 1:
            return True
    return False


@inlined_early
def update_terms(
    scores: Scores, n_children: int, b: float, old_b: float, step: float, n_steps: int
) -> tuple[float, int]:
    """Update the children's terms from `old_b` to `b`, at the same r.

    Where s is evenly spaced, as in a grid, each step multiplies a term by the same factor, which is
    kept in `scores.step`. `step` is the change in b that those factors are for, and `n_steps` is
    the number of steps since the terms were computed afresh. Returns the new values of the two.
    """
    if min(abs(b), abs(old_b)) < screen.NEAR or n_steps >= screen.MAX_STEPS:
        screen.to_terms(scores.renyi, scores.weight, b, scores.term, n_children)
        return step, 0
    if abs(b - old_b - step) > 1e-13 or step == 0:
        step = b - old_b
        screen.to_steps(scores.renyi, step, scores.step, n_children)
    for child in range(n_children):
        scores.term[child] *= scores.step[child]
    return step, n_steps + 1


@inlined_early
def best_candidate(
    pool: Pool, scores: Scores, levels: Levels, setting: Setting, guess: int, state: State
) -> int:
    """A setting's best candidate, or NONE or UNSURE. `scores` must hold its terms and penalties."""
    n_listed = screen.make_shortlist(scores, setting, guess, state)
    if n_listed == 0:
        return NONE
    if n_listed > 1:
        if is_in_doubt(pool.splits, scores.shortlist[:n_listed]):
            return UNSURE
        n_listed = exact.break_ties(pool, scores, levels, n_listed, setting, state)
    for c in scores.shortlist[:n_listed]:
        scores.keep[c] = 1
    return scores.shortlist[0]


@inlined
def best_splits(buffers: Buffers, ids: np.ndarray, choice: np.ndarray, state: State) -> bool:
    """Fill `choice` from the pool. False means that a skipped threshold might win.

    Similar settings come together, and each step is redone only when its parameters change.
    """
    settings = buffers.settings
    powers = buffers.powers
    pool = buffers.pool
    scores = buffers.scores
    levels = buffers.levels
    if state.n_candidates == 0:
        return True
    needs_logs = powers.shape[1] == 0
    n_children = screen.padded(2 * state.n_candidates)
    screen.prepare(pool, scores, needs_logs, state)

    r = b = lam = mu = 0.0  # the parameters that `scores` was last filled for
    min_leaf = 0
    step, n_steps = 0.0, 0  # see `update_terms`
    are_levels_prepared = False
    best = NONE
    for i in range(len(ids)):
        setting = settings[ids[i]]
        if not may_split(setting, state):
            continue
        if state.n_candidates == 1 and setting.min_samples_leaf == min_leaf:
            choice[i] = best
            continue
        table = powers[setting.criterion_row]
        is_new_entropy = setting.r != r or setting.b != b
        if setting.r != r:
            screen.fill_renyi(pool, scores, table, setting.r, state)
            step, n_steps = 0.0, screen.MAX_STEPS
        if is_new_entropy:
            step, n_steps = update_terms(scores, n_children, setting.b, b, step, n_steps)
        r, b = setting.r, setting.b

        new_mu = setting.mu if state.n_slots else 0.0
        are_new_levels = new_mu > 0 and (is_new_entropy or mu == 0)
        are_new_weights = setting.lam != lam or new_mu != mu or setting.min_samples_leaf != min_leaf
        lam, mu = setting.lam, new_mu
        min_leaf = setting.min_samples_leaf
        if are_new_levels:
            if not are_levels_prepared:
                screen.prepare_levels(levels, needs_logs, state)
                are_levels_prepared = True
            screen.fill_level_terms(levels, table, r, b, state)
            screen.fill_level_penalties(pool, levels, b, scores.level_penalty, state)
        if are_new_levels or are_new_weights:
            screen.fill_penalties(pool, scores, lam, mu, min_leaf, n_children // 2)

        if is_new_entropy or are_new_weights:
            best = best_candidate(pool, scores, levels, setting, max(best, 0), state)
        if best == UNSURE:
            return False
        choice[i] = best
    return True
