"""Tables of settings: a named array for each parameter of the tree, with an entry per setting."""

from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rse.checks import check_setting
from rse.compiled import NO_LIMIT, OWN
from rse.custom import values_in

Settings: TypeAlias = dict[str, np.ndarray]
#: A table as users give it: a DataFrame, a dict of columns or a list of rows.
Params: TypeAlias = pd.DataFrame | dict | list[dict]
#: The limits on size, and the least value of each.
SIZES = {"max_depth": 1, "min_samples_split": 2, "min_samples_leaf": 1}
#: The parameters of the paper's criterion, at Gini.
GINI = {"r": 2.0, "s": 1.0, "lam": 0.0, "mu": 0.0}
PARAMETERS = (*GINI, *SIZES)
#: The column that holds the length of a table in which nothing varies.
_NO_NAME = ""


def grid(**axes: Iterable) -> pd.DataFrame:
    """Every combination of the values given, the last name varying fastest."""
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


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


def complete(
    params: Params,
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    own: Collection[str] = (),
) -> Settings:
    """Check a table of settings, and fill in any of `PARAMETERS` that it lacks.

    `own` names the parameters of a user's functions. A column of such a name is theirs and not the
    tree's, so it is renamed to begin with `OWN`.
    """
    columns = columns_of(params)
    allowed = list(dict.fromkeys([*PARAMETERS, *own]))
    if unknown := [name for name in columns if name not in [*allowed, _NO_NAME]]:
        raise ValueError(f"params has the columns {unknown}; it may have {allowed}")
    if not (n := len(next(iter(columns.values())))):
        raise ValueError("params has no rows")
    defaults = GINI | {
        "max_depth": max_depth,
        "min_samples_split": min_samples_split,
        "min_samples_leaf": min_samples_leaf,
    }
    table = {name: np.full(n, value, dtype=float) for name, value in defaults.items()}
    for name, column in columns.items():
        try:
            whole = name in own and column.dtype.kind in "bi"
            table[OWN + name if name in own else name] = column if whole else column.astype(float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers: {error}") from error
    table.pop(_NO_NAME, None)
    check_setting(table["r"], table["s"], table["lam"], table["mu"])
    table["max_depth"] = np.fmin(table["max_depth"], NO_LIMIT)
    for name, least in SIZES.items():
        size = np.minimum(table[name], NO_LIMIT)
        if not np.all((size >= least) & (size % 1 == 0)):
            raise ValueError(f"{name} must be a whole number, at least {least}")
        table[name] = size.astype(np.int64)
    return table


def take(table: Settings, rows: np.ndarray) -> Settings:
    return {name: column[rows] for name, column in table.items()}


def as_rows(table: Settings) -> list[dict[str, Any]]:
    """A completed table's rows, as plain numbers."""
    columns = {name: values_in(column) for name, column in table.items()}
    if "max_depth" in columns:
        columns["max_depth"] = [None if n == NO_LIMIT else n for n in columns["max_depth"]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def setting_at(table: Settings, i: int, names: Iterable[str] = PARAMETERS) -> dict[str, Any]:
    """One row of a completed table, as plain numbers."""
    return as_rows({name: table[name][[i]] for name in names})[0]
