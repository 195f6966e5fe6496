"""Recognise a column that says which row, or whose row, this is. A name is only ever support."""

import re

import numpy as np
import pandas as pd

from rse.files.values import is_numerical, is_whole

#: With fewer different values than this, a column is no identifier, whatever its name.
FEWEST_VALUES = 10
#: With fewer rows than this, values can all differ by chance.
_FEWEST_ROWS = 20
#: Fewer values than this may be levels that come round again, such as months or hours.
_MANY_VALUES = 25
#: A value with this many rows could be a level, such as a shop, that new rows will have too.
_MANY_ROWS = 10
#: A pattern that luck would give less often than this is taken for real.
ALPHA = 1e-4

#: These match a name in lower case, with one space between its words.
_ID_NAME = re.compile(r"(.* )?(id|uu?id|name)|id .*|.* (no|nr)|index")
_SUBJECT_NAME = re.compile(
    r"(patient|subj(ect)?|participant|person|student|customer|user) ?(id|no|nr|number|name)?"
    r"|(pat ?)?id|mrn"
)
_CODE = r".*\d.*|..?"  # such as 7, S07 and B


def identifies(column: pd.Series, y: pd.Series) -> bool:
    """Whether text or whole numbers surely identify the rows, or their subjects."""
    n_values = column.nunique()
    n_filled = column.count()
    if not is_numerical(column):
        if n_values > 0.6 * len(column):  # it need not be unique: a family shares one ticket
            return True
        if n_filled >= _FEWEST_ROWS and n_values >= 0.9 * n_filled:
            return True
        if n_values >= max(50, n_filled / _MANY_ROWS) and _each_has_one_class(column, y):
            return True
    return name_and_values_agree(column, y)


def name_and_values_agree(column: pd.Series, y: pd.Series) -> bool:
    """Whether a column is named like an identifier, and its values were handed out like one."""
    name = re.sub(r"(?<=[a-z])(?=ID|[A-Z][a-z])", " ", str(column.name)).replace("#", " no")
    name = " ".join(re.findall(r"[^\W_]+", name.lower()))
    is_subject = bool(_SUBJECT_NAME.fullmatch(name))
    n_values = column.nunique()
    if n_values < FEWEST_VALUES or not (is_subject or _ID_NAME.fullmatch(name)):
        return False
    if n_values >= 0.9 * column.count() or _each_has_one_class(column, y):
        return True
    if is_subject:  # but a dozen words, such as a school's subjects, are levels
        return n_values >= _MANY_VALUES or column.dropna().map(str).str.fullmatch(_CODE).all()
    if name.endswith("id"):
        return column.count() < _MANY_ROWS * n_values
    return not is_numerical(column) and n_values > len(column) / 2


def subject_column(X: pd.DataFrame, y: pd.Series) -> str | None:
    """A column whose values alone show that it names subjects, each with rows of one class.

    Raises ValueError if they could as well be levels or measurements that predict the class.
    """
    n_values = X.nunique().sort_values(ascending=False, kind="stable")
    for name in n_values.index[n_values >= FEWEST_VALUES]:
        if not _may_name_subjects(X[name], y):
            continue
        values = X[name].dropna()
        if _is_quantity(values, y):
            is_sure = _has_equal_shares(values) and _is_in_blocks(values) and values.min() == 1
        else:
            is_sure = _has_equal_shares(values) or n_values[name] >= 2 * _MANY_VALUES
        if is_sure:
            return name
        raise ValueError(
            f"each of the {n_values[name]:,} values of {name!r} has rows of one class, so a tree "
            "could learn them by heart; if they name subjects, such as people or animals, set "
            "group to that column, or end its name with _id; if new rows will have these same "
            "values, or they are measurements, list it in keep"
        )
    return None


def _may_name_subjects(column: pd.Series, y: pd.Series) -> bool:
    values = column.dropna()
    if is_numerical(values) and not (is_whole(values) and _is_a_numbering(values)):
        return False
    if not _each_has_one_class(column, y):
        return False
    if _is_in_blocks(values):
        return True
    if values.nunique() < _MANY_VALUES:
        return False
    has_few_rows = 2 <= len(values) / values.nunique() < _MANY_ROWS
    return _has_equal_shares(values) or (has_few_rows and not _is_quantity(values, y))


def _has_equal_shares(values: pd.Series) -> bool:
    """Whether most values have one number of rows, as the subjects of a study do."""
    sizes = values.value_counts()
    return sizes.median() > 1 and (sizes == sizes.median()).mean() >= 0.75


def _is_quantity(values: pd.Series, y: pd.Series) -> bool:
    """Whether a few thresholds on numbers give the class, as they may on a real measurement."""
    return is_numerical(values) and _is_sorted_by_class(y.groupby(values).first())


def _is_in_blocks(values: pd.Series) -> bool:
    """Whether the values have two rows or more on average, which follow one another."""
    n_blocks = (values != values.shift()).sum()
    return n_blocks <= min(1.1 * values.nunique(), len(values) / 2)


def _is_sorted_by_class(y: pd.Series) -> bool:
    return (y != y.shift()).sum() <= 2 * y.nunique()


def _is_a_numbering(values: pd.Series) -> bool:
    """Whether whole numbers that are not years mostly count up in ones."""
    steps = np.diff(np.unique(values))
    return (steps == 1).mean() > 0.75 and not are_years(values)


def are_years(values: pd.Series) -> bool:
    return bool(values.between(1500, 2100).all())


def _each_has_one_class(column: pd.Series, y: pd.Series) -> bool:
    """Whether rows that share a value disagree in class under a tenth as often as others do."""
    is_repeat = column.duplicated() & column.notna()
    n_differ = (y != y.groupby(column).transform("first"))[is_repeat].sum()
    by_chance = is_repeat.sum() * (1 - (y[column.notna()].value_counts(normalize=True) ** 2).sum())
    return by_chance >= 10 and n_differ <= by_chance / 10


def numbers_the_rows(values: pd.Series, y: pd.Series) -> bool:
    """Whether whole numbers were handed out to the rows, and not measured."""
    n_values = values.nunique()
    if len(values) < _FEWEST_ROWS or n_values < 0.9 * len(values):
        return False
    span = float(values.max()) - float(values.min())
    if span < 1.25 * n_values:  # they fill their range once each
        return True
    if not values.is_unique:
        return False
    # Measurements that lay so close together would tie somewhere, as birthdays do.
    if np.exp(-(n_values**2) / (2 * span)) < ALPHA:
        return True
    # If the file is sorted by class, a number that follows its order gives the class away.
    is_in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return is_in_order and _is_sorted_by_class(y[values.index])
