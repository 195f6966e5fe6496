"""Find the columns that would flatter a tree on these rows, and fail it on new ones."""

import re
from typing import NamedTuple

import pandas as pd

from rse.files import identifiers
from rse.files.dates import holds_dates_or_times
from rse.files.levels import missing_marks
from rse.files.values import is_numerical, is_whole

_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.1|level_0")  # after pandas or R read it back


class Reason(NamedTuple):
    """Why a column is left out. Its kind is "leak", "guess", or "sure" if no option undoes it."""

    text: str
    kind: str = "guess"


IDENTIFIER = Reason("an identifier")
DATES = Reason("dates or times")
_ROW_NUMBERS = Reason("numbers the rows, like an identifier")


def why_unfit(column: pd.Series, y: pd.Series, is_unnamed: bool) -> Reason | None:
    """Why a column cannot help with new rows, or None if it may.

    `is_unnamed` says that it comes first, and has no name.
    """
    values = column.dropna()
    if holds_dates_or_times(values):
        return DATES
    if leak := _filled_for_one_class(column, y):
        return Reason(leak, "leak")
    if is_numerical(values) and not is_whole(values):
        return None
    is_index = is_unnamed or _SAVED_INDEX.fullmatch(str(column.name))
    if is_index and values.nunique() > identifiers.FEWEST_VALUES:
        return Reason("row names")
    if identifiers.identifies(column, y):
        return IDENTIFIER
    if is_numerical(values) and identifiers.numbers_the_rows(values, y):
        return DATES if identifiers.are_years(values) else _ROW_NUMBERS
    return None


def _filled_for_one_class(column: pd.Series, y: pd.Series) -> str:
    """The sign of what was recorded after the outcome, such as the number of a lifeboat."""
    is_filled = column.notna()
    if not is_numerical(column):
        is_filled &= ~column.isin(missing_marks(column.dropna().unique()))
    if is_filled.all() or is_filled.sum() < 10:
        return ""
    counts = y[is_filled].value_counts()
    label = counts.idxmax()
    in_class = y == label
    is_lopsided = is_filled[in_class].mean() >= 10 * is_filled[~in_class].mean()
    if not is_lopsided or counts.max() < 0.95 * counts.sum():
        return ""
    from scipy.stats import binom  # which loads slowly, and is seldom needed

    if binom.sf(counts.max() - 1, counts.sum(), in_class.mean()) >= identifiers.ALPHA:
        return ""
    return (
        f"probably recorded after the outcome, since {counts.max():,} of the {counts.sum():,} "
        f"rows that fill it are of the class {str(label)!r}"
    )
