"""Send a node's settings, and then its rows, to its children (Algorithm 1, lines 20-21)."""

import numpy as np
from numpy import uint64

from rse.compiled.archive import scramble
from rse.compiled.candidates import entries_of, weight_of
from rse.compiled.jit import inlined, kernel, pasted
from rse.compiled.judge import may_split
from rse.compiled.memory import Data, Output, Pool, Walk
from rse.compiled.records import CONFUSION, NODES, Rules, State, Task
from rse.compiled.rows import goes_left, read
from rse.splits import TIE


@inlined
def threshold_at(entries: np.ndarray, position: int, categorical: bool) -> float:
    low = entries[position].value
    if categorical:
        return low
    high = entries[position + 1].value
    if np.isnan(high):
        return np.inf
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@inlined
def push(task: Task, walk: Walk, state: State) -> Task:
    """Put a copy of a task on the stack, and return it for changing."""
    walk.tasks[state.n_tasks] = task
    state.n_tasks += 1
    return walk.tasks[state.n_tasks - 1]


@inlined
def branch(data: Data, task: Task, ids: np.ndarray, pool: Pool, walk: Walk, state: State) -> None:
    """Group the settings by their split, and push a task to divide the node for each."""
    votes, chosen, n_groups, largest = pool.votes, walk.chosen, 0, 0
    for c in walk.choice[: len(ids)]:
        if c >= 0:
            chosen[n_groups] = c
            n_groups += votes[c] == 0
            votes[c] += 1
    for g in range(n_groups):
        largest = g if votes[chosen[g]] > votes[chosen[largest]] else largest
    # The largest group goes last and divides the rows in place. Every other group works
    # on a copy, and has at most half the settings, so copies nest only log₂ deep.
    chosen[0], chosen[largest] = chosen[largest], chosen[0]
    together = n_groups == 1 and votes[chosen[0]] == len(ids)
    first = task.first if together else task.free_ids
    for g in range(n_groups):
        c, new = chosen[g], push(task, walk, state)
        split = pool.splits[c]
        new.divide, new.in_place = True, g == 0
        new.feature, new.missing_left = split.feature, split.missing_left
        new.categorical = data.columns[split.feature].categorical
        entries = entries_of(data, task, split.feature)
        new.threshold = threshold_at(entries, split.position, new.categorical)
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
def divide_own(data: Data, task: Task, to: int, walk: Walk, rules: Rules) -> int:
    """Divide the split's own column, and return the number of rows that go left."""
    source, target = entries_of(data, task, task.feature), data.entries[task.feature][to:]
    unseen_gaps = not task.categorical and not np.isnan(source[-1].value)
    i, j, n_left, left, right = uint64(0), uint64(0), 0, 0.0, 0.0
    test, weighted = read(task), rules.weighted
    for entry in source:
        goes, w = goes_left(entry.value, *test), weight_of(entry, data.weight, weighted)
        n_left, left, right = n_left + goes * entry.count, left + w * goes, right + w * (1 - goes)
        walk.spare_entries[j] = entry
        target[i] = walk.spare_entries[j]
        i, j = i + uint64(goes), j + uint64(not goes)
    for k in range(np.int64(j)):
        target[uint64(n_left + k)] = walk.spare_entries[k]
    data.lengths[task.feature, to], data.lengths[task.feature, to + n_left] = i, j
    if unseen_gaps:
        task.missing_left = left >= right * (1 - TIE)  # one will follow the heavier child
    return n_left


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
def divide_rows(
    rows: np.ndarray, to: int, x: np.ndarray, step: int, task: Task, spare: np.ndarray
) -> None:
    """Move the left rows to the front, in order, without a branch to mispredict."""
    i, j, test = uint64(to), uint64(0), read(task)
    for row in rows[task.start : task.stop]:
        goes = uint64(goes_left(x[uint64(row * step)], *test))
        rows[i] = spare[j] = row
        i, j = i + goes, j + uint64(1) - goes
    for k in range(np.int64(j)):
        rows[i + uint64(k)] = spare[k]


@kernel
def mark(rows: np.ndarray, entry_of: np.ndarray, moved: np.ndarray, change: np.int64) -> uint64:
    """Count these rows in each entry that stands for them, and return their key."""
    key = uint64(0)
    for row in rows:
        moved[row] += change
        for place in range(entry_of.shape[1]):
            moved[entry_of[row, place]] += change
        key += scramble(row) if change > 0 else uint64(0)
    return key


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
    """Send the marked rows one way, and the rest the other. Returns each side's entries."""
    i, j = uint64(0), uint64(0)
    if merged:
        for k in range(len(source)):
            count, moved = source[k].count, marks[source[k].id]
            left = moved if moves_left else count - moved
            spare[j] = source[k]
            target[i] = source[k]
            target[i].count, spare[j].count = left, count - left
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


@pasted
def smaller_rows(
    data: Data, task: Task, to: int, start: int, stop: int, walk: Walk, rules: Rules
) -> np.ndarray:
    """The rows of the child that will have this range."""
    if data.entry_of.shape[1]:
        x = data.X[task.feature * rules.column_step :]
        divide_rows(data.rows, to, x, rules.row_step, task, walk.spare_rows)
        return data.rows[start:stop]
    # With no column merged, the entries name the rows, and `Data.rows` need not be kept up.
    n = data.lengths[task.feature, start]
    for i in range(n):
        walk.spare_rows[i] = data.entries[task.feature, uint64(start + i)].id
    return walk.spare_rows[:n]


@inlined
def divide_others(data: Data, task: Task, to: int, n_left: int, walk: Walk, rules: Rules) -> uint64:
    """Divide the other columns, and return the left child's key.

    Only the smaller child's rows are counted. The larger is what remains of the parent, so peeling
    off a few rows is cheap. These are whole numbers, so nothing cancels.
    """
    n, middle = task.stop - task.start, to + n_left
    moves_left = 2 * n_left <= n
    start, stop = (to, middle) if moves_left else (middle, to + n)
    smaller = smaller_rows(data, task, to, start, stop, walk, rules)
    key = mark(smaller, data.entry_of, walk.moved, np.int64(1))
    for feature in range(len(data.columns)):
        if feature == task.feature:
            continue
        source, target = entries_of(data, task, feature), data.entries[feature][to:]
        if source[0].value == source[-1].value:  # one entry is enough to show that
            target[0], target[n_left], lengths = source[0], source[0], (1, 1)
        else:
            merged = data.columns[feature].merged >= 0
            lengths = divide_column(
                source, target, merged, n_left, moves_left, walk.moved, walk.spare_entries
            )
        data.lengths[feature, to], data.lengths[feature, middle] = lengths
    mark(smaller, data.entry_of, walk.moved, np.int64(-1))
    return key if moves_left else task.key - key


@inlined
def may_grow(data: Data, child: Task, settings: np.ndarray, walk: Walk, rules: Rules) -> bool:
    """False if the child is sure to be a leaf. See also `choose.rows_to_outvote`."""
    outvoting = rules.output == CONFUSION and not rules.weighted
    least = (rules.min_samples_leaf + 1) // 2 if outvoting else 1
    entries, not_first, not_last = entries_of(data, child, child.feature), 0, 0
    for entry in entries:
        not_first += entry.count * (entry.label != entries[0].label)
        not_last += entry.count * (entry.label != entries[-1].label)
        if min(not_first, not_last) >= least:
            for i in walk.ids[child.first : child.last]:
                if may_split(settings[i], child.stop - child.start, child.depth):
                    return True
            break
    return False


@inlined
def divide(
    data: Data,
    task: Task,
    settings: np.ndarray,
    walk: Walk,
    out: Output,
    rules: Rules,
    state: State,
) -> None:
    """Split a node, and push its children. One that no test row reaches is never grown."""
    n, to = task.stop - task.start, task.start if task.in_place else task.free_rows
    n_left = divide_own(data, task, to, walk, rules)
    middle, grows, first = divide_tests(data, task, out, rules), False, state.n_tasks
    for left in range(2):
        child = push(task, walk, state)
        child.divide, child.depth = False, task.depth + 1
        child.free_rows = max(task.free_rows, to + n)
        if left:
            child.start, child.stop, child.test_stop = to, to + n_left, middle
        else:
            child.start, child.stop, child.test_start = to + n_left, to + n, middle
        if rules.output != NODES and child.test_start == child.test_stop:
            state.n_tasks -= 1
        else:
            grows = grows or may_grow(data, child, settings, walk, rules)
    if grows:  # a leaf reads only the column that made it
        key = divide_others(data, task, to, n_left, walk, rules)
        for child in walk.tasks[first : state.n_tasks]:
            child.key = key if child.start == to else task.key - key
