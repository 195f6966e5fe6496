"""Find the columns that would flatter a tree on these rows, and fail it on new ones."""

import re

import numpy as np
import pandas as pd

from rse.files.levels import written_gaps

IDENTIFIER = "an identifier"
NUMBERS_THE_ROWS = "numbers the rows, like an identifier"
DATES = "dates or times"
#: With fewer different values than this, a column is no identifier, whatever its name.
_FEWEST_NAMES = 10
#: With fewer rows than this, values can all differ by chance.
_FEWEST_ROWS = 20
#: A pattern that luck would give less often than this is taken for real.
_FLUKE = 1e-4

_SUBJECT = "patient|subject|participant|person|respondent|customer|client|user|member|student"
_SUBJECT += "|employee|household|speaker|donor|pat|subj|cust|emp"
_RECORD = "account|case|record|sample|order|ticket|invoice|serial|row|seq"
#: These match a name in lower case, with one space between its words.
_SUBJECT_NAME = re.compile(rf"({_SUBJECT}) ?(id|no|nr|num|number|code|key|name)?|mrn|ssn")
_ID_NAME = re.compile(
    rf"(.* )?(id|uu?id|guid)|id .*|index|.* (no|nr)|({_RECORD}) ?(id|no|nr|num|number)"
    rf"|{_SUBJECT_NAME.pattern}"
)
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.1|level_0")  # after pandas or R read it back

_YEAR = r"(19|20)\d\d"
_MONTH = r"(0[1-9]|1[0-2])"
_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}"
    rf"|(\d\d?[ -]?{_MONTH_NAME}|{_MONTH_NAME}( \d\d?,?)?)[ -]?(\d\d){{1,2}})([ T]\d\d?:.*)?"
    rf"|{_YEAR}([-/M]{_MONTH}|[- ]?(Q[1-4]|W\d\d|{_MONTH_NAME}))"
    rf"|({_MONTH}|[1-9]|Q[1-4])[-/ ]{_YEAR}"
    r"|(-?\d+ days?,? |-)?\d+:\d\d(:[\d.]+)?( ?[ap]m)?|-?PT\d+H.*"
)
#: Such as 201503, 20150317 and 20150317093000.
_DATE_AS_NUMBER = re.compile(rf"{_YEAR}{_MONTH}((0[1-9]|[12]\d|3[01])(\d{{4}}|\d{{6}})?)?")


def is_numerical(column: pd.Series) -> bool:
    return column.dtype.kind in "if"


def is_whole(column: pd.Series) -> bool:
    return is_numerical(column) and bool(((column % 1 == 0) & (column.abs() < 2**63)).all())


def why_unfit(column: pd.Series, y: pd.Series, is_unnamed: bool) -> str:
    """Why a column cannot help with new rows, or "" if it may.

    `is_unnamed` says that it comes first, and has no name.
    """
    values = column.dropna()
    if values.empty:
        return ""
    if _holds_dates(values):
        return DATES
    if leak := _filled_for_one_class(column, y):
        return leak
    if is_numerical(values) and not is_whole(values):
        return ""
    is_index = is_unnamed or _SAVED_INDEX.fullmatch(str(column.name))
    if is_index and values.nunique() > _FEWEST_NAMES:
        return "row names"
    if is_named_identifier(column, y):
        return IDENTIFIER
    if not is_numerical(values):
        return IDENTIFIER if _text_identifies(column, y) else ""
    if not _numbers_the_rows(values, y[values.index]):
        return ""
    return DATES if values.between(1500, 2100).all() else NUMBERS_THE_ROWS  # one row for each year


def is_named_identifier(column: pd.Series, y: pd.Series) -> bool:
    """Whether a column's name says that it identifies, and its values agree.

    A shop_id that many rows share is a level like any other, unless each shop has one class.
    """
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).replace("#", " no")
    name = " ".join(re.findall(r"[^\W_]+", name.lower()))
    n_distinct = column.nunique()
    if n_distinct < _FEWEST_NAMES or not (_ID_NAME.fullmatch(name) or name == "name"):
        return False
    if n_distinct > len(column) / 2 or _SUBJECT_NAME.fullmatch(name):
        return True
    return _each_has_one_class(column, y)


def _holds_dates(values: pd.Series) -> bool:
    distinct = pd.Series(values.unique()[:200])
    if not is_numerical(values):
        return sum(bool(_DATE.fullmatch(cell)) for cell in distinct) > 0.8 * len(distinct)
    if len(distinct) < 3 or not is_whole(distinct):
        return False
    return all(_DATE_AS_NUMBER.fullmatch(f"{value:.0f}") for value in distinct)


def _filled_for_one_class(column: pd.Series, y: pd.Series) -> str:
    """The sign of what was recorded after the outcome, such as the number of a lifeboat."""
    is_filled = column.notna()
    if not is_numerical(column):
        is_filled &= ~column.isin(written_gaps(column.dropna().unique()))
    if is_filled.all() or is_filled.sum() < 10:
        return ""
    counts = y[is_filled].value_counts()
    label = counts.idxmax()
    in_class = y == label
    is_lopsided = is_filled[in_class].mean() >= 10 * is_filled[~in_class].mean()
    if not is_lopsided or counts.max() < 0.95 * counts.sum():
        return ""
    from scipy.stats import binom  # which loads slowly, and is seldom needed

    if binom.sf(counts.max() - 1, counts.sum(), in_class.mean()) >= _FLUKE:
        return ""
    return (
        f"probably recorded after the outcome, since {counts.max():,} of the {counts.sum():,} "
        f"rows that fill it are of the class {str(label)!r}"
    )


def _text_identifies(column: pd.Series, y: pd.Series) -> bool:
    n_distinct = column.nunique()
    n_filled = column.count()
    if n_distinct > 0.6 * len(column):  # it need not be unique: a family shares one ticket
        return True
    if n_filled >= _FEWEST_ROWS and n_distinct >= 0.9 * n_filled:
        return True
    # Many small sets of rows, each of one class, are several rows about each subject.
    return n_distinct >= max(50, n_filled / 10) and _each_has_one_class(column, y)


def _each_has_one_class(column: pd.Series, y: pd.Series) -> bool:
    """Whether rows that share a value disagree in class under a tenth as often as others do."""
    is_repeat = column.duplicated() & column.notna()
    n_differ = (y != y.groupby(column).transform("first"))[is_repeat].sum()
    by_chance = is_repeat.sum() * (1 - (y.value_counts(normalize=True) ** 2).sum())
    return by_chance >= 10 and n_differ <= by_chance / 10


def _numbers_the_rows(values: pd.Series, y: pd.Series) -> bool:
    """Whether whole numbers were handed out to the rows, and not measured."""
    n_distinct = values.nunique()
    if len(values) < _FEWEST_ROWS or n_distinct < 0.9 * len(values):
        return False
    span = float(values.max()) - float(values.min())
    if span < 1.25 * n_distinct:  # they fill their range once each
        return True
    if not values.is_unique:
        return False
    # Measurements that lay so close together would tie somewhere, as birthdays do.
    if np.exp(-(n_distinct**2) / (2 * span)) < _FLUKE:
        return True
    # If the file is sorted by class, a number that follows its order gives the class away.
    is_sorted_by_class = (y != y.shift()).sum() <= 2 * y.nunique()
    return is_sorted_by_class and (values.is_monotonic_increasing or values.is_monotonic_decreasing)
