"""The arrays that the kernels work in. Python allocates them all."""

import math
from typing import NamedTuple

import numpy as np

from rse.compiled.records import Candidate, Moments, records

#: Vector loops run over a multiple of this many entries, which spares them a scalar tail.
LANES = 8


class Folds(NamedTuple):
    """What each fold's root is made from."""

    source: np.ndarray  # columns × rows: every row's entry, sorted
    copies: np.ndarray  # folds × rows
    weight: np.ndarray
    min_weight: np.ndarray  # of a child, in each fold


class Data(NamedTuple):
    """The training rows. A node owns one range of `rows`, and of each column of `entries`."""

    X: np.ndarray  # flat
    weight: np.ndarray
    rows: np.ndarray
    entries: np.ndarray  # columns × room, each node's in rising order with missing values last
    lengths: np.ndarray  # at the start of a node's range: how many entries it has there
    entry_of: np.ndarray  # rows × merged columns: the id of the entry that stands for the row
    columns: np.ndarray
    powers: np.ndarray  # cʳ for each r and whole count c; empty if counts can be fractions


class Walk(NamedTuple):
    """The depth-first walk over the nodes of all the settings' trees."""

    tasks: np.ndarray  # a stack
    counts: np.ndarray  # task × side × label: the weights that its split gives
    path: np.ndarray  # the splits from the root to the node being visited
    ids: np.ndarray  # a stack of groups of settings
    choice: np.ndarray  # the candidate that each setting at the node chose, or -1 for a leaf
    chosen: np.ndarray  # the different candidates among those
    latest: np.ndarray  # each class's last entry, while a root's are merged
    moved: np.ndarray  # for each id: how many of its rows go to the smaller child
    spare_entries: np.ndarray
    spare_rows: np.ndarray


class Scan(NamedTuple):
    """Running sums along one column. Classes are numbered among those in the node."""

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
    """Candidate splits. Candidate c has children 2c and 2c + 1."""

    splits: np.ndarray
    variance: np.ndarray  # Eq. 20
    rows: np.ndarray  # in the smaller child
    counts: np.ndarray  # classes × children
    # The screen's, for each child
    whole: np.ndarray  # the counts as integers, to look up their powers
    logs: np.ndarray
    share: np.ndarray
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
    votes: np.ndarray  # how many did
    buffer: np.ndarray  # one vector of counts, or both children's

    @classmethod
    def of(cls, size: int, n_classes: int, n_slots: int) -> "Pool":
        size += -size % 16 + 48  # for the padding, and to spread rows over the cache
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
    # The screen's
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


class Custom(NamedTuple):
    """A user's entropy at each vector of class counts that has come up, in any node or fold."""

    params: np.ndarray  # a row for each different setting of the function's parameters
    vectors: np.ndarray
    values: np.ndarray  # vectors × rows of `params`: weight times entropy, or NaN until needed
    table: np.ndarray  # a hash table of places in `vectors`, from 1
    vector_of: np.ndarray  # for each child in the pool
    failure: np.ndarray  # where the function failed: how many counts, the row, then the counts

    @classmethod
    def of(cls, params: np.ndarray, pool: Pool) -> "Custom":
        n_classes, n_children = pool.counts.shape if len(params) else (0, 0)
        room = max(n_children, min(2**18, 2**24 // (len(params) + n_classes)) if n_classes else 0)
        return cls(
            params,
            vectors=np.empty((room, n_classes)),
            values=np.empty((room, len(params))),
            table=np.zeros(2 << room.bit_length(), np.int32),
            vector_of=np.zeros(n_children, np.uint32),
            failure=np.zeros(2 + len(pool.buffer)),
        )


class Output(NamedTuple):
    """The rows to classify, and what the walk finds. What it is not asked for is empty."""

    test: np.ndarray  # their numbers in `Data.X`
    y: np.ndarray
    weight: np.ndarray
    order: np.ndarray  # places in `test`, sorted into the nodes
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
