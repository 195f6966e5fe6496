"""Move rows into sorted columns of entries (see `rse.compiled`), and down a fitted tree.

In hot loops, here and in the other kernels, an index is cast to uint64 so that numba does not test
whether it is negative. Never add such an index to a signed integer: numba makes the sum a float.
"""

import numpy as np
from numpy import uint64

from rse.compiled.buffers import Data, Folds
from rse.compiled.jit import entry_point, inlined, inlined_early
from rse.compiled.records import MAX_COUNT, Condition, Entry, State, Task

#: How many rows go down a fitted tree together.
_BLOCK = 64


@inlined_early
def goes_left(x: float, bounds: tuple[float, float, bool]) -> bool:
    """The compiled form of `rse.splits.goes_left`."""
    floor, threshold, missing_left = bounds
    return ((floor <= x) & (x <= threshold)) | (np.isnan(x) & missing_left)


@inlined_early
def bounds_of(split: Condition) -> tuple[float, float, bool]:
    """What `goes_left` needs, to be read before a loop that would reread them at each write."""
    return split.floor, split.threshold, split.missing_left


@inlined_early
def column_of(data: Data, feature: int) -> np.ndarray:
    """A column of X, to be indexed by row."""
    return data.X[feature * data.column_step :: data.row_step]


@inlined_early
def entries_of(data: Data, node: Task, feature: int) -> np.ndarray:
    """A node's part of a sorted column."""
    return data.entries[feature][node.start : node.start + data.lengths[feature, node.start]]


@inlined_early
def weight_of(entry: Entry, weight: np.ndarray, is_weighted: bool) -> float:
    """The weight of an entry's rows. Weighted rows are never merged, so their id is their row."""
    return entry.count * weight[entry.id] if is_weighted else np.float64(np.int32(entry.count))


@inlined_early
def count_observed(entries: np.ndarray) -> int:
    """The number of entries before the missing values, which are sorted last."""
    n = len(entries)
    while n > 0 and np.isnan(entries[n - 1].value):
        n -= 1
    return n


@entry_point
def fill_column(
    x: np.ndarray, order: np.ndarray, y: np.ndarray, entries: np.ndarray, rank: np.ndarray
) -> int:
    """Write a column's entries in the `order` of its values, and count its different values.

    Equal values go in the order of their rows, since NumPy's fastest sort orders them differently
    from one processor to the next. `order` and `rank` are overwritten.
    """
    n_values = 0
    first = 0
    previous = np.nan
    for i in range(len(order)):
        row = uint64(order[i])
        if i == 0 or not (x[row] == previous or np.isnan(previous)):
            n_values += 1
            first = i
            previous = x[row]
        rank[row] = first  # the first place for its value
        order[i] = i  # from here on: the next free place for the value of rank i
    for i in range(len(x)):
        entry = entries[uint64(order[uint64(rank[i])])]
        order[uint64(rank[i])] += 1
        entry.value = x[i]
        entry.id = i
        entry.label = y[i]
    return n_values


@inlined_early
def select_entries(source: np.ndarray, copies: np.ndarray, target: np.ndarray) -> np.int64:
    """Copy the entry of each row that the fold trains on, and return how many there are."""
    n = uint64(0)
    for i in range(len(source)):
        count = copies[source[i].id]
        target[n] = source[i]  # the next row overwrites this one if it has no copies
        target[n].count = count
        n += uint64(count > 0)
    return np.int64(n)


@inlined_early
def merge_entries(
    entries: np.ndarray, first_id: int, entry_of: np.ndarray, latest: np.ndarray
) -> int:
    """Join the entries of equal value and class, in place, and return how many are left."""
    n = 0
    previous = np.inf
    for entry in entries:
        # The entry may be overwritten below, so it is read first.
        value = entry.value
        row = entry.id
        label = entry.label
        count = entry.count
        if not (value == previous or np.isnan(previous)):
            previous = value
            for k in range(len(latest)):
                latest[k] = -1
        if latest[label] < 0 or entries[latest[label]].count > MAX_COUNT - count:
            new = entries[n]
            new.value = value
            new.id = first_id + n
            new.label = label
            new.count = 0
            latest[label] = n
            n += 1
        merged = entries[uint64(latest[label])]
        merged.count += count
        entry_of[row] = merged.id
    return n


@inlined
def init_root(folds: Folds, data: Data, latest: np.ndarray, state: State) -> None:
    """Fill a fold's root from the sorted columns, taking each row as often as the fold has it."""
    copies = folds.copies[state.fold]
    state.min_weight = folds.min_weight[state.fold] * state.weight_scale
    n_rows = 0
    for row in range(len(copies)):
        data.weight[row] = folds.weight[state.fold, row] * state.weight_scale
        for _ in range(copies[row]):
            data.rows[n_rows] = row
            n_rows += 1
    next_id = len(copies)
    for feature in range(len(data.columns)):
        entries = data.entries[feature]
        n = select_entries(folds.entries[feature], copies, entries)
        merged = data.columns[feature].merged
        if merged >= 0:
            n = merge_entries(entries[:n], next_id, data.entry_of[:, merged], latest)
            next_id += n
        data.lengths[feature, 0] = n


@entry_point
def descend(X: np.ndarray, nodes: np.ndarray, leaves: np.ndarray) -> None:
    """Find each row's leaf. Rows descend in blocks, so that their waits for memory overlap."""
    for start in range(0, len(X), _BLOCK):
        stop = min(start + _BLOCK, len(X))
        is_moving = True
        while is_moving:
            is_moving = False
            for row in range(uint64(start), uint64(stop)):
                here = uint64(leaves[row])
                node = nodes[here]
                is_left = goes_left(X[row, node.feature], bounds_of(node))
                child = uint64(node.children[uint64(is_left)])
                leaves[row] = child
                is_moving |= child != here
