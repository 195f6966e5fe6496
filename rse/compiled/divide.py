"""Send a node's settings, and then its rows, to its children (Algorithm 1, lines 20-21).

A node's rows are divided at once. Its sorted columns, which take far longer, are divided only when
a child is about to look for a split, so leaves never pay for that. Glossary: `rse.compiled`.
"""

import numpy as np
from numpy import uint64

from rse.compiled.candidates import entries_of
from rse.compiled.jit import inlined, kernel, vector
from rse.compiled.memory import Data, Output, Pool, Scan, Walk
from rse.compiled.records import NODES, Entry, Rules, State, Task
from rse.compiled.rows import goes_left, read
from rse.splits import TIE


@inlined
def push(task: Task, walk: Walk, state: State) -> Task:
    """Put a copy of a task on the stack, and return the copy for the caller to change."""
    walk.tasks[state.n_tasks] = task
    state.n_tasks += 1
    return walk.tasks[state.n_tasks - 1]


@inlined
def branch(
    data: Data, task: Task, ids: np.ndarray, scan: Scan, pool: Pool, walk: Walk, state: State
) -> None:
    """Group the settings by their split, and push a task to divide the node for each."""
    votes, chosen, n_groups, largest = pool.votes, walk.chosen, 0, 0
    for c in walk.choice[: len(ids)]:
        if c >= 0:
            chosen[n_groups] = c
            n_groups += votes[c] == 0
            votes[c] += 1
    for g in range(n_groups):
        largest = g if votes[chosen[g]] > votes[chosen[largest]] else largest
    # The largest group is pushed first, so it runs last and can divide the rows in place. Any other
    # works on a copy, and has at most half the settings, so copies nest only log₂(settings) deep.
    chosen[0], chosen[largest] = chosen[largest], chosen[0]
    together = n_groups == 1 and votes[chosen[0]] == len(ids)
    first = task.first if together else task.free_ids
    for g in range(n_groups):
        c, new = chosen[g], push(task, walk, state)
        split = pool.splits[c]
        new.divide, new.in_place = True, g == 0
        new.feature, new.missing_left = split.feature, split.missing_left
        new.threshold = split.value
        new.floor = split.value if data.columns[split.feature].categorical else -np.inf
        for label in range(len(scan.counts)):
            for side in range(2):
                count = pool.counts[scan.number[label], 2 * c + side] if scan.counts[label] else 0.0
                walk.counts[state.n_tasks - 1, side, label] = count
        new.first, new.last = first, first + votes[c]
        new.free_ids = task.free_ids + (0 if together else len(ids))
        votes[c], first = first, new.last
    for i in range(len(ids)):
        c = walk.choice[i]
        if c >= 0:
            walk.ids[uint64(votes[c])] = ids[i]
            votes[c] += 1
    for c in chosen[:n_groups]:
        votes[c] = 0


@inlined
def divide_tests(data: Data, task: Task, out: Output, rules: Rules) -> np.int64:
    """Swap the test rows that go left to the front, and return where the others begin."""
    x, step, test = data.X[task.feature * rules.column_step :], rules.row_step, read(task)
    order, middle = out.order, uint64(task.test_start)
    for i in range(uint64(task.test_start), uint64(task.test_stop)):
        place = order[i]
        order[i], order[middle] = order[middle], place
        middle += uint64(goes_left(x[uint64(out.test[uint64(place)] * step)], *test))
    return np.int64(middle)


@kernel
def divide_rows(rows: np.ndarray, x: np.ndarray, step: int, task: Task, spare: np.ndarray) -> bool:
    """Move the left rows to the front, in order, without a branch to mispredict.

    Returns whether any value was missing.
    """
    i, j, test, gaps = uint64(task.to), uint64(0), read(task), False
    for row in rows[task.start : task.stop]:
        value = x[uint64(row * step)]
        goes = uint64(goes_left(value, *test))
        rows[i] = spare[j] = row
        i, j = i + goes, j + uint64(1) - goes
        gaps |= np.isnan(value)
    task.middle = int(i)
    copy(spare, rows[task.middle :], np.int64(j))
    return gaps


@vector
def copy(source: np.ndarray, target: np.ndarray, n: int) -> None:
    for i in range(n):
        target[i] = source[i]


@inlined
def smaller_rows(task: Task, rows: np.ndarray) -> tuple[np.ndarray, bool]:
    """The rows of a divided node's smaller child, and whether that is the left."""
    n, n_left = task.stop - task.start, task.middle - task.to
    if 2 * n_left <= n:
        return rows[task.to : task.middle], True
    return rows[task.middle : task.to + n], False


@inlined
def mark(rows: np.ndarray, entry_of: np.ndarray, moved: np.ndarray, on: bool) -> None:
    """Count in `moved` how many of these rows each entry holds. With `on` false, reset to 0."""
    for row in rows:
        moved[row] = moved[row] + 1 if on else 0
        for place in range(entry_of.shape[1]):
            one = entry_of[row, place]
            moved[one] = moved[one] + 1 if on else 0


@inlined
def put(entry: Entry, fields: tuple[float, int, int], count: int) -> None:
    (entry.value, entry.id, entry.label), entry.count = fields, count


@kernel
def divide_column(
    source: np.ndarray,
    target: np.ndarray,
    merged: bool,
    n_left: int,
    moves_left: bool,
    marks: np.ndarray,
    spare: np.ndarray,
) -> tuple[np.int64, np.int64]:
    """Send the marked rows one way and the rest the other. Returns each side's count of entries."""
    i, j = uint64(0), uint64(0)
    if merged:
        for one in source:
            fields, count, moved = (one.value, one.id, one.label), one.count, marks[one.id]
            left = moved if moves_left else count - moved
            put(target[i], fields, left)
            put(spare[j], fields, count - left)
            i, j = i + uint64(left > 0), j + uint64(left < count)
    else:
        for k in range(len(source)):
            goes = uint64((marks[source[k].id] != 0) == moves_left)
            spare[j] = source[k]
            target[i] = source[k]
            i, j = i + goes, j + uint64(1) - goes
    tail = target[n_left:]
    for k in range(np.int64(j)):
        tail[k] = spare[k]
    return np.int64(i), np.int64(j)


@inlined
def divide_columns(data: Data, task: Task, walk: Walk) -> None:
    """Divide each sorted column's entries between a node's children.

    Only the smaller child's rows are counted, so splitting off a few rows is cheap. The larger
    child's counts come by subtraction, which is exact because they are whole numbers.
    """
    smaller, moves_left = smaller_rows(task, data.rows)
    n_left = task.middle - task.to
    mark(smaller, data.entry_of, walk.moved, np.bool_(True))
    for feature in range(len(data.columns)):
        source, target = entries_of(data, task, feature), data.entries[feature][task.to :]
        if source[0].value == source[-1].value:  # constant, so each child needs just one entry
            target[0], target[n_left], lengths = source[0], source[0], (1, 1)
        else:
            merged = data.columns[feature].merged >= 0
            lengths = divide_column(
                source, target, merged, n_left, moves_left, walk.moved, walk.spare_entries
            )
        data.lengths[feature, task.to], data.lengths[feature, task.middle] = lengths
    mark(smaller, data.entry_of, walk.moved, np.bool_(False))


@kernel
def reach_columns(data: Data, depth: int, walk: Walk, state: State) -> None:
    """Divide the columns by each split on the path that has not yet done so, down to `depth`."""
    for task in walk.path[state.columns_depth : depth]:
        divide_columns(data, task, walk)
        state.columns_depth += 1


@inlined
def place_threshold(
    data: Data, task: Task, gaps: bool, walk: Walk, rules: Rules, state: State
) -> None:
    """Move a numerical split from the left child's highest value to midway between the children."""
    x, low, high = data.X[task.feature * rules.column_step :], task.threshold, np.inf
    for row in data.rows[task.middle : task.to + task.stop - task.start]:
        value = x[uint64(row * rules.row_step)]
        high = value if value < high else high
    if high == np.inf or low <= low / 2 + high / 2 < high:  # at ∞ the split is "is missing"
        task.threshold = low / 2 + high / 2
    if not gaps:  # no training row had a gap here, so a new row's gap follows the heavier child
        counts, left, right = walk.counts[state.n_tasks], 0.0, 0.0
        for label in range(counts.shape[1]):
            left, right = left + counts[0, label], right + counts[1, label]
        task.missing_left = left >= right * (1 - TIE)


@inlined
def divide(data: Data, walk: Walk, out: Output, rules: Rules, state: State) -> Task:
    """Move a split from the stack to the path, divide its rows, and push a task for each child.

    Unless the walk is to return the nodes, a child that no test row reaches is left out.
    """
    slot = state.n_tasks
    depth = walk.tasks[slot].depth
    walk.path[depth] = walk.tasks[slot]
    state.columns_depth = min(state.columns_depth, depth)
    task = walk.path[depth]
    task.to = task.start if task.in_place else task.free_rows
    x, end = data.X[task.feature * rules.column_step :], task.to + task.stop - task.start
    gaps = divide_rows(data.rows, x, rules.row_step, task, walk.spare_rows)
    if not data.columns[task.feature].categorical:
        place_threshold(data, task, gaps, walk, rules, state)
    middle = divide_tests(data, task, out, rules)
    for side in range(1, -1, -1):
        child = push(task, walk, state)
        child.divide, child.depth, child.side = False, depth + 1, side
        child.free_rows = max(task.free_rows, end)
        if side:
            child.start, child.stop, child.test_start = task.middle, end, middle
        else:
            child.start, child.stop, child.test_stop = task.to, task.middle, middle
        for label in range(walk.counts.shape[2]):
            walk.counts[state.n_tasks - 1, side, label] = walk.counts[slot, side, label]
        if rules.output != NODES and child.test_start == child.test_stop:
            state.n_tasks -= 1
    return task
