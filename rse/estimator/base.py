"""What the estimators share: reading their input, and scikit-learn's conventions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rse.encoding import Columns, Sample, as_table


def class_weighted(sample: Sample, weight: np.ndarray, class_weight: Any) -> np.ndarray:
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


def reweighted(sample: Sample, weight: np.ndarray) -> Sample:
    keep = slice(None) if weight.all() else weight > 0
    return replace(sample, X=sample.X[keep], y=sample.y[keep], weight=weight[keep])


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of tables with categories and gaps."""

    categorical_features: Any
    classes_: np.ndarray
    columns_: Columns

    def __sklearn_tags__(self) -> Any:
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

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Sample:
        """Encode the training rows, and remember their columns and classes."""
        table = as_table(X)
        sample = Sample.of(table, y, sample_weight, self.categorical_features)
        validate_data(self, X if hasattr(X, "columns") else sample.X, skip_check_array=True)
        self._describe(sample.columns, sample.classes)
        return sample

    def _describe(self, columns: Columns, classes: np.ndarray) -> None:
        self.columns_, self.classes_ = columns, classes
        self.n_features_in_, self.n_classes_ = len(columns.names), len(classes)

    def _encode(self, X: Any) -> np.ndarray:
        """Encode rows to classify, once they are known to have the training columns."""
        check_is_fitted(self)
        table, names = as_table(X), self.columns_.names
        if isinstance(X, pd.DataFrame):
            given = [str(name) for name in X.columns]
            if given != names and sorted(given) == sorted(names):
                raise ValueError(
                    "The feature names should match those that were passed during fit.\n"
                    "Feature names must be in the same order as they were in fit.\n"
                    f"Expected {names}, but got {given}."
                )
        checked = X if hasattr(X, "columns") else np.empty((0, table.shape[1]))
        validate_data(self, checked, reset=False, skip_check_array=True)
        return self.columns_.encode(table)
