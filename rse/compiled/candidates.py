"""Count a node's candidate splits into the pool, once for all the settings."""

from typing import Any

import numpy as np
from numpy import uint64

from rse.compiled.jit import inlined, kernel
from rse.compiled.memory import Levels, Pool, Scan

# Indices are cast to uint64 in the hot loops, so that numba skips its test for negative ones.


@inlined
def weight_of(cell: Any, weight: np.ndarray, weighted: int) -> float:
    return weight[np.uint32(cell.row)] if weighted else 1.0


@inlined
def count_observed(cells: Any) -> int:
    """The number of cells before the missing values, which are sorted last."""
    n = len(cells)
    while n > 0 and np.isnan(cells[n - 1].value):
        n -= 1
    return n


@kernel
def sums_of_squares(
    cells: Any,
    weight: np.ndarray,
    unit: float,
    backward: bool,
    number: np.ndarray,
    moments: np.ndarray,
    out: np.ndarray,
    state: Any,
) -> None:
    """The within-class sum of squares (Eq. 20) from one end to each cell, by Welford's update."""
    mass, origin, mean = moments[0], moments[1], moments[2]
    for k in range(state.n_classes):
        mass[k] = mean[k] = 0.0
    total, n, weighted = 0.0, len(cells), state.weighted
    for step in range(n):
        i = uint64(n - 1 - step if backward else step)
        cell = cells[i]
        k, w, x = number[np.uint32(cell.label)], weight_of(cell, weight, weighted), cell.value * unit
        # Measuring from the class's first value keeps a large offset out of the squares.
        seen = mass[k]
        first = origin[k] if seen > 0 else x
        delta, part = x - first - mean[k], w / (seen + w)
        total += delta * delta * seen * part
        mass[k], origin[k] = seen + w, first
        mean[k] += delta * part
        out[i] = total


@inlined
def add(pool: Pool, c: int, feature: int, position: int, missing_left: int, slot: int) -> None:
    split = pool.splits[uint64(c)]
    split.feature, split.position, split.missing_left = feature, position, missing_left
    split.slot = slot


@inlined
def start_numerical(
    cells: Any, weight: np.ndarray, unit: float, variance: bool, scan: Scan, state: Any
) -> None:
    """Put every observed row of a column on the right, ready for `add_thresholds`."""
    observed = state.observed = count_observed(cells)
    for k in range(state.n_classes):
        scan.left[k] = scan.right[k] = scan.missing[k] = 0.0
    for cell in cells[observed:]:
        scan.missing[scan.number[cell.label]] += weight_of(cell, weight, state.weighted)
    if state.weighted:
        # Subtracting weights from a total would leave a residue where a class has run out.
        for i in range(observed - 1, -1, -1):
            k = scan.number[np.uint32(cells[uint64(i)].label)]
            scan.rest[uint64(i)] = scan.right[k]
            scan.right[k] += weight[np.uint32(cells[uint64(i)].row)]
    else:
        for label in range(len(scan.counts)):
            if scan.counts[label] > 0:
                k = scan.number[label]
                scan.right[k] = scan.counts[label] - scan.missing[k]
    if variance:
        for backward in range(2):
            out = scan.after if backward else scan.before
            sums_of_squares(
                cells[:observed], weight, unit, backward > 0, scan.number, scan.moments, out, state
            )
        scan.after[observed] = 0.0


@inlined
def add_thresholds(
    cells: Any,
    weight: np.ndarray,
    feature: int,
    scale: float,
    gap_cost: float,
    start: int,
    min_leaf: int,
    limit: int,
    scan: Scan,
    pool: Pool,
    state: Any,
) -> int:
    """Add a numerical column's splits until the pool holds `limit`.

    Returns the cell to go on from, or 0 when the column is done.
    """
    n, n_classes, c = len(cells), state.n_classes, state.n_candidates
    gaps, weighted, per_weight = n - state.observed, state.weighted, 1 / state.total
    left, right, missing, counts = scan.left, scan.right, scan.missing, pool.counts
    gap_penalty, resume = 0.0, 0
    for k in range(n_classes):
        gap_penalty += gap_cost * missing[k]
    for i in range(start, min(n - gaps, n - min_leaf)):
        at, after = uint64(i), uint64(i + 1)
        k, w = scan.number[np.uint32(cells[at].label)], weight_of(cells[at], weight, weighted)
        left[k] += w
        right[k] = scan.rest[at] if weighted else right[k] - 1.0
        if cells[at].value == cells[after].value:
            continue
        variance = ((scan.before[at] + scan.after[after]) * scale + gap_penalty) * per_weight
        # After the last observed cell, gaps going right is the split "is missing".
        for missing_left in range(min(gaps, 1), -1, -1):
            n_left = i + 1 + gaps * missing_left
            if min(n_left, n - n_left) >= min_leaf:
                for j in range(n_classes):
                    counts[j, uint64(2 * c)] = left[j]
                    counts[j, uint64(2 * c + 1)] = right[j]
                if gaps:
                    for j in range(n_classes):
                        counts[j, 2 * c + 1 - missing_left] += missing[j]
                add(pool, c, feature, i, missing_left, -1)
                pool.rows[uint64(c)], pool.variance[uint64(c)] = min(n_left, n - n_left), variance
                c += heavy_enough(counts, c, state)
        if c >= limit:
            resume = i + 1
            break
    state.n_candidates = c
    return resume


@inlined
def heavy_enough(counts: np.ndarray, c: int, state: Any) -> bool:
    if state.min_weight == 0:
        return True
    left = right = 0.0
    for k in range(state.n_classes):
        left += counts[k, 2 * c]
        right += counts[k, 2 * c + 1]
    return min(left, right) >= state.min_weight


@inlined
def sum_others(
    values: np.ndarray, out: np.ndarray, feature: np.ndarray, first: int, last: int, width: int
) -> None:
    """Sum each slot's fellows in its column. Subtracting from a total would cancel."""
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
    cells: Any,
    weight: np.ndarray,
    feature: int,
    min_leaf: int,
    number: np.ndarray,
    levels: Levels,
    pool: Pool,
    state: Any,
) -> None:
    """Add a categorical column's splits, each level against the rest."""
    n, width, first, weighted = len(cells), state.n_classes, state.n_slots, state.weighted
    last, i = first, 0
    while i < n:
        level, counts = cells[i].value, levels.counts[last * width :]
        for k in range(width):
            counts[k] = 0.0
        while i < n and cells[uint64(i)].value == level:
            cell = cells[uint64(i)]
            counts[number[np.uint32(cell.label)]] += weight_of(cell, weight, weighted)
            i += 1
        levels.feature[last], levels.end[last] = feature, i
        last += 1
    sum_others(levels.counts, levels.others, levels.feature, first, last, width)
    # Two levels give one split, and a penalty of 0, so they need no slots.
    binary, begin = last - first == 2, 0
    for slot in range(first, first + 1 if binary else last):
        c, n_left, begin = state.n_candidates, levels.end[slot] - begin, levels.end[slot]
        if min(n_left, n - n_left) >= min_leaf:
            for k in range(width):
                pool.counts[k, 2 * c] = levels.counts[slot * width + k]
                pool.counts[k, 2 * c + 1] = levels.others[slot * width + k]
            add(pool, c, feature, begin - 1, 0, -1 if binary else slot)
            pool.rows[c], pool.variance[c] = min(n_left, n - n_left), 0.0
            state.n_candidates += heavy_enough(pool.counts, c, state)
    state.n_slots = first if binary else last
