"""Recognise dates and times, and cut a series in time into stretches."""

import re
import warnings

import pandas as pd

from rse.files.values import is_numerical, is_whole

#: Longer stretches test more honestly, but fewer could never show that a tree beats guessing.
_N_STRETCHES = 10

_YEAR = r"(19|20)\d\d"
_MONTH = r"(0[1-9]|1[0-2])"
_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}"
    rf"|(\d\d?[ -]?{_MONTH_NAME}|{_MONTH_NAME}( \d\d?,?)?)[ -]?(\d\d){{1,2}})([ T]\d\d?:.*)?"
    rf"|{_YEAR}([-/M]{_MONTH}|[- ]?(Q[1-4]|W\d\d|{_MONTH_NAME}))"
    rf"|({_MONTH}|[1-9]|Q[1-4])[-/ ]{_YEAR}"
)
_TIME = re.compile(r"(?i)(-?\d+ days?,? |-)?\d+:\d\d(:[\d.]+)?( ?[ap]m)?|-?PT\d+H.*")
#: Such as 60:40. Among times, some have a leading zero, as 9:05 and 10:00 do.
_RATIO = re.compile(r"(0|[1-9]\d*):(0|[1-9]\d*)")
#: Such as 201503, 20150317 and 20150317093000.
_DATE_AS_NUMBER = re.compile(rf"{_YEAR}{_MONTH}((0[1-9]|[12]\d|3[01])(\d{{4}}|\d{{6}})?)?")


def holds_dates_or_times(values: pd.Series) -> bool:
    distinct = pd.Series(values.unique()[:200])
    if is_numerical(values):
        if len(distinct) < 3 or not is_whole(distinct):
            return False
        return all(_DATE_AS_NUMBER.fullmatch(f"{value:.0f}") for value in distinct)
    if all(map(_RATIO.fullmatch, distinct)):
        return False
    n_matches = sum(bool(_DATE.fullmatch(cell) or _TIME.fullmatch(cell)) for cell in distinct)
    return n_matches > 0.8 * len(distinct)


def stretches(dates: pd.Series, y: pd.Series) -> pd.Series | None:
    """Each row's stretch of time, if neighbours in time differ in class half as often as others."""
    # The rows of one day are shuffled, since the file may have them sorted by class.
    times = _sortable(dates.dropna()).dropna().sample(frac=1, random_state=0)
    if times.nunique() < _N_STRETCHES:
        return None
    classes = y[times.sort_values(kind="stable").index]
    n_changes = (classes != classes.shift()).sum() - 1
    by_chance = len(classes) * (1 - (classes.value_counts(normalize=True) ** 2).sum())
    # The second bound is four standard errors, which matters in a small table.
    if n_changes > min(by_chance / 2, by_chance - 4 * (by_chance / 2) ** 0.5):
        return None
    n_earlier = times.rank(method="min") - 1
    return (n_earlier * _N_STRETCHES // len(times)).reindex(dates.index)


def _sortable(dates: pd.Series) -> pd.Series:
    """Values in the order of time. Durations, and times with no date, are missing."""
    if is_numerical(dates) or all(map(_DATE_AS_NUMBER.fullmatch, dates)):
        return dates.astype(float)
    cells = pd.Series([cell for cell in dates.unique() if _DATE.fullmatch(cell)], dtype=object)
    if cells.str.match(r"\d{4}(-\d\d|[- ]?[MQW])").all():  # these sort as they are spelt
        return dates.map(pd.Series(cells.rank().to_numpy(), cells))
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it must guess the format
        month_first = pd.to_datetime(cells, errors="coerce", utc=True)
        day_first = pd.to_datetime(cells, errors="coerce", utc=True, dayfirst=True)
    parsed = max(month_first, day_first, key=pd.Series.count)
    return dates.map(parsed.rank().set_axis(cells))
