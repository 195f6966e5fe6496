"""Count a node's candidate splits into the pool, once for all the settings."""

from typing import Any

import numpy as np
from numpy import uint64

from rse.compiled.jit import inlined, kernel
from rse.compiled.memory import Levels, Pool, Scan

#: The most weight over which thresholds are skipped in a row. See `choose.in_doubt`.
MAX_RUN = 64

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


@inlined
def welford(moments: Any, x: float, w: float) -> float:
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
    cells: Any,
    weight: np.ndarray,
    unit: float,
    number: np.ndarray,
    moments: Any,
    out: np.ndarray,
    state: Any,
) -> None:
    """The within-class sum of squares (Eq. 20) from each end to each cell."""
    for k in range(state.n_classes):
        moments[k, 0].mass = moments[k, 0].total = moments[k, 1].mass = moments[k, 1].total = 0.0
    n, weighted, before, after = len(cells), state.weighted, 0.0, 0.0
    out[1, n] = 0.0
    for step in range(n):
        i, j = uint64(step), uint64(n - 1 - step)
        k, w = number[np.uint32(cells[i].label)], weight_of(cells[i], weight, weighted)
        before += welford(moments[k, 0], cells[i].value * unit, w)
        k, w = number[np.uint32(cells[j].label)], weight_of(cells[j], weight, weighted)
        after += welford(moments[k, 1], cells[j].value * unit, w)
        out[0, i], out[1, j] = before, after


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
        cells = cells[:observed]
        sums_of_squares(cells, weight, unit, scan.number, scan.moments, scan.squares, state)


@kernel
def add_thresholds(
    cells: Any,
    weight: np.ndarray,
    start: int,
    min_leaf: int,
    edge: int,
    limit: int,
    scan: Scan,
    splits: Any,
    counts: np.ndarray,
    state: Any,
) -> int:
    """Add the observed rows' counts at each threshold, until the pool holds `limit`.

    A concave criterion has no minimum inside a run of one class (Fayyad and Irani, 1992),
    so such thresholds are skipped if they lie more than `edge` rows from both ends.
    Returns the cell to go on from, or 0 when the column is done.
    """
    n, n_classes, weighted, c = len(cells), state.n_classes, state.weighted, state.n_candidates
    left, right, run, skipped = scan.left, scan.right, np.inf, False
    first = min_leaf - 1 - (n - state.observed)
    for i in range(start, min(state.observed, n - min_leaf)):
        cell, after = cells[uint64(i)], cells[uint64(i + 1)]
        k = scan.number[np.uint32(cell.label)]
        if weighted:
            w, right[k] = weight[np.uint32(cell.row)], scan.rest[uint64(i)]
        else:
            w, right[k] = 1.0, right[k] - 1.0
        left[k] += w
        run += w if cell.label == after.label else np.inf
        if cell.value == after.value or i < first:
            continue
        if run <= MAX_RUN and i < n - 1 - edge and after.value != cells[uint64(i + 2)].value:
            skipped = True
            continue
        for j in range(n_classes):
            counts[j, uint64(2 * c)], counts[j, uint64(2 * c + 1)] = left[j], right[j]
        splits[uint64(c)].position, splits[uint64(c)].ends_run = i, skipped
        c, run, skipped = c + 1, 0.0 if i + 1 >= edge else np.inf, False
        if c >= limit:
            state.n_candidates = c
            return i + 1
    state.n_candidates = c
    return 0


@inlined
def finish_thresholds(
    first: int, feature: int, n_rows: int, scale: float, squares: Any, pool: Pool, state: Any
) -> None:
    """Give the new candidates their column, their size and their variance (Eq. 20)."""
    for c in range(uint64(first), uint64(state.n_candidates)):
        split = pool.splits[c]
        split.feature, split.missing_left, split.slot = feature, 0, -1
        n_left = split.position + 1
        pool.rows[c] = min(n_left, n_rows - n_left)
        pool.variance[c] = (squares[0, uint64(n_left - 1)] + squares[1, uint64(n_left)]) * scale


@kernel
def add_gaps(first: int, n_rows: int, cost: float, missing: Any, pool: Pool, state: Any) -> None:
    """Double the new candidates: the missing rows go left, then right.

    After the last observed cell, going right is the split "is missing".
    """
    for c in range(state.n_candidates - 1, first - 1, -1):
        for missing_left in range(2):
            new = 2 * c - first + 1 - missing_left
            copy_candidate(pool, c, new, state)
            n_left = pool.splits[new].position + 1 + (n_rows - state.observed) * missing_left
            pool.splits[new].missing_left = missing_left
            pool.rows[new] = min(n_left, n_rows - n_left)
            for k in range(state.n_classes):
                pool.counts[k, 2 * new + 1 - missing_left] += missing[k]
                pool.variance[new] += cost * missing[k]
    state.n_candidates += state.n_candidates - first


@inlined
def copy_candidate(pool: Pool, c: int, to: int, state: Any) -> None:
    pool.splits[to], pool.rows[to], pool.variance[to] = (
        pool.splits[c],
        pool.rows[c],
        pool.variance[c],
    )
    for k in range(state.n_classes):
        pool.counts[k, 2 * to] = pool.counts[k, 2 * c]
        pool.counts[k, 2 * to + 1] = pool.counts[k, 2 * c + 1]


@kernel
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


@kernel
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
            split = pool.splits[c]
            split.feature, split.position, split.slot = feature, begin - 1, -1 if binary else slot
            split.missing_left = split.ends_run = 0
            pool.rows[c], pool.variance[c] = min(n_left, n - n_left), 0.0
            state.n_candidates += 1
    state.n_slots = first if binary else last
