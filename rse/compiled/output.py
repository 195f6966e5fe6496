"""Write a visited node to the walk's output. `rse.compiled` explains the terms."""

import numpy as np
from numpy import uint64

from rse.compiled import exact
from rse.compiled.buffers import Buffers, Output
from rse.compiled.calls import users_entropy
from rse.compiled.jit import inlined, inlined_early
from rse.compiled.partition import update_columns
from rse.compiled.records import State, Task
from rse.compiled.rows import count_observed, entries_of, weight_of
from rse.compiled.variance import fill_squares
from rse.splits import TIE


@inlined
def count_class_by_level(
    entries: np.ndarray, weight: np.ndarray, label: int, out: np.ndarray, state: State
) -> int:
    """Write one class's weight at each level that it has, and return the number of those."""
    n_levels = 0
    level = -1.0
    for entry in entries:
        if entry.label == label:
            if entry.value != level:
                level = entry.value
                out[n_levels] = 0.0
                n_levels += 1
            out[n_levels - 1] += weight_of(entry, weight, state.is_weighted)
    return n_levels


@inlined_early
def node_penalty(buffers: Buffers, node: Task, state: State) -> float:
    """A node's penalty on the column that its parent split, for Eq. 28."""
    data = buffers.data
    stack = buffers.stack
    scan = buffers.scan
    vector = buffers.scores.vector
    calls = buffers.memo.calls
    setting = buffers.settings[0]
    column = data.columns[node.feature]
    coefficient = setting.mu if column.categorical else setting.lam
    if node.depth == 0 or coefficient == 0:
        return 0.0
    update_columns(data, stack, state)
    entries = entries_of(data, node, node.feature)
    total = 0.0
    if column.categorical:
        for label in range(len(scan.counts)):
            counts = vector[: count_class_by_level(entries, data.weight, label, vector, state)]
            if state.criterion and not state.of_split:
                total += users_entropy(counts, setting.criterion_row, calls, state)
            else:
                total += exact.weighted_entropy(counts, setting.r, setting.b, True)
    else:
        n_observed = count_observed(entries)
        fill_squares(buffers, entries[:n_observed], column, True, state)
        total = scan.squares_from[0] * column.scale
        for entry in entries[n_observed:]:
            total += weight_of(entry, data.weight, state.is_weighted) * column.missing_cost
    return total * coefficient / state.weight


@inlined_early
def append_value(counts: np.ndarray, value: np.ndarray, state: State) -> int:
    """Add a node's class weights to the output, and return its number there."""
    for label in range(len(counts)):
        value[state.n_nodes, label] = counts[label]
    state.n_nodes += 1
    return state.n_nodes - 1


@inlined_early
def write_node(buffers: Buffers, node: Task, out: Output, state: State) -> int:
    """Add a node to the tree as a leaf, and return its number. `write_split` may follow."""
    counts = buffers.scan.counts
    record = out.nodes[state.n_nodes]
    record.parent = node.parent
    record.feature = -1
    record.n_rows = state.n_rows
    record.penalty = node_penalty(buffers, node, state)
    return append_value(counts, out.value, state)


@inlined_early
def write_split(split: Task, out: Output) -> None:
    record = out.nodes[split.parent]
    record.feature = split.feature
    record.threshold = split.threshold
    record.missing_left = split.missing_left


@inlined
def add_to_confusion(
    node: Task, ids: np.ndarray, choice: np.ndarray, counts: np.ndarray, out: Output
) -> None:
    """Add the node's test rows to the confusion matrix of each setting that makes it a leaf."""
    largest = 0.0
    for label in range(len(counts)):
        largest = max(largest, counts[label])
        out.counts[label] = 0.0
    predicted = 0
    while counts[predicted] < largest * (1 - TIE):
        predicted += 1
    for place in out.order[node.test_start : node.test_stop]:
        out.counts[out.y[place]] += out.weight[place]
    for label in range(len(counts)):
        weight = out.counts[label]
        if weight > 0:
            confusion = out.confusion[node.fold, predicted, label]
            for i in range(len(ids)):
                confusion[uint64(ids[i])] += weight if choice[i] < 0 else 0.0


@inlined
def write_leaf(node: Task, ids: np.ndarray, choice: np.ndarray, leaf: int, out: Output) -> None:
    """Record that the node's test rows end in this leaf, for each setting that makes it one."""
    for i in range(len(ids)):
        if choice[i] < 0:
            for place in out.order[node.test_start : node.test_stop]:
                out.reached[uint64(ids[i]), uint64(place)] = leaf
