"""Find the best candidate for each setting of a user's criterion. Every score is exact.

The user's function is called through its address, so that one compiled walk serves every function.
A "vector" here is one child's class counts, and `rse.compiled` explains the other terms.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import uint64

from rse.compiled import exact
from rse.compiled.jit import inlined, kernel
from rse.compiled.judge import may_split
from rse.compiled.memory import Custom, Levels, Pool, Scan
from rse.compiled.records import Rules, Setting, State
from rse.splits import TIE

#: 2⁶⁴ over the golden ratio. Multiplying by it spreads keys over a hash table.
MIX = uint64(0x9E3779B97F4A7C15)


def _call_by_address(
    _: Any, address: Any, counts: Any, n: Any, params: Any
) -> tuple[Any, Callable]:
    """Call `double f(double *counts, intp n, double *params)`, with every pointer a number."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in values[1:]])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.float64(types.intp, types.uintp, types.intp, types.uintp), generate


_call: Any = intrinsic(_call_by_address)


@inlined
def call(counts: np.ndarray, row: int, custom: Custom, rules: Rules) -> float:
    """Call the user's function with one row of its parameters. Note the first failure, if any."""
    if custom.failure[0]:
        return 0.0
    copy = custom.failure[2:]  # the function gets a copy, since it may change its argument
    for k in range(len(counts)):
        copy[k] = counts[k]
    value = _call(rules.function, copy.ctypes.data, len(counts), custom.params[row].ctypes.data)
    if np.isfinite(value):
        return value
    custom.failure[0], custom.failure[1] = len(counts), row
    for k in range(len(counts)):
        copy[k] = counts[k]
    return 0.0


@kernel
def weighted_entropy(counts: np.ndarray, row: int, custom: Custom, rules: Rules) -> float:
    """The total of `counts` times their entropy."""
    total = 0.0
    for count in counts:
        total += count
    return total * call(counts, row, custom, rules) if total else 0.0


@inlined
def score_split(c: int, row: int, scan: Scan, pool: Pool, custom: Custom, rules: Rules) -> float:
    """The user's score of a whole split. Pairs of counts seldom recur, so none is remembered."""
    n = len(scan.counts)
    for side in range(2):
        for label in range(n):
            count = pool.counts[scan.number[label], 2 * c + side] if scan.counts[label] else 0.0
            pool.buffer[side * n + label] = count
    return call(pool.buffer[: 2 * n], row, custom, rules)


@inlined
def remember(child: int, scan: Scan, pool: Pool, custom: Custom, state: State) -> int:
    """The index of a child's counts in `custom.vectors`, to which they are added if new."""
    new, key = custom.vectors[state.n_vectors], uint64(0)
    for label in range(len(new)):
        new[label] = pool.counts[scan.number[label], child] if scan.counts[label] > 0 else 0.0
        key = (key ^ np.float64(new[label]).view(np.uint64)) * MIX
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
    for row in range(len(custom.params)):
        custom.values[state.n_vectors, row] = np.nan
    state.n_vectors += 1
    custom.table[key] = state.n_vectors
    return state.n_vectors - 1


@inlined
def entropy_of(child: int, setting: Setting, custom: Custom, rules: Rules) -> float:
    place, row = custom.vector_of[uint64(child)], uint64(setting.entropy)
    if np.isnan(custom.values[place, row]):
        custom.values[place, row] = weighted_entropy(
            custom.vectors[place], setting.entropy, custom, rules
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
            total += weighted_entropy(buffer[:n], row, custom, rules)
    return total


@inlined
def remember_pool(scan: Scan, pool: Pool, custom: Custom, rules: Rules, state: State) -> None:
    if state.n_vectors + 2 * state.n_candidates > len(custom.vectors):
        state.n_vectors = 0  # the memory is full, so forget everything
        for key in range(len(custom.table)):
            custom.table[key] = 0
    for child in range(2 * state.n_candidates):
        pool.keep[child // 2] = 0
        if not rules.of_split:
            custom.vector_of[child] = remember(child, scan, pool, custom, state)
        weight = 0.0
        for k in range(state.n_classes):
            weight += pool.counts[k, child]
        if weight < state.min_weight:
            pool.rows[child // 2] = 0.0


@kernel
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
    remember_pool(scan, pool, custom, rules, state)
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
            if np.isnan(pool.term[c]) and rules.of_split:
                pool.term[c] = score_split(c, row, scan, pool, custom, rules) * state.total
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
