"""Read a column of cells as classes."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from rse.files import levels
from rse.files.messages import Note, located, some
from rse.files.values import (
    DASHES,
    MISSING_IN_NUMBERS,
    filled,
    is_blank,
    is_number,
    is_numerical,
    is_whole,
    value_of,
)

MIN_ROWS = 20
MAX_CLASSES = 100
_MOST_CODES = 20  # more whole numbers than this are a quantity, unless the user says otherwise
_PLAIN = r"-?(0|[1-9]\d*)([.,]\d*)?([eE][+-]?\d+)?"


def labels_in(
    cells: pd.Series, marks: Collection[str], as_written: bool, notes: list[Note]
) -> pd.Series:
    """The cells of the rows that can be learnt from and tested. `marks` are na_values."""
    is_missing = cells.isin([*marks, *filter(is_blank, cells.unique())])
    guessed = [] if as_written else _missing_among(cells[~is_missing])
    is_missing |= cells.isin(guessed)
    if is_missing.any():
        used = cells[is_missing].unique()
        spellings = " or ".join(repr(mark) if mark else "empty" for mark in used)
        note = f"Rows left out because their class is {spellings}: {is_missing.sum():,}."
        advice = "If that is a class, list the target in categorical." if guessed else ""
        notes.append(Note(note, advice=advice))
    labels = cells[~is_missing] if as_written else levels.merged(cells[~is_missing], notes)

    # A row of totals, or of types under the header, is such a class too.
    classes = labels if as_written else _with_numbers(labels)
    is_alone = ~classes.duplicated(keep=False)
    if is_alone.sum() > 4:  # this is no stray row, and the target may not be classes at all
        check_classes(classes.infer_objects())
    if is_alone.any():
        note = (
            f"Rows left out as the only one of their class, which can be neither learnt nor "
            f"tested: {located(labels.index[is_alone])}, of {some(labels[is_alone])}."
        )
        notes.append(Note(note))
    return labels[~is_alone]


def _missing_among(cells: pd.Series) -> list[str]:
    """The cells that mark a missing value, as the other classes show."""
    counts = cells.value_counts()
    others = filled(counts.index[counts > 1])
    if len(others) < 2 and len(filled(counts.index)) < 2:  # there is no second class without them
        return []
    if all(map(is_number, others)):
        return [cell for cell in counts.index if cell.lower() in MISSING_IN_NUMBERS]
    marks = levels.missing_marks(counts.index)
    is_codes = all(re.fullmatch("(?!YES|TRUE|FALSE|POS|NEG)[A-Z]{2,5}", cell) for cell in others)
    if "NA" in marks and is_codes:
        raise ValueError(
            f"in the target {cells.name!r}, beside {some(others)}, 'NA' could be a class or a "
            "missing value; list the target in categorical if it is a class, or NA in na_values"
        )
    if all(len(cell) > 1 and cell[0].isalnum() for cell in others):  # not beside "+"
        marks += [cell for cell in counts.index if cell in DASHES]
    return marks


def _with_numbers(labels: pd.Series) -> pd.Series:
    """Numbers in place of the cells that hold one, so that 1.0 is the class 1."""
    values = {}
    for cell in labels.unique():
        either = np.fmin(value_of(cell, "."), value_of(cell, ","))
        values[cell] = cell if np.isnan(either) else either
    return labels.map(values)


def as_classes(column: pd.Series, cells: pd.Series) -> pd.Series:
    """The classes of a target that has been read from these cells."""
    # 01, +1 and 100% must not come back as 1, though +1 beside 1 is still one class.
    are_codes = column.nunique() <= _MOST_CODES or cells.str.isdecimal().all()
    if is_numerical(column) and are_codes and not cells.str.fullmatch(_PLAIN).all():
        column = cells.map(str).groupby(column).transform("first")
    check_classes(column)
    return column.astype(np.int64) if is_numerical(column) else column


def check_classes(y: pd.Series) -> None:
    target = f"the target {y.name!r}"
    n_classes = y.nunique()
    if n_classes < 2:
        held = f"only the class {y.tolist()[0]!r}" if n_classes else "no values"
        raise ValueError(f"{target} has {held}; a classifier needs two, of two rows or more each")
    if is_numerical(y) and not (is_whole(y) and n_classes <= _MOST_CODES):
        raise ValueError(
            f"{target} looks continuous, with {n_classes} different numbers; group them into "
            "classes, or list it in categorical if they are codes"
        )
    if len(y) < MIN_ROWS:
        raise ValueError(f"only {len(y)} rows have a class; a comparison needs {MIN_ROWS}")
    if n_classes > min(MAX_CLASSES, len(y) / 5):
        raise ValueError(
            f"{target} has {n_classes} classes in {len(y)} rows; the limit is {MAX_CLASSES} "
            "classes, with five rows each on average"
        )
