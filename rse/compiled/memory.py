"""The arrays that the kernels work in. Python allocates them all."""

from typing import Any, NamedTuple

import numpy as np
from numba import config


def _record(floats: str = "", ints: str = "") -> np.dtype:
    return np.dtype([(f, "f8") for f in floats.split()] + [(i, "i8") for i in ints.split()])


#: One row in one sorted column. A scan reads all that it needs from consecutive cells.
CELL = np.dtype([("value", "f8"), ("row", "i4"), ("label", "i4")])
#: `unit` brings a column near 1, and `scale` turns its variance into the penalty's units.
COLUMN = _record("unit scale gap_cost", "categorical")
#: `b` is (1 - r) s. The screen's error is within `relative` × score + `absolute`.
SETTING = _record("r b lam mu relative absolute", "max_depth min_split min_leaf powers concave")
#: `powers` is the setting's row in `Data.powers`.
#: A node to visit or, with `divide`, to split. Ranges index cells, test rows and `ids`.
TASK = _record(
    "threshold",
    "divide in_place feature missing_left start stop test_start test_stop first last "
    "depth parent free_cells free_ids",
)
NODE = _record("threshold penalty", "left right feature missing_left n_rows")
STATE = _record(
    "min_weight total",
    "weighted min_leaf minmax max_features shuffle seed recording "
    "n_tasks n_nodes n_classes n_candidates n_slots observed",
)
#: `position` is the last cell on the left, and `slot` the row in `Levels`, or -1.
CANDIDATE = np.dtype(
    [
        ("feature", "i4"),
        ("position", "i4"),
        ("slot", "i4"),
        ("missing_left", "i2"),
        ("ends_run", "i2"),
    ]
)
MOMENTS = _record("mass origin total")


class Data(NamedTuple):
    """The training rows. A node is one range of `cells`, the same in every column."""

    cells: Any
    weight: np.ndarray
    columns: Any
    powers: np.ndarray  # cʳ for each r and whole count c; empty if counts can be fractions


class Scan(NamedTuple):
    """Running sums along one column. Classes are numbered among those in the node."""

    order: np.ndarray  # the columns, as drawn
    number: np.ndarray  # each label's number in the node
    counts: np.ndarray  # the node's weight of each label
    left: np.ndarray
    right: np.ndarray
    missing: np.ndarray
    moments: Any  # class × direction
    rest: np.ndarray  # the weight of a cell's class after that cell
    squares: np.ndarray  # the within-class sum of squares up to each cell, and from it on


class Pool(NamedTuple):
    """Candidate splits. Candidate c has children 2c and 2c + 1."""

    splits: Any
    rows: np.ndarray  # in the smaller child
    variance: np.ndarray
    counts: np.ndarray  # classes × children
    logs: np.ndarray
    share: np.ndarray
    log_share: np.ndarray
    renyi: np.ndarray
    term: np.ndarray
    step: np.ndarray
    level_penalty: np.ndarray
    penalty: np.ndarray
    score: np.ndarray
    shortlist: np.ndarray
    keep: np.ndarray
    votes: np.ndarray
    buffer: np.ndarray


class Levels(NamedTuple):
    """The node's class counts at each level of its categorical columns, slots × classes."""

    feature: np.ndarray
    end: np.ndarray
    counts: np.ndarray
    others: np.ndarray  # the same class at the column's other levels
    logs: np.ndarray
    log_others: np.ndarray
    term: np.ndarray
    renyi: np.ndarray


class Walk(NamedTuple):
    """The depth-first walk over the nodes of all the settings' trees."""

    tasks: Any
    ids: np.ndarray  # a stack of groups of settings
    choice: np.ndarray
    chosen: np.ndarray
    side: np.ndarray  # 1 for each row that goes left
    spare: Any


class Test(NamedTuple):
    """Rows to classify, and the counts that result: predicted × true × setting."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    confusion: np.ndarray


#: Vector loops run over a multiple of this many entries, which spares them a scalar tail.
LANES = 16


def for_kernel(array: np.ndarray) -> Any:
    """Kernels read fields as attributes, which takes a recarray when the JIT is off."""
    return array.view(np.recarray) if config.DISABLE_JIT else array  # type: ignore[attr-defined]


def records(shape: Any, dtype: np.dtype) -> Any:
    return for_kernel(np.zeros(shape, dtype))


def new_scan(n_rows: int, n_columns: int, n_classes: int) -> Scan:
    return Scan(
        np.arange(n_columns),
        np.zeros(n_classes, np.uint32),
        *np.zeros((4, n_classes)),
        records((n_classes, 2), MOMENTS),  # type: ignore[call-arg]
        np.zeros(n_rows),
        np.zeros((2, n_rows + 1)),
    )


def new_pool(size: int, n_classes: int, n_slots: int) -> Pool:
    size += 3 * LANES  # room for the padding; also keeps the classes in different cache sets
    return Pool(
        records(size, CANDIDATE),
        *np.zeros((2, size)),
        *np.zeros((2, n_classes, 2 * size)),
        *np.zeros((5, 2 * size)),
        *np.zeros((3, size)),
        *np.zeros((3, size), np.int64),
        np.zeros(n_classes + n_slots),  # type: ignore[call-arg]
    )


def new_levels(n_slots: int, n_classes: int) -> Levels:
    return Levels(
        *np.zeros((2, n_slots + 1), np.int64), *np.zeros((6, n_slots * n_classes + LANES))
    )
