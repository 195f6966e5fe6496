"""Put a node's candidate splits and their class counts in the pool, once for all the settings.

`rse.compiled` explains the terms: pool, setting, entry, run, slot and gap.
"""

import numpy as np
from numpy import uint64

from rse.compiled.calls import call_kernel
from rse.compiled.jit import inlined, kernel, pasted, vector
from rse.compiled.memory import Data, Levels, Pool, Scan, Spreads
from rse.compiled.records import Column, Entry, Moments, Rules, State, Task

#: Skipping stops once the rows passed over weigh this much. `judge.in_doubt` relies on the bound.
MAX_RUN = 64

# Indices are cast to uint64 in the hot loops, so that numba skips its test for negative ones.


@pasted
def entries_of(data: Data, task: Task, feature: int) -> np.ndarray:
    return data.entries[feature][task.start : task.start + data.lengths[feature, task.start]]


@inlined
def weight_of(entry: Entry, weight: np.ndarray, weighted: bool) -> float:
    """The weight of an entry's rows. Weighted rows are never merged, so their id is their row."""
    return entry.count * weight[entry.id] if weighted else np.float64(np.int32(entry.count))


@inlined
def count_observed(entries: np.ndarray) -> int:
    """The number of entries before the missing values, which are sorted last."""
    n = len(entries)
    while n > 0 and np.isnan(entries[n - 1].value):
        n -= 1
    return n


@inlined
def welford(moments: Moments, x: float, w: float) -> float:
    """Add a value to one class, and return the growth of its sum of squares."""
    mass, total = moments.mass, moments.total
    if mass == 0:  # measuring from the first value keeps a large offset out of the squares
        moments.mass, moments.origin = w, x
        return 0.0
    x -= moments.origin
    moments.mass, moments.total = mass + w, total + w * x
    delta = x - total / mass
    return delta * delta * mass * (w / (mass + w))


@kernel
def sums_of_squares(
    entries: np.ndarray, weight: np.ndarray, weighted: bool, unit: float, scan: Scan, state: State
) -> None:
    """Fill `scan.squares`: the within-class sum of squares (Eq. 20) up to and from each entry."""
    moments, number, out = scan.moments, scan.number, scan.squares
    for k in range(state.n_classes):
        moments[k, 0].mass = moments[k, 0].total = moments[k, 1].mass = moments[k, 1].total = 0.0
    n, before, after = len(entries), 0.0, 0.0
    out[1, n] = 0.0
    for step in range(n):
        i, j = uint64(step), uint64(n - 1 - step)
        k, w = number[entries[i].label], weight_of(entries[i], weight, weighted)
        before += welford(moments[k, 0], entries[i].value * unit, w)
        k, w = number[entries[j].label], weight_of(entries[j], weight, weighted)
        after += welford(moments[k, 1], entries[j].value * unit, w)
        out[0, i], out[1, j] = before, after


@inlined
def measure_spread(
    entries: np.ndarray,
    weight: np.ndarray,
    column: Column,
    whole_only: bool,
    scan: Scan,
    spreads: Spreads,
    rules: Rules,
    state: State,
) -> None:
    """Fill `scan.squares` by the variance, or by a user's spread.

    With `whole_only`, the caller reads only `scan.squares[1, 0]`, which is for all the entries.
    """
    if rules.spread:
        arguments = (entries, weight, column, whole_only, scan, spreads, rules, state)
        call_kernel(rules.sums_of_spreads, arguments)
    else:
        sums_of_squares(entries, weight, rules.weighted, column.unit, scan, state)


@inlined
def start_numerical(
    entries: np.ndarray, weight: np.ndarray, scan: Scan, rules: Rules, state: State
) -> None:
    """Put every observed row of a column on the right, ready for `add_thresholds`."""
    weighted = rules.weighted
    observed = state.observed = count_observed(entries)
    state.position = state.n_left = state.n_missing = 0
    for k in range(state.n_classes):
        scan.left[k] = scan.right[k] = scan.missing[k] = 0.0
    for entry in entries[observed:]:
        scan.missing[scan.number[entry.label]] += weight_of(entry, weight, weighted)
        state.n_missing += entry.count
    if rules.fractions:
        # Sum from the right, since subtracting from a total might not leave an empty class at 0.
        for i in range(observed - 1, -1, -1):
            k = scan.number[entries[uint64(i)].label]
            scan.rest[uint64(i)] = scan.right[k]
            scan.right[k] += weight_of(entries[uint64(i)], weight, weighted)
    else:
        for label in range(len(scan.counts)):
            if scan.counts[label] > 0:
                k = scan.number[label]
                scan.right[k] = scan.counts[label] - scan.missing[k]


@kernel
def add_thresholds(
    entries: np.ndarray,
    weight: np.ndarray,
    limit: int,
    scan: Scan,
    splits: np.ndarray,
    sizes: np.ndarray,
    squares: np.ndarray,
    counts: np.ndarray,
    rules: Rules,
    state: State,
) -> bool:
    """Add a candidate for each threshold, leaving out gaps. Returns True if `limit` stopped it.

    A concave criterion has no minimum inside a run of one class (Fayyad and Irani, 1992),
    so those thresholds are skipped, provided that every setting's leaf size allows both its ends.
    """
    n_classes, n_rows, c, n_left = state.n_classes, state.n_rows, state.n_candidates, state.n_left
    least, most = state.min_leaf - state.n_missing, n_rows - state.min_leaf
    edge = state.max_leaf if state.skip_runs and not state.n_missing else n_rows
    left, right, run, skipped = scan.left, scan.right, np.inf, False
    weighted, fractions, feature = rules.weighted, rules.fractions, state.feature
    i, stop = state.position, min(state.observed, len(entries) - 1)
    while i < stop:
        entry, after = entries[uint64(i)], entries[uint64(i + 1)]
        w, n_left = weight_of(entry, weight, weighted), n_left + entry.count
        while (
            run + w <= MAX_RUN
            and after.label == entry.label
            and after.count == 1
            and n_left < n_rows - edge
            and entry.value != after.value != entries[uint64(i + 2)].value
        ):
            i, entry, after = i + 1, after, entries[uint64(i + 2)]
            w, n_left, skipped = w + weight_of(entry, weight, weighted), n_left + 1, True
        if n_left > most:
            break
        k = scan.number[entry.label]
        left[k] += w
        right[k] = scan.rest[uint64(i)] if fractions else right[k] - w
        i += 1
        if entry.value == after.value or n_left < least:
            run += w if entry.label == after.label else np.inf
            continue
        for j in range(n_classes):
            counts[j, uint64(2 * c)], counts[j, uint64(2 * c + 1)] = left[j], right[j]
        split, sizes[uint64(c)] = splits[uint64(c)], n_left
        split.value, split.feature, split.slot = entry.value, feature, -1
        split.missing_left, split.ends_run = False, skipped
        squares[uint64(c)] = scan.squares[0, uint64(i - 1)] + scan.squares[1, uint64(i)]
        c, run, skipped = c + 1, 0.0 if n_left >= edge else np.inf, False
        if c >= limit:
            state.n_candidates, state.position, state.n_left = c, i, n_left
            return True
    state.n_candidates = c
    return False


@inlined
def finish_thresholds(first: int, column: Column, scan: Scan, pool: Pool, state: State) -> None:
    """Scale the new candidates' variance (Eq. 20), add the gaps, and size the smaller child."""
    scale = column.scale / state.total if state.variance else 0.0
    multiply(pool.variance[first : state.n_candidates], scale)
    if state.n_missing:
        cost = column.gap_cost / state.total if state.variance else 0.0
        add_gaps(first, cost, scan.missing, pool, state)
    to_smaller(pool.rows[first : state.n_candidates], np.float64(state.n_rows))


@vector
def multiply(values: np.ndarray, factor: float) -> None:
    for i in range(len(values)):
        values[i] *= factor


@vector
def to_smaller(rows: np.ndarray, n_rows: float) -> None:
    """Replace the number of rows in each left child by the number in the smaller child."""
    for c in range(len(rows)):
        rows[c] = min(rows[c], n_rows - rows[c])


@kernel
def add_gaps(first: int, cost: float, missing: np.ndarray, pool: Pool, state: State) -> None:
    """Make two of each new candidate: the missing rows go left in one, and right in the next.

    At the threshold after the last observed value, sending them right gives the split "is missing".
    """
    for c in range(state.n_candidates - 1, first - 1, -1):
        for missing_left in range(2):
            new = 2 * c - first + 1 - missing_left
            copy_candidate(pool, c, new, state)
            pool.splits[new].missing_left = missing_left
            pool.rows[new] += state.n_missing * missing_left
            for k in range(state.n_classes):
                pool.counts[k, 2 * new + 1 - missing_left] += missing[k]
                pool.variance[new] += cost * missing[k]
    state.n_candidates += state.n_candidates - first


@inlined
def copy_candidate(pool: Pool, c: int, to: int, state: State) -> None:
    pool.splits[to] = pool.splits[c]
    pool.rows[to], pool.variance[to] = pool.rows[c], pool.variance[c]
    for k in range(state.n_classes):
        pool.counts[k, 2 * to] = pool.counts[k, 2 * c]
        pool.counts[k, 2 * to + 1] = pool.counts[k, 2 * c + 1]


@kernel
def sum_others(
    values: np.ndarray, out: np.ndarray, feature: np.ndarray, first: int, last: int, width: int
) -> None:
    """For each slot, sum its column's other slots. Subtracting from a total would lose digits."""
    for k in range(width):
        total, owner = 0.0, -1
        for slot in range(first, last):
            at = uint64(slot * width + k)
            total = total if feature[uint64(slot)] == owner else 0.0
            out[at], owner = total, feature[uint64(slot)]
            total += values[at]
        owner = -1
        for slot in range(last - 1, first - 1, -1):
            at = uint64(slot * width + k)
            total = total if feature[uint64(slot)] == owner else 0.0
            out[at], owner = out[at] + total, feature[uint64(slot)]
            total += values[at]


@inlined
def add_levels(
    entries: np.ndarray,
    weight: np.ndarray,
    feature: int,
    number: np.ndarray,
    levels: Levels,
    pool: Pool,
    rules: Rules,
    state: State,
) -> None:
    """Add a categorical column's splits, each level against the rest."""
    n, width, first, weighted = len(entries), state.n_classes, state.n_slots, rules.weighted
    last, i = first, 0
    while i < n:
        level, at, n_rows = entries[uint64(i)].value, uint64(last * width), 0
        for k in range(width):
            levels.counts[at + uint64(k)] = 0.0
        while i < n and entries[uint64(i)].value == level:
            entry = entries[uint64(i)]
            levels.counts[at + number[entry.label]] += weight_of(entry, weight, weighted)
            i, n_rows = i + 1, n_rows + entry.count
        levels.feature[last], levels.value[last] = feature, level
        levels.rows[last] = min(n_rows, state.n_rows - n_rows)
        last += 1
    sum_others(levels.counts, levels.others, levels.feature, first, last, width)
    # A column of two levels has one split, whose RS-entropy penalty is 0, so it keeps no slots.
    binary = last - first == 2 and not rules.criterion
    for slot in range(first, first + 1 if binary else last):
        if levels.rows[slot] >= state.min_leaf:
            c = uint64(state.n_candidates)
            for k in range(width):
                pool.counts[k, c + c] = levels.counts[uint64(slot * width + k)]
                pool.counts[k, c + c + uint64(1)] = levels.others[uint64(slot * width + k)]
            split = pool.splits[c]
            split.feature, split.value = feature, levels.value[slot]
            split.slot, split.missing_left, split.ends_run = -1 if binary else slot, False, False
            pool.rows[c], pool.variance[c] = levels.rows[slot], 0.0
            state.n_candidates += 1
    state.n_slots = first if binary else last
