"""Grow the trees of many settings as one walk. A single fit is a walk with one setting.

Settings that choose the same split stay together, and share the children. Here A, B and C agree at
the root. In its left child C chooses another split, and in its right child all three stop:

                         root: A B C
                      /               \\
                 left: A B C       right: A B C
              /  \\        /  \\
           A B    A B    C    C

`rse.compiled` explains the terms: walk, setting, task, entry and pool.
"""

import numpy as np

from rse.compiled import output
from rse.compiled.buffers import Buffers, Folds, Output, Scan
from rse.compiled.choose import CHOSEN, IN_DOUBT, POOL_FULL, choose_splits, note_needs
from rse.compiled.jit import inlined, inlined_early, slow_entry_point
from rse.compiled.partition import push_splits, split_node, update_columns
from rse.compiled.records import CONFUSION, LEAVES, NODES, State, Task
from rse.compiled.rows import entries_of, init_root, weight_of
from rse.compiled.variance import measure_columns

#: The walk returns to Python after this much work, about a second, to let Ctrl-C through.
BUDGET = 3 * 10**7
#: A candidate counts as this many times more work when a user's function scores it.
USERS_COST = 60


@inlined_early
def start_root(
    folds: Folds, buffers: Buffers, root: Task, counts: np.ndarray, state: State
) -> None:
    """Load a root's rows, unless this is a second try at it, and count its classes."""
    data = buffers.data
    stack = buffers.stack
    settings = buffers.settings
    if root.root != state.root:
        state.root = root.root
        state.fold = root.fold
        state.spread_row = settings[stack.ids[root.ids_start]].spread_row
        init_root(folds, data, stack.latest, state)
        measure_columns(buffers, root, state)
    for label in range(len(counts)):
        counts[label] = 0.0
    for entry in entries_of(data, root, 0):
        counts[entry.label] += weight_of(entry, data.weight, state.is_weighted)


@inlined
def start_node(node: Task, counts: np.ndarray, scan: Scan, state: State) -> None:
    """Note a node's size, and number the classes that it holds."""
    state.depth = node.depth
    state.n_rows = node.stop - node.start
    state.n_classes = 0
    state.weight = 0.0
    for label in range(len(counts)):
        scan.counts[label] = counts[label]
        scan.k_of[label] = state.n_classes
        state.weight += counts[label]
        if counts[label] > 0:
            state.n_classes += 1


@inlined_early
def has_leaf(choice: np.ndarray) -> bool:
    """Whether some setting's tree ends at this node."""
    i = 0
    while i < len(choice) and choice[i] >= 0:
        i += 1
    return i < len(choice)


@inlined_early
def work_of_node(n_columns: int, n_settings: int, state: State) -> int:
    """A rough measure of the time that the current node took, in the units of `BUDGET`."""
    per_cell = (4 + n_settings) * (2 + state.n_classes)
    if state.criterion:
        per_cell *= USERS_COST
    if state.spread:
        per_cell += USERS_COST * 16 + state.n_rows
    return state.n_rows * n_columns * per_cell // 16


@slow_entry_point
def advance(folds: Folds, buffers: Buffers, out: Output, state: State) -> bool:
    """Do tasks until none is left or `BUDGET` is spent. Returns False if the pool is too small."""
    data = buffers.data
    stack = buffers.stack
    scan = buffers.scan
    work = 0
    while state.n_tasks and work < BUDGET and not state.has_failed:
        state.n_tasks -= 1
        if stack.tasks[state.n_tasks].is_split:
            split = split_node(data, stack, out, state)
            if state.output == NODES:
                output.write_split(split, out)
            continue

        stack.tasks[-1] = stack.tasks[state.n_tasks]  # a copy, since its splits will take its place
        node = stack.tasks[-1]
        counts = stack.counts[state.n_tasks, node.side]
        if node.depth == 0:
            start_root(folds, buffers, node, counts, state)
        start_node(node, counts, scan, state)

        ids = stack.ids[node.ids_start : node.ids_stop]
        choice = stack.choice[: len(ids)]
        for i in range(len(ids)):
            choice[i] = -1
        outcome = IN_DOUBT if note_needs(buffers, ids, state) else CHOSEN
        while outcome == IN_DOUBT:
            update_columns(data, stack, state)
            outcome = choose_splits(buffers, node, ids, choice, state)
            state.skip_runs = False  # a second try skips no threshold, so it leaves no doubt
        if outcome == POOL_FULL:
            state.n_tasks += 1
            return False

        if state.output == NODES:
            node.parent = output.write_node(buffers, node, out, state)  # for its children
        elif state.output == CONFUSION and has_leaf(choice):
            output.add_to_confusion(node, ids, choice, scan.counts, out)
        elif state.output == LEAVES and has_leaf(choice):
            leaf = output.append_value(scan.counts, out.value, state)
            output.write_leaf(node, ids, choice, leaf, out)
        push_splits(buffers, node, ids, choice, state)
        work += work_of_node(len(data.columns), len(ids), state)
    return True
