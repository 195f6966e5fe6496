"""What the estimators share: reading their input, and scikit-learn's conventions."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from rse.compiled import find_leaves
from rse.encoding import Columns, Features, Sample, as_table
from rse.nodes import Nodes, normalise


def class_weighted(
    sample: Sample, weight: np.ndarray, class_weight: dict | str | None
) -> np.ndarray:
    """Multiply the weights of rows by those of their classes.

    "balanced" gives each class the same total weight, so weights still equal repeated rows.
    """
    if class_weight is None:
        return weight
    if class_weight == "balanced":
        counts = np.bincount(sample.y, weight, len(sample.classes))
        per_class = counts.sum() / np.count_nonzero(counts) / np.where(counts > 0, counts, 1)
    elif isinstance(class_weight, dict):
        # scikit-learn's compute_class_weight would read the label "1" as the number 1.
        classes = sample.classes.tolist()
        unknown = [label for label in class_weight if label not in classes]
        # A fold may lack a class, so a spare key is an error only beside a class with no key.
        if unknown and not all(label in class_weight for label in classes):
            raise ValueError(f"class_weight names {unknown}, but the classes are {classes}")
        per_class = np.array([class_weight.get(label, 1) for label in classes], dtype=float)
    else:
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {class_weight!r}")
    if not np.all(np.isfinite(per_class) & (per_class >= 0)):
        raise ValueError("class_weight must be finite and not negative")
    weight = weight * per_class[sample.y]
    if not weight.any():
        raise ValueError("class_weight gives every row a weight of zero")
    return weight


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of tables with categories and missing values."""

    categorical_features: Features
    ordered_categories: bool = False
    classes_: np.ndarray
    columns_: Columns

    def __getstate__(self) -> dict:
        """A pickle leaves out the levels of the columns that no split uses."""
        state = super().__getstate__()
        trees = state.get("estimators_") or [state.get("best_estimator_", self)]
        if not all(hasattr(tree, "tree_") for tree in trees):  # it is not fitted
            return state
        used = np.concatenate([tree.tree_.feature for tree in trees])
        return state | {"columns_": self.columns_.without_unused(used)}

    def __setstate__(self, state: dict) -> None:
        """A model that was pickled before a parameter existed has that parameter's default."""
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        super().__setstate__(defaults | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """Keep the last model whole if a refit fails: its nodes index its own columns."""
        before = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _read(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Sample:
        """Encode the training rows, and remember their columns and classes."""
        table = as_table(X)
        sample = Sample.of(
            table, y, sample_weight, self.categorical_features, self.ordered_categories
        )
        validate_data(self, table if hasattr(X, "columns") else sample.X, skip_check_array=True)
        self._describe(sample.columns, sample.classes)
        return sample

    def _describe(self, columns: Columns, classes: np.ndarray) -> None:
        self.columns_ = columns
        self.classes_ = classes
        self.n_features_in_ = len(columns.names)
        self.n_classes_ = len(classes)

    def _encode(self, X: ArrayLike) -> np.ndarray:
        """Encode rows to classify, once they are known to have the training columns."""
        check_is_fitted(self)
        table = as_table(X)
        names = self.columns_.names
        named = hasattr(X, "columns")
        if named and isinstance(table, pd.DataFrame):
            given = [str(name) for name in table.columns]
            if given != names and sorted(given) == sorted(names):
                raise ValueError(
                    "The feature names should match those that were passed during fit.\n"
                    "Feature names must be in the same order as they were in fit.\n"
                    f"Expected {names}, but got {given}."
                )
        checked = table if named else np.empty((0, table.shape[1]))
        validate_data(self, checked, reset=False, skip_check_array=True)
        return self.columns_.encode(table)


class BaseTree(TableClassifier):
    """A classifier that is one tree, however it was grown."""

    tree_: Nodes

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def apply(self, X: ArrayLike) -> np.ndarray:
        """The number of the leaf that each row reaches."""
        encoded = self._encode(X)
        return find_leaves(self.tree_, encoded)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The heaviest class in each row's leaf; the first, on a tie."""
        leaves = self.apply(X)
        return self.classes_[self.tree_.majority[leaves]]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The class shares in each row's leaf, in the order of `classes_`."""
        leaves = self.apply(X)
        return self.tree_.probabilities[leaves]

    def decision_path(self, X: ArrayLike) -> csr_matrix:
        """A sparse matrix, rows × nodes, with a 1 at each node that a row passes."""
        leaves = self.apply(X)
        return self.tree_.paths(leaves)

    def get_depth(self) -> int:
        check_is_fitted(self)
        return int(self.tree_.depth.max())

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return int(self.tree_.is_leaf.sum())

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the decrease in entropy. They sum to 1, or are all 0."""
        check_is_fitted(self)
        return normalise(self.tree_.by_feature(self.tree_.entropy_decrease(), self.n_features_in_))
