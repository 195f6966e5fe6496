"""Tables of settings: a named array for each parameter of the tree, with an entry per setting."""

from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rse.checks import check_setting
from rse.compiled import NO_LIMIT, OWN
from rse.custom import values_in
from rse.tree import RSETreeClassifier

Settings: TypeAlias = dict[str, np.ndarray]
#: A table as users give it: a DataFrame, a dict of columns or a list of rows.
Params: TypeAlias = pd.DataFrame | dict | list[dict]
#: The limits on size, and the least value of each.
SIZES = {"max_depth": 1, "min_samples_split": 2, "min_samples_leaf": 1}
#: The parameters of the paper's criterion, at Gini.
GINI = {"r": 2.0, "s": 1.0, "lam": 0.0, "mu": 0.0}
#: A completed table has a column of numbers for each of these.
PARAMETERS = (*GINI, *SIZES)
#: Every argument of the tree, with its default.
ARGUMENTS = RSETreeClassifier().get_params()
#: A table has a column for one of these only if it varies. It holds Python objects.
OTHER_ARGUMENTS = [name for name in ARGUMENTS if name not in PARAMETERS]
#: The column that holds the length of a table in which nothing varies.
_NO_NAME = ""


def grid(**axes: Iterable) -> pd.DataFrame:
    """Every combination of the values given, the last name varying fastest."""
    listed = {name: list(values) for name, values in axes.items()}
    positions = np.indices([len(values) for values in listed.values()])
    columns = {}
    for (name, values), position in zip(listed.items(), positions, strict=True):
        axis = pd.Series(values, dtype=object if name in OTHER_ARGUMENTS else None)
        columns[name] = axis.to_numpy()[position.ravel()]
    return pd.DataFrame(columns)


def columns_of(params: Params) -> Settings:
    # An optimiser's small tables would spend longer in pandas than in the grower.
    if (
        isinstance(params, dict)
        and all(type(column) is np.ndarray for column in params.values())
        and len({column.shape for column in params.values()}) == 1
    ):
        return params
    params = pd.DataFrame(params)
    columns = {
        n: c.to_numpy(object, na_value=np.nan) if c.hasnans else c.to_numpy()
        for n, c in params.items()
    }
    return columns or {_NO_NAME: np.zeros(len(params))}


def complete(params: Params, own: Collection[str] = (), **defaults: Any) -> Settings:
    """Check a table of settings, and fill in any of `PARAMETERS` that it lacks.

    `own` names the parameters of a user's functions. A column of such a name is theirs and not the
    tree's, so it is renamed to begin with `OWN`. `defaults` take the place of the tree's.
    """
    columns = columns_of(params)
    if unknown := [name for name in columns if name not in [*ARGUMENTS, *own, _NO_NAME]]:
        raise ValueError(
            f"params has the columns {unknown}; it may have {', '.join([*own, *GINI])} and any "
            "other argument of the tree"
        )
    n_settings = len(next(iter(columns.values())))
    if not n_settings:
        raise ValueError("params has no rows")
    defaults = ARGUMENTS | defaults
    table = {name: np.full(n_settings, defaults[name], dtype=float) for name in PARAMETERS}
    for name, column in columns.items():
        if name in own:
            is_whole = column.dtype.kind in "bi"
            table[OWN + name] = column if is_whole else _as_floats(name, column)
        elif name in PARAMETERS:
            table[name] = _as_floats(name, column)
        elif name != _NO_NAME:
            table[name] = _as_objects(name, column)
    check_setting(table["r"], table["s"], table["lam"], table["mu"])
    table["max_depth"] = np.fmin(table["max_depth"], NO_LIMIT)
    for name, least in SIZES.items():
        size = np.minimum(table[name], NO_LIMIT)
        if not np.all((size >= least) & (size % 1 == 0)):
            raise ValueError(f"{name} must be a whole number, at least {least}")
        table[name] = size.astype(np.int64)
    return table


def _as_floats(name: str, column: np.ndarray) -> np.ndarray:
    try:
        return column.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error


def _as_objects(name: str, column: np.ndarray) -> np.ndarray:
    values = values_in(column)
    if name == "max_leaf_nodes":  # beside an empty cell, pandas has made floats of the others
        values = [int(n) if isinstance(n, float) and n.is_integer() else n for n in values]
    return np.fromiter(values, object)


def take(table: Settings, rows: np.ndarray) -> Settings:
    return {name: column[rows] for name, column in table.items()}


def keys_of(table: Settings) -> list[bytes]:
    """A key for each row of a completed table. Equal settings have equal keys."""
    numbers = [table[name] for name in sorted(table) if name not in OTHER_ARGUMENTS]
    keys = list(map(bytes, np.column_stack(numbers)))
    for name in sorted(table.keys() & OTHER_ARGUMENTS):
        texts = (f"{value!r}," for value in table[name])
        keys = [key + text.encode() for key, text in zip(keys, texts, strict=True)]
    return keys


def as_rows(table: Settings) -> list[dict[str, Any]]:
    """A completed table's rows, as plain numbers."""
    columns = {name: values_in(column) for name, column in table.items()}
    if "max_depth" in columns:
        columns["max_depth"] = [None if n == NO_LIMIT else n for n in columns["max_depth"]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def setting_at(table: Settings, i: int) -> dict[str, Any]:
    """One row of a completed table, as plain numbers."""
    return as_rows(take(table, np.array([i])))[0]
