"""Turn a user's table, labels and weights into the arrays that the growers read."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from numbers import Real
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from rse.spelling import only_ones, spelling_key

_NUMBERS = {"integer", "floating", "mixed-integer-float", "integer-na", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}

Table: TypeAlias = pd.DataFrame | np.ndarray
#: "from_dtype", or the names, the indices or a mask of further categorical columns.
Features: TypeAlias = str | Iterable | None


class UnseenLevelWarning(UserWarning):
    """New rows hold a level that the training rows did not."""


@dataclass(frozen=True)
class Columns:
    """Each training column's name and its sorted levels (None if numerical).

    A level is encoded as its position, a missing level as one past the last, and a level
    unseen in training as -1. A column that is split in the `order` of its labels is numerical:
    its values are their positions. A column whose levels were not stored has an empty list.

    `gaps` says which columns had missing values. `spans` are each column's largest value less its
    smallest, where those are known.
    """

    names: list[str]
    levels: list[list | None]
    gaps: list[bool]
    order: list[list | None] = field(default_factory=list)
    spans: list[float] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", self.order or [None] * len(self.names))

    def __setstate__(self, state: dict[str, list]) -> None:
        vars(self).update(vars(Columns(**state)))  # a pickle may lack the fields with defaults

    @property
    def categorical(self) -> np.ndarray:
        return np.array([levels is not None for levels in self.levels])

    @classmethod
    def of(
        cls,
        X: Table,
        categorical_features: Features = "from_dtype",
        ordered_categories: bool = False,
    ) -> Columns:
        """Describe a table that has passed through `as_table`."""
        if isinstance(X, pd.DataFrame):
            names = [str(name) for name in X.columns]
        else:
            names = [f"x{j}" for j in range(X.shape[1])]
        named = _named(categorical_features, names)
        levels: list[list | None] = [None] * len(names)
        order = levels.copy()
        for j in np.flatnonzero(named | ~_plain(X)).tolist():
            column = _column(X, j)
            if _holds_levels(column) or named[j]:
                if ordered_categories and getattr(column.dtype, "ordered", False) and not named[j]:
                    order[j] = column.cat.categories.tolist()
                else:
                    levels[j] = _levels(column)
        gaps = np.array(np.asarray(pd.isna(X)).any(axis=0))
        return cls(names, levels, gaps.tolist(), order)

    def without_unused(self, used: np.ndarray) -> Columns:
        """These columns, less the levels of any that is not `used`. They may be people's names."""
        levels = list(self.levels)
        order = list(self.order)
        for j in set(range(len(self.names))) - set(used.tolist()):
            if levels[j] or order[j]:
                levels[j] = []
                order[j] = None
        return replace(self, levels=levels, order=order)

    def encode(self, X: Table) -> np.ndarray:
        """Return X as floats. A table that already is one is not copied."""
        if _plain(X).all() and not self.categorical.any() and not any(self.order):
            values = np.asarray(X, dtype=np.float64)
        else:
            values = self._encode_each(X)
        if np.isinf(values).any():
            name = self.names[np.isinf(values).any(axis=0).argmax()]
            raise ValueError(f"column {name!r} contains infinity; mark unknown values as NaN")
        return values

    def _encode_each(self, X: Table) -> np.ndarray:
        values = np.empty(X.shape)
        unseen = []
        for j, name in enumerate(self.names):
            column = _column(X, j)
            labels = self.order[j] or self.levels[j]
            if labels is None:
                values[:, j] = _numbers(column, name)
                continue
            codes = _codes(column, labels)
            values[:, j] = codes
            if self.order[j]:
                values[(codes < 0) | (codes == len(labels)), j] = np.nan
            if labels and (codes < 0).any():
                fate = "count as missing" if self.order[j] else "match no level"
                unseen.append(f"column {name!r} has {_unseen(column, codes)}, which {fate}")
        if unseen:
            message = f"levels unseen in training: {'; '.join(unseen)}"
            warnings.warn(message, UnseenLevelWarning, stacklevel=2)
        return values


@dataclass(frozen=True)
class Sample:
    """Training rows: encoded values, class numbers and positive weights.

    Make one with `Sample.of`. `X` holds numbers and the codes of levels, which `columns` describes,
    `y` holds positions in `classes`, and `weight` has an entry for each row.

    Examples
    --------
    >>> import rse
    >>> sample = rse.Sample.of([[1.5, "red"], [2.5, "blue"]], ["yes", "no"])
    >>> sample.X.tolist(), sample.y.tolist()
    ([[1.5, 1.0], [2.5, 0.0]], [1, 0])
    """

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    columns: Columns
    classes: np.ndarray

    @classmethod
    def of(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        categorical_features: Features = "from_dtype",
        ordered_categories: bool = False,
    ) -> Sample:
        """Check and encode the input. Rows of zero weight are dropped."""
        table = as_table(X)
        labels = as_labels(y)
        if len(labels) != len(table):
            raise ValueError(f"X has {len(table)} rows but y has {len(labels)}")
        columns = Columns.of(table, categorical_features, ordered_categories)
        codes, distinct = pd.factorize(labels)  # sorting every label is slow if they are text
        classes, order = np.unique(np.asarray(distinct, labels.dtype), return_inverse=True)
        weight = as_weights(sample_weight, len(table))
        values = columns.encode(table)
        with np.errstate(over="ignore"):
            spans = np.fmax.reduce(values) - np.fmin.reduce(values)
        columns = replace(columns, spans=spans.tolist())
        return cls(values, order[codes], weight, columns, classes).weighing(weight)

    def weighing(self, weight: np.ndarray) -> Sample:
        """The same rows with other weights, less those that then weigh nothing."""
        keep = slice(None) if weight.all() else weight > 0
        return replace(self, X=self.X[keep], y=self.y[keep], weight=weight[keep])

    def is_categorical(self, feature: int) -> bool:
        return self.columns.levels[feature] is not None

    def counts(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The weight of each class among `rows`."""
        return np.bincount(self.y[rows], self.weight[rows], len(self.classes)).astype(float)


def as_table(X: Any) -> Table:
    """Return X as a DataFrame, or as an array if it is plain numbers."""
    if nw.dependencies.is_into_dataframe(X) and not isinstance(X, pd.DataFrame):
        frame = nw.from_native(X, eager_only=True)
        X = pd.DataFrame({column.name: _to_pandas(column) for column in frame.iter_columns()})
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise ValueError(f"X has {X.shape[0]} rows and {X.shape[1]} columns; it needs both")
        if twice := [name for name, n in Counter(map(str, X.columns)).items() if n > 1]:
            raise ValueError(f"X has two columns named {twice[0]!r}")
        return X
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2:
        return as_table(pd.DataFrame(X).to_numpy())  # masked values become missing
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
    # In a list of text, NumPy would turn a missing label into the class "nan".
    listed = isinstance(y, list | tuple)
    y = np.asarray(y, dtype=object if listed else None)
    n_missing = np.sum(pd.isna(y))
    if n_missing:
        raise ValueError(f"y contains NaN or missing labels in {n_missing} rows; drop those rows")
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


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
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


def _to_pandas(column: nw.Series) -> ArrayLike:
    """A column of polars or Arrow. Their own conversions would need pyarrow."""
    if column.dtype.is_numeric():
        return column.to_numpy()
    if column.implementation.is_pyarrow() and column.dtype == nw.Categorical:
        return column.to_native().to_pandas()  # which keeps a dictionary's order
    if isinstance(column.dtype, nw.Enum):
        return pd.Categorical(column.to_list(), column.dtype.categories, ordered=True)
    return pd.Series(column.to_list(), dtype="category" if column.dtype == nw.Categorical else None)


def _plain(X: Table) -> np.ndarray:
    """Which columns are NumPy's own numbers. They need no closer look, which is slow."""
    kinds = X.dtypes.tolist() if isinstance(X, pd.DataFrame) else [X.dtype] * X.shape[1]
    return np.array([isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds])


def _column(X: Table, j: int) -> pd.Series:
    column = X.iloc[:, j] if isinstance(X, pd.DataFrame) else pd.Series(X[:, j])
    if getattr(getattr(column.dtype, "pyarrow_dtype", None), "ordered", False):
        return column.array.__arrow_array__().to_pandas().rename(column.name)
    return column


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
    # infer_dtype does not skip every kind of missing value among objects.
    values = column.dropna() if column.dtype == object else column
    kind = infer_dtype(column.cat.categories if is_category else values)
    _refuse_kind(kind, column.name)
    return is_category or kind not in _NUMBERS


def _refuse_kind(kind: str, name: object) -> None:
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
        values = column.array.factorize()[1].tolist()
    except TypeError as error:
        raise TypeError(
            f"column {str(column.name)!r}: each argument must be a string or a number ({error})"
        ) from error
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return sorted(values, key=lambda v: (0, v) if isinstance(v, Real) else (1, str(v)))


def _codes(column: pd.Series, levels: list) -> np.ndarray:
    """Each value's level: the one that it equals, or else the only one that means the same."""
    rows, values = column.array.factorize()
    position = {level: code for code, level in enumerate(levels)}
    codes = [position.get(value, -1) for value in values]
    if -1 in codes:
        by_spelling = only_ones(spelling_key(str(level)) for level in levels)
        # Of the levels "2" and "3+", a batch without the second arrives as numbers.
        by_number = only_ones(_number_key(level, isinstance(level, str)) for level in levels)
        for i, value in enumerate(values):
            if codes[i] < 0:
                spelt_alike = by_spelling.get(spelling_key(str(value)), -1)
                key = _number_key(value, not isinstance(value, str))
                codes[i] = by_number.get(key, spelt_alike) if key else spelt_alike
    # factorize marks a missing value as -1, which picks the last entry.
    return np.array([*codes, len(levels)])[rows]


def _number_key(level: object, is_text: bool) -> tuple[Decimal, bool] | None:
    """A key by which text can match a number, though "1" never matches "01"."""
    try:
        number = Decimal(str(level))
    except InvalidOperation:
        return None
    return (number, is_text) if number.is_finite() else None


def _unseen(column: pd.Series, codes: np.ndarray) -> str:
    levels = column[codes < 0].unique().tolist()
    listed = ", ".join(map(repr, levels[:5]))
    if len(levels) > 5:
        listed += f" and {len(levels) - 5} more"
    return f"{listed} in {np.count_nonzero(codes < 0)} of {len(codes)} rows"


def _numbers(column: pd.Series, name: str) -> np.ndarray:
    if column.dtype.kind not in "biuf" and column.notna().any():
        _refuse_kind(infer_dtype(column), name)
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"column {name!r} is numerical in training, but {error}") from error
