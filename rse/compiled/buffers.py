"""The arrays that the kernels work in, all allocated by Python. Terms: `rse.compiled`."""

from typing import NamedTuple

import numpy as np

from rse.compiled.records import (
    Candidate,
    ClassRange,
    Column,
    Entry,
    Moments,
    SampledCall,
    Task,
    dtype_of,
    for_kernel,
    records,
)
from rse.encoding import Sample

#: Vector loops are padded to a multiple of this length, so that no items are left over at the end.
LANES = 8
#: The pool's first size, in candidates. A few thousand let its arrays fit the processor's cache.
POOL_SIZE = 2048
#: `Calls.sample` starts with a place for a call that failed. Then come three sets of strata:
#: by the first array, by the second, and by the row of parameters. See `calls.sample_call`.
FAILURE = 0
BY_FIRST = 1
BY_SECOND = BY_FIRST + 128
BY_ROW = BY_SECOND + 128
N_STRATA = BY_ROW + 512


class Size(NamedTuple):
    """The largest walk that some buffers can hold."""

    n_roots: int
    n_rows: int  # in the largest fold
    n_settings: int
    depth: int


class Folds(NamedTuple):
    """What each fold's root is made from."""

    entries: np.ndarray  # columns × rows: every row's entry, sorted
    copies: np.ndarray  # folds × rows: how many times the fold trains on the row
    weight: np.ndarray  # folds × rows: the weight of each copy
    min_weight: np.ndarray  # the least weight that a child may have, in each fold


class Data(NamedTuple):
    """The training rows. A node owns one range of `rows`, and the same range of each column.

    A merged column has fewer entries than rows, and leaves the end of the range unused. Here a
    node has five rows, of classes a and b. An entry is shown as value, class and count:

                      start                                            stop
        rows         | 2       | 3       | 5       | 8       | 9       |
        entries[0]   | 0.1 a 1 | 0.4 b 1 | 0.5 a 1 | 0.9 a 1 | NaN b 1 |   lengths[0, start] = 5
        entries[1]   | 0 a 3   | 0 b 1   | 1 b 1   |         |         |   lengths[1, start] = 3
    """

    X: np.ndarray  # flat, so that numba compiles one version for both of NumPy's layouts
    row_step: int  # the strides between rows, and between columns, in `X`
    column_step: int
    weight: np.ndarray  # of each row, in the current fold
    rows: np.ndarray
    entries: np.ndarray
    lengths: np.ndarray
    entry_of: np.ndarray  # rows × merged columns: the id of the entry that stands for the row
    columns: np.ndarray  # a `Column` for each

    @classmethod
    def of(
        cls, sample: Sample, size: Size, merged: np.ndarray, entries: np.ndarray | None
    ) -> "Data":
        n_rows, n_columns = sample.X.shape
        by_column = sample.X.flags.f_contiguous
        flat = sample.X.ravel("F" if by_column else "C")
        flat.flags.writeable = False  # so that numba compiles one version, not two
        # Copies of a node's rows nest only log₂(settings) deep, as `push_splits` explains.
        length = max(n_rows, size.n_rows * size.n_settings.bit_length())
        if entries is None:
            entries = for_kernel(np.empty((n_columns, length), dtype_of(Entry)))
        return cls(
            X=flat,
            row_step=1 if by_column else n_columns,
            column_step=n_rows if by_column else 1,
            weight=np.empty(n_rows),
            rows=np.empty(length, np.uint32),
            entries=entries,
            lengths=np.empty((n_columns, length), np.int32),
            entry_of=np.empty((n_rows, merged.sum()), np.uint32),
            columns=records(
                n_columns,
                Column,
                categorical=sample.columns.categorical,
                merged=np.where(merged, merged.cumsum() - 1, -1),
            ),
        )


class Stack(NamedTuple):
    """The walk's tasks, and the spare arrays with which it makes a node's children."""

    tasks: np.ndarray  # the last place is for the node being visited
    counts: np.ndarray  # task × side × label: the class weights in each child of the task's split
    path: np.ndarray  # the splits from the root to the node being visited
    ids: np.ndarray  # each task's group of settings, as indices into `Buffers.settings`
    choice: np.ndarray  # the candidate that each setting at the node chose, or -1 for a leaf
    chosen: np.ndarray  # the different candidates among those
    latest: np.ndarray  # each class's newest entry, while a root's entries are merged
    moved: np.ndarray  # for each entry's id: how many of its rows go to the smaller child
    spare_entries: np.ndarray  # these two hold the right child's while the left's are written
    spare_rows: np.ndarray

    @classmethod
    def of(cls, size: Size, n_classes: int, n_entry_ids: int) -> "Stack":
        n_tasks = size.n_roots + size.n_settings + size.depth + 4
        n_regroupings = min(size.depth, size.n_settings) + 2
        return cls(
            tasks=records(n_tasks, Task),
            counts=np.empty((n_tasks, 2, n_classes)),
            path=records(size.depth, Task),
            ids=np.empty(size.n_settings * n_regroupings, np.int32),
            choice=np.zeros(size.n_settings, int),
            chosen=np.zeros(size.n_settings, int),
            latest=np.empty(n_classes, int),
            moved=np.zeros(n_entry_ids, np.int16),
            spare_entries=records(size.n_rows + 1, Entry),
            spare_rows=np.empty(size.n_rows + 1, np.uint32),
        )


class Scan(NamedTuple):
    """The current node's classes, and running sums along one of its columns."""

    order: np.ndarray  # the columns, as drawn
    counts: np.ndarray  # the node's weight of each label
    k_of: np.ndarray  # each label's number among the classes that the node holds
    left: np.ndarray  # by that number: the weight on each side of the threshold,
    right: np.ndarray
    missing: np.ndarray  # and the weight of the rows without a value
    moments: np.ndarray  # class × direction of the scan
    weight_after: np.ndarray  # for each entry: the weight of its class in the later entries
    squares_to: np.ndarray  # the within-class sum of squares up to and including each entry
    squares_from: np.ndarray  # the same, from each entry on

    @classmethod
    def of(cls, n_rows: int, n_columns: int, n_classes: int) -> "Scan":
        return cls(
            order=np.arange(n_columns),
            counts=np.zeros(n_classes),
            k_of=np.zeros(n_classes, np.uint32),
            left=np.zeros(n_classes),
            right=np.zeros(n_classes),
            missing=np.zeros(n_classes),
            moments=records((n_classes, 2), Moments),
            weight_after=np.zeros(n_rows),
            squares_to=np.zeros(n_rows + 1),
            squares_from=np.zeros(n_rows + 1),
        )


class Pool(NamedTuple):
    """The current node's candidate splits. Candidate c has children 2c and 2c + 1.

    One class's counts lie side by side, so that a loop over all the children is a vector loop:

                       candidate 0    candidate 1    candidate 2
                       left  right    left  right    left  right
        counts[0]    |   1     4    |   2     3    |   2     3    | ...
        counts[1]    |   0     2    |   0     2    |   1     1    | ...
    """

    splits: np.ndarray  # a `Candidate` for each
    variance: np.ndarray  # Eq. 20
    n_rows: np.ndarray  # in the smaller child; 0 bars the candidate for every setting
    counts: np.ndarray

    @classmethod
    def of(cls, size: int, n_classes: int) -> "Pool":
        size += -size % 16 + 48  # allows for padding, and spreads the classes over the cache
        counts = np.zeros((n_classes, 2 * size))
        return cls(records(size, Candidate), np.zeros(size), np.zeros(size), counts)


class Scores(NamedTuple):
    """The steps from the pool's counts to one setting's scores."""

    # Laid out as `Pool.counts` is
    whole: np.ndarray  # the counts as integers, to look up their powers
    logs: np.ndarray  # their logarithms
    # For each child
    weight: np.ndarray
    log_weight: np.ndarray
    renyi: np.ndarray  # Eq. 6
    term: np.ndarray  # see `screen.to_terms`
    step: np.ndarray  # the factor from one setting's term to the next one's
    # For each candidate
    level_penalty: np.ndarray  # Eq. 14
    penalty: np.ndarray  # the second term
    score: np.ndarray
    keep: np.ndarray  # some setting may yet choose it
    votes: np.ndarray  # how many settings chose it
    # Others
    shortlist: np.ndarray  # the candidates that may be the best
    vector: np.ndarray  # the argument of an entropy, or both of a score of splits

    @classmethod
    def of(cls, pool: Pool, n_slots: int) -> "Scores":
        n_classes, n_children = pool.counts.shape
        n_candidates = len(pool.splits)
        return cls(
            whole=np.empty((n_classes, n_children), np.uint32),
            logs=np.empty((n_classes, n_children)),
            weight=np.zeros(n_children),
            log_weight=np.zeros(n_children),
            renyi=np.zeros(n_children),
            term=np.zeros(n_children),
            step=np.zeros(n_children),
            level_penalty=np.zeros(n_candidates),
            penalty=np.zeros(n_candidates),
            score=np.zeros(n_candidates),
            keep=np.zeros(n_candidates, int),
            votes=np.zeros(n_candidates, int),
            shortlist=np.zeros(n_candidates, int),
            vector=np.zeros(2 * n_classes + n_slots),
        )


class Levels(NamedTuple):
    """The node's class counts at each level of its categorical columns, for Eq. 14.

    Each level has a slot, and class k's count is at `slot * n_classes + k`:

        slot       |    0    |    1    |    2    |    3    | ...
        feature    | colour  | colour  | colour  |  shape  |
        counts     |  3   0  |  1   2  |  0   4  |  2   5  |
        others     |  1   6  |  3   4  |  4   2  |  2   1  |
    """

    feature: np.ndarray
    value: np.ndarray  # the level's code
    n_rows: np.ndarray  # in the smaller child of the split on that level
    counts: np.ndarray
    others: np.ndarray  # the same class at the column's other levels
    # The screen's steps, laid out as `counts` is. See `Scores`.
    logs: np.ndarray
    log_others: np.ndarray
    term: np.ndarray
    renyi: np.ndarray

    @classmethod
    def of(cls, n_slots: int, n_classes: int) -> "Levels":
        size = (n_slots * n_classes // LANES + 1) * LANES
        return cls(
            feature=np.zeros(n_slots, int),
            value=np.zeros(n_slots),
            n_rows=np.zeros(n_slots, int),
            counts=np.zeros(size),
            others=np.zeros(size),
            logs=np.zeros(size),
            log_others=np.zeros(size),
            term=np.zeros(size),
            renyi=np.zeros(size),
        )


class Calls(NamedTuple):
    """What it takes to call a user's function, and a sample of the calls that were made."""

    params: np.ndarray  # a row for each different setting of the function's parameters
    arrays: np.ndarray  # the two that the function gets, which it may overwrite
    sample: np.ndarray  # a `SampledCall` for each stratum
    sample_arrays: np.ndarray  # the two arrays of each of those

    @classmethod
    def of(cls, params: np.ndarray, length: int) -> "Calls":
        return cls(
            params,
            arrays=np.empty((2, length)),
            sample=records(N_STRATA, SampledCall),
            sample_arrays=np.empty((N_STRATA, 2, length)),
        )


class Memo(NamedTuple):
    """A user's entropy at each vector of class counts that has come up, in any node or fold."""

    calls: Calls
    vectors: np.ndarray
    values: np.ndarray  # vectors × rows of parameters: weight times entropy, or NaN until needed
    table: np.ndarray  # a hash table that holds 1 + an index into `vectors`, or 0 if empty
    vector_of: np.ndarray  # for each child in the pool: its index in `vectors`

    @classmethod
    def of(cls, calls: Calls, pool: Pool) -> "Memo":
        n_rows = len(calls.params)
        n_classes, n_children = pool.counts.shape
        # A look-up must cost less than the calls that it saves, so with few rows of parameters
        # the memo is small enough for the processor's cache.
        size = min(2**13 * n_rows, 2**18, 2**24 // (n_rows + n_classes))
        size = max(size, n_children)
        return cls(
            calls,
            vectors=np.empty((size, n_classes)),
            values=np.empty((size, n_rows)),
            table=np.zeros(2 << size.bit_length(), np.int32),
            vector_of=np.zeros(n_children, np.uint32),
        )


class Spreads(NamedTuple):
    """One column of a node, as a user's spread gets it: class by class, each in rising order.

    Here the threshold is 0.5:

        x    | 0.1  0.3 : 0.8 | 0.2 : 0.6  0.9 |
             ^start     ^middle     ^middle    ^stop
               classes[0]       classes[1]
    """

    calls: Calls
    x: np.ndarray
    weight: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, calls: Calls, n_classes: int) -> "Spreads":
        x, weight = np.empty_like(calls.arrays)
        return cls(calls, x, weight, records(n_classes, ClassRange))


_NO_CALLS = Calls.of(np.empty((0, 0)), 0)


class Buffers(NamedTuple):
    """All the arrays that a walk works in. One walk after another can reuse them.

    A kernel takes out the fields that it needs in its first lines. numba copies the whole tuple
    for each later use, and compiling those copies takes seconds.
    """

    size: Size
    data: Data
    stack: Stack
    scan: Scan
    pool: Pool
    scores: Scores
    levels: Levels
    # Each walk replaces those of these that it needs. The defaults are never written to.
    settings: np.ndarray = np.empty(0)
    powers: np.ndarray = np.empty((1, 0))  # see `screen.power_table`; with no columns if too large
    memo: Memo = Memo.of(_NO_CALLS, Pool.of(0, 1))
    spreads: Spreads = Spreads.of(_NO_CALLS, 0)

    @classmethod
    def of(cls, sample: Sample, size: Size, data: Data) -> "Buffers":
        n_rows, n_columns = sample.X.shape
        n_classes = len(sample.classes)
        n_slots = sum(len(levels) + 1 for levels in sample.columns.levels if levels is not None)
        pool = Pool.of(POOL_SIZE + 2 * n_slots, n_classes)
        return cls(
            size,
            data,
            Stack.of(size, n_classes, n_entry_ids=n_rows + data.entry_of.size),
            Scan.of(size.n_rows, n_columns, n_classes),
            pool,
            Scores.of(pool, n_slots),
            Levels.of(n_slots, n_classes),
        )

    def suit(self, size: Size, merged: np.ndarray) -> bool:
        """Whether they can hold a walk of that size, which merges those columns."""
        are_enough = all(has >= needs for has, needs in zip(self.size, size, strict=True))
        return are_enough and np.array_equal(merged, self.data.columns["merged"] >= 0)

    def with_larger_pool(self) -> "Buffers":
        pool = Pool.of(2 * len(self.pool.splits), len(self.pool.counts))
        return self._replace(pool=pool, scores=Scores.of(pool, len(self.levels.value)))


class Output(NamedTuple):
    """The test rows, and the walk's results. A result that was not asked for is an empty array."""

    test: np.ndarray  # their numbers in X
    y: np.ndarray  # their labels
    weight: np.ndarray
    order: np.ndarray  # indices into `test`, arranged so that each node's are together
    counts: np.ndarray  # one leaf's weight of each true class
    confusion: np.ndarray  # fold × predicted × true × setting
    reached: np.ndarray  # setting × test row: the leaf's row in `value`
    value: np.ndarray  # each node's, or leaf's, weight of each class
    nodes: np.ndarray  # an `rse.nodes.RECORD` for each
