"""Read a table as people save it. Where a file is ambiguous, name the option that settles it."""

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rse.files import formats

#: Among numbers, these mean a gap, in any letter case. Among text they are levels.
GAPS = {"", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", "none", "-", "–", "—", ".", "#n/a"}
_SPACES = " '’\u00a0\u202f"


def _pattern(decimal: str, thousands: str) -> re.Pattern:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    sign = r"(?:[+−-]?(?:[$€£¥][ \u00a0]?)?|[$€£¥]-)"
    return re.compile(rf"(?ai){sign}(?:{digits}|inf|infinity)(?:[ \u00a0]?[%€])?")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    ".": str.maketrans("−", "-", f",{_SPACES}$€£¥%"),
    ",": str.maketrans("−,", "-.", f".{_SPACES}$€£¥%"),
}


def read_table(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | str | None = "auto",
    encoding: str = "utf-8",
    na_values: Any = (),
    sheet: str | None = None,
    categorical: Any = (),
    like: Any = None,
    n_columns: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file. Each column comes back as numbers or as text.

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
    na_values : list
        What marks a gap in any column, besides an empty cell. See also `GAPS`.
    sheet : str
        The worksheet's name, where several hold cells.
    categorical : list of names
        Columns to keep as text, though they hold numbers.
    like : a fitted model
        Return its columns alone, in its order, each of the kind that it had in training.
    n_columns : int
        Refuse any other width. Without a header, a column left out would rename the rest.

    Returns
    -------
    A DataFrame. Its `attrs["options"]` reads another file that was saved in the same way.
    """
    path = Path(path)
    try:
        if decimal and decimal not in _NUMBER:
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            rows, sep = formats.sheet_rows(path, sheet, decimal), None
        else:
            rows, sep = formats.text_rows(path, sep, encoding)
        gaps = [str(value) for value in _listed(na_values)]
        text = _with_names(rows, sep, header, gaps, trusted=like is not None)
        if n_columns not in (None, width := text.shape[1]):
            raise ValueError(f"it has {width} columns, not {n_columns}; fill an absent one with ?")
        known = _kinds_of(like, text) if like is not None else {}
        text = text[list(known)] if known else text
        known |= {name: [] for name in find_columns(categorical, text.columns)}
        maybe_numbers = text[[name for name in text if known.get(name) is None]]
        decimal = decimal or _decimal_mark(maybe_numbers, sep)
        table = pd.DataFrame({name: _column(text[name], decimal, gaps, known) for name in text})
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from error
    options: dict[str, Any] = {
        "sep": sep,
        "decimal": decimal,
        "header": header,
        "encoding": encoding,
    }
    options |= {"na_values": gaps, "sheet": sheet}
    options |= {"n_columns": width} if str(header).lower() == "none" else {}
    usual = [("header", "auto"), ("encoding", "utf-8")]
    table.attrs["options"] = {
        name: value
        for name, value in options.items()
        if (value or name == "header") and (name, value) not in usual
    }
    return table.reset_index(drop=True)


def find_columns(wanted: Any, columns: Iterable[str]) -> list[str]:
    """Spell names as the table does. Letter case does not matter, unless it tells two apart."""
    columns, found = list(columns), []
    for name in map(str, _listed(wanted)):
        same = [c for c in columns if c == name] or [c for c in columns if _key(c) == _key(name)]
        if len(same) != 1:
            keys = difflib.get_close_matches(_key(name), map(_key, columns))
            near = same or [c for key in dict.fromkeys(keys) for c in columns if _key(c) == key]
            names = [repr(c) for c in near or columns]
            listed = ", ".join(names if len(names) <= 12 else [*names[:8], "…", *names[-3:]])
            hint = f"did you mean {listed}?" if near else f"the columns are {listed}"
            raise ValueError(f"there is no column {name!r}; {hint}")
        found += same
    return found


def _key(name: str) -> str:
    return " ".join(formats.tidy(name).casefold().split())


def _listed(values: Any) -> list:
    return [] if values is None else [values] if np.isscalar(values) else list(values)


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _value(cell: str, decimal: str) -> float:
    """The number in a cell, or NaN. A percentage is a fraction, as in a spreadsheet."""
    if not _NUMBER[decimal].fullmatch(cell):
        return np.nan
    value = float(cell.translate(_PLAIN[decimal]))
    return float(f"{value / 100:.15g}") if cell.endswith("%") else value


def _filled(column: pd.Series) -> list[str]:
    """A column's distinct cells, less those that could mark a gap."""
    return [cell for cell in column.unique() if cell.lower() not in GAPS]


def _with_names(
    rows: formats.Rows, sep: str | None, header: Any, gaps: list[str], trusted: bool
) -> pd.DataFrame:
    """The cells below the header, indexed by line, with every gap empty."""
    if not rows:
        raise ValueError("it is empty")
    header = str(header).lower()
    if header not in ("auto", "none") and not header.isdecimal():
        raise ValueError(f"header must be none, or the number of rows above it, not {header!r}")
    skip = formats.title_rows(rows) if header == "auto" else 0 if header == "none" else int(header)
    if len(rows) <= skip + (header != "none"):
        raise ValueError("it has no rows below its header")
    text = formats.rectangle(dict(list(rows.items())[skip:]), sep)
    numbered = [f"column_{j + 1}" for j in text]
    if header == "none":
        return text.mask(text.isin(gaps), "").set_axis(numbered, axis=1)

    first = text.iloc[0]
    text = text[(text != first).any(axis=1)]  # files joined end to end repeat the header
    text = text.mask(text.isin(gaps), "")
    if header == "auto" and not trusted and _looks_like_data(first, text.head(1000)):
        raise ValueError(
            f"line {first.name} looks like data, not names; set header to none if the file has "
            f"no header (the columns are then column_1 to {numbered[-1]}), or else to {skip}"
        )
    names = pd.Index([" ".join(name.split()) or numbered[j] for j, name in enumerate(first)])
    if names.has_duplicates:
        raise ValueError(f"two columns are named {names[names.duplicated()][0]!r}; rename one")
    return text.set_axis(names, axis=1).loc[:, ((first != "") | (text != "").any()).to_numpy()]


def _looks_like_data(first: pd.Series, below: pd.DataFrame) -> bool:
    """A word above numbers shows a header. Failing that, numbers or recurring cells show none."""
    names = {j: name for j, name in first.items() if name.lower() not in GAPS}
    recurs = [name in below[j].to_numpy() for j, name in names.items()]
    above_numbers = [
        name
        for j, name in names.items()
        if (own := _filled(below[j])) and all(map(_is_number, own))
    ]
    if above_numbers:
        return all(map(_is_number, above_numbers))
    return sum(recurs) >= len(recurs) / 2


def _kinds_of(model: Any, text: pd.DataFrame) -> dict[str, list | None]:
    """A model's columns, each with its levels, or None if it is numerical."""
    if not hasattr(model, "columns_"):
        raise TypeError("like must be a fitted tree, search or forest")
    if absent := [name for name in model.columns_.names if name not in text]:
        raise ValueError(f"it lacks columns that the model needs: {', '.join(map(repr, absent))}")
    return dict(zip(model.columns_.names, model.columns_.levels, strict=True))


def _decimal_mark(text: pd.DataFrame, sep: str | None) -> str:
    """The mark shown by the numbers that can be read in one way alone."""
    shown: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    for name, column in text.items():
        own = _filled(column)
        if sum(map(_is_number, own[:100])) < 0.8 * len(own[:100]):
            continue
        for cell in own:
            if "," in cell or ("." in cell and "." not in shown):
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
                if len(marks) == 1:
                    shown.setdefault(marks[0], f"{cell!r} in column {name!r}")
                # A point groups thousands only where semicolons suggest a decimal comma.
                elif marks and ("," in cell or sep == ";"):
                    doubtful.setdefault(name, f"{cell!r} in column {name!r}")
    if len(shown) == 2:
        raise ValueError(f"it has both {' and '.join(shown.values())}; set decimal to '.' or ','")
    if doubtful and not shown:
        example = next(iter(doubtful.values()))
        raise ValueError(f"{example} could be a decimal or thousands; set decimal to '.' or ','")
    return next(iter(shown), ".")


def _column(text: pd.Series, decimal: str, gaps: list[str], known: dict) -> pd.Series:
    if (levels := known.get(text.name)) is not None:
        return _as_levels(text, levels, decimal)
    values = {cell: _value(cell, decimal) for cell in _filled(text)}
    words = [cell for cell, value in values.items() if value != value]
    stray = text.isin(words)
    # A few words among many different numbers are slips, where 2, 3, 4, "5more" are levels.
    many = len(values) - len(words) > 10 and stray.sum() < 0.5 * text.isin(list(values)).sum()
    if words and (many or text.name in known or all(map(_is_number, values))):
        raise ValueError(
            f"line {stray.idxmax()} has {words[0]!r} in the numerical column {text.name!r}; "
            "correct it, list it in na_values, check decimal, or list the column in categorical"
        )
    if words or not (values or text.name in known):
        return _as_levels(text, [], decimal)
    numbers = text.map(values).astype(float)
    numbers = numbers.mask(numbers.isin([_value(gap, decimal) for gap in gaps]))
    whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return numbers.astype(np.int64) if whole else numbers


def _as_levels(text: pd.Series, levels: list, decimal: str) -> pd.Series:
    """Text, with a model's `levels` matched by spelling or else by value, as 1.0 matches 1."""
    if not levels:
        return text.mask(text == "").astype("str")
    spelt = {str(level): level for level in levels}
    for name in [name for name, level in spelt.items() if isinstance(level, bool)]:
        spelt[name.upper()] = spelt[name.lower()] = spelt[name]
    valued = {_value(v, decimal) if isinstance(v, str) else v: v for v in levels}
    valued = {value: level for value, level in valued.items() if value == value}
    found = {c: spelt.get(c, valued.get(_value(c, decimal), c)) for c in text.unique() if c}
    return pd.Series([found.get(cell) for cell in text], text.index, dtype=object)
