"""Eq. 20 with a user's spread in place of the variance. `rse.compiled` explains the terms.

Moving an entry from one child to the other changes only its own class, so the function is called
for that class alone, and only where a threshold can stand.
"""

import numpy as np
from numpy import uint64

from rse.compiled.calls import call
from rse.compiled.jit import entry, inlined
from rse.compiled.memory import Scan, Spreads
from rse.compiled.records import Column, Rules, State


@inlined
def gather(
    entries: np.ndarray,
    weight: np.ndarray,
    column: Column,
    scan: Scan,
    spreads: Spreads,
    rules: Rules,
    state: State,
) -> None:
    """List each class's rows in `spreads`, as the function gets them, and put them on the left."""
    classes = spreads.classes[: state.n_classes]
    for group in classes:
        group.stop = 0
    for one in entries:
        classes[scan.number[one.label]].stop += one.count
    start = 0
    for group in classes:
        group.start = group.middle = start
        start += group.stop
        group.stop = start
        group.moved = True
    for one in entries:
        group = classes[scan.number[one.label]]
        x = (one.value * column.unit - column.origin) / column.width
        w = weight[one.id] / rules.scale if rules.weighted else 1.0
        for _ in range(one.count):
            spreads.x[uint64(group.middle)] = x
            spreads.weight[uint64(group.middle)] = w
            group.middle += 1


@inlined
def weighted_spread(start: int, stop: int, spreads: Spreads, rules: Rules, state: State) -> float:
    """The compiled form of `rse.custom.weighted_spread`, for a range of the gathered rows."""
    x = spreads.x[start:stop]
    weight = spreads.weight[start:stop]
    if start == stop or x[0] == x[-1]:
        return 0.0
    total = float(stop - start)
    if rules.weighted:
        total = 0.0
        for w in weight:
            total += w
    return total * rules.scale * call(rules.spread, x, weight, state.spread, spreads.calls)


@entry
def sums_of_spreads(
    entries: np.ndarray,
    weight: np.ndarray,
    column: Column,
    whole_only: bool,
    scan: Scan,
    spreads: Spreads,
    rules: Rules,
    state: State,
) -> None:
    """Fill `scan.squares` as `candidates.sums_of_squares` does, wherever it will be read."""
    gather(entries, weight, column, scan, spreads, rules, state)
    classes = spreads.classes[: state.n_classes]
    for n_left in range(len(entries), -1, -1):
        if n_left < len(entries):  # one more entry goes right
            group = classes[scan.number[entries[n_left].label]]
            group.middle -= entries[n_left].count
            group.moved = True
            if n_left == 0 or entries[n_left - 1].value == entries[n_left].value:
                continue
        left = right = 0.0
        for group in classes:
            if group.moved:
                for side in range(2):
                    start = group.middle if side else group.start
                    stop = group.stop if side else group.middle
                    group.spreads[side] = weighted_spread(start, stop, spreads, rules, state)
                group.moved = False
            left += group.spreads[0]
            right += group.spreads[1]
        if n_left == len(entries):
            scan.squares[1, 0] = left
        if whole_only or n_left == 0:
            return
        scan.squares[0, n_left - 1] = left
        scan.squares[1, n_left] = right
