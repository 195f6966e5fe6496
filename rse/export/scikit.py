"""A fitted tree as scikit-learn's own, for the tools that accept no other."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE, TREE_UNDEFINED, Tree

from rse.encoding import Columns
from rse.entropy import gini, shannon
from rse.export.rules import fitted_tree


def to_sklearn(tree: BaseEstimator) -> DecisionTreeClassifier:
    """An equal DecisionTreeClassifier, with the same node numbers and probabilities.

    A table of numbers goes in as it is, and any other through `encode_for_sklearn`. The
    impurities are Shannon's if r is 1, and otherwise Gini's.

    scikit-learn rounds its input to float32. Values written with up to six significant digits
    take the same path; a longer one may not, if it is within about 1 in 10⁷ of a threshold.
    skl2onnx ignores which side a numerical gap takes, so fill those before using it.
    """
    tree = fitted_tree(tree)
    nodes, columns, by_shannon = tree.tree_, tree.columns_, getattr(tree, "r", None) == 1
    names, sources, _ = _features(columns)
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
    table["n_node_samples"], table["weighted_n_node_samples"] = nodes.n_rows, nodes.weight

    model = DecisionTreeClassifier(criterion="entropy" if by_shannon else "gini")
    model.classes_, model.n_classes_, model.n_outputs_ = tree.classes_, tree.n_classes_, 1
    model.n_features_in_ = model.max_features_ = len(names)
    if hasattr(tree, "feature_names_in_"):
        model.feature_names_in_ = np.array(names, dtype=object)
    model.tree_ = Tree(len(names), np.array([tree.n_classes_], np.intp), 1)
    state = {"max_depth": tree.get_depth(), "node_count": len(nodes), "nodes": table}
    model.tree_.__setstate__(state | {"values": nodes.probabilities[:, None].copy()})
    return model


def encode_for_sklearn(tree: BaseEstimator, X: ArrayLike) -> pd.DataFrame | np.ndarray:
    """X as `to_sklearn(tree)` takes it. Warns if float32 sends any row to another leaf.

    A categorical column becomes a 0/1 column for each level, such as "colour=red", and an
    ordered one its labels' positions. The result has names if the training table had.
    """
    tree = fitted_tree(tree)
    encoded, (names, sources, codes) = tree._encode(X), _features(tree.columns_)
    table = np.where(np.isnan(codes), encoded[:, sources], encoded[:, sources] == codes)
    if hasattr(tree, "feature_names_in_"):
        table = pd.DataFrame(table, X.index if isinstance(X, pd.DataFrame) else None, names)
    if moved := np.count_nonzero(to_sklearn(tree).apply(table) != tree.tree_.apply(encoded)):
        warnings.warn(
            f"in float32, {moved} of {len(table)} rows reach another leaf; "
            "subtract any large offset from their columns, and fit again",
            stacklevel=2,
        )
    return table


def _features(columns: Columns) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Each new column's name, its source, and the code that it marks, or NaN for a number."""
    found: dict[str, tuple[int, float]] = {}
    for j, (name, levels) in enumerate(zip(columns.names, columns.levels, strict=True)):
        if levels is None:
            found[name] = j, np.nan
            continue
        labels = [f"{name}={level}" for level in levels] + [f"{name} is missing"] * columns.gaps[j]
        for code, label in enumerate(labels):
            while label in found or label in columns.names:  # the levels 1 and "1", say
                label += "'"
            found[label] = j, code
    sources, codes = zip(*found.values(), strict=True)
    return list(found), np.array(sources), np.array(codes, dtype=float)


def _float32(threshold: float) -> float:
    """The largest float32 whose shortest decimal form is at most the threshold.

    A midpoint such as 1.7 often recurs as a value, which plain rounding could send either way.
    """
    if np.isfinite(threshold) and abs(threshold) > float(np.finfo(np.float32).max):
        raise ValueError(f"the threshold {threshold} is beyond float32; rescale its column")
    near = np.float32(threshold)
    return float(near if float(str(near)) <= threshold else np.nextafter(near, np.float32("-inf")))
