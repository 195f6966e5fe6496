"""The arrays that the kernels work in, all allocated by Python. Glossary: `rse.compiled`."""

import math
from typing import NamedTuple

import numpy as np

from rse.compiled.records import Candidate, Gathered, Kept, Moments, records

#: Vector loops are padded to a multiple of this length, so that no items are left over at the end.
LANES = 8
#: The memory for a user's function's temporary arrays, and where they begin in it. See `native`.
ARENA_BYTES = 2**17
ARENA_START = 16
#: `Calls.kept` has a place for a call that failed; one for each kind of first argument, and of
#: second; and four for each row of parameters, which share places if they are many.
FAILURE = 0
N_KINDS = 128
N_ROW_PLACES = 512


class Folds(NamedTuple):
    """What each fold's root is made from."""

    source: np.ndarray  # columns × rows: every row's entry, sorted
    copies: np.ndarray  # folds × rows: how many times the fold trains on the row
    weight: np.ndarray
    min_weight: np.ndarray  # the least weight that a child may have, in each fold


class Data(NamedTuple):
    """The training rows. A node owns one range of `rows`, and of each column of `entries`."""

    X: np.ndarray  # flat
    weight: np.ndarray
    rows: np.ndarray
    entries: np.ndarray  # columns × places; each node's are in rising order, with gaps last
    lengths: np.ndarray  # a node's number of entries in each column, stored where its range starts
    entry_of: np.ndarray  # rows × merged columns: the id of the entry that stands for the row
    columns: np.ndarray
    powers: np.ndarray  # cʳ for each r and whole count c; empty if the screen must compute them


class Walk(NamedTuple):
    """The depth-first walk over the nodes of all the settings' trees."""

    tasks: np.ndarray  # a stack
    counts: np.ndarray  # task × side × label: the class weights in each child of the task's split
    path: np.ndarray  # the splits from the root to the node being visited
    ids: np.ndarray  # a stack of groups of settings, each setting given by its index
    choice: np.ndarray  # the candidate that each setting at the node chose, or -1 for a leaf
    chosen: np.ndarray  # the different candidates among those
    latest: np.ndarray  # each class's newest entry, used while merging a root's entries
    moved: np.ndarray  # for each entry's id: how many of its rows go to the smaller child
    spare_entries: np.ndarray
    spare_rows: np.ndarray


class Scan(NamedTuple):
    """Running sums along one column. A label is a class; its number counts only those present."""

    order: np.ndarray  # the columns, as drawn
    number: np.ndarray  # each label's number in the node
    counts: np.ndarray  # the node's weight of each label
    left: np.ndarray
    right: np.ndarray
    missing: np.ndarray
    moments: np.ndarray  # class × direction
    rest: np.ndarray  # the weight of an entry's class after that entry
    squares: np.ndarray  # the within-class sum of squares up to each entry, and from it on

    @classmethod
    def of(cls, n_rows: int, n_columns: int, n_classes: int) -> "Scan":
        return cls(
            order=np.arange(n_columns),
            number=np.zeros(n_classes, np.uint32),
            **_zeros("counts left right missing", n_classes),
            moments=records((n_classes, 2), Moments),
            rest=np.zeros(n_rows),
            squares=np.zeros((2, n_rows + 1)),
        )


class Pool(NamedTuple):
    """The current node's candidate splits. Candidate c has children 2c and 2c + 1."""

    splits: np.ndarray
    variance: np.ndarray  # Eq. 20
    rows: np.ndarray  # how many are in the smaller child
    counts: np.ndarray  # classes × children
    # The screen's working arrays, with a value for each child
    whole: np.ndarray  # the counts as integers, to look up their powers
    logs: np.ndarray
    share: np.ndarray  # the child's total weight
    log_share: np.ndarray
    renyi: np.ndarray
    term: np.ndarray
    step: np.ndarray
    # For each candidate
    level_penalty: np.ndarray  # Eq. 14
    penalty: np.ndarray
    score: np.ndarray
    shortlist: np.ndarray
    keep: np.ndarray  # some setting may yet choose it
    votes: np.ndarray  # how many settings chose it
    buffer: np.ndarray  # one vector of counts, or both children's

    @classmethod
    def of(cls, size: int, n_classes: int, n_slots: int) -> "Pool":
        size += -size % 16 + 48  # allows for padding, and spreads the arrays over the cache
        return cls(
            splits=records(size, Candidate),
            **_zeros("variance rows level_penalty penalty score", size),
            **_zeros("counts logs", n_classes, 2 * size),
            **_zeros("whole", n_classes, 2 * size, dtype=np.uint32),
            **_zeros("share log_share renyi term step", 2 * size),
            **_zeros("shortlist keep votes", size, dtype=int),
            buffer=np.zeros(2 * n_classes + n_slots),
        )


class Levels(NamedTuple):
    """The node's class counts at each level of its categorical columns, slots × classes."""

    feature: np.ndarray
    value: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    others: np.ndarray  # the same class at the column's other levels
    # The screen's working arrays
    logs: np.ndarray
    log_others: np.ndarray
    term: np.ndarray
    renyi: np.ndarray

    @classmethod
    def of(cls, n_slots: int, n_classes: int) -> "Levels":
        size = (n_slots * n_classes // LANES + 1) * LANES
        return cls(
            **_zeros("feature rows", n_slots + 1, dtype=int),
            value=np.zeros(n_slots),
            **_zeros("counts others logs log_others term renyi", size),
        )


class Calls(NamedTuple):
    """What it takes to call a user's function, and a sample of the calls that were made."""

    params: np.ndarray  # a row for each different setting of the function's parameters
    arena: np.ndarray
    copies: np.ndarray  # the function's two arrays
    kept: np.ndarray
    kept_data: np.ndarray  # the two arrays of each kept call

    @classmethod
    def of(cls, params: np.ndarray, length: int) -> "Calls":
        """With no rows of `params` there is no function, and no memory is set aside for one."""
        n_places = 1 + 2 * N_KINDS + N_ROW_PLACES
        arena_size = ARENA_BYTES // 8
        if len(params) == 0:
            n_places = 1
            arena_size = length = 0
        return cls(
            params,
            arena=np.empty(arena_size, np.int64),
            copies=np.empty((2, length)),
            kept=records(n_places, Kept),
            kept_data=np.empty((n_places, 2, length)),
        )


class Custom(NamedTuple):
    """A user's entropy at each vector of class counts that has come up, in any node or fold."""

    calls: Calls
    vectors: np.ndarray
    values: np.ndarray  # vectors × rows of parameters: weight times entropy, or NaN until needed
    table: np.ndarray  # a hash table that holds 1 + an index into `vectors`, or 0 if empty
    vector_of: np.ndarray  # each pool child's index in `vectors`

    @classmethod
    def of(cls, calls: Calls, pool: Pool) -> "Custom":
        n_rows = len(calls.params)
        n_classes, n_children = pool.counts.shape if n_rows else (1, 0)
        # A look-up must cost less than the calls that it saves, so with few rows of parameters
        # the memory is small enough for the processor's cache.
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
    """One column of a node, as a user's spread gets it: class by class, each in rising order."""

    calls: Calls
    x: np.ndarray
    weight: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(cls, calls: Calls, n_classes: int) -> "Spreads":
        x, weight = np.empty_like(calls.copies)
        return cls(calls, x, weight, records(n_classes, Gathered))


class Output(NamedTuple):
    """The test rows, and the walk's results. A result that was not asked for is an empty array."""

    test: np.ndarray  # their numbers in `Data.X`
    y: np.ndarray
    weight: np.ndarray
    order: np.ndarray  # indices into `test`, arranged so that each node's are together
    counts: np.ndarray  # one leaf's weight of each true class
    confusion: np.ndarray  # fold × predicted × true × setting
    reached: np.ndarray  # setting × test row: the leaf's row in `value`
    value: np.ndarray  # each node's, or leaf's, weight of each class
    nodes: np.ndarray


def _zeros(names: str, *shape: int, dtype: type = float) -> dict[str, np.ndarray]:
    """Arrays that start on a cache line if their size allows, as vector loops prefer."""
    size = len(names.split()) * math.prod(shape)
    block: np.ndarray = np.zeros(size + 64, dtype)
    start = -block.ctypes.data % 64 // block.itemsize
    arrays = block[start : start + size].reshape(len(names.split()), *shape)
    return dict(zip(names.split(), arrays, strict=True))
