"""Move rows into sorted columns of entries (see `rse.compiled`), and down a fitted tree."""

import numpy as np
from numpy import uint64

from rse.compiled.jit import entry, inlined
from rse.compiled.memory import Data, Folds
from rse.compiled.records import MAX_COUNT, Rules, State, Test

_BLOCK = 64


@inlined
def goes_left(x: float, floor: float, threshold: float, missing_left: bool) -> bool:
    """The compiled form of `rse.splits.goes_left`."""
    return ((floor <= x) & (x <= threshold)) | (np.isnan(x) & missing_left)


@inlined
def read(test: Test) -> tuple[float, float, bool]:
    """The arguments of `goes_left`, read once. A loop that writes memory would reread them."""
    return test.floor, test.threshold, test.missing_left


@entry
def fill_column(
    x: np.ndarray, order: np.ndarray, y: np.ndarray, entries: np.ndarray, run: np.ndarray
) -> int:
    """Write a column in sorted order, and return its number of different values.

    Equal values go in the order of their rows, since NumPy's fastest sort orders them
    differently from one processor to the next.
    """
    start, previous, n_values = 0, np.nan, 0
    for i in range(len(order)):
        value = x[uint64(order[i])]
        if i == 0 or not (value == previous or np.isnan(previous)):
            start, previous, n_values = i, value, n_values + 1
        run[uint64(order[i])], order[i] = start, i
    for row in range(len(x)):
        first = uint64(run[row])
        one = entries[uint64(order[first])]
        order[first] += 1
        one.value, one.id, one.label = x[row], row, y[row]
    return n_values


@inlined
def take(source: np.ndarray, copies: np.ndarray, target: np.ndarray) -> np.int64:
    """Copy the entry of each row that the fold trains on, and return how many there are."""
    n = uint64(0)
    for i in range(len(source)):
        count = copies[source[i].id]
        target[n] = source[i]  # the next row overwrites this one if it has no copies
        target[n].count = count
        n += uint64(count > 0)
    return np.int64(n)


@inlined
def merge(entries: np.ndarray, first_id: int, entry_of: np.ndarray, latest: np.ndarray) -> int:
    """Join the entries of equal value and class. `latest` tracks each class's newest entry."""
    n, previous = 0, np.inf
    for i in range(len(entries)):
        value, row, label, count = (
            entries[i].value,
            entries[i].id,
            entries[i].label,
            entries[i].count,
        )
        if not (value == previous or np.isnan(previous)):
            previous = value
            for k in range(len(latest)):
                latest[k] = -1
        if latest[label] < 0 or entries[latest[label]].count > MAX_COUNT - count:
            new, latest[label] = entries[n], n
            new.value, new.id, new.label, new.count = value, first_id + n, label, 0
            n += 1
        joined = entries[uint64(latest[label])]
        joined.count += count
        entry_of[row] = joined.id
    return n


@inlined
def plant(folds: Folds, data: Data, latest: np.ndarray, rules: Rules, state: State) -> None:
    """Fill a fold's root from the sorted columns, taking each row as often as the fold has it."""
    source, copies = folds.source, folds.copies[state.fold]
    n_rows, next_id = 0, len(copies)
    state.min_weight = folds.min_weight[state.fold] * rules.scale
    for row in range(len(copies)):
        data.weight[row] = folds.weight[state.fold, row] * rules.scale
        for _ in range(copies[row]):
            data.rows[n_rows] = row
            n_rows += 1
    for feature in range(len(source)):
        entries, place = data.entries[feature], data.columns[feature].merged
        n = take(source[feature], copies, entries)
        if place >= 0:
            n = merge(entries[:n], next_id, data.entry_of[:, place], latest)
            next_id += n
        data.lengths[feature, 0] = n


@entry
def route(X: np.ndarray, steps: np.ndarray, leaves: np.ndarray) -> None:
    """Find each row's leaf. Rows descend in blocks, so that their waits for memory overlap."""
    for start in range(0, len(X), _BLOCK):
        moving = True
        while moving:
            moving = False
            for row in range(uint64(start), uint64(min(start + _BLOCK, len(X)))):
                here = uint64(leaves[row])
                step = steps[here]
                there = uint64(step.children[uint64(goes_left(X[row, step.feature], *read(step)))])
                leaves[row] = there
                moving |= there != here
