"""Turn a user's file into columns and classes, and record what was left out and why."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rse.files.reading import Listed, Reading, as_list, find_columns

MAX_MEGABYTES, MAX_CELLS, MIN_ROWS, MAX_CLASSES = 50, 5_000_000, 20, 100
_MOST_CODES = 20  # more whole numbers than this are a quantity, unless the user says otherwise
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid)$|^(?i:id)[\W_]|[a-z]I[dD]$|^index$")
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.1|level_0")  # after pandas or R read it back
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"(?i)(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}"
    rf"|(\d\d?[ -]{_MONTH}|{_MONTH} \d\d?,?)[ -](\d\d){{1,2}})([ T]\d\d?:.*)?"
    r"|(-?\d+ days?, )?\d+:\d\d(:[\d.]+)?( ?[ap]m)?|-?PT\d+H.*"
)
_PLAIN = r"-?(0|[1-9]\d*)([.,]\d*)?([eE][+-]?\d+)?"


@dataclass(frozen=True)
class Prepared:
    X: pd.DataFrame
    y: pd.Series
    #: For each column of the file: its kind, distinct values, gaps, an example and its use.
    columns: pd.DataFrame
    #: The rows that were left out for want of a class, numbered as with `read_table(like=...)`.
    unlabelled: list[int]
    #: The arguments of `read_table` for a file saved in the same way.
    options: dict[str, Any]
    #: What was left out of the file, or had to be decided, in sentences.
    notes: list[str] = field(default_factory=list)


def prepare(
    path: str | Path,
    target: str,
    drop: Listed = (),
    categorical: Listed = (),
    keep: Listed = (),
    numerical: Listed = (),
    skip: Listed = (),
    **options: Any,
) -> Prepared:
    """Read a file with `read_table`'s options. Raise ValueError if it cannot be analysed.

    `keep` names columns to use though they look like identifiers or dates.
    """
    if (size := Path(path).stat().st_size / 1e6) > MAX_MEGABYTES:
        raise ValueError(
            f"{Path(path).name} has {size:.1f} MB, over the limit of {MAX_MEGABYTES} MB; "
            "analyse a sample of its rows"
        )
    try:
        # Read as text, a column that is dropped cannot be refused for what it holds.
        as_text = as_list(categorical) + as_list(drop)
        read = Reading.of(Path(path), options, skip, as_text, numerical, None, [target], MAX_CELLS)
    except ValueError as error:
        raise ValueError(re.sub("in categorical$", r"\g<0> or in drop", str(error))) from error
    table, notes = read.table, read.notes
    (target,) = find_columns(target, table)
    drop, categorical, keep = (find_columns(names, table) for names in (drop, categorical, keep))
    if target in drop:
        raise ValueError(f"the target {target!r} cannot also be dropped")
    spelt, labelled = read.text[target].loc[table.index], table[target].notna()
    if marks := [repr(mark) if mark else "empty" for mark in spelt[~labelled].unique()]:
        which = " or ".join(marks)
        notes.append(f"Rows left out because their class is {which}: {sum(~labelled):,}.")
        if _is_numerical(table[target]) and set(marks) - {"empty", "'?'"}:
            notes[-1] += " If that is a class, list the target in categorical."
    # 01, +1 and 100% must not come back as 1, though +1 beside 1 is still one class.
    codes = table[target].nunique() <= _MOST_CODES or spelt[labelled].str.isdecimal().all()
    if codes and _is_numerical(table[target]) and not spelt[labelled].str.fullmatch(_PLAIN).all():
        table[target] = spelt.map(str).groupby(table[target]).transform("first")
    rows = table[labelled].reset_index(drop=True)
    y = _classes(rows[target])
    # Some programs write each column's type or role in a row or two below its name.
    if alone := int((y.map(y.value_counts()) == 1).cummin().sum()):
        lines = " ".join(map(str, table.index[labelled][:alone]))
        notes.append(f"Classes of one row stand at the top. If not data, set skip to {lines}.")

    first = table.columns[0]
    unnamed = "n_columns" not in read.options and re.fullmatch(r"column_\d", first)
    reasons = {
        name: _unfit(column, name in keep, bool(unnamed and name == first))
        for name, column in rows.items()
    }
    reasons |= dict.fromkeys(drop, "as asked")
    uses = {name: f"left out: {why}" if why else "used" for name, why in reasons.items()}
    uses[target] = "target"
    X = rows[[name for name, use in uses.items() if use == "used"]]
    _check_features(X)
    columns = pd.DataFrame(
        [(*_describe(column), uses[name]) for name, column in table.items()],
        index=pd.Index(table.columns, name="column"),
        columns=["kind", "distinct", "gaps", "example", "use"],
    )
    columns.loc[drop, "kind"] = ""
    columns.loc[target, "kind"] = "classes"
    unlabelled = np.flatnonzero(~labelled.reindex(read.text.index, fill_value=False)).tolist()
    return Prepared(X, y, columns, unlabelled, read.options, notes)


def _is_numerical(column: pd.Series) -> bool:
    return column.dtype.kind in "if"


def _is_whole(column: pd.Series) -> bool:
    return _is_numerical(column) and bool(((column % 1 == 0) & (column.abs() < 2**63)).all())


def _describe(column: pd.Series) -> tuple[str, int, int, str]:
    example = next((f"{v:.12g}" if isinstance(v, float) else str(v) for v in column.dropna()), "")
    kind = "numerical" if _is_numerical(column) else "categorical"
    short = example if len(example) <= 30 else f"{example[:29]}…"
    return kind, column.nunique(), int(column.isna().sum()), short


def _classes(y: pd.Series) -> pd.Series:
    target, n = f"the target {y.name!r}", y.nunique()
    if n < 2:
        held = f"only the class {y.tolist()[0]!r}" if n else "no values"
        raise ValueError(f"{target} has {held}; a classifier needs at least two classes")
    if _is_numerical(y) and not (_is_whole(y) and n <= _MOST_CODES):
        raise ValueError(
            f"{target} looks continuous, with {n} different numbers; group them into classes, "
            "or list it in categorical if they are codes"
        )
    if len(y) < MIN_ROWS:
        raise ValueError(f"only {len(y)} rows have a class; a comparison needs {MIN_ROWS}")
    if n > min(MAX_CLASSES, len(y) / 5):
        raise ValueError(
            f"{target} has {n} classes in {len(y)} rows; the limit is {MAX_CLASSES} classes, "
            "with five rows each on average"
        )
    return y.astype(np.int64) if _is_numerical(y) else y


def _unfit(column: pd.Series, kept: bool, unnamed: bool) -> str:
    """Why a column cannot help with new rows, or "" if it may."""
    values = column.dropna()
    distinct = values.unique()
    if column.nunique(dropna=False) == 1:
        return "one value" if len(values) else "empty"
    if kept or not len(values):
        return ""
    if not _is_numerical(column):
        if np.mean([bool(_DATE.fullmatch(cell)) for cell in distinct[:200]]) > 0.8:
            return "dates or times"
    elif not _is_whole(values):
        return ""
    if len(distinct) > _MOST_CODES / 2 and (unnamed or _SAVED_INDEX.fullmatch(str(column.name))):
        return "row names"
    # Text need not be unique to identify: a family shares one ticket.
    if not _is_numerical(column) and len(distinct) > 0.6 * len(column):
        return "an identifier"
    if len(distinct) > len(column) / 2 and _ID_NAME.search(str(column.name)):
        return "an identifier"
    if len(values) < MIN_ROWS or len(distinct) < 0.9 * len(values):
        return ""
    if not _is_numerical(column):
        return "an identifier"
    # Whole numbers that fill their range once each number the rows. Prices are sparser.
    return "an identifier" if np.ptp(distinct) < 1.25 * len(distinct) else ""


def _check_features(X: pd.DataFrame) -> None:
    if X.columns.empty:
        raise ValueError(
            "no column is left to predict from, without those that are dropped, constant, "
            "dates or identifiers; list any of the last two in keep"
        )
    for name, column in X.select_dtypes(float).items():
        if np.isinf(column).any():
            raise ValueError(
                f"column {name!r} holds infinity; list it in drop, or inf in na_values"
            )
