"""Algorithm 1 in plain NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from rse.criterion import TwoTerm
from rse.custom import line_of, name_of
from rse.encoding import Sample
from rse.nodes import RECORD, Nodes
from rse.splits import TIE, Split, Subset, goes_left

Rule = Callable[[Subset], Split | None]


def grow(
    sample: Sample,
    choose_split: Rule,
    *,
    measure: TwoTerm | None = None,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    min_weight_leaf: float = 0.0,
    draw_features: Callable[[], Iterable[Iterable[int]]] | None = None,
) -> Nodes:
    """Grow a tree by asking `choose_split(node)` for each node's split, or None for a leaf.

    The node is a `rse.splits.Subset` of `sample`. It is a leaf unasked if it is pure, at
    `max_depth`, or smaller than `min_samples_split`. Each child needs `min_samples_leaf` rows, and
    a weight of `min_weight_leaf`.

    `measure` gives the impurity and penalty that are stored with the nodes (Gini by
    default). `draw_features` gives a node its groups of columns, which are tried in turn
    until one can split; by default there is one group, of all the columns.

    Examples
    --------
    >>> import rse
    >>> sample = rse.Sample.of([[1], [2], [3], [4]], ["a", "a", "a", "b"])
    >>> nodes = rse.grow(sample, rse.TwoTerm())
    >>> nodes.split(0)
    Split(feature=0, threshold=3.5, missing_left=True)
    """
    measure = measure or TwoTerm()
    all_features = range(sample.X.shape[1])
    records = np.zeros(2 * len(sample.y), RECORD)
    value: list[np.ndarray] = []
    stack = [(np.arange(len(sample.y)), 0, -1)]  # not recursion: trees can be very deep
    while stack:
        rows, depth, parent = stack.pop()
        node = Subset(sample, rows, all_features, min_samples_leaf, min_weight_leaf)
        counts = sample.counts(rows)
        split = None
        if np.count_nonzero(counts) > 1 and depth != max_depth and len(rows) >= min_samples_split:
            for features in draw_features() if draw_features else [all_features]:
                if split := _ask(choose_split, replace(node, features=features)):
                    break

        record = records[len(value)]
        record["parent"] = parent
        record["n_rows"] = len(rows)
        record["feature"] = -1
        if parent >= 0:
            record["penalty"] = _penalty(measure, node, records[parent]["feature"])
        if split:
            left = _left(split, node)
            record["feature"] = split.feature
            record["threshold"] = split.threshold
            record["missing_left"] = _missing_left(split, node, left)
            stack.append((rows[~left], depth + 1, len(value)))
            stack.append((rows[left], depth + 1, len(value)))
        value.append(counts)

    weights = np.array(value)
    return Nodes.of(records[: len(value)], weights, measure.impurity(weights), sample.columns)


def _left(split: Split, node: Subset) -> np.ndarray:
    categorical = node.sample.is_categorical(split.feature)
    return goes_left(node.column(split.feature), split.threshold, split.missing_left, categorical)


def _missing_left(split: Split, node: Subset, left: np.ndarray) -> bool:
    """If the node has no missing number, one in new rows will follow the heavier child."""
    if node.sample.is_categorical(split.feature) or np.isnan(node.column(split.feature)).any():
        return split.missing_left
    return node.weight[left].sum() >= node.weight[~left].sum() * (1 - TIE)


def _penalty(measure: TwoTerm, node: Subset, feature: int) -> float:
    """The node's second term, on the column that its parent split."""
    if measure.coefficient(node.sample, feature) == 0:
        return 0.0
    whole = np.ones((1, len(node.rows)), dtype=bool)
    return measure.penalty(node, feature, whole)[0]


def _ask(rule: Rule, node: Subset) -> Split | None:
    """The rule's answer, or an error that names the rule."""
    if isinstance(rule, TwoTerm):  # its splits are candidates, and its errors name their cause
        return rule(node)
    try:
        split = rule(node)
    except Exception as error:
        raise ValueError(
            f"the rule {name_of(rule)} failed on a node of {len(node.rows)} rows: "
            f"{type(error).__name__}: {error}{line_of(error)}"
        ) from error
    if split is not None and (fault := _fault_of(split, node)):
        raise ValueError(f"the rule {name_of(rule)} returned {split!r:.200}, {fault}")
    return split


def _fault_of(split: object, node: Subset) -> str:
    if not isinstance(split, Split):
        return "but must return a rse.splits.Split, as node.best does, or None for a leaf"
    n_features = node.sample.X.shape[1]
    if not (isinstance(split.feature, Integral) and 0 <= split.feature < n_features):
        return f"whose feature must be a column's number, from 0 to {n_features - 1}"
    if not (isinstance(split.threshold, Real) and split.missing_left in (True, False)):
        return "whose threshold must be a number, and missing_left True or False"
    left = _left(split, node)
    for child in (left, ~left):
        if not child.any():
            return "which leaves a child empty"
        if child.sum() < node.min_samples_leaf or node.weight[child].sum() < node.min_weight_leaf:
            return "which leaves a child below the limit on its size; choose among node.candidates"
    return ""
