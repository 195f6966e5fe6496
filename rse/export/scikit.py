"""A fitted tree as scikit-learn's own, for the tools that accept no other."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE, TREE_UNDEFINED, Tree

from rse.encoding import Columns
from rse.entropy import gini, shannon
from rse.export.rules import fitted_tree
from rse.nodes import Nodes


def to_sklearn(tree: BaseEstimator) -> DecisionTreeClassifier:
    """An equal DecisionTreeClassifier, with the same node numbers and probabilities.

    A table of numbers goes in as it is, and any other through `encode_for_sklearn`. The
    impurities are Shannon's if r is 1, and otherwise Gini's.

    scikit-learn rounds its input to float32, which holds about seven digits. A tree that splits a
    column whose values differ only in later digits, such as Unix times, raises a ValueError.
    skl2onnx ignores which side a missing number takes, so fill those before using it.

    Examples
    --------
    >>> import rse
    >>> X = [["red"], ["blue"], ["green"]]
    >>> tree = rse.RSETreeClassifier().fit(X, ["a", "a", "b"])
    >>> rse.to_sklearn(tree).predict(rse.encode_for_sklearn(tree, X)).tolist()
    ['a', 'a', 'b']
    """
    tree = fitted_tree(tree)
    nodes = tree.tree_
    _check_float32(nodes, tree.columns_)
    by_shannon = getattr(tree, "r", None) == 1
    names, sources, _ = _features(tree.columns_)
    level = np.where(nodes.categorical, nodes.threshold, 0).astype(int)
    feature = np.searchsorted(sources, nodes.feature) + level
    threshold = np.where(nodes.categorical, 0.5, [_float32(t) for t in nodes.threshold.tolist()])

    table = np.zeros(len(nodes), NODE_DTYPE)
    # A level's own rows have a 1, which is above the threshold, so the children change sides.
    table["left_child"] = np.where(nodes.categorical, nodes.right, nodes.left)
    table["right_child"] = np.where(nodes.categorical, nodes.left, nodes.right)
    table["feature"] = np.where(nodes.is_leaf, TREE_UNDEFINED, feature)
    table["threshold"] = np.where(nodes.is_leaf, TREE_UNDEFINED, threshold)
    table["missing_go_to_left"] = nodes.missing_left
    table["impurity"] = shannon(nodes.value) / np.log(2) if by_shannon else gini(nodes.value)
    table["n_node_samples"] = nodes.n_rows
    table["weighted_n_node_samples"] = nodes.weight

    model = DecisionTreeClassifier(criterion="entropy" if by_shannon else "gini")
    model.classes_ = tree.classes_
    model.n_classes_ = tree.n_classes_
    model.n_outputs_ = 1
    model.n_features_in_ = len(names)
    model.max_features_ = len(names)
    if hasattr(tree, "feature_names_in_"):
        model.feature_names_in_ = np.array(names, dtype=object)
    model.tree_ = Tree(len(names), np.array([tree.n_classes_], np.intp), 1)
    state = {"max_depth": tree.get_depth(), "node_count": len(nodes), "nodes": table}
    model.tree_.__setstate__(state | {"values": nodes.probabilities[:, None].copy()})
    return model


def encode_for_sklearn(tree: BaseEstimator, X: ArrayLike) -> pd.DataFrame | np.ndarray:
    """X as `to_sklearn(tree)` takes it. Raises ValueError if float32 changes any row's leaf.

    A categorical column becomes a 0/1 column for each level, such as "colour=red", and an
    ordered one its labels' positions. The result has names if the training table had.

    Examples
    --------
    >>> import rse
    >>> X = [["red"], ["blue"], ["green"]]
    >>> tree = rse.RSETreeClassifier().fit(X, ["a", "a", "b"])
    >>> rse.encode_for_sklearn(tree, [["green"]]).tolist()
    [[0.0, 1.0, 0.0]]
    """
    tree = fitted_tree(tree)
    encoded = tree._encode(X)
    names, sources, codes = _features(tree.columns_)
    table = np.where(np.isnan(codes), encoded[:, sources], encoded[:, sources] == codes)
    if hasattr(tree, "feature_names_in_"):
        table = pd.DataFrame(table, X.index if isinstance(X, pd.DataFrame) else None, names)
    n_moved = np.count_nonzero(to_sklearn(tree).apply(table) != tree.tree_.apply(encoded))
    if n_moved:
        raise ValueError(
            f"in float32, {n_moved} of {len(table)} rows would reach another leaf; "
            "round the numbers to six significant digits, and fit again"
        )
    return table


def _features(columns: Columns) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Each new column's name, its source, and the code that it marks, or NaN for a number."""
    features: dict[str, tuple[int, float]] = {}
    for j, (name, levels) in enumerate(zip(columns.names, columns.levels, strict=True)):
        if levels is None:
            features[name] = j, np.nan
            continue
        labels = [f"{name}={level}" for level in levels]
        if columns.gaps[j] or not levels:
            labels.append(f"{name} is missing")
        for code, label in enumerate(labels):
            while label in features or label in columns.names:  # the levels 1 and "1", say
                label += "'"
            features[label] = j, code
    sources, codes = zip(*features.values(), strict=True)
    return list(features), np.array(sources), np.array(codes, dtype=float)


def _check_float32(nodes: Nodes, columns: Columns) -> None:
    """Refuse a threshold at which float32 is coarse, beside the span of its column."""
    by_number = ~nodes.is_leaf & ~nodes.categorical & np.isfinite(nodes.threshold)
    for j in np.unique(nodes.feature[by_number]):
        thresholds = nodes.threshold[by_number & (nodes.feature == j)]
        span = columns.spans[j] if columns.spans else np.ptp(thresholds) or abs(thresholds[0])
        for threshold in thresholds.tolist():
            if _is_blurred(threshold, span):
                raise ValueError(
                    f"float32 cannot tell apart the values of column {columns.names[j]!r} near "
                    f"{threshold!r}; subtract an offset from it or rescale it, and fit again"
                )


def _is_blurred(threshold: float, span: float) -> bool:
    if abs(threshold) > float(np.finfo(np.float32).max):
        return True
    step = float(np.spacing(np.float32(abs(threshold))))
    if step > 1:  # even whole numbers merge, which is harmless only if they range from near zero
        return step > 2e-7 * span
    is_short = math.isclose(threshold, float(f"{threshold:.7g}"), rel_tol=1e-12)
    return not is_short and step > 1e-5 * span


def _float32(threshold: float) -> float:
    """The largest float32 whose shortest decimal form is at most the threshold.

    A midpoint such as 1.7 often recurs as a value, which plain rounding could send either way.
    """
    near = np.float32(threshold)
    return float(near if float(str(near)) <= threshold else np.nextafter(near, np.float32("-inf")))
