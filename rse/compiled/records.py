"""The records that the kernels read and write, as NumPy dtypes. Glossary: `rse.compiled`."""

from functools import cache
from typing import Annotated

import numpy as np
from numba import config

#: What a walk returns: one tree's nodes, or many trees' confusion matrices or test rows' leaves.
NODES, CONFUSION, LEAVES = range(3)
#: The most rows that one entry can stand for.
MAX_COUNT = 2**15 - 1


class Entry:
    """Some rows of a node that have the same value in one column, and the same class."""

    value: float
    id: Annotated[int, "u4"]  # the row's number or, in a merged column, a number past the rows'
    label: Annotated[int, "u2"]
    count: Annotated[int, "i2"]


class Column:
    categorical: bool
    merged: int  # its column in `Data.entry_of`, or -1 if each of its entries is one row
    unit: float  # a power of two that brings its values near 1
    origin: float  # in those units, the value that scales to 0,
    width: float  # and the distance that scales to 1
    scale: float  # multiplies a sum of squares to give the one in the penalty; 0 if it is constant
    gap_cost: float  # the penalty for a missing row


class Setting:
    r: float
    b: float  # (1 - r) s
    lam: float
    mu: float
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    entropy: int  # its row in `Data.powers`, or in the parameters of a user's criterion
    spread: int  # its row in the parameters of a user's spread
    concave: bool
    relative: float  # the screen's error is at most relative × |score| + absolute
    absolute: float


class Test:
    """A split, as `rows.goes_left` reads it."""

    floor: float  # the least value that goes left: a categorical split's level, or else -∞
    threshold: float
    feature: Annotated[int, "u4"]
    missing_left: bool


class Step(Test):
    """A node of a fitted tree, for prediction. Both children of a leaf are the leaf itself."""

    children: Annotated[np.ndarray, "2u4"]  # right, then left


class Task(Test):
    """A node to visit, with the split that made it. If `divide` is set, a node and its split."""

    divide: bool
    in_place: bool  # its entries may be overwritten, since no other task still needs them
    side: int  # 0 if it is its parent's left child, or 1 if the right
    root: int  # a fold has one root, or one for each row of a spread's parameters
    fold: int
    depth: int
    parent: int  # its parent's index in `Output.nodes`
    start: int  # its range in `Data.rows`, and in each column of `Data.entries`
    stop: int
    to: int  # where its left child's range begins
    middle: int  # where its right child's range begins
    test_start: int  # its range in `Output.order`
    test_stop: int
    first: int  # the range of `Walk.ids` that holds the settings which reach it
    last: int
    free_rows: int  # where the unused part of `Data.rows` begins, for a copy of its rows
    free_ids: int  # the same in `Walk.ids`, for regrouping its settings


class Candidate:
    value: float  # the level, or the highest value, on the left
    feature: Annotated[int, "i4"]
    slot: Annotated[int, "i4"]  # its level's place in `Levels`, or -1 if it has no μ penalty
    missing_left: bool
    ends_run: bool  # the thresholds just before it lie inside a run, and were skipped


class Moments:
    """One class's values so far: their weight, the first value, and the sum of offsets from it."""

    mass: float
    origin: float
    total: float


class Kept:
    """A call of a user's function, which Python will check."""

    n_calls: int  # how many have had a claim to this place
    wait: int  # it is taken again when `n_calls` passes this
    row: int  # of its parameters
    length: int  # of its arrays
    value: float


class Gathered:
    """One class's rows in `Spreads`. Those before `middle` are on the left of the threshold."""

    start: int
    middle: int
    stop: int
    spreads: Annotated[np.ndarray, "2f8"]  # on each side, times the weight there
    moved: bool  # `middle` has changed since those were computed


class Rules:
    """What stays the same throughout one walk."""

    output: int  # NODES, CONFUSION or LEAVES
    weighted: bool  # some row's weight is not 1
    fractions: bool  # subtracting weights might not be exact
    scale: float  # a power of two that multiplies every weight
    minmax: bool  # the variance is of scaled values
    max_features: int
    shuffle: bool  # each node draws its columns in a random order
    criterion: int  # the address of a user's compiled criterion, or 0
    judge_custom: int  # the address of that kernel, if there is such a criterion
    spread: int  # the address of a user's compiled spread, or 0
    sums_of_spreads: int  # the address of that kernel, if there is such a spread
    of_split: bool  # the criterion scores a whole split, and not one child at a time
    row_step: int  # the strides between rows, and between columns, in the flat `Data.X`
    column_step: int


class State:
    """What changes during a walk."""

    # Of the walk
    n_tasks: int
    n_nodes: int  # written to `Output`
    n_vectors: int  # remembered in `Custom`
    seed: int
    # Of the root
    root: int
    fold: int
    spread: int  # the row of the spread's parameters
    min_weight: float  # the least weight that a child may have
    columns_depth: int  # how far down `Walk.path` the columns have been divided
    # Of the node being visited
    depth: int
    n_rows: int
    total: float  # its weight
    n_classes: int  # how many classes it holds
    min_leaf: int  # the extremes of min_samples_leaf, among the settings that may split it
    max_leaf: int
    variance: bool  # one of them has λ > 0
    skip_runs: bool  # thresholds inside runs are skipped, which needs all concave, with λ = 0
    n_candidates: int  # in `Pool`
    n_slots: int  # in `Levels`
    # Of the numerical column being counted
    feature: int
    observed: int  # how many of its entries have a value; they come before the missing ones
    n_missing: int  # its rows without a value
    position: int  # the next entry to move to the left
    n_left: int  # how many rows are already on the left


@cache
def dtype_of(kind: type) -> np.dtype:
    """The class's annotations, and its parents', as the fields of a record."""
    fields = []
    for base in reversed(kind.__mro__[:-1]):
        for name, annotation in base.__annotations__.items():
            (dtype,) = getattr(annotation, "__metadata__", [annotation])
            fields.append((name, dtype))
    return np.dtype(fields, align=True)


def for_kernel(array: np.ndarray) -> np.ndarray:
    """Kernels read fields as attributes, which takes a recarray when the JIT is off."""
    return array.view(np.recarray) if config.DISABLE_JIT else array  # type: ignore[attr-defined]


def records(shape: int | tuple[int, ...], kind: type, **values: object) -> np.ndarray:
    """An array of records, with zero in each field that is not given."""
    array = np.zeros(shape, dtype_of(kind))
    for name, value in values.items():
        array[name] = value
    return for_kernel(array)
