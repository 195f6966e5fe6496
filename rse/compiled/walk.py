"""Grow the trees of many settings as one walk. A single fit is a walk with one setting.

Settings that choose the same split stay together and share the children. `rse.compiled` explains
the terms: walk, setting, task, entry, pool and gap.
"""

import math

import numpy as np
from numpy import uint64

from rse.compiled import exact
from rse.compiled.calls import weighted_entropy
from rse.compiled.candidates import count_observed, entries_of, measure_spread, weight_of
from rse.compiled.choose import CHOSEN, IN_DOUBT, POOL_FULL, choose, plan
from rse.compiled.divide import branch, divide, reach_columns
from rse.compiled.jit import entry, inlined
from rse.compiled.memory import (
    FAILURE,
    Custom,
    Data,
    Folds,
    Levels,
    Output,
    Pool,
    Scan,
    Spreads,
    Walk,
)
from rse.compiled.records import CONFUSION, LEAVES, NODES, Rules, Setting, State, Task
from rse.compiled.rows import plant
from rse.splits import TIE

#: The walk returns to Python after this much work, about a second, to let Ctrl-C through.
BUDGET = 3 * 10**7
#: A candidate counts as this many times more work when a user's criterion scores it.
CUSTOM_COST = 30


@inlined
def measure_columns(
    data: Data, root: Task, scan: Scan, spreads: Spreads, rules: Rules, state: State
) -> None:
    """Find each numerical column's scale in the training rows, and its penalty for a gap."""
    state.n_classes = 1  # the whole variance is the within-class variance of one class
    for label in range(len(scan.number)):
        scan.number[label] = 0
    for feature in range(len(data.columns)):
        column, every = data.columns[feature], entries_of(data, root, feature)
        entries = every[: count_observed(every)]
        column.unit = column.origin = column.scale = column.gap_cost = 0.0
        column.width = 1.0
        if column.categorical or len(entries) == 0 or entries[0].value == entries[-1].value:
            continue
        low, high = entries[0].value, entries[-1].value
        # Scaling by a power of two loses no digits, and keeps the squares in the range of floats.
        column.unit = math.ldexp(1.0, -max(math.frexp(max(-low, high))[1], -1000))
        column.origin = low * column.unit if rules.minmax else 0.0
        column.width = high * column.unit - column.origin if rules.minmax else column.unit
        # A user's spread is given values that are scaled already.
        column.scale = 1.0 if rules.spread else 1 / column.width / column.width
        if len(entries) < len(every):
            measure_spread(
                entries, data.weight, column, np.bool_(True), scan, spreads, rules, state
            )
            mass = 0.0
            for one in entries:
                mass += weight_of(one, data.weight, rules.weighted)
            column.gap_cost = scan.squares[1, 0] / mass * column.scale


@inlined
def count_root(data: Data, root: Task, counts: np.ndarray, rules: Rules) -> None:
    for label in range(len(counts)):
        counts[label] = 0.0
    for one in entries_of(data, root, 0):
        counts[one.label] += weight_of(one, data.weight, rules.weighted)


@inlined
def enter(task: Task, counts: np.ndarray, scan: Scan, state: State) -> None:
    """Note a node's size, and number the classes that it holds."""
    state.depth, state.n_rows = task.depth, task.stop - task.start
    state.n_classes, state.total = 0, 0.0
    for label in range(len(counts)):
        scan.counts[label], scan.number[label] = counts[label], state.n_classes
        state.n_classes += counts[label] > 0
        state.total += counts[label]


@inlined
def own_penalty(
    data: Data,
    task: Task,
    setting: Setting,
    scan: Scan,
    buffer: np.ndarray,
    custom: Custom,
    spreads: Spreads,
    rules: Rules,
    state: State,
) -> float:
    """A node's penalty on the column that its parent split, for Eq. 28."""
    entries, column, total = entries_of(data, task, task.feature), data.columns[task.feature], 0.0
    if column.categorical and setting.mu > 0:
        for label in range(len(scan.counts)):
            n, level = 0, -1.0
            for one in entries:
                if one.label == label:
                    if one.value != level:
                        buffer[n], level = 0.0, one.value
                        n += 1
                    buffer[n - 1] += weight_of(one, data.weight, rules.weighted)
            if rules.criterion and not rules.of_split:
                total += weighted_entropy(buffer[:n], setting.entropy, custom.calls, rules)
            else:
                total += exact.weighted_entropy(buffer[:n], setting.r, setting.b, np.bool_(True))
        total *= setting.mu
    elif not column.categorical and setting.lam > 0:
        n = count_observed(entries)
        measure_spread(
            entries[:n], data.weight, column, np.bool_(True), scan, spreads, rules, state
        )
        total = scan.squares[1, 0] * column.scale
        for one in entries[n:]:
            total += weight_of(one, data.weight, rules.weighted) * column.gap_cost
        total *= setting.lam
    return total / state.total


@inlined
def write_value(counts: np.ndarray, out: Output, state: State) -> int:
    for label in range(len(counts)):
        out.value[state.n_nodes, label] = counts[label]
    state.n_nodes += 1
    return state.n_nodes - 1


@inlined
def tally(task: Task, ids: np.ndarray, choice: np.ndarray, counts: np.ndarray, out: Output) -> None:
    """Add the node's test rows to the confusion matrix of each setting that makes it a leaf."""
    most, predicted = 0.0, 0
    for label in range(len(counts)):
        most, out.counts[label] = max(most, counts[label]), 0.0
    while counts[predicted] < most * (1 - TIE):
        predicted += 1
    for place in out.order[task.test_start : task.test_stop]:
        out.counts[out.y[place]] += out.weight[place]
    for label in range(len(counts)):
        if out.counts[label] > 0:
            confusion = out.confusion[task.fold, predicted, label]
            for i in range(len(ids)):
                confusion[uint64(ids[i])] += out.counts[label] if choice[i] < 0 else 0.0


@inlined
def note_leaf(task: Task, ids: np.ndarray, choice: np.ndarray, leaf: int, out: Output) -> None:
    """Record that the node's test rows end in this leaf, for each setting that makes it one."""
    for i in range(len(ids)):
        if choice[i] < 0:
            for place in out.order[task.test_start : task.test_stop]:
                out.reached[uint64(ids[i]), uint64(place)] = leaf


@entry
def advance(
    folds: Folds,
    data: Data,
    settings: np.ndarray,
    walk: Walk,
    scan: Scan,
    pool: Pool,
    levels: Levels,
    custom: Custom,
    spreads: Spreads,
    out: Output,
    rules: Rules,
    state: State,
) -> bool:
    """Do tasks until none is left or `BUDGET` is spent. Returns False if the pool is too small."""
    task, work = walk.tasks[-1], 0
    while state.n_tasks and work < BUDGET:
        if custom.calls.kept[FAILURE].n_calls or spreads.calls.kept[FAILURE].n_calls:
            break
        state.n_tasks -= 1
        if walk.tasks[state.n_tasks].divide:
            split = divide(data, walk, out, rules, state)
            if rules.output == NODES:
                node = out.nodes[split.parent]
                node.feature, node.threshold = split.feature, split.threshold
                node.missing_left = split.missing_left
            continue

        walk.tasks[-1] = walk.tasks[state.n_tasks]
        counts = walk.counts[state.n_tasks, task.side]
        if task.root != state.root:
            state.root = task.root
            state.fold = task.fold
            state.spread = settings[walk.ids[task.first]].spread
            plant(folds, data, walk.latest, rules, state)
            measure_columns(data, task, scan, spreads, rules, state)
        if task.depth == 0:
            count_root(data, task, counts, rules)
        enter(task, counts, scan, state)
        ids, choice = walk.ids[task.first : task.last], walk.choice[: task.last - task.first]
        for i in range(len(ids)):
            choice[i] = -1
        status = IN_DOUBT if plan(data, settings, ids, scan, rules, state) else CHOSEN
        while status == IN_DOUBT:
            reach_columns(data, task.depth, walk, state)
            status = choose(
                data, task, settings, ids, scan, pool, levels, custom, spreads, choice, rules, state
            )
            state.skip_runs = False  # a second try skips no threshold, so it leaves no doubt
        if status == POOL_FULL:
            state.n_tasks += 1
            return False

        ends = False
        for c in choice:
            if c < 0:
                ends = True
                break
        if rules.output == NODES:
            node = out.nodes[state.n_nodes]
            node.parent, node.feature, node.n_rows = task.parent, -1, state.n_rows
            setting, buffer = settings[0], pool.buffer
            if task.depth and (setting.lam > 0 or setting.mu > 0):
                reach_columns(data, task.depth, walk, state)
                node.penalty = own_penalty(
                    data, task, setting, scan, buffer, custom, spreads, rules, state
                )
            task.parent = write_value(scan.counts, out, state)
        elif ends and rules.output == CONFUSION:
            tally(task, ids, choice, scan.counts, out)
        elif ends and rules.output == LEAVES:
            note_leaf(task, ids, choice, write_value(scan.counts, out, state), out)
        branch(data, task, ids, scan, pool, walk, state)
        cost = (4 + len(ids)) * (2 + state.n_classes) * (CUSTOM_COST if rules.criterion else 1)
        if rules.spread:
            cost += CUSTOM_COST * 16 + state.n_rows
        work += state.n_rows * len(data.columns) * cost // 16
    return True
