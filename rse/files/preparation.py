"""Turn a user's file into columns and classes, and record what was left out and why."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rse.files import screening
from rse.files.groups import copies, joined
from rse.files.messages import naming, some
from rse.files.reading import File, Listed, as_list, find_columns
from rse.files.target import as_classes, labels_in
from rse.files.values import amount_in, filled, is_number

MAX_MEGABYTES = 50
MAX_CELLS = 5_000_000
_ASKED = "as asked"
_CONSTANT = "one value"
_EMPTY = "empty"


@dataclass(frozen=True)
class Prepared:
    name: str  # of the file
    X: pd.DataFrame
    y: pd.Series
    #: None, or an integer for each row. Rows that share one must stay in one fold.
    groups: np.ndarray | None
    #: For each column of the file: its kind, distinct values, gaps, an example and its use.
    columns: pd.DataFrame
    #: The lines that were skipped or left out. Without them, `read_table` gives the rows of X.
    other_lines: list[int]
    #: Those of them that no model could label, such as a row of totals.
    stray_lines: list[int]
    #: The arguments of `read_table` for a file saved in the same way.
    options: dict[str, Any]
    #: What was left out, merged or grouped, and how to undo it, in sentences.
    notes: list[str]

    def __str__(self) -> str:
        n_numerical = self.X.select_dtypes("number").shape[1]
        n_categorical = self.X.shape[1] - n_numerical
        return (
            f"The target {self.y.name!r} has {self.y.nunique()} classes in {len(self.y):,} rows. "
            f"Columns used: {n_numerical} numerical and {n_categorical} categorical."
        )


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

    `keep` names columns to use though they look like identifiers, dates or leaks.
    """
    path = Path(path)
    megabytes = path.stat().st_size / 1e6
    if megabytes > MAX_MEGABYTES:
        raise ValueError(
            f"{path.name} has {megabytes:.1f} MB, over the limit of {MAX_MEGABYTES} MB; "
            "analyse a sample of its rows"
        )
    with naming(path):
        file = File.read(path, options, skip, limit=MAX_CELLS)
        (target,) = find_columns(target, file.text)
        dropped = find_columns(drop, file.text)
        kept = find_columns(keep, file.text)
        if target in dropped:
            raise ValueError(f"the target {target!r} cannot also be dropped")
        table = _labelled_rows(file, target, dropped, categorical, numerical)
        y = table[target]

        left_out = dict.fromkeys(dropped, _ASKED)
        left_out |= _unfit(table.drop(columns=[target, *dropped]), y, kept, file)
        X = table.drop(columns=[target, *left_out])
        _check_features(X)

    notes = _on_columns(left_out) + [n.text for n in file.notes if n.column not in left_out]
    groups = _groups(table, X, y, left_out, notes)
    skipped = [int(line) for line in as_list(skip)]
    other_rows = file.text.drop(index=table.index)
    return Prepared(
        name=path.name,
        X=X.reset_index(drop=True),
        y=y.reset_index(drop=True),
        groups=groups,
        columns=_summary(table, target, left_out),
        other_lines=skipped + other_rows.index.tolist(),
        stray_lines=skipped + _stray_lines(other_rows, X),
        options=file.options,
        notes=notes,
    )


def _labelled_rows(
    file: File, target: str, dropped: list[str], categorical: Listed, numerical: Listed
) -> pd.DataFrame:
    """The rows that have a class. They alone decide the kinds of the columns."""
    text = file.without_empty_rows()
    if list(text).count(target) > 1:
        raise ValueError(f"two columns are named {target!r}; rename one")
    text = text.loc[:, ~(text.columns.duplicated() & text.columns.isin(dropped))]
    kinds = file.kinds(categorical, numerical)
    kinds.can_drop = True
    marks = file.options.get("na_values", [])
    labels = labels_in(text[target], marks, target in kinds.levels, file.notes)
    text = text.loc[labels.index]
    text[target] = labels
    # Read as text, a column that is dropped cannot be refused for what it holds.
    kinds.levels |= {name: [] for name in dropped}
    if not all(map(is_number, labels.unique())):
        kinds.levels[target] = []
    table = file.table(text, kinds)
    table = table[table[target].notna()]  # -999.0 is a gap too, if -999 is in na_values
    return table.assign(**{target: as_classes(table[target], labels[table.index])})


def _unfit(X: pd.DataFrame, y: pd.Series, kept: list[str], file: File) -> dict[str, str]:
    """The columns that cannot help with new rows, and why."""
    # Copies would hide that an identifier's values all differ.
    copy_of = copies(X, y)
    if copy_of is not None:
        is_first = ~pd.Series(copy_of, X.index).duplicated()
        X, y = X[is_first], y[is_first]
    first = file.text.columns[0]
    has_header = "n_columns" not in file.options
    reasons = {}
    for name, column in X.items():
        if column.nunique(dropna=False) == 1:
            reasons[name] = _CONSTANT if column.count() else _EMPTY
        elif name not in kept:
            is_unnamed = has_header and name == first and bool(re.fullmatch(r"column_\d", name))
            reasons[name] = screening.why_unfit(column, y, is_unnamed)
    return {name: reason for name, reason in reasons.items() if reason}


def _check_features(X: pd.DataFrame) -> None:
    if X.columns.empty:
        raise ValueError(
            "no column is left to predict from, without those that are dropped or constant, or "
            "look like identifiers, dates or leaks; to use one of those, list it in keep"
        )
    for name, column in X.select_dtypes(float).items():
        if np.isinf(column).any():
            raise ValueError(
                f"column {name!r} holds infinity; list it in drop, or inf in na_values"
            )


def _groups(
    table: pd.DataFrame, X: pd.DataFrame, y: pd.Series, left_out: dict[str, str], notes: list[str]
) -> np.ndarray | None:
    """Join the rows that share an identifier, or are copies."""
    identifiers = [
        name
        for name, reason in left_out.items()
        if reason == screening.IDENTIFIER
        or (reason == _ASKED and screening.is_named_identifier(table[name], y))
    ]
    links = [table[name] for name in identifiers if not table[name].dropna().is_unique]
    causes = [f"share a value of {' or '.join(repr(link.name) for link in links)}"] if links else []
    copy_of = copies(X, y)
    if copy_of is not None:
        links.append(pd.Series(copy_of))
        causes.append("repeat each other")
    groups = joined(links, len(y)) if links else None
    if groups is not None:
        notes.append(
            f"Rows that {' or '.join(causes)} are held out together, so that no tree is tested "
            f"on what it has seen: the {len(y):,} rows make {groups.max() + 1:,} groups."
        )
    return groups


def _on_columns(left_out: dict[str, str]) -> list[str]:
    """A sentence on the columns that are left out, if there are any."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    if not by_reason:
        return []
    listed = "; ".join(f"{some(names)} ({reason})" for reason, names in by_reason.items())
    note = f"Columns left out: {listed}."
    if by_reason.keys() - {_ASKED, _CONSTANT, _EMPTY}:
        note += " To use one anyway, list it in keep."
    return [note]


def _summary(table: pd.DataFrame, target: str, left_out: dict[str, str]) -> pd.DataFrame:
    rows = {}
    for name, column in table.items():
        row = {
            "kind": "numerical" if screening.is_numerical(column) else "categorical",
            "distinct": column.nunique(),
            "gaps": int(column.isna().sum()),
            "example": _example(column),
            "use": "used",
        }
        if name == target:
            row |= {"kind": "classes", "use": "target"}
        if name in left_out:  # its example may be a person's name
            row |= {"example": "", "use": f"left out: {left_out[name]}"}
        if left_out.get(name) == _ASKED:
            row["kind"] = ""
        rows[name] = row
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("column")


def _example(column: pd.Series) -> str:
    first = next(iter(column.dropna()), "")
    text = f"{first:.12g}" if isinstance(first, float) else str(first)
    return text if len(text) <= 30 else f"{text[:29]}…"


def _stray_lines(rows: pd.DataFrame, X: pd.DataFrame) -> list[int]:
    """Which of the rows that were left out have words in a numerical column."""
    cells = rows[X.select_dtypes("number").columns]
    words = [cell for cell in filled(cells.to_numpy().ravel()) if not amount_in(cell)]
    return cells.index[cells.isin(words).any(axis=1)].tolist()
