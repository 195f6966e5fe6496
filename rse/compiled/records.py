"""The records that the kernels read and write. `rse.compiled` explains the terms.

Each class stands for a NumPy structured dtype, whose fields are its annotations.
"""

from functools import cache
from typing import Annotated

import numpy as np

from rse.compiled.jit import DISABLED

#: What a walk returns: one tree's nodes, or many trees' confusion matrices or test rows' leaves.
NODES, CONFUSION, LEAVES = range(3)
#: The most rows that one entry can stand for.
MAX_COUNT = 2**15 - 1


class Entry:
    """Some rows of a node that have the same value in one column, and the same class."""

    value: float
    id: Annotated[int, "u4"]  # the row's number or, in a merged column, a number past the rows'
    label: Annotated[int, "u2"]
    count: Annotated[int, "i2"]  # how many rows


class Column:
    """One column of X. A value x is scaled to (x × unit - origin) / width."""

    categorical: bool
    merged: int  # its column in `Data.entry_of`, or -1 if each of its entries is one row
    unit: float  # a power of two that brings its values near 1
    origin: float
    width: float
    scale: float  # turns a sum of squares in those units into the penalty's; 0 if it is constant
    missing_cost: float  # the penalty for a row whose value is missing


class Setting:
    """The parameters of one tree. Those not explained here are as in `RSETreeClassifier`."""

    r: float
    b: float  # (1 - r) s
    lam: float
    mu: float
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    criterion_row: int  # its row in `Buffers.powers`, or in the parameters of a user's criterion
    spread_row: int  # its row in the parameters of a user's spread
    is_concave: bool  # the entropy is concave at this r and s
    relative_error: float  # the screen is off by at most this times the score,
    absolute_error: float  # plus this


class Condition:
    """A split. A row goes left if floor ≤ x ≤ threshold, where x is its value of the feature."""

    floor: float  # -∞; or, for a categorical split, the same as the threshold
    threshold: float
    feature: Annotated[int, "u4"]
    missing_left: bool


class TreeNode(Condition):
    """A node of a fitted tree, for prediction. Both children of a leaf are the leaf itself."""

    children: Annotated[np.ndarray, "2u4"]  # right, then left


class Task(Condition):
    """A node to visit, with the split that made it; or, if `is_split`, a node and its own split.

    A split that is not `in_place` writes its children after the rows that are in use:

        Data.rows   | ... | the node | ... | left child | right child | unused
                          ^start     ^stop ^left_start  ^right_start
    """

    is_split: bool
    in_place: bool  # its children may overwrite it, since no other task still needs its rows
    side: int  # 0 if it is its parent's left child, or 1 if the right
    root: int  # a fold has one root, or one for each row of a spread's parameters
    fold: int
    depth: int
    parent: int  # its parent's index in `Output.nodes`
    start: int  # its range in `Data.rows`, and in each column of `Data.entries`
    stop: int
    left_start: int
    right_start: int
    test_start: int  # its range in `Output.order`
    test_stop: int
    ids_start: int  # the range of `Stack.ids` that holds the settings which reach it
    ids_stop: int
    free_rows: int  # where the unused part of `Data.rows` begins
    free_ids: int  # where the unused part of `Stack.ids` begins


class Candidate:
    """A split that a node could make."""

    value: float  # the level, or the highest value, on the left
    feature: Annotated[int, "i4"]
    slot: Annotated[int, "i4"]  # its level's place in `Levels`, or -1 if it has no μ penalty
    missing_left: bool
    ends_run: bool  # the thresholds just before it lie inside a run, and were skipped


class Moments:
    """The running sums of one class's values, for their variance."""

    weight: float
    origin: float  # the first value
    total: float  # the weighted sum of the values' offsets from the first


class SampledCall:
    """The one call of a user's function that Python will repeat, from a stratum of like calls."""

    n_calls: int  # how many there have been in the stratum
    due: int  # it is replaced when `n_calls` passes this
    row: int  # of its parameters
    length: int  # of its arrays
    value: float  # what it returned


class ClassRange:
    """One class's rows in `Spreads`. Those before `middle` are on the left of the threshold."""

    start: int
    middle: int
    stop: int
    left: float  # the spread on each side, times the weight there
    right: float
    is_stale: bool  # `middle` has moved since those were computed


class State:
    """The scalars of a walk, from those that never change to those that change most often."""

    # Fixed
    output: int  # NODES, CONFUSION or LEAVES
    is_weighted: bool  # some row's weight is not 1
    has_fractions: bool  # subtracting weights might not be exact
    weight_scale: float  # a power of two that multiplies every weight
    minmax: bool  # the variance is of values scaled from 0 to 1
    max_features: int
    shuffle: bool  # each node draws its columns in a random order
    criterion: int  # the address of a user's compiled criterion, or 0
    of_split: bool  # that criterion scores a whole split, and not one child at a time
    spread: int  # the address of a user's compiled spread, or 0
    # Of the walk
    n_tasks: int  # on the stack
    n_nodes: int  # written to `Output`
    n_memoised: int  # vectors of counts in `Memo`
    seed: int  # of the generator that shuffles columns
    has_failed: bool  # a user's function has raised an error, or returned what it may not
    # Of the current root
    root: int  # these two are as in `Task`
    fold: int
    spread_row: int  # as in `Setting`
    min_weight: float  # the least weight that a child may have
    columns_depth: int  # how far down `Stack.path` the sorted columns have been partitioned
    # Of the node being visited
    depth: int
    n_rows: int
    weight: float
    n_classes: int  # how many classes it holds
    min_leaf: int  # the extremes of min_samples_leaf, among the settings that may split it
    max_leaf: int
    needs_variance: bool  # one of them has λ > 0
    skip_runs: bool  # thresholds inside runs are skipped, which needs all concave, with λ = 0
    has_forbidden: bool  # a user's criterion has given one of its splits an infinite score
    n_candidates: int  # in `Pool`
    n_slots: int  # in `Levels`
    # Of the numerical column being scanned
    feature: int
    n_observed: int  # its entries that have a value, which come before those that have none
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
    """Kernels read fields as attributes, which takes a recarray when they run as Python."""
    return array.view(np.recarray) if DISABLED else array


def records(shape: int | tuple[int, ...], kind: type, **values: object) -> np.ndarray:
    """An array of records, with zero in each field that is not given."""
    array = np.zeros(shape, dtype_of(kind))
    for name, value in values.items():
        array[name] = value
    return for_kernel(array)
