"""Read a table as people save it. What is ambiguous is refused, with the option that settles it."""

from __future__ import annotations

import difflib
import math
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rse.files import delimited, layout, workbooks
from rse.files.columns import Kinds, typed
from rse.files.messages import Note, located, naming, some
from rse.spelling import only_ones, spelling_key

if TYPE_CHECKING:  # reading a file should not wait for scikit-learn and numba to load
    from rse.base import TableClassifier

#: Names, marks or line numbers: one, several or none.
Listed = str | int | Iterable[str | int] | None


def read_table(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | str | None = "auto",
    encoding: str | None = None,
    na_values: Listed = (),
    sheet: str | None = None,
    skip: Listed = (),
    categorical: Listed = (),
    numerical: Listed = (),
    like: TableClassifier | None = None,
    n_columns: int | None = None,
    units: dict[str, str] | None = None,
) -> pd.DataFrame:
    """Read a CSV or TSV file, or a workbook. Each column comes back as numbers or as text.

    Parameters
    ----------
    path : str or Path
    sep : a character, "tab" or "space"
        By default, whichever of tab, semicolon, bar and comma gives rows of one width.
    decimal : "." or ","
        By default, the one that the file's numbers show. The other groups thousands.
    header : "auto", int or None
        How many rows lie above the header, not counting blank ones; "auto" skips titles.
        With None or "none" there is no header, and the names are column_1, column_2, ...
    encoding : str
        UTF-8 by default.
    na_values : list
        What marks a missing value in any column, besides an empty cell, "?" and a spreadsheet's
        errors. Among numbers, so do "NA", "None", "-" and the like. Marks like "NA" do among text
        too, if a numerical column has them.
    sheet : str
        The worksheet's name, where several visible ones hold cells.
    skip : list of int
        Lines to leave out, such as units or a footnote. The file's first line is 1.
    categorical, numerical : list of names
        Columns to keep as text, exactly as they are written, and to read as numbers though
        they could be codes. In other text, spellings such as "Yes" and "yes" are merged.
    like : a fitted model
        Return its columns alone, in its order, each of the kind that it had in training. Rows of
        empty cells are kept. The model's `read_options_`, if it has any, are the defaults.
    n_columns : int
        Refuse any other width. Without a header, a column left out would rename the rest.
    units : dict
        With `like`, each numerical column's unit in training, such as "%". Another is refused.

    Returns
    -------
    A DataFrame. Its `attrs["options"]` reads another file that was saved in the same way.
    `attrs["notes"]` says what was left out or merged, and so does one warning.

    Examples
    --------
    >>> import rse
    >>> with open("clinic.csv", "w") as file:
    ...     print("dose;outcome", "1,5;well", "2,25;sick", sep="\\n", file=file)
    >>> rse.read_table("clinic.csv").dose.tolist()
    [1.5, 2.25]
    """
    options = {
        "sep": sep,
        "decimal": decimal,
        "header": header,
        "encoding": encoding,
        "na_values": na_values,
        "sheet": sheet,
        "n_columns": n_columns,
        "units": units,
    }
    path = Path(path)
    with naming(path):
        file = File.read(path, options, skip, like)
        if like is None:
            table = file.table(file.without_empty_rows(), file.kinds(categorical, numerical))
        else:
            table = file.table_like(like, like.columns_.names, categorical, numerical)
    notes = [str(note) for note in file.notes]
    if notes:
        warnings.warn(f"{path.name}: {' '.join(notes)}", stacklevel=2)
    table.attrs = {"options": file.options, "notes": notes}
    return table.reset_index(drop=True)


@dataclass
class File:
    """A file's cells, and what has been found out about it so far."""

    #: Every cell below the header, as it is spelt, indexed by line.
    text: pd.DataFrame
    #: The arguments of `read_table` for a file that was saved in the same way.
    options: dict[str, Any]
    notes: list[Note]

    @classmethod
    def read(
        cls,
        path: Path,
        options: dict[str, Any],
        skip: Listed = (),
        like: TableClassifier | None = None,
        limit: float = math.inf,
    ) -> File:
        """Read up to `limit` cells. The other arguments are those of `read_table`."""
        if like is not None and not hasattr(like, "columns_"):
            raise TypeError("like must be a fitted tree, search or forest")
        options = getattr(like, "read_options_", {}) | _not_default(options)
        if options.get("decimal") not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {options['decimal']!r}")
        if workbooks.is_workbook(path):
            rows = workbooks.sheet_rows(path, options.get("sheet"), limit)
            sep = None
        else:
            encoding = options.get("encoding", "utf-8")
            rows, sep = delimited.text_rows(path, options.get("sep"), encoding, limit)
        for line in as_list(skip):
            if not str(line).isdecimal() or int(line) not in rows:
                raise ValueError(f"no row starts on line {line!r}; check skip")
            del rows[int(line)]

        header = str(options.get("header", "auto")).lower()
        notes: list[Note] = []
        known = [] if like is None else like.columns_.names
        text = layout.with_names(rows, sep, header, known, notes)
        width = text.shape[1]
        if options.get("n_columns", width) != width:
            raise ValueError(
                f"it has {width} columns, not {options['n_columns']}; fill an absent one with ?"
            )
        options |= {"sep": sep, "n_columns": width if header == "none" else None}
        return cls(text, _not_default(options), notes)

    def without_empty_rows(self) -> pd.DataFrame:
        is_empty = (self.text == "").all(axis=1)
        if is_empty.any():
            self.notes.append(Note(f"Empty rows left out: {located(self.text.index[is_empty])}."))
        return self.text[~is_empty]

    def kinds(self, categorical: Listed, numerical: Listed) -> Kinds:
        as_written: dict[str, list] = {name: [] for name in find_columns(categorical, self.text)}
        return Kinds(set(find_columns(numerical, self.text)), as_written)

    def table(self, text: pd.DataFrame, kinds: Kinds) -> pd.DataFrame:
        """Some of the cells, as numbers and levels."""
        table = typed(text, kinds, self.options, self.notes)
        self.options = _not_default(self.options)
        return table

    def table_like(
        self,
        model: TableClassifier,
        needed: Collection[str],
        categorical: Listed = (),
        numerical: Listed = (),
    ) -> pd.DataFrame:
        """The `needed` columns of a model, named and typed as they were in training."""
        columns = model.columns_
        text = self.text.set_axis(_as_known(list(self.text), columns.names), axis=1)
        absent = [name for name in needed if name not in text]
        if absent:
            raise ValueError(
                f"it lacks columns that the model needs: {some(absent)}; "
                f"it has {some(text.columns)}; if that is wrong, set sep or header"
            )
        kinds = self.kinds(categorical, numerical)
        kinds.is_final = True
        for name, order, levels in zip(columns.names, columns.order, columns.levels, strict=True):
            labels = order or levels
            if labels is None:
                kinds.numerical.add(name)
            elif name not in kinds.numerical:
                kinds.levels.setdefault(name, labels)
        table = self.table(text[list(needed)], kinds)
        bare = table.index[table.count(axis=1) == 0]
        if needed and len(bare):
            note = f"Rows with only missing values in the model's columns: {located(bare)}."
            self.notes.append(Note(note))
        return table


def find_columns(wanted: Listed, columns: Iterable[str]) -> list[str]:
    """Spell names as the table does. Letter case does not matter, unless it tells two apart."""
    keys = {column: spelling_key(column) for column in columns}
    names = []
    for name in map(str, as_list(wanted)):
        key = spelling_key(name)
        same = [name] if name in keys else [column for column in keys if keys[column] == key]
        if len(same) != 1:
            close = dict.fromkeys(difflib.get_close_matches(key, keys.values()))
            near = same or [column for key in close for column in keys if keys[column] == key]
            hint = f"did you mean {some(near)}?" if near else f"the columns are {some(keys)}"
            raise ValueError(f"there is no column {name!r}; {hint}")
        names += same
    return names


def as_list(values: Listed) -> list:
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not np.isscalar(values) else [values]


def _as_known(names: list[str], known: list[str]) -> list[str]:
    """A file's names, each spelt as the one known name that it matches, if that is absent."""
    absent = list(set(known) - set(names))
    by_spelling = only_ones(map(spelling_key, absent))
    exact = set(known)
    spelt = []
    for name in names:
        position = by_spelling.get(spelling_key(name), -1)
        spelt.append(name if name in exact or position < 0 else absent[position])
    return spelt


def _not_default(options: dict[str, Any]) -> dict[str, Any]:
    """The options that are not at their defaults, as plain values."""
    options = options | {"na_values": [str(mark) for mark in as_list(options.get("na_values"))]}
    return {k: v for k, v in options.items() if (v != "auto" if k == "header" else v)}
