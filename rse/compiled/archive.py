"""Keep nodes from one walk to the next: their candidates, and the splits made of them.

An optimiser's generations meet the same nodes again and again, often by other paths. So a node is
known by its rows: its key is the sum of a 64-bit hash of each. Only unweighted rows are archived.
"""

from typing import Any

import numpy as np
from numpy import uint64

from rse.compiled.candidates import to_smaller
from rse.compiled.jit import inlined, vector
from rse.compiled.memory import Archive, Levels, Pool, Scan
from rse.compiled.records import State, Task

MIX = uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


@inlined
def scramble(number: int) -> uint64:
    key = (uint64(number) + uint64(1)) * MIX
    key = (key ^ (key >> uint64(32))) * MIX
    key = (key ^ (key >> uint64(29))) * MIX
    return key ^ (key >> uint64(32))


@inlined
def key_of(rows: np.ndarray) -> uint64:
    key = uint64(0)
    for row in rows:
        key += scramble(row)
    return key


@inlined
def edge_key(task: Task) -> uint64:
    value = np.float64(task.threshold).view(np.uint64)
    return task.key + scramble(value ^ scramble(2 * task.feature + task.missing_left))


@inlined
def node_key(task: Task, state: State) -> uint64:
    """Covers all that a node's candidates depend on. Each fold has its own scale for variances."""
    how = (state.min_leaf * 2 + state.variance) * 2**31 + state.max_leaf * state.skip_runs
    return task.key + scramble(scramble(how) + uint64(state.fold * state.variance))


@inlined
def look_up(table: np.ndarray, key: uint64) -> Any:
    """The record that holds this key, or else the one to replace. With one place for each key,
    two nodes that every walk meets could evict each other every time."""
    place = key & uint64(len(table) - 1)
    taken = (table[place].key != key) & (table[place].key != 0)
    return table[place ^ uint64(taken)]


@inlined
def window(pool: Pool, first: int) -> Pool:
    """The pool from one node's first candidate on. So keeping and recalling need not copy them."""
    return Pool(pool.splits[first:], pool.variance[first:], *pool[2:])


@inlined
def make_room(archive: Archive, pool: Pool) -> int:
    """Where a new node's candidates go. A full archive starts afresh."""
    used = archive.used
    if used[0] + len(pool.rows) > len(pool.splits) or used[1] == len(archive.counts) > 0:
        used[0] = used[1] = 0
        for place in range(len(archive.nodes)):
            archive.nodes[place].key = archive.edges[place].key = 0
    return used[0]


@inlined
def recall(
    task: Task, archive: Archive, scan: Scan, pool: Pool, levels: Levels, state: State
) -> int:
    """Fill in a node's counts, and return its first candidate; or -1, if it was not kept."""
    key = node_key(task, state)
    kept = look_up(archive.nodes, key)
    if kept.key != key:
        return -1
    n, counts = kept.n_candidates, archive.counts[kept.start :]
    state.n_candidates, state.n_slots = n, kept.n_slots
    unpack(counts, scan.counts, state.total, pool.counts, pool.rows, n)
    size, rest = state.n_slots * state.n_classes, counts[n * state.n_classes :]
    for i in range(size):
        levels.counts[i], levels.others[i] = rest[i], rest[size + i]
    for slot in range(state.n_slots):
        levels.feature[slot] = rest[2 * size + slot]
    return kept.first


@vector
def unpack(
    kept: np.ndarray,
    totals: np.ndarray,
    n_rows: float,
    counts: np.ndarray,
    rows: np.ndarray,
    n: int,
) -> None:
    """Both children's counts, from the left one's."""
    k = 0
    for total in totals:
        if total > 0:
            left, both = kept[k * n :], counts[k]
            for c in range(n):
                both[2 * c], both[2 * c + 1] = left[c], total - left[c]
                rows[c] = (rows[c] if k else 0.0) + left[c]
            k += 1
    to_smaller(rows[:n], n_rows)


@inlined
def keep(task: Task, archive: Archive, pool: Pool, levels: Levels, state: State) -> None:
    """Keep all of a node's candidates."""
    n, size, used = state.n_candidates, state.n_slots * state.n_classes, archive.used
    n_counts = n * state.n_classes + 2 * size + state.n_slots
    if used[1] + n_counts > len(archive.counts):
        used[1] = len(archive.counts)
        return
    key = node_key(task, state)
    kept = look_up(archive.nodes, key)
    kept.key, kept.n_candidates, kept.n_slots = key, n, state.n_slots
    kept.first, kept.start = used[0], used[1]
    counts = archive.counts[used[1] :]
    used[0], used[1] = used[0] + n, used[1] + n_counts
    for k in range(state.n_classes):
        for c in range(n):
            counts[uint64(k * n + c)] = pool.counts[k, uint64(2 * c)]
    rest = counts[n * state.n_classes :]
    for i in range(size):
        rest[i], rest[size + i] = levels.counts[i], levels.others[i]
    for slot in range(state.n_slots):
        rest[2 * size + slot] = levels.feature[slot]
