"""Eq. 20 with a user's spread in place of the variance. `rse.compiled` explains the terms.

Moving an entry from one child to the other changes only its own class, so the function is called
for that class alone, and only where a threshold can stand.
"""

import numpy as np
from numpy import uint64

from rse.compiled.buffers import Scan, Spreads
from rse.compiled.calls import call
from rse.compiled.jit import inlined_early, kernel
from rse.compiled.records import Column, State


@inlined_early
def group_by_class(
    entries: np.ndarray,
    weight: np.ndarray,
    column: Column,
    k_of: np.ndarray,
    spreads: Spreads,
    state: State,
) -> None:
    """List each class's rows in `spreads`, as the function gets them, and put them on the left."""
    classes = spreads.classes[: state.n_classes]
    for group in classes:
        group.stop = 0  # for now, its number of rows
    for entry in entries:
        classes[k_of[entry.label]].stop += entry.count
    start = 0
    for group in classes:
        group.start = group.middle = start
        start += group.stop
        group.stop = start
        group.is_stale = True
    for entry in entries:
        group = classes[k_of[entry.label]]
        x = (entry.value * column.unit - column.origin) / column.width
        w = weight[entry.id] / state.weight_scale if state.is_weighted else 1.0
        for _ in range(entry.count):
            spreads.x[uint64(group.middle)] = x
            spreads.weight[uint64(group.middle)] = w
            group.middle += 1


@inlined_early
def weighted_spread(start: int, stop: int, spreads: Spreads, state: State) -> float:
    """The spread of a range of the grouped rows, times their weight. Equal values have none."""
    x = spreads.x[start:stop]
    weight = spreads.weight[start:stop]
    if start == stop or x[0] == x[-1]:
        return 0.0
    total = float(stop - start)
    if state.is_weighted:
        total = 0.0
        for w in weight:
            total += w
    value = call(state.spread, x, weight, state.spread_row, spreads.calls, state)
    return total * state.weight_scale * value


@kernel
def sum_spreads(
    entries: np.ndarray,
    weight: np.ndarray,
    column: Column,
    whole_only: bool,
    scan: Scan,
    spreads: Spreads,
    state: State,
) -> None:
    """Fill the scan as `variance.sum_squares` does, in the places that will be read."""
    group_by_class(entries, weight, column, scan.k_of, spreads, state)
    classes = spreads.classes[: state.n_classes]
    for n_left in range(len(entries), -1, -1):
        if n_left < len(entries):  # one more entry goes right
            group = classes[scan.k_of[entries[n_left].label]]
            group.middle -= entries[n_left].count
            group.is_stale = True
            if n_left == 0 or entries[n_left - 1].value == entries[n_left].value:
                continue
        left = right = 0.0
        for group in classes:
            if group.is_stale:
                group.left = weighted_spread(group.start, group.middle, spreads, state)
                group.right = weighted_spread(group.middle, group.stop, spreads, state)
                group.is_stale = False
            left += group.left
            right += group.right
        if n_left == len(entries):
            scan.squares_from[0] = left
        if whole_only or n_left == 0:
            return
        scan.squares_to[n_left - 1] = left
        scan.squares_from[n_left] = right
