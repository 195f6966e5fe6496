"""Turn a user's file into columns and classes, and record what was left out and why."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rse.files import dates, groups, identifiers, screening
from rse.files.messages import Note, naming, some
from rse.files.reading import File, Listed, as_list, find_columns
from rse.files.screening import Reason
from rse.files.target import as_classes, labels_in
from rse.files.values import amount_in, filled, is_number, is_numerical

MAX_MEGABYTES = 50
MAX_CELLS = 5_000_000
_ASKED = Reason("as asked", "sure")
_GROUPS = Reason("names the groups", "sure")
_CONSTANT = Reason("one value", "sure")
_EMPTY = Reason("empty", "sure")


@dataclass(frozen=True)
class Prepared:
    name: str  # of the file
    X: pd.DataFrame
    y: pd.Series
    #: None, or an integer for each row. Rows that share one must stay in one fold.
    groups: np.ndarray | None
    #: For each column of the file: its kind, distinct and missing values, an example and its use.
    columns: pd.DataFrame
    #: The lines that were skipped or left out. Without them, `read_table` gives the rows of X.
    other_lines: list[int]
    #: Those of them that no model could label, such as a row of totals.
    stray_lines: list[int]
    #: The arguments of `read_table` for a file saved in the same way.
    options: dict[str, Any]
    #: What was left out, merged or grouped, with the leaks first.
    notes: list[Note]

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
    group: str = "",
    **options: Any,
) -> Prepared:
    """Read a file with `read_table`'s options. Raise ValueError if it cannot be analysed.

    `keep` names columns to use though they look like identifiers, dates or leaks. Rows that
    share a value of the column `group` are held out together.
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
        grouped = find_columns(group or (), file.text)
        if target in dropped + grouped:
            raise ValueError(f"the target {target!r} cannot also be dropped, or name the groups")
        left_out = dict.fromkeys(dropped, _ASKED)
        left_out |= {name: _GROUPS for name in grouped if name not in kept}
        table = _labelled_rows(file, target, list(left_out), categorical, numerical)
        y = table[target]

        left_out |= _unfit(table.drop(columns=[target, *left_out]), y, kept, file)
        X = table.drop(columns=[target, *left_out])
        row_groups, on_groups = _groups(table, X, y, left_out, grouped)
        # Where most rows have a group already, a subject's other columns would pass for its name.
        is_ungrouped = not grouped and row_groups.max() >= len(y) / 2
        doubted = X.drop(columns=kept, errors="ignore")
        if is_ungrouped and (subject := identifiers.subject_column(doubted, y)):
            left_out[subject] = screening.IDENTIFIER
            X = X.drop(columns=subject)
            row_groups, on_groups = _groups(table, X, y, left_out, grouped)
        _check_features(X)

    notes = _on_columns(left_out) + [note for note in file.notes if note.column not in left_out]
    skipped = [int(line) for line in as_list(skip)]
    other_rows = file.text.drop(index=table.index)
    return Prepared(
        name=path.name,
        X=X.reset_index(drop=True),
        y=y.reset_index(drop=True),
        groups=row_groups if on_groups else None,
        columns=_summary(table, target, left_out),
        other_lines=skipped + other_rows.index.tolist(),
        stray_lines=skipped + _stray_lines(other_rows, X),
        options=file.options,
        notes=notes + on_groups,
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
    table = table.dropna(subset=target).copy()  # -999.0 is missing too, if -999 is in na_values
    table[target] = as_classes(table[target], labels[table.index])
    return table


def _unfit(X: pd.DataFrame, y: pd.Series, kept: list[str], file: File) -> dict[str, Reason]:
    """The columns that cannot help with new rows, and why."""
    # Copies would hide that an identifier's values all differ.
    copy_of = groups.copies(X, y)
    if copy_of is not None:
        is_first = ~pd.Series(copy_of, X.index).duplicated()
        X, y = X[is_first], y[is_first]
    first = file.text.columns[0]
    has_header = "n_columns" not in file.options
    reasons: dict[str, Reason | None] = {}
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
    table: pd.DataFrame,
    X: pd.DataFrame,
    y: pd.Series,
    left_out: dict[str, Reason],
    grouped: list[str],
) -> tuple[np.ndarray, list[Note]]:
    """Each row's group, and a note on why rows share one, if any do."""
    row_groups = np.arange(len(y))
    causes = []
    if grouped:
        row_groups = groups.as_asked(table[grouped[0]])
        causes.append(f"share a value of {grouped[0]!r}")
    for cause, link in _links(table, X, y, left_out):
        wider = groups.joined(row_groups, link)
        if wider.max() < row_groups.max():
            row_groups = wider
            causes.append(cause)
    if not causes:
        return row_groups, []
    text = (
        f"Rows that {' or '.join(causes)} are held out together, so that no tree is tested on "
        f"what it has seen: the {len(y):,} rows make {row_groups.max() + 1:,} groups."
    )
    return row_groups, [Note(text)]


def _links(
    table: pd.DataFrame, X: pd.DataFrame, y: pd.Series, left_out: dict[str, Reason]
) -> Iterator[tuple[str, pd.Series]]:
    """What rows may have in common, in words and as a value for each row. The surest is first."""
    for name, reason in left_out.items():
        is_named = reason == _ASKED and identifiers.name_and_values_agree(table[name], y)
        if (reason == screening.IDENTIFIER or is_named) and not table[name].dropna().is_unique:
            yield f"share a value of {name!r}", table[name]
    if (copy_of := groups.copies(X, y)) is not None:
        yield "repeat each other", pd.Series(copy_of)
    for name, reason in left_out.items():
        if reason in (screening.DATES, _ASKED):
            stretch = dates.stretches(table[name], y)
            if stretch is not None:
                yield f"lie in one stretch of time, by {name!r},", stretch
                return


def _on_columns(left_out: dict[str, Reason]) -> list[Note]:
    """A note on each column that we judged, leaks first. The rest share one for each reason."""
    notes = []
    for name, reason in left_out.items():
        if reason.kind != "sure":
            text = f"Column left out: {name!r} ({reason.text})."
            kind = "leak" if reason.kind == "leak" else "note"
            notes.append(Note(text, name, "To use it anyway, list it in keep.", kind))
    notes.sort(key=lambda note: note.kind != "leak")
    for reason in (_ASKED, _CONSTANT, _EMPTY):
        if names := [name for name in left_out if left_out[name] == reason]:
            notes.append(Note(f"Columns left out: {some(names)} ({reason.text})."))
    return notes


def _summary(table: pd.DataFrame, target: str, left_out: dict[str, Reason]) -> pd.DataFrame:
    rows = {}
    for name, column in table.items():
        row = {
            "kind": "numerical" if is_numerical(column) else "categorical",
            "distinct": column.nunique(),
            "missing": int(column.isna().sum()),
            "example": _example(column),
            "use": "used",
        }
        if name == target:
            row |= {"kind": "classes", "use": "target"}
        if name in left_out:  # its example may be a person's name
            row |= {"example": "", "use": f"left out: {left_out[name].text}"}
        if left_out.get(name) in (_ASKED, _GROUPS):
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
