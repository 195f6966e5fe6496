"""Tables of settings: a named array for each parameter of the tree, with an entry per setting."""

from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rse.compiled import NO_LIMIT
from rse.criterion import check_setting

Settings: TypeAlias = dict[str, np.ndarray]
#: The limits on size, and the least value of each.
SIZES = {"max_depth": 1, "min_samples_split": 2, "min_samples_leaf": 1}
#: The parameters of the paper's criterion, at Gini.
GINI = {"r": 2.0, "s": 1.0, "lam": 0.0, "mu": 0.0}
PARAMETERS = (*GINI, *SIZES)


def grid(**axes: Iterable) -> pd.DataFrame:
    """Every combination of the values given, the last name varying fastest."""
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


def complete(
    params: pd.DataFrame | dict | list[dict],
    max_depth: int | None = None,
    min_samples_split: int = 2,
    min_samples_leaf: int = 1,
    own: Collection[str] = (),
) -> Settings:
    """Check a table of settings, and fill in any of `PARAMETERS` that it lacks.

    `own` names the parameters of a user's functions, which it may also have.
    """
    params, allowed = pd.DataFrame(params), list(dict.fromkeys([*PARAMETERS, *own]))
    if unknown := [name for name in params.columns if name not in allowed]:
        raise ValueError(f"params has the columns {unknown}; it may have {allowed}")
    if not len(params):
        raise ValueError("params has no rows")
    defaults = GINI | {
        "max_depth": max_depth,
        "min_samples_split": min_samples_split,
        "min_samples_leaf": min_samples_leaf,
    }
    table = {name: np.full(len(params), value, dtype=float) for name, value in defaults.items()}
    for name, column in params.items():
        try:
            whole = name not in PARAMETERS and column.dtype.kind in "bi"
            table[name] = column.to_numpy() if whole else column.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers: {error}") from error
    # A function's own r need not be the paper's.
    check_setting(**{name: usual if name in own else table[name] for name, usual in GINI.items()})
    table["max_depth"] = np.fmin(table["max_depth"], NO_LIMIT)
    for name, least in SIZES.items():
        size = np.minimum(table[name], NO_LIMIT)
        if not np.all((size >= least) & (size % 1 == 0)):
            raise ValueError(f"{name} must be a whole number, at least {least}")
        table[name] = size.astype(np.int64)
    return table


def take(table: Settings, rows: np.ndarray) -> Settings:
    return {name: column[rows] for name, column in table.items()}


def setting_at(table: Settings, i: int, names: Iterable[str] = PARAMETERS) -> dict[str, Any]:
    """One row of a completed table, as plain numbers."""
    setting = {name: table[name][i].item() for name in names}
    return setting | ({"max_depth": None} if setting.get("max_depth") == NO_LIMIT else {})
