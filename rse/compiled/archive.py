"""Keep a fold's counted thresholds from one walk to the next.

An optimiser's generations meet the same nodes again and again, often by other paths. So a node is
known by its rows: its key is the sum of a 64-bit hash of each.
"""

from numpy import uint64

from rse.compiled.jit import inlined
from rse.compiled.memory import Archive, Pool
from rse.compiled.records import State, Task

MIX = uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


@inlined
def scramble(number: int) -> uint64:
    key = (uint64(number) + uint64(1)) * MIX
    key = (key ^ (key >> uint64(32))) * MIX
    key = (key ^ (key >> uint64(29))) * MIX
    return key ^ (key >> uint64(32))


@inlined
def key_of(task: Task, feature: int, state: State) -> uint64:
    """Covers all that a column's candidates depend on. A node's columns get adjacent keys."""
    how = (state.min_leaf * 2 + state.variance) * 2**31 + state.max_leaf * state.skip_runs
    return task.key + scramble(-how) + uint64(feature)


@inlined
def recall(key: uint64, archive: Archive, pool: Pool, room: int, state: State) -> bool:
    """Add a column's candidates to the pool, if they were kept and it has `room` for them."""
    kept, to = archive.table[key & uint64(len(archive.table) - 1)], state.n_candidates
    start, n = kept.start, kept.n
    if kept.key != key or to + n > room:
        return False
    for i in range(n):
        c, old = uint64(to + i), uint64(start + i)
        pool.splits[c] = archive.splits[old]
        pool.rows[c], pool.variance[c] = archive.rows[old], archive.variance[old]
    for k in range(state.n_classes):
        target, source = pool.counts[k][2 * to :], archive.counts[k][2 * start :]
        for i in range(2 * n):
            target[i] = source[i]
    state.n_candidates += n
    return True


@inlined
def keep(key: uint64, archive: Archive, pool: Pool, first: int, state: State) -> None:
    """Keep the pool's candidates from `first` on. A full archive starts afresh."""
    start, n = archive.used[0], state.n_candidates - first
    if n > len(archive.rows):
        return
    if start + n > len(archive.rows):
        start = 0
        for kept in archive.table:
            kept.key = 0
    kept = archive.table[key & uint64(len(archive.table) - 1)]
    kept.key, kept.start, kept.n, archive.used[0] = key, start, n, start + n
    for i in range(n):
        c, new = uint64(first + i), uint64(start + i)
        archive.splits[new] = pool.splits[c]
        archive.rows[new], archive.variance[new] = pool.rows[c], pool.variance[c]
    for k in range(state.n_classes):
        source, target = pool.counts[k][2 * first :], archive.counts[k][2 * start :]
        for i in range(2 * n):
            target[i] = source[i]
