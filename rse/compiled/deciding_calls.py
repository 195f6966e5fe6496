"""The arguments on which a user's function scored the splits that a fitted tree made.

The walk's sample could miss these calls, and they are the ones that matter most.
"""

from collections.abc import Iterator

import numpy as np

from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.nodes import Nodes
from rse.splits import goes_left

Arrays = tuple[np.ndarray, ...]


def of_criterion(
    nodes: Nodes, sample: Sample, weight: np.ndarray, measure: TwoTerm
) -> Iterator[Arrays]:
    """The children's class counts, and the counts of levels that μ's penalty gives an entropy."""
    if measure.of_split:
        for node in np.flatnonzero(~nodes.is_leaf):
            yield nodes.value[nodes.left[node]], nodes.value[nodes.right[node]]
        return
    for counts in nodes.value[1:]:
        yield (counts,)
    if measure.mu > 0:
        for feature, rows, in_child in _classes_in_children(nodes, sample, weight):
            if sample.columns.categorical[feature]:
                _, level = np.unique(sample.X[rows, feature], return_inverse=True)
                yield (np.bincount(level, np.where(in_child, weight[rows], 0)),)


def of_spread(
    nodes: Nodes, sample: Sample, weight: np.ndarray, columns: np.ndarray
) -> Iterator[Arrays]:
    """Each class's scaled values and weights, in each child of a numerical split."""
    for feature, rows, in_child in _classes_in_children(nodes, sample, weight):
        column = columns[feature]
        if column["categorical"]:
            continue
        x = (sample.X[rows, feature] * column["unit"] - column["origin"]) / column["width"]
        order = np.argsort(x, kind="stable")
        order = order[in_child[order] & ~np.isnan(x[order])]
        if len(order) and x[order[0]] != x[order[-1]]:
            yield x[order], weight[rows[order]]


def _classes_in_children(
    nodes: Nodes, sample: Sample, weight: np.ndarray
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each child and class: the column, the parent's rows of that class, and which it got."""
    rows_of = {0: np.flatnonzero(weight > 0)}
    for node in np.flatnonzero(~nodes.is_leaf).tolist():
        rows = rows_of.pop(node)
        feature = nodes.feature[node]
        is_left = goes_left(
            sample.X[rows, feature],
            nodes.threshold[node],
            nodes.missing_left[node],
            nodes.categorical[node],
        )
        for child, in_child in [(nodes.left[node], is_left), (nodes.right[node], ~is_left)]:
            rows_of[child] = rows[in_child]
            for label in np.flatnonzero(nodes.value[child]):
                in_class = sample.y[rows] == label
                yield feature, rows[in_class], in_child[in_class]
