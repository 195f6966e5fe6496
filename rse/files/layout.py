"""Find the header among a file's rows, and the table below it."""

import re
from collections.abc import Collection
from itertools import islice

import pandas as pd

from rse.files.messages import Note, located
from rse.files.values import MISSING_IN_NUMBERS, filled, is_number
from rse.spelling import spelling_key

#: Rows by line number.
Rows = dict[int, list[str]]
_TOP = 200  # rows among which the header is sought


def check_size(n_cells: int, limit: float) -> None:
    if n_cells > limit:
        raise ValueError(f"it is over the limit of {limit:,} cells; analyse a sample of its rows")


def title_rows(rows: list[list[str]]) -> int:
    """How many rows at the top fill too little of the table's width to be its header."""
    top = rows[:_TOP]
    widest = max((sum(map(bool, row)) for row in top if row[0][:1] != "#"), default=0)
    return next(i for i, row in enumerate(top) if sum(map(bool, row)) > widest / 2)


def with_names(
    rows: Rows, sep: str | None, header: str, known: Collection[str], notes: list[Note]
) -> pd.DataFrame:
    """The cells below the header, indexed by line. Rows of empty cells are among them.

    `known` are names that a model expects. What is left out is added to `notes`.
    """
    full = {line: row for line, row in rows.items() if any(row)}
    if not full:
        raise ValueError("it is empty")
    n_above = _n_above(list(islice(full.values(), _TOP)), header, known)
    full = dict(islice(full.items(), n_above, None))
    if not full:
        raise ValueError("it has no rows below its header")
    top = next(iter(full))
    if header != "none":
        full[top] = _aligned(full, sep, known, notes)
    text = _rectangle(full, sep)
    # A line with no separator is a row only in a table of one column, and not at its end.
    last = max(full) if text.shape[1] == 1 else 0
    lines = [n for n, row in rows.items() if n >= top and (len(row) > 1 or any(row) or n < last)]
    text = text.reindex(lines, fill_value="").rename(columns=lambda j: f"column_{j + 1}")
    if header == "none":
        return text
    if len(text) < 2:
        raise ValueError("it has no rows below its header")

    if header == "auto" and not known and _looks_like_data(list(islice(full.values(), 1000))):
        message = (
            f"line {top} looks like data, not names; set header to none if the file has no header "
            f"(the columns are then column_1 to {text.columns[-1]}), or else to {n_above}"
        )
        if n_above:
            message += f" ({n_above - 1} if the names are on the line above)"
        raise ValueError(message)
    if header == "auto" and n_above:
        notes.append(Note(f"The header is line {top}, and what is above it is left out."))
    return _named_by_first_row(text, notes)


def _n_above(top: list[list[str]], header: str, known: Collection[str]) -> int:
    """How many rows lie above the header."""
    if header == "none":
        return 0
    if header.isdecimal():
        return int(header)
    if header != "auto":
        raise ValueError(f"header must be none, or the number of rows above it, not {header!r}")
    if known:  # if no row has a known name, the first best shows how the file was misread
        keys = set(map(spelling_key, known))
        matches = [sum(spelling_key(cell) in keys for cell in row) for row in top]
        return matches.index(max(matches))
    n = title_rows(top)
    # A comment is the header only if data follow it, as `numpy.savetxt` writes them.
    while top[n][0][:1] == "#" and top[n + 2 :] and not _looks_like_data(top[n + 1 :]):
        n += 1
    return n


def _aligned(rows: Rows, sep: str | None, known: Collection[str], notes: list[Note]) -> list[str]:
    """The first row without NumPy's "#", and with a cell above R's row names."""
    names, *below = rows.values()
    if sep == " " and names[0] == "#" and below and len(names) > len(below[0]):
        return names[1:]
    if re.match("# (?!of )", names[0]) and names[0] not in known:
        return [names[0][2:], *names[1:]]
    longer = all(len(row) == len(names) + 1 for row in below) and any(row[-1] for row in below)
    if longer and len({row[0] for row in below}) == len(below) > 1:
        note = "The header is one cell short, so the first column is taken for row names."
        notes.append(Note(note))
        return ["", *names]
    return names


def _rectangle(rows: Rows, sep: str | None) -> pd.DataFrame:
    """The rows as a table. Only empty cells may lie beyond the first row's last."""
    first = next(iter(rows))
    width = len(rows[first])
    least = max(j for j, cell in enumerate(rows[first], 1) if cell)
    for line, row in rows.items():
        if len(row) < least or any(row[width:]):
            raise ValueError(
                f"line {line} has {len(row)} cells but line {first} has {width}, when split at "
                f"{sep!r}; mend it, list it in skip, set sep (a character, tab or space) or header"
            )
    cells = [row[:width] + [""] * (width - len(row)) for row in rows.values()]
    return pd.DataFrame(cells, index=list(rows), dtype=object)


def _named_by_first_row(text: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """A column with no name keeps its number, unless it is empty too."""
    header = text.iloc[0]
    text = text.iloc[1:]
    is_repeat = (text == header).all(axis=1)  # of files that were joined end to end
    if len(header) > 1 and is_repeat.any():
        lines = located(text.index[is_repeat])
        notes.append(Note(f"Rows left out as repeats of the header: {lines}."))
        text = text[~is_repeat]
    names = [" ".join(name.split()) or numbered for numbered, name in header.items()]
    is_used = (header != "") | (text != "").any()
    return text.set_axis(names, axis=1).loc[:, is_used.to_numpy()]


def _looks_like_data(rows: list[list[str]]) -> bool:
    """A word above numbers shows a header. Failing that, numbers or recurring cells show none."""
    columns = [
        (name, filled(row[j] for row in rows[1:] if j < len(row) and row != rows[0]))
        for j, name in enumerate(rows[0])
        if name.lower() not in MISSING_IN_NUMBERS
    ]
    above_numbers = [name for name, below in columns if below and all(map(is_number, below))]
    if above_numbers:
        return all(map(is_number, above_numbers))
    return sum(name in below for name, below in columns) >= len(columns) / 2
