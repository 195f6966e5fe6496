"""Turn a user's table, labels and weights into the arrays that the growers read."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

_NUMBERS = {"integer", "floating", "mixed-integer-float", "integer-na", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}

Table: TypeAlias = pd.DataFrame | np.ndarray


@dataclass(frozen=True)
class Columns:
    """Each training column's name, its sorted levels (None if numerical), and if it has gaps.

    A level is encoded as its position, a missing level as one past the last,
    and a level unseen in training as -1.
    """

    names: list[str]
    levels: list[list[Any] | None]
    gaps: list[bool]

    @property
    def categorical(self) -> np.ndarray:
        return np.array([levels is not None for levels in self.levels])

    @classmethod
    def of(cls, X: Table, categorical_features: Any = "from_dtype") -> "Columns":
        """Describe a table that has passed through `as_table`."""
        if isinstance(X, pd.DataFrame):
            names = [str(name) for name in X.columns]
        else:
            names = [f"x{j}" for j in range(X.shape[1])]
        mask = _named(categorical_features, names)
        if isinstance(X, pd.DataFrame):
            mask |= [_holds_levels(column) for _, column in X.items()]
        else:
            mask |= X.dtype == bool
        levels = [_levels(_column(X, j)) if m else None for j, m in enumerate(mask)]
        return cls(names, levels, np.asarray(pd.isna(X).any(axis=0)).tolist())

    def encode(self, X: Table) -> np.ndarray:
        """Return X as floats. A table that already is one is not copied."""
        numeric = isinstance(X, np.ndarray) or all(dtype == np.float64 for dtype in X.dtypes)
        if numeric and not self.categorical.any():
            values = np.asarray(X, dtype=np.float64)
        else:
            values = np.empty(X.shape)
            for j, (name, levels) in enumerate(zip(self.names, self.levels, strict=True)):
                column = _column(X, j)
                values[:, j] = _numbers(column, name) if levels is None else _codes(column, levels)
        if np.isinf(values).any():
            name = self.names[np.isinf(values).any(axis=0).argmax()]
            raise ValueError(f"column {name!r} contains infinity; mark unknown values as NaN")
        return values


@dataclass(frozen=True)
class Sample:
    """Training rows: encoded values, class numbers and positive weights."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    columns: Columns
    classes: np.ndarray

    @classmethod
    def of(
        cls, X: Any, y: Any, sample_weight: Any = None, categorical_features: Any = "from_dtype"
    ) -> "Sample":
        """Check and encode the input. Rows of zero weight are dropped."""
        X, labels = as_table(X), as_labels(y)
        if len(labels) != len(X):
            raise ValueError(f"X has {len(X)} rows but y has {len(labels)}")
        columns = Columns.of(X, categorical_features)
        codes, found = pd.factorize(labels)  # sorting every label is slow if they are text
        classes, order = np.unique(np.asarray(found, labels.dtype), return_inverse=True)
        codes = order[codes]
        values, weight = columns.encode(X), as_weights(sample_weight, len(X))
        keep = slice(None) if weight.all() else weight > 0
        return cls(values[keep], codes[keep], weight[keep], columns, classes)

    def counts(self, rows: Any = slice(None)) -> np.ndarray:
        """The weight of each class among `rows`."""
        return np.bincount(self.y[rows], self.weight[rows], len(self.classes)).astype(float)


def as_table(X: Any) -> Table:
    """Return X as a DataFrame, or as an array if it is plain numbers."""
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns; it needs both")
        return X
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2:
        return as_table(pd.DataFrame(X).to_numpy())  # masked values become gaps
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    # A list that mixes numbers and text would otherwise become all text.
    dtype = object if isinstance(X, list | tuple) else None
    X = check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X")
    return X if X.dtype.kind in "biuf" else pd.DataFrame(X).add_prefix("x")


def as_labels(y: Any) -> np.ndarray:
    """Return y as a one-dimensional array of class labels."""
    if y is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")
    # In a list of text, NumPy would turn a gap into the class "nan".
    listed = isinstance(y, list | tuple)
    y = np.asarray(y, dtype=object if listed else None)
    if gaps := np.sum(pd.isna(y)):
        raise ValueError(f"y contains NaN or missing labels in {gaps} rows; drop those rows")
    labels = y if y.ndim == 1 and y.dtype.kind in "biuOU" else column_or_1d(y, warn=True)
    kind = infer_dtype(labels)
    if kind in _DATES or kind == "interval":
        raise ValueError(f"y holds {kind} values; make them text, with y.astype(str)")
    if labels.dtype == object:
        if kind.startswith("mixed") and kind not in _NUMBERS:
            raise ValueError("y mixes kinds of label; make them all text or all numbers")
        if listed or kind != "string":
            labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biu" and kind != "string" and len(labels):
        check_classification_targets(
            check_array(labels, ensure_2d=False, dtype=None, input_name="y")
        )
    return labels


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None or isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    weight = np.array(np.asarray(sample_weight), dtype=float)
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {n_rows} rows")
    if not np.isfinite(weight.sum()) or (weight < 0).any():
        raise ValueError("sample_weight must be finite and not negative")
    if not weight.any():
        raise ValueError("every sample weight is zero; at least one must be positive")
    return weight


def take_rows(X: Table, rows: np.ndarray) -> Table:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _column(X: Table, j: int) -> pd.Series:
    return X.iloc[:, j] if isinstance(X, pd.DataFrame) else pd.Series(X[:, j])


def _named(features: Any, names: Sequence[str]) -> np.ndarray:
    """The mask of the columns that `categorical_features` picks out."""
    mask = np.zeros(len(names), dtype=bool)
    if features is None or (isinstance(features, str) and features == "from_dtype"):
        return mask
    features = [features] if np.isscalar(features) else list(features)
    if infer_dtype(features) == "boolean":
        if len(features) != len(names):
            raise ValueError(f"categorical_features as a mask needs {len(names)} entries")
        return np.array(features)
    for feature in features:
        if isinstance(feature, int | np.integer) and -len(names) <= feature < len(names):
            mask[feature] = True
        elif feature in names:
            mask[names.index(feature)] = True
        else:
            raise ValueError(f"categorical_features has {feature!r}; the columns are {names}")
    return mask


def _holds_levels(column: pd.Series) -> bool:
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    # infer_dtype does not skip every kind of gap among objects.
    values = column.dropna() if column.dtype == object else column
    kind = infer_dtype(column.cat.categories if is_category else values)
    _refuse_kind(kind, column.name)
    return is_category or kind not in _NUMBERS


def _refuse_kind(kind: str, name: Any) -> None:
    if kind == "complex":
        raise ValueError(f"Complex data not supported: column {str(name)!r}")
    if kind in _DATES:
        raise ValueError(
            f"column {str(name)!r} holds dates or times; drop it, or turn it into numbers "
            "such as the year or the days since a start"
        )


def _levels(column: pd.Series) -> list[Any]:
    """Sorted by value, so that neither the row order nor a category order matters."""
    try:
        values = pd.factorize(column.array)[1].tolist()
    except TypeError as error:
        raise TypeError(
            f"column {str(column.name)!r}: each argument must be a string or a number ({error})"
        ) from error
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return sorted(values, key=lambda v: (0, v) if isinstance(v, Real) else (1, str(v)))


def _codes(column: pd.Series, levels: list[Any]) -> np.ndarray:
    found, values = pd.factorize(column.array)
    position = {level: code for code, level in enumerate(levels)}
    # factorize marks a missing value as -1, which picks the last entry.
    return np.array([position.get(value, -1) for value in values] + [len(levels)])[found]


def _numbers(column: pd.Series, name: str) -> np.ndarray:
    if column.dtype.kind not in "biuf" and column.notna().any():
        _refuse_kind(infer_dtype(column), name)
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"column {name!r} is numerical in training, but {error}") from error
