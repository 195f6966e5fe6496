"""Algorithm 1 in plain NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.nodes import RECORD, Nodes
from rse.splits import TIE, Split, Subset, goes_left


def grow(
    sample: Sample,
    choose_split: Callable[[Subset], Split | None],
    *,
    measure: TwoTerm | None = None,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    draw_features: Callable[[], Iterable[Iterable[int]]] | None = None,
) -> Nodes:
    """Grow a tree by asking `choose_split` for each node's split, or None for a leaf.

    `measure` gives the impurity and penalty that are stored with the nodes (Gini by
    default). `draw_features` gives a node its groups of columns, which are tried in turn
    until one can split; by default there is one group, of all the columns.
    """
    measure = measure or TwoTerm()
    categorical = sample.columns.categorical
    records = np.zeros(2 * len(sample.y), RECORD)
    value: list[np.ndarray] = []
    stack = [(np.arange(len(sample.y)), 0, -1)]  # not recursion: trees can be very deep
    while stack:
        rows, depth, parent = stack.pop()
        counts = sample.counts(rows)
        split = None
        if np.count_nonzero(counts) > 1 and depth != max_depth and len(rows) >= min_samples_split:
            for features in draw_features() if draw_features else [range(len(categorical))]:
                node = Subset(sample, rows, features, min_samples_leaf, min_weight_leaf)
                if split := choose_split(node):
                    break

        if split:
            x = sample.X[rows, split.feature]
            left = goes_left(x, split.threshold, split.missing_left, categorical[split.feature])
            if left.all() or not left.any():
                raise ValueError(f"choose_split returned {split}, which leaves a child empty")
            if not categorical[split.feature] and not np.isnan(x).any():
                weight = sample.weight[rows]  # no gap seen: one follows the heavier child
                heavier = weight[left].sum() >= weight[~left].sum() * (1 - TIE)
                split = split._replace(missing_left=heavier)
            stack.append((rows[~left], depth + 1, len(value)))
            stack.append((rows[left], depth + 1, len(value)))

        record = records[len(value)]
        record["parent"] = parent
        record["n_rows"] = len(rows)
        record["feature"] = -1
        if split:
            record["feature"] = split.feature
            record["threshold"] = split.threshold
            record["missing_left"] = split.missing_left
        if parent >= 0:
            whole = np.ones((1, len(rows)), dtype=bool)
            record["penalty"] = measure.penalty(sample, rows, records[parent]["feature"], whole)[0]
        value.append(counts)

    weights = np.array(value)
    return Nodes.of(records[: len(value)], weights, measure.impurity(weights), sample.columns)
