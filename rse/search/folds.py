"""Cut rows into folds."""

from collections.abc import Iterable
from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import (
    BaseCrossValidator,
    BaseShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils import check_array, check_random_state

from rse.encoding import as_labels

Folds: TypeAlias = list[tuple[np.ndarray, np.ndarray]]
CV: TypeAlias = (
    int | BaseCrossValidator | BaseShuffleSplit | Iterable[tuple[ArrayLike, ArrayLike]] | None
)
#: scikit-learn places each group in turn, which is slow. So more than this are bundled at random.
_MOST_GROUPS = 1000


def make_folds(
    cv: CV,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    random_state: int | None = 0,
) -> Folds:
    """List the (train, test) row numbers. A number means stratified, shuffled folds.

    None means five of them.
    """
    y = as_labels(y)
    if cv is None:
        cv = 5
    if isinstance(cv, Integral) and groups is None:
        cv = StratifiedKFold(int(cv), shuffle=True, random_state=random_state)
    elif isinstance(cv, Integral):
        groups = _renumbered(groups, random_state) % max(_MOST_GROUPS, int(cv))
        cv = StratifiedGroupKFold(int(cv))
    rows = np.arange(len(y))
    try:
        folds = [(rows[train], rows[test]) for train, test in check_cv(cv).split(X, y, groups)]
    except IndexError as error:
        raise ValueError(f"cv must give row numbers below {len(y)}: {error}") from error
    if not folds:
        raise ValueError("cv gives no folds")
    return folds


def _renumbered(groups: ArrayLike | None, random_state: int | None) -> np.ndarray:
    """The groups in a random order. In older scikit-learn, its own shuffle undoes the strata."""
    groups = check_array(groups, ensure_2d=False, dtype=None, input_name="groups")
    names, codes = np.unique(groups, return_inverse=True)
    return check_random_state(random_state).permutation(len(names)).argsort()[codes]
