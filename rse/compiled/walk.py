"""Grow the trees of many settings as one walk. A single fit is a walk with one setting.

Settings that choose the same split stay together and share the children.
"""

import math
from typing import Any

import numpy as np
from numpy import uint64

from rse.compiled.candidates import count_observed, sums_of_squares, weight_of
from rse.compiled.choose import choose, may_split
from rse.compiled.exact import weighted_entropy
from rse.compiled.jit import entry, inlined, kernel
from rse.compiled.memory import Data, Levels, Pool, Scan, Test, Walk
from rse.splits import TIE

DONE, PAUSED, POOL_FULL = range(3)
#: The walk returns to Python after this much work, about a second, to let Ctrl-C through.
BUDGET = 3 * 10**7


@inlined
def count_classes(cells: Any, weight: np.ndarray, scan: Scan, state: Any) -> None:
    counts, weighted = scan.counts, state.weighted
    for label in range(len(counts)):
        counts[label] = 0.0
    for cell in cells:
        counts[np.uint32(cell.label)] += weight_of(cell, weight, weighted)
    state.n_classes, state.total = 0, 0.0
    for label in range(len(counts)):
        scan.number[label] = state.n_classes
        state.n_classes += counts[label] > 0
        state.total += counts[label]


@inlined
def measure_columns(data: Data, n_rows: int, scan: Scan, state: Any) -> None:
    """Scale each numerical column by its training rows, and price its gaps."""
    state.n_classes = 1  # the whole variance is the within-class variance of one class
    for label in range(len(scan.number)):
        scan.number[label] = 0
    for feature in range(len(data.columns)):
        column, cells = data.columns[feature], data.cells[feature][:n_rows]
        cells = cells[: count_observed(cells)]
        if column.categorical or len(cells) == 0 or cells[0].value == cells[-1].value:
            continue
        low, high = cells[0].value, cells[-1].value
        # A power of two is exact, and keeps the squares within the range of floats.
        column.unit = math.ldexp(1.0, -max(math.frexp(max(-low, high))[1], -1000))
        width = high * column.unit - low * column.unit if state.minmax else column.unit
        column.scale = 1 / width / width
        if len(cells) < n_rows:
            out = scan.squares
            sums_of_squares(cells, data.weight, column.unit, scan.number, scan.moments, out, state)
            column.gap_cost = out[1, 0] / scan.moments[0, 0].mass * column.scale


@inlined
def own_penalty(
    cells: Any, weight: Any, column: Any, setting: Any, scan: Scan, buffer: Any, state: Any
) -> float:
    """A node's penalty on the column that its parent split, for Eq. 28."""
    total = 0.0
    if column.categorical and setting.mu > 0:
        for label in range(len(scan.counts)):
            n, level = 0, -1.0
            for cell in cells:
                if cell.label == label:
                    if cell.value != level:
                        buffer[n], level = 0.0, cell.value
                        n += 1
                    buffer[n - 1] += weight[cell.row]
            total += setting.mu * weighted_entropy(buffer[:n], setting.r, setting.b, np.bool_(True))
    elif not column.categorical and setting.lam > 0:
        n, out = count_observed(cells), scan.squares
        sums_of_squares(cells[:n], weight, column.unit, scan.number, scan.moments, out, state)
        total = out[1, 0] * column.scale
        for cell in cells[n:]:
            total += weight[cell.row] * column.gap_cost
        total *= setting.lam
    return total / state.total


@inlined
def record(task: Any, counts: np.ndarray, nodes: Any, value: np.ndarray, state: Any) -> None:
    """Write a node as a leaf; `divide` adds its split."""
    number, node = state.n_nodes, nodes[state.n_nodes]
    node.left = node.right = node.feature = -1
    node.n_rows = task.stop - task.start
    for label in range(len(counts)):
        value[number, label] = counts[label]
    if number and nodes[task.parent].left < 0:
        nodes[task.parent].left = number
    elif number:
        nodes[task.parent].right = number
    task.parent = number
    state.n_nodes += 1


@inlined
def tally(task: Any, ids: Any, choice: np.ndarray, counts: np.ndarray, test: Test) -> None:
    """Classify the node's test rows for the settings that end here."""
    most, predicted = 0.0, 0
    for label in range(len(counts)):
        most, test.counts[label] = max(most, counts[label]), 0.0
    while counts[predicted] < most * (1 - TIE):
        predicted += 1
    for row in test.rows[task.test_start : task.test_stop]:
        test.counts[test.y[row]] += test.weight[row]
    for label in range(len(counts)):
        if test.counts[label] > 0:
            confusion = test.confusion[predicted, label]
            for i in range(len(ids)):
                confusion[uint64(ids[i])] += test.counts[label] if choice[i] < 0 else 0.0


@inlined
def threshold_at(cells: Any, position: int, categorical: int) -> float:
    low = cells[position].value
    if categorical:
        return low
    high = cells[position + 1].value
    if np.isnan(high):
        return np.inf
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@inlined
def branch(data: Data, task: Any, ids: Any, pool: Pool, walk: Walk, state: Any) -> None:
    """Group the settings by their split, and push a task to divide the node for each."""
    votes, chosen, n_groups, largest = pool.votes, walk.chosen, 0, 0
    for c in walk.choice[: len(ids)]:
        if c >= 0:
            chosen[n_groups] = c
            n_groups += votes[c] == 0
            votes[c] += 1
    for g in range(n_groups):
        largest = g if votes[chosen[g]] > votes[chosen[largest]] else largest
    # The largest group goes last and divides the cells in place. Every other group works
    # on a copy, and has at most half the settings, so copies nest only log₂ deep.
    chosen[0], chosen[largest] = chosen[largest], chosen[0]
    together = n_groups == 1 and votes[chosen[0]] == len(ids)
    first = task.first if together else task.free_ids
    for g in range(n_groups):
        c, new = chosen[g], walk.tasks[state.n_tasks]
        walk.tasks[state.n_tasks] = task
        state.n_tasks += 1
        split = pool.splits[c]
        new.divide, new.in_place = 1, g == 0
        new.feature, new.missing_left = split.feature, split.missing_left
        cells = data.cells[split.feature][task.start : task.stop]
        new.threshold = threshold_at(cells, split.position, data.columns[split.feature].categorical)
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
def goes_left(x: float, threshold: float, missing_left: int, categorical: int) -> bool:
    if categorical:
        return x == threshold
    return (x <= threshold) | (np.isnan(x) & (missing_left != 0))


@kernel
def partition(source: Any, target: Any, spare: Any, side: np.ndarray) -> None:
    """Move a column's left rows to the front, in order, without a branch to mispredict."""
    n_left, n_right = uint64(0), uint64(0)
    for i in range(len(source)):
        value, row, label = source[i].value, source[i].row, source[i].label
        left, right = target[n_left], spare[n_right]
        left.value, left.row, left.label = value, row, label
        right.value, right.row, right.label = value, row, label
        step = uint64(side[np.uint32(row)])
        n_left, n_right = n_left + step, n_right + uint64(1) - step
    tail = target[n_left:]
    for i in range(len(tail)):
        tail[i] = spare[i]


@inlined
def mark_sides(cells: Any, weight: Any, categorical: int, task: Any, side: Any, state: Any) -> int:
    """Mark the rows that go left, and return their number."""
    n_left, left, right = 0, 0.0, 0.0
    for cell in cells:
        goes = goes_left(cell.value, task.threshold, task.missing_left, categorical)
        side[np.uint32(cell.row)] = goes
        w = weight_of(cell, weight, state.weighted)
        n_left, left, right = n_left + goes, left + w * goes, right + w * (1 - goes)
    if not categorical and not np.isnan(cells[-1].value):
        task.missing_left = left >= right * (1 - TIE)  # no gap seen: follow the heavier child
    return n_left


@inlined
def divide_tests(task: Any, categorical: int, test: Test) -> int:
    """Swap the test rows that go left to the front, and return where the others begin."""
    rows, middle = test.rows, task.test_start
    for i in range(task.test_start, task.test_stop):
        row = rows[i]
        rows[i], rows[middle] = rows[middle], row
        x = test.X[row, task.feature]
        middle += goes_left(x, task.threshold, task.missing_left, categorical)
    return middle


@inlined
def is_mixed(cells: Any, least: int) -> bool:
    """False if fewer than `least` rows differ in class from the first, or from the last."""
    first, last, not_first, not_last = cells[0].label, cells[-1].label, 0, 0
    for cell in cells:
        not_first, not_last = not_first + (cell.label != first), not_last + (cell.label != last)
        if min(not_first, not_last) >= least:
            return True
    return False


@inlined
def divide(data: Data, task: Any, settings: Any, walk: Walk, test: Test, state: Any) -> None:
    """Split a node's rows, and push its children (Algorithm 1, lines 20-21)."""
    n, categorical = task.stop - task.start, data.columns[task.feature].categorical
    cells = data.cells[task.feature][task.start : task.stop]
    n_left = mark_sides(cells, data.weight, categorical, task, walk.side, state)
    middle = divide_tests(task, categorical, test)
    to = task.start if task.in_place else task.free_cells
    partition(cells, data.cells[task.feature][to : to + n], walk.spare, walk.side)
    # See `choose.rows_to_outvote`.
    least = 1 if state.recording or state.weighted else (state.min_leaf + 1) // 2
    grows = False
    for left in range(2):
        child = walk.tasks[state.n_tasks]
        walk.tasks[state.n_tasks] = task
        child.divide, child.depth = 0, task.depth + 1
        child.free_cells = max(task.free_cells, to + n)
        if left:
            child.start, child.stop, child.test_stop = to, to + n_left, middle
        else:
            child.start, child.stop, child.test_start = to + n_left, to + n, middle
        if state.recording or child.test_start < child.test_stop:
            state.n_tasks += 1
            if not grows and is_mixed(data.cells[task.feature][child.start : child.stop], least):
                for i in walk.ids[task.first : task.last]:
                    if may_split(settings[i], child.stop - child.start, child.depth):
                        grows = True
                        break
    # Leaves read only the column that made them, so the others can stay as they are.
    for feature in range(len(data.columns) if grows else 0):
        cells = data.cells[feature][task.start : task.stop]
        settled = task.in_place and cells[0].value == cells[-1].value
        if feature != task.feature and not settled:
            partition(cells, data.cells[feature][to : to + n], walk.spare, walk.side)


@entry
def advance(
    data: Data,
    settings: Any,
    walk: Walk,
    scan: Scan,
    pool: Pool,
    levels: Levels,
    test: Test,
    nodes: Any,
    value: np.ndarray,
    states: Any,
) -> int:
    """Work through the stack of tasks, until it is empty or Python is needed."""
    state, task, work = states[0], walk.tasks[-1], 0
    while state.n_tasks and work < BUDGET:
        state.n_tasks -= 1
        walk.tasks[-1] = walk.tasks[state.n_tasks]
        if task.divide:
            divide(data, task, settings, walk, test, state)
            if state.recording:
                node = nodes[task.parent]
                node.feature, node.threshold = task.feature, task.threshold
                node.missing_left = task.missing_left
            continue
        if task.depth == 0:
            measure_columns(data, task.stop, scan, state)
        cells = data.cells[task.feature][task.start : task.stop]
        ids = walk.ids[task.first : task.last]
        count_classes(cells, data.weight, scan, state)
        if not choose(data, task, settings, ids, scan, pool, levels, walk.choice, state):
            state.n_tasks += 1
            return POOL_FULL
        if state.recording:
            nodes[state.n_nodes].penalty = own_penalty(
                cells, data.weight, data.columns[task.feature], settings[0],
                scan, pool.buffer, state,
            )  # fmt: skip
            record(task, scan.counts, nodes, value, state)
        else:
            tally(task, ids, walk.choice, scan.counts, test)
        branch(data, task, ids, pool, walk, state)
        work += len(cells) * len(data.columns) * (4 + len(ids)) * (2 + state.n_classes) // 16
    return PAUSED if state.n_tasks else DONE
