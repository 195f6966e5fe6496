"""The sums of squares behind Eq. 20, at each threshold of a column. Terms: `rse.compiled`."""

import math

import numpy as np
from numpy import uint64

from rse.compiled.buffers import Buffers, Scan
from rse.compiled.jit import inlined_early, kernel
from rse.compiled.records import Column, Moments, State, Task
from rse.compiled.rows import count_observed, entries_of, weight_of
from rse.compiled.users_spread import sum_spreads


@inlined_early
def add_value(moments: Moments, x: float, w: float) -> float:
    """Add a value to one class, and return the growth of its sum of squares (Welford's method)."""
    weight = moments.weight
    total = moments.total
    if weight == 0:  # measuring from the first value keeps a large offset out of the squares
        moments.weight = w
        moments.origin = x
        return 0.0
    x -= moments.origin
    moments.weight = weight + w
    moments.total = total + w * x
    delta = x - total / weight
    return delta * delta * weight * (w / (weight + w))


@kernel
def sum_squares(
    entries: np.ndarray, weight: np.ndarray, unit: float, scan: Scan, state: State
) -> None:
    """Fill `scan.squares_to` and `scan.squares_from`, going in both directions at once."""
    is_weighted = state.is_weighted
    for k in range(state.n_classes):
        for direction in range(2):
            scan.moments[k, direction].weight = 0.0
            scan.moments[k, direction].total = 0.0
    n = len(entries)
    forward = backward = 0.0
    scan.squares_from[n] = 0.0
    for step in range(n):
        i, j = uint64(step), uint64(n - 1 - step)
        w = weight_of(entries[i], weight, is_weighted)
        moments = scan.moments[scan.k_of[entries[i].label], 0]
        forward += add_value(moments, entries[i].value * unit, w)
        w = weight_of(entries[j], weight, is_weighted)
        moments = scan.moments[scan.k_of[entries[j].label], 1]
        backward += add_value(moments, entries[j].value * unit, w)
        scan.squares_to[i] = forward
        scan.squares_from[j] = backward


@inlined_early
def fill_squares(
    buffers: Buffers, entries: np.ndarray, column: Column, whole_only: bool, state: State
) -> None:
    """Fill the scan's sums of squares, by the variance or by a user's spread.

    With `whole_only`, the caller reads only `scan.squares_from[0]`, which is for all the entries.
    """
    weight = buffers.data.weight
    scan, spreads = buffers.scan, buffers.spreads
    if state.spread:
        sum_spreads(entries, weight, column, whole_only, scan, spreads, state)
    else:
        sum_squares(entries, weight, column.unit, scan, state)


@inlined_early
def set_scale(column: Column, low: float, high: float, state: State) -> None:
    """Note how to scale a numerical column whose values run from `low` to `high`."""
    # Scaling by a power of two loses no digits, and keeps the squares in the range of floats.
    exponent = math.frexp(max(-low, high))[1]
    column.unit = math.ldexp(1.0, -max(exponent, -1000))
    column.origin = low * column.unit if state.minmax else 0.0
    column.width = high * column.unit - column.origin if state.minmax else column.unit
    # A user's spread is given values that are scaled already.
    column.scale = 1.0 if state.spread else 1 / column.width / column.width


@inlined_early
def measure_columns(buffers: Buffers, root: Task, state: State) -> None:
    """Find each numerical column's scale in the training rows, and the cost of a missing value."""
    data, scan = buffers.data, buffers.scan
    state.n_classes = 1  # the whole variance is the within-class variance of one class
    for label in range(len(scan.k_of)):
        scan.k_of[label] = 0
    for feature in range(len(data.columns)):
        column = data.columns[feature]
        column.unit = column.origin = column.scale = column.missing_cost = 0.0
        column.width = 1.0
        entries = entries_of(data, root, feature)
        observed = entries[: count_observed(entries)]
        if column.categorical or len(observed) == 0 or observed[0].value == observed[-1].value:
            continue
        set_scale(column, observed[0].value, observed[-1].value, state)
        if len(observed) < len(entries):
            fill_squares(buffers, observed, column, True, state)
            weight = 0.0
            for entry in observed:
                weight += weight_of(entry, data.weight, state.is_weighted)
            column.missing_cost = scan.squares_from[0] / weight * column.scale
