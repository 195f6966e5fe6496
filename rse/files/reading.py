"""Read a table as people save it.

Nothing is dropped, merged or retyped without a note. What is ambiguous is refused, with the
option that settles it.
"""

import difflib
import math
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rse.files import formats, layout
from rse.files import values as cells
from rse.files.formats import Number
from rse.files.values import GAPS as GAPS

if TYPE_CHECKING:  # reading a file should not wait for scikit-learn and numba to load
    from rse.base import TableClassifier

#: Names, marks or line numbers: one, several or none.
Listed = str | int | Iterable[str | int] | None
_OPTION = re.compile(
    r"""(?<!\w)(?:'(?:\\.|[^'\\])*'|"[^"]*"|(set|check|in|or) (sep|decimal|header|encoding|sheet"""
    r"|skip|na_values|categorical|numerical|drop|keep|cost|scoring)\b)"
)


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
    like: "TableClassifier | None" = None,
    n_columns: int | None = None,
) -> pd.DataFrame:
    """Read a CSV or TSV file, or a workbook. Each column comes back as numbers or as text.

    Parameters
    ----------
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
        What marks a gap in any column, besides an empty cell and "?". Among numbers, so do
        `GAPS`. Marks like "NA" do among text too, if a numerical column has them.
    sheet : str
        The worksheet's name, where several visible ones hold cells.
    skip : list of int
        Lines to leave out, such as units or a footnote. The file's first line is 1.
    categorical, numerical : list of names
        Columns to keep as text though they hold numbers, and to read as numbers though they
        could be codes.
    like : a fitted model
        Return its columns alone, in its order, each of the kind that it had in training. Rows of
        empty cells are kept. The model's `read_options_`, if it has any, are the defaults.
    n_columns : int
        Refuse any other width. Without a header, a column left out would rename the rest.

    Returns
    -------
    A DataFrame. Its `attrs["options"]` reads another file that was saved in the same way.
    `attrs["notes"]` says what was left out or had to be decided, and so does one warning.
    """
    saved_as: dict = {"sep": sep, "decimal": decimal, "header": header, "encoding": encoding}
    saved_as |= {"na_values": na_values, "sheet": sheet, "n_columns": n_columns}
    read = Reading.of(Path(path), saved_as, skip, categorical, numerical, like)
    if read.notes:
        warnings.warn(f"{Path(path).name}: {' '.join(read.notes)}", stacklevel=2)
    read.table.attrs = {"options": read.options, "notes": read.notes}
    return read.table.reset_index(drop=True)


@dataclass
class Reading:
    """A file that has been read. Both tables are indexed by line."""

    #: Every cell below the header, as it is spelt.
    text: pd.DataFrame
    table: pd.DataFrame
    options: dict[str, Any]
    notes: list[str]

    @classmethod
    def of(
        cls,
        path: Path,
        saved_as: dict[str, Any],
        skip: Listed = (),
        categorical: Listed = (),
        numerical: Listed = (),
        like: "TableClassifier | None" = None,
        needed: Collection[str] | None = None,
        limit: float = math.inf,
    ) -> "Reading":
        """As `read_table`, up to `limit` cells. With `needed`, a model's others may be absent."""
        options = getattr(like, "read_options_", {}) | _given(saved_as)
        kinds, notes = _kinds_of(like), list[str]()
        try:
            text = _text(path, options, as_list(skip), kinds, limit, notes)
            kinds = {name: kinds[name] for name in kinds if needed is None or name in needed}
            if absent := [repr(name) for name in kinds if name not in text]:
                raise ValueError(
                    f"it lacks columns that the model needs: {', '.join(absent)}; "
                    f"it has {_some(text.columns)}; if that is wrong, set sep or header"
                )
            find_columns(needed, text)
            empty = (text == "").all(axis=1)
            if like is None and empty.any():
                notes.append(f"Empty rows left out: {layout.located(text.index[empty])}.")
            used = text[~empty] if like is None else text[list(kinds)]
            kinds |= dict.fromkeys(find_columns(numerical, text))
            kinds |= {name: [] for name in find_columns(categorical, text)}
            table = _typed(used, kinds, options, notes, final=like is not None)
            if like is not None and kinds and len(bare := table.index[table.count(axis=1) == 0]):
                notes.append(f"Rows with only gaps in the model's columns: {layout.located(bare)}.")
        except ValueError as error:
            raise ValueError(f"{path.name}: {error}") from error
        return cls(text, table, _given(options), notes)


def as_flags(message: str) -> str:
    """A message with each option spelt as on the command line. Quoted text is left alone."""
    return _OPTION.sub(lambda m: f"{m[1]} --{m[2].replace('_', '-')}" if m[1] else m[0], message)


def find_columns(wanted: Listed, columns: Iterable[str]) -> list[str]:
    """Spell names as the table does. Letter case does not matter, unless it tells two apart."""
    columns, found = list(columns), []
    for name in map(str, as_list(wanted)):
        same = [c for c in columns if c == name] or [c for c in columns if _key(c) == _key(name)]
        if len(same) != 1:
            keys = difflib.get_close_matches(_key(name), map(_key, columns))
            near = same or [c for key in dict.fromkeys(keys) for c in columns if _key(c) == key]
            hint = f"did you mean {_some(near)}?" if near else f"the columns are {_some(columns)}"
            raise ValueError(f"there is no column {name!r}; {hint}")
        found += same
    return found


def _key(name: str) -> str:
    return " ".join(formats.tidy(name).casefold().split())


def as_list(values: Listed) -> list:
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not np.isscalar(values) else [values]


def _some(columns: Iterable[str]) -> str:
    names = [repr(name) for name in columns]
    return ", ".join(names if len(names) <= 12 else [*names[:8], "…", *names[-3:]])


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """Those that are not at their defaults, as plain values."""
    options = options | {"na_values": [str(mark) for mark in as_list(options.get("na_values"))]}
    return {k: v for k, v in options.items() if (v != "auto" if k == "header" else v)}


def _kinds_of(model: "TableClassifier | None") -> dict[str, list | None]:
    """A model's columns, each with its levels, or None if it is numerical."""
    if model is None:
        return {}
    if not hasattr(model, "columns_"):
        raise TypeError("like must be a fitted tree, search or forest")
    columns = model.columns_
    return {name: columns.order[j] or columns.levels[j] for j, name in enumerate(columns.names)}


def _text(
    path: Path, options: dict, skip: list, known: Collection[str], limit: float, notes: list[str]
) -> pd.DataFrame:
    """The cells below the header. What is found out about the file is added to `options`."""
    if (decimal := options.get("decimal")) not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if formats.is_workbook(path):
        rows, sep = formats.sheet_rows(path, options.get("sheet"), decimal, limit), None
        if formats.has_unread_merges(path):
            notes.append("It has merged cells, which in ods are gaps below their first row.")
    else:
        encoding = options.get("encoding", "utf-8")
        rows, sep = formats.text_rows(path, options.get("sep"), encoding, limit)
    for line in skip:
        if not str(line).isdecimal() or rows.pop(int(line), None) is None:
            raise ValueError(f"no row starts on line {line!r}; check skip")
    header = str(options.get("header", "auto")).lower()
    text = layout.with_names(rows, sep, header, known, notes)
    if (n_columns := options.get("n_columns")) not in (None, width := text.shape[1]):
        raise ValueError(f"it has {width} columns, not {n_columns}; fill an absent one with ?")
    options |= {"sep": sep, "n_columns": width if header == "none" else None}
    return text


def _typed(
    text: pd.DataFrame, kinds: dict, options: dict, notes: list[str], final: bool
) -> pd.DataFrame:
    """Each column as numbers or levels. If the kinds are `final`, no option can change them."""
    marks, sep = options.get("na_values", []), options["sep"]
    text = text.mask(text.isin(marks), "")
    free = text[[name for name in text if kinds.get(name) is None]]
    spelt = free if sep else free.map(lambda cell: "" if isinstance(cell, Number) else cell)
    shown = options.get("decimal") or cells.decimal_mark(spelt, sep)
    if sep:  # a workbook's numbers say nothing of how a text file would spell them
        options["decimal"] = shown
    elif shown == ",":  # its text has decimal commas, so 1.234 would be read as thousands
        free = free.map(lambda cell: cell.replace(".", ",") if isinstance(cell, Number) else cell)
    decimal, table, gaps = shown or ".", {}, set()
    for name, column in free.items():
        distinct = column.unique()
        values = {cell: cells.value_of(cell, decimal) for cell in cells.filled(distinct)}
        if name not in kinds and cells.are_levels(column, values):
            if doubt := cells.doubt_about_levels(column, values):
                notes.append(f"Column {name!r} is read as text: it has {doubt}.")
            continue
        if words := [cell for cell, value in values.items() if value != value]:
            raise ValueError(
                f"line {(column == words[0]).idxmax()} has {words[0]!r} in the numerical column "
                f"{name!r}; correct it, list it in na_values, list the line in skip, or check "
                f"decimal{'' if final else '; or list the column in categorical'}"
            )
        if name not in kinds and (pair := cells.spelt_twice(values)):
            raise ValueError(
                f"column {name!r} has both {pair[0]!r} and {pair[1]!r}; list it in numerical if "
                "they are one number, or else in categorical"
            )
        if units := [u for u in cells.UNITS if 0 < "".join(values).count(u) < len(values)]:
            notes.append(f"Column {name!r} may mix units: only some numbers have {_some(units)}.")
        numbers = column.map(values).astype(float)
        numbers = numbers.mask(numbers.isin([cells.value_of(mark, decimal) for mark in marks]))
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        table[name] = numbers.astype(np.int64) if whole else numbers
        gaps |= {cell for cell in distinct if cell.lower() in cells.WRITTEN_GAPS}

    for name, column in text.drop(columns=list(table)).items():
        if kinds.get(name):
            table[name] = cells.as_known_levels(column, kinds[name], decimal)
            continue
        if written := [] if name in kinds else sorted(gaps.intersection(column.unique())):
            notes.append(
                f"In column {name!r}, {_some(written)} is read as a gap, as it is among the "
                "numbers. To keep it, list the column in categorical."
            )
        table[name] = column.map(str).astype("str").mask(column.isin(["", "?", *written]))
    return pd.DataFrame(table, text.index, text.columns)
