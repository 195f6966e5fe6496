"""Put a node's candidate splits and their class counts in the pool, once for all the settings.

`rse.compiled` explains the terms: pool, setting, entry, run and slot.
"""

import numpy as np
from numpy import uint64

from rse.compiled.buffers import LANES, Levels, Pool, Scan
from rse.compiled.jit import inlined, inlined_early, kernel
from rse.compiled.records import Column, State
from rse.compiled.rows import count_observed, weight_of

#: Skipping stops once the rows passed over weigh this much. `best_split.is_in_doubt` relies on it.
MAX_RUN = 64


@inlined_early
def block_size(pool: Pool) -> int:
    """How many candidates are scored at once. It is half the pool: missing values double them."""
    return len(pool.splits) // 2 - LANES


@inlined
def start_scan(entries: np.ndarray, weight: np.ndarray, scan: Scan, state: State) -> None:
    """Put every observed row of a numerical column on the right, ready for `add_thresholds`."""
    is_weighted = state.is_weighted
    state.n_observed = count_observed(entries)
    state.position = state.n_left = state.n_missing = 0
    for k in range(state.n_classes):
        scan.left[k] = scan.right[k] = scan.missing[k] = 0.0
    for entry in entries[state.n_observed :]:
        scan.missing[scan.k_of[entry.label]] += weight_of(entry, weight, is_weighted)
        state.n_missing += entry.count
    if state.has_fractions:
        # Sum from the right, since subtracting from a total might not leave an empty class at 0.
        for i in range(state.n_observed - 1, -1, -1):
            entry = entries[uint64(i)]
            k = scan.k_of[entry.label]
            scan.weight_after[uint64(i)] = scan.right[k]
            scan.right[k] += weight_of(entry, weight, is_weighted)
    else:
        for label in range(len(scan.counts)):
            if scan.counts[label] > 0:
                k = scan.k_of[label]
                scan.right[k] = scan.counts[label] - scan.missing[k]


@kernel
def add_thresholds(
    entries: np.ndarray, weight: np.ndarray, scan: Scan, pool: Pool, state: State
) -> bool:
    """Move the entries to the left one by one, and add a candidate at each new value.

    Returns True if the block of candidates filled up first. The next call then goes on from there.
    Rows without a value are left to `finish_thresholds`.

    A concave criterion has no minimum inside a run of one class (Fayyad and Irani, 1992), so those
    thresholds are skipped, provided that every setting's leaf size allows both ends of the run.
    """
    # Local copies stay in registers, where `state` would be reread after each write to an array.
    n_classes = state.n_classes
    is_weighted = state.is_weighted
    has_fractions = state.has_fractions
    feature = state.feature
    n_left = state.n_left
    c = state.n_candidates
    i = state.position

    stop = min(state.n_observed, len(entries) - 1)
    least_left = state.min_leaf - state.n_missing
    most_left = state.n_rows - state.min_leaf
    # Thresholds are skipped only while the number of rows on the left is between these two.
    skip_from = state.max_leaf if state.skip_runs and not state.n_missing else state.n_rows
    skip_until = state.n_rows - skip_from
    run_weight = np.inf  # since the last candidate; infinite where nothing may be skipped
    has_skipped = False
    while i < stop:
        entry, following = entries[uint64(i)], entries[uint64(i + 1)]
        w = weight_of(entry, weight, is_weighted)
        n_left += entry.count
        while (
            run_weight + w <= MAX_RUN
            and following.label == entry.label
            and following.count == 1
            and n_left < skip_until
            and entry.value != following.value != entries[uint64(i + 2)].value
        ):
            i += 1
            entry, following = following, entries[uint64(i + 1)]
            w += weight_of(entry, weight, is_weighted)
            n_left += 1
            has_skipped = True
        if n_left > most_left:
            break
        k = scan.k_of[entry.label]
        scan.left[k] += w
        scan.right[k] = scan.weight_after[uint64(i)] if has_fractions else scan.right[k] - w
        i += 1
        if entry.value == following.value or n_left < least_left:
            run_weight += w if entry.label == following.label else np.inf
            continue

        for j in range(n_classes):
            left, right = scan.left[j], scan.right[j]
            pool.counts[j, uint64(2 * c)] = left
            pool.counts[j, uint64(2 * c + 1)] = right
        split = pool.splits[uint64(c)]
        split.value = entry.value
        split.feature = feature
        split.slot = -1
        split.missing_left = False
        split.ends_run = has_skipped
        pool.n_rows[uint64(c)] = n_left
        pool.variance[uint64(c)] = scan.squares_to[uint64(i - 1)] + scan.squares_from[uint64(i)]
        c += 1
        run_weight = 0.0 if n_left >= skip_from else np.inf
        has_skipped = False
        if c >= block_size(pool):
            state.n_candidates = c
            state.position = i
            state.n_left = n_left
            return True
    state.n_candidates = c
    return False


@inlined_early
def copy_candidate(pool: Pool, source: int, target: int, n_classes: int) -> None:
    pool.splits[target] = pool.splits[source]
    pool.n_rows[target] = pool.n_rows[source]
    pool.variance[target] = pool.variance[source]
    for k in range(n_classes):
        pool.counts[k, 2 * target] = pool.counts[k, 2 * source]
        pool.counts[k, 2 * target + 1] = pool.counts[k, 2 * source + 1]


@kernel
def add_missing(first: int, cost: float, missing: np.ndarray, pool: Pool, state: State) -> None:
    """Make two of each candidate from `first` on: the missing rows go left in one, then right.

    At the threshold after the last observed value, sending them right gives the split "is missing".
    """
    for c in range(state.n_candidates - 1, first - 1, -1):
        for side in range(1, -1, -1):
            new = 2 * c - first + side
            copy_candidate(pool, c, new, state.n_classes)
            if side == 0:
                pool.splits[new].missing_left = True
                pool.n_rows[new] += state.n_missing
            for k in range(state.n_classes):
                pool.counts[k, 2 * new + side] += missing[k]
                pool.variance[new] += cost * missing[k]
    state.n_candidates += state.n_candidates - first


@inlined
def finish_thresholds(first: int, column: Column, scan: Scan, pool: Pool, state: State) -> None:
    """Complete the candidates from `first` on, which `add_thresholds` left in a raw form.

    Their sums of squares become Eq. 20, they get the rows without a value, and the number of rows
    on their left becomes the number in the smaller child.
    """
    scale = column.scale / state.weight if state.needs_variance else 0.0
    for c in range(uint64(first), uint64(state.n_candidates)):
        pool.variance[c] *= scale
    if state.n_missing:
        cost = column.missing_cost / state.weight if state.needs_variance else 0.0
        add_missing(first, cost, scan.missing, pool, state)
    n_rows = float(state.n_rows)
    for c in range(uint64(first), uint64(state.n_candidates)):
        pool.n_rows[c] = min(pool.n_rows[c], n_rows - pool.n_rows[c])


@kernel
def sum_others(
    values: np.ndarray, out: np.ndarray, feature: np.ndarray, start: int, stop: int, n_classes: int
) -> None:
    """For each slot, sum its column's other slots: first the earlier ones, and then the later.

    Subtracting from the column's total would lose digits.
    """
    for k in range(n_classes):
        total = 0.0
        previous = -1
        for slot in range(start, stop):
            i = uint64(slot * n_classes + k)
            if feature[uint64(slot)] != previous:
                total = 0.0
            previous = feature[uint64(slot)]
            out[i] = total
            total += values[i]
        previous = -1
        for slot in range(stop - 1, start - 1, -1):
            i = uint64(slot * n_classes + k)
            if feature[uint64(slot)] != previous:
                total = 0.0
            previous = feature[uint64(slot)]
            out[i] += total
            total += values[i]


@inlined
def count_levels(
    entries: np.ndarray, weight: np.ndarray, k_of: np.ndarray, levels: Levels, state: State
) -> None:
    """Give each level of a categorical column the next slot, and count its classes there."""
    is_weighted = state.is_weighted
    n_classes = state.n_classes
    i = 0
    while i < len(entries):
        slot = state.n_slots
        offset = uint64(slot * n_classes)
        level = entries[uint64(i)].value
        n_rows = 0
        for k in range(n_classes):
            levels.counts[offset + uint64(k)] = 0.0
        while i < len(entries) and entries[uint64(i)].value == level:
            entry = entries[uint64(i)]
            levels.counts[offset + k_of[entry.label]] += weight_of(entry, weight, is_weighted)
            n_rows += entry.count
            i += 1
        levels.feature[slot] = state.feature
        levels.value[slot] = level
        levels.n_rows[slot] = min(n_rows, state.n_rows - n_rows)
        state.n_slots += 1


@inlined
def add_levels(start: int, levels: Levels, pool: Pool, state: State) -> None:
    """Add a candidate for each slot from `start` on: its level against the column's others."""
    n_classes = state.n_classes
    stop = state.n_slots
    sum_others(levels.counts, levels.others, levels.feature, start, stop, n_classes)
    # A column of two levels has one split, whose RS-entropy penalty is 0, so it keeps no slots.
    is_binary = stop - start == 2 and not state.criterion
    if is_binary:
        stop = start + 1
        state.n_slots = start
    for slot in range(start, stop):
        if levels.n_rows[slot] < state.min_leaf:
            continue
        c = state.n_candidates
        for k in range(n_classes):
            pool.counts[k, uint64(2 * c)] = levels.counts[uint64(slot * n_classes + k)]
            pool.counts[k, uint64(2 * c + 1)] = levels.others[uint64(slot * n_classes + k)]
        split = pool.splits[uint64(c)]
        split.value = levels.value[slot]
        split.feature = state.feature
        split.slot = -1 if is_binary else slot
        split.missing_left = False
        split.ends_run = False
        pool.n_rows[uint64(c)] = levels.n_rows[slot]
        pool.variance[uint64(c)] = 0.0
        state.n_candidates += 1
