"""Send a node's settings, and then its rows, to its children (Algorithm 1, lines 20-21).

A node's rows are partitioned at once. Its sorted columns, which take far longer, wait until a child
is about to look for a split, so leaves never pay for them. Terms: `rse.compiled`.
"""

import numpy as np
from numpy import uint64

from rse.compiled.buffers import Buffers, Data, Output, Stack
from rse.compiled.jit import inlined, inlined_early, kernel
from rse.compiled.records import NODES, Entry, State, Task
from rse.compiled.rows import bounds_of, column_of, entries_of, goes_left
from rse.splits import TIE


@inlined_early
def push(task: Task, tasks: np.ndarray, state: State) -> Task:
    """Put a copy of a task on the stack, and return the copy for the caller to change."""
    tasks[state.n_tasks] = task
    state.n_tasks += 1
    return tasks[state.n_tasks - 1]


@inlined_early
def count_votes(choice: np.ndarray, votes: np.ndarray, chosen: np.ndarray) -> int:
    """List the different choices in `chosen`, the commonest first, and return their number."""
    n_chosen = 0
    for c in choice:
        if c >= 0:
            if votes[c] == 0:
                chosen[n_chosen] = c
                n_chosen += 1
            votes[c] += 1
    commonest = 0
    for i in range(n_chosen):
        if votes[chosen[i]] > votes[chosen[commonest]]:
            commonest = i
    chosen[0], chosen[commonest] = chosen[commonest], chosen[0]
    return n_chosen


@inlined_early
def push_split(buffers: Buffers, node: Task, c: int, state: State) -> Task:
    """Push the task of splitting a node by candidate c, with its children's class counts."""
    columns = buffers.data.columns
    stack = buffers.stack
    scan = buffers.scan
    pool = buffers.pool
    counts = stack.counts[state.n_tasks]
    for label in range(len(scan.counts)):
        for side in range(2):
            is_present = scan.counts[label] > 0
            counts[side, label] = pool.counts[scan.k_of[label], 2 * c + side] if is_present else 0.0
    candidate = pool.splits[c]
    is_categorical = columns[candidate.feature].categorical
    split = push(node, stack.tasks, state)
    split.is_split = True
    split.feature = candidate.feature
    split.missing_left = candidate.missing_left
    split.threshold = candidate.value
    split.floor = candidate.value if is_categorical else -np.inf
    return split


@inlined
def push_splits(
    buffers: Buffers, node: Task, ids: np.ndarray, choice: np.ndarray, state: State
) -> None:
    """Group the settings by the split that they chose, and push a task for each group.

    The largest group is pushed first, so it runs last and can partition the rows in place. Any
    other works on a copy, and has at most half the settings, so copies nest log₂(settings) deep.
    """
    stack = buffers.stack
    votes = buffers.scores.votes
    chosen = stack.chosen[: count_votes(choice, votes, stack.chosen)]
    all_agree = len(chosen) == 1 and votes[chosen[0]] == len(ids)
    start = node.ids_start if all_agree else node.free_ids
    for c in chosen:
        split = push_split(buffers, node, c, state)
        split.in_place = c == chosen[0]
        split.ids_start = start
        split.ids_stop = start + votes[c]
        if not all_agree:
            split.free_ids += len(ids)
        votes[c] = start  # from here on: the next free place in its group's range
        start = split.ids_stop
    if not all_agree:
        for i in range(len(ids)):
            c = choice[i]
            if c >= 0:
                stack.ids[uint64(votes[c])] = ids[i]
                votes[c] += 1
    for c in chosen:
        votes[c] = 0


@inlined_early
def partition_tests(x: np.ndarray, split: Task, test: np.ndarray, order: np.ndarray) -> np.int64:
    """Swap the test rows that go left to the front, and return where the others begin."""
    bounds = bounds_of(split)
    middle = uint64(split.test_start)
    for i in range(uint64(split.test_start), uint64(split.test_stop)):
        place = order[i]
        order[i], order[middle] = order[middle], place
        middle += uint64(goes_left(x[uint64(test[uint64(place)])], bounds))
    return np.int64(middle)


@kernel
def partition_rows(x: np.ndarray, split: Task, rows: np.ndarray, spare: np.ndarray) -> bool:
    """Write the left child's rows and then the right's, in order. True if a value was missing.

    Each row is written to both sides, and only one side moves on, which leaves the processor no
    branch to mispredict. Here the rows in capitals go left:

        rows    A b C d e   ->   rows    A C . . .   ->   rows    A C b d e
                                 spare   b d e
    """
    bounds = bounds_of(split)
    left, right = uint64(split.left_start), uint64(0)
    has_missing = False
    for row in rows[split.start : split.stop]:
        value = x[row]
        is_left = uint64(goes_left(value, bounds))
        rows[left] = spare[right] = row
        left += is_left
        right += uint64(1) - is_left
        has_missing |= np.isnan(value)
    split.right_start = int(left)
    right_rows = rows[split.right_start :]
    for i in range(np.int64(right)):
        right_rows[i] = spare[i]
    return has_missing


@inlined_early
def count_moved(rows: np.ndarray, entry_of: np.ndarray, moved: np.ndarray, change: int) -> None:
    """For each of these rows, add `change` to the count of every entry that stands for it."""
    for row in rows:
        moved[row] += change
        for column in range(entry_of.shape[1]):
            moved[entry_of[row, column]] += change


@inlined_early
def write_entry(entry: Entry, fields: tuple[float, int, int], count: int) -> None:
    entry.value = fields[0]
    entry.id = fields[1]
    entry.label = fields[2]
    entry.count = count


@kernel
def partition_merged(
    entries: np.ndarray, moved: np.ndarray, moves_left: bool, left: np.ndarray, right: np.ndarray
) -> tuple[np.int64, np.int64]:
    """Send each entry's `moved` rows one way, and its others the other. Returns both lengths."""
    n_left = n_right = uint64(0)
    for entry in entries:
        fields = (entry.value, entry.id, entry.label)  # read first, as `left` may overwrite it
        count = entry.count
        on_left = moved[entry.id] if moves_left else count - moved[entry.id]
        write_entry(left[n_left], fields, on_left)
        write_entry(right[n_right], fields, count - on_left)
        n_left += uint64(on_left > 0)
        n_right += uint64(on_left < count)
    return np.int64(n_left), np.int64(n_right)


@kernel
def partition_unmerged(
    entries: np.ndarray, moved: np.ndarray, moves_left: bool, left: np.ndarray, right: np.ndarray
) -> tuple[np.int64, np.int64]:
    """The same, and faster, where each entry is one row and so goes to one side whole."""
    n_left = n_right = uint64(0)
    for i in range(len(entries)):
        is_left = uint64((moved[entries[i].id] != 0) == moves_left)
        right[n_right] = entries[i]
        left[n_left] = entries[i]
        n_left += is_left
        n_right += uint64(1) - is_left
    return np.int64(n_left), np.int64(n_right)


@inlined_early
def partition_columns(data: Data, split: Task, moved: np.ndarray, spare: np.ndarray) -> None:
    """Share each sorted column's entries between a node's children.

    Only the smaller child's rows are counted, so splitting off a few rows is cheap. The larger
    child's counts come by subtraction, which is exact because they are whole numbers.
    """
    left_rows = data.rows[split.left_start : split.right_start]
    right_rows = data.rows[split.right_start : split.left_start + split.stop - split.start]
    moves_left = len(left_rows) <= len(right_rows)
    smaller = left_rows if moves_left else right_rows
    count_moved(smaller, data.entry_of, moved, 1)
    for feature in range(len(data.columns)):
        entries = entries_of(data, split, feature)
        left = data.entries[feature][split.left_start :]
        right = data.entries[feature][split.right_start :]
        if entries[0].value == entries[-1].value:  # constant, so each child needs just one entry
            left[0] = spare[0] = entries[0]
            n_left = n_right = np.int64(1)
        elif data.columns[feature].merged >= 0:
            n_left, n_right = partition_merged(entries, moved, moves_left, left, spare)
        else:
            n_left, n_right = partition_unmerged(entries, moved, moves_left, left, spare)
        for i in range(n_right):
            right[i] = spare[i]
        data.lengths[feature, split.left_start] = n_left
        data.lengths[feature, split.right_start] = n_right
    count_moved(smaller, data.entry_of, moved, -1)


@kernel
def update_columns(data: Data, stack: Stack, state: State) -> None:
    """Partition the columns by each split above the current node that has not yet done so."""
    for split in stack.path[state.columns_depth : state.depth]:
        partition_columns(data, split, stack.moved, stack.spare_entries)
        state.columns_depth += 1


@inlined_early
def centre_threshold(x: np.ndarray, split: Task, right_rows: np.ndarray) -> None:
    """Move a threshold from the left child's highest value to midway between the children."""
    low, high = split.threshold, np.inf
    for row in right_rows:
        if x[row] < high:
            high = x[row]
    if high == np.inf or low <= low / 2 + high / 2 < high:  # at ∞ the split is "is missing"
        split.threshold = low / 2 + high / 2


@inlined_early
def is_left_heavier(counts: np.ndarray) -> bool:
    left = right = 0.0
    for label in range(counts.shape[1]):
        left += counts[0, label]
        right += counts[1, label]
    return left >= right * (1 - TIE)


@inlined
def split_node(data: Data, stack: Stack, out: Output, state: State) -> Task:
    """Move the split just popped to the path, partition its rows, and push a task for each child.

    Unless the walk is to return the nodes, a child that no test row reaches is left out.
    """
    depth = stack.tasks[state.n_tasks].depth
    counts = stack.counts[state.n_tasks]
    stack.path[depth] = stack.tasks[state.n_tasks]
    split = stack.path[depth]
    state.columns_depth = min(state.columns_depth, depth)

    split.left_start = split.start if split.in_place else split.free_rows
    right_stop = split.left_start + split.stop - split.start
    x = column_of(data, split.feature)
    has_missing = partition_rows(x, split, data.rows, stack.spare_rows)
    if not data.columns[split.feature].categorical:
        centre_threshold(x, split, data.rows[split.right_start : right_stop])
        if not has_missing:  # then a new row without a value follows the heavier child
            split.missing_left = is_left_heavier(counts)
    test_middle = partition_tests(x, split, out.test, out.order)

    for side in range(1, -1, -1):  # the left child is pushed last, to be visited first
        for label in range(counts.shape[1]):
            stack.counts[state.n_tasks, side, label] = counts[side, label]
        child = push(split, stack.tasks, state)
        child.is_split = False
        child.depth = depth + 1
        child.side = side
        child.free_rows = max(split.free_rows, right_stop)
        if side == 0:
            child.start, child.stop = split.left_start, split.right_start
            child.test_stop = test_middle
        else:
            child.start, child.stop = split.right_start, right_stop
            child.test_start = test_middle
        if state.output != NODES and child.test_start == child.test_stop:
            state.n_tasks -= 1
    return split
