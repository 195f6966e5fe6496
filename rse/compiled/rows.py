"""Kernels that move rows: into sorted columns, and down a fitted tree."""

from typing import Any

import numpy as np
from numpy import uint64

from rse.compiled.jit import entry

_BLOCK = 64


@entry
def fill_column(x: np.ndarray, order: np.ndarray, y: np.ndarray, cells: Any, run: Any) -> None:
    """Write a column in sorted order, with equal values in the order of their rows.

    NumPy's fastest sort orders equal values differently from one processor to the next.
    """
    start, previous = 0, np.nan
    for i in range(len(order)):
        value = x[uint64(order[i])]
        if i == 0 or not (value == previous or np.isnan(previous)):
            start, previous = i, value
        run[uint64(order[i])], order[i] = start, i
    for row in range(len(x)):
        first = uint64(run[row])
        cell = cells[uint64(order[first])]
        order[first] += 1
        cell.value, cell.row, cell.label = x[row], row, y[row]


@entry
def select_rows(source: Any, copies: np.ndarray, target: Any) -> None:
    """Copy sorted columns, taking each row as many times as `copies` says."""
    for feature in range(len(source)):
        cells, out, n = source[feature], target[feature], uint64(0)
        for i in range(len(cells)):
            times = uint64(copies[np.uint32(cells[i].row)])
            out[n] = cells[i]  # overwritten by the next row if `times` is 0
            for extra in range(1, np.int64(times)):
                out[n + uint64(extra)] = cells[i]
            n += times


@entry
def route(X: np.ndarray, steps: Any, leaves: np.ndarray) -> None:
    """Find each row's leaf. A block of rows descends together, so their waits overlap."""
    for start in range(0, len(X), _BLOCK):
        moving = True
        while moving:
            moving = False
            for row in range(uint64(start), uint64(min(start + _BLOCK, len(X)))):
                here = uint64(leaves[row])
                step = steps[here]
                x = X[row, step.feature]
                left = ((step.low <= x) & (x <= step.high)) | (np.isnan(x) & step.missing_left)
                there = uint64(step.children[uint64(left)])
                leaves[row] = there
                moving |= there != here
