"""Find the header among a file's rows, and the table below it."""

import re
from collections.abc import Collection
from itertools import islice

import pandas as pd

from rse.files import formats
from rse.files.values import GAPS, filled, is_number


def with_names(
    rows: formats.Rows, sep: str | None, header: str, known: Collection[str], notes: list[str]
) -> pd.DataFrame:
    """The cells below the header, indexed by line. Rows of empty cells are among them.

    `known` are names that a model expects. What is left out is added to `notes`.
    """
    full = {line: row for line, row in rows.items() if any(row)}
    if not full:
        raise ValueError("it is empty")
    if header not in ("auto", "none") and not header.isdecimal():
        raise ValueError(f"header must be none, or the number of rows above it, not {header!r}")
    skip = _above_header(full, known) if header == "auto" else int(header.replace("none", "0"))
    full = dict(islice(full.items(), skip, None))
    top = next(iter(full), max(rows))
    if header != "none" and full:
        full[top] = _aligned(full, sep, known, notes)
    text = formats.rectangle(full, sep) if full else pd.DataFrame()
    # A line with no separator is a row of gaps only in a single column, and not at its end.
    last = max(full, default=0) if text.shape[1] == 1 else 0
    lines = [n for n, row in rows.items() if n >= top and (len(row) > 1 or any(row) or n < last)]
    text = text.reindex(lines, fill_value="")
    numbered = [f"column_{j + 1}" for j in text]
    if header == "none":
        return text.set_axis(numbered, axis=1)
    if len(text) < 2:
        raise ValueError("it has no rows below its header")

    if header == "auto" and not known and _looks_like_data(list(islice(full.values(), 1000))):
        raise ValueError(
            f"line {top} looks like data, not names; set header to none if the file has no header "
            f"(the columns are then column_1 to {numbered[-1]}), or else to {skip}"
            + f" ({skip - 1} if the names are on the line above)"
            * (skip > 0)
        )
    if header == "auto" and skip:
        notes.append(f"The header is line {top}, and what is above it is left out.")
    first, text = text.iloc[0], text.iloc[1:]
    if len(first) > 1 and (again := (text == first).all(axis=1)).any():  # files joined end to end
        notes.append(f"Rows left out as repeats of the header: {located(text.index[again])}.")
        text = text[~again]
    names = pd.Index([" ".join(name.split()) or numbered[j] for j, name in enumerate(first)])
    if names.has_duplicates:
        raise ValueError(f"two columns are named {names[names.duplicated()][0]!r}; rename one")
    return text.set_axis(names, axis=1).loc[:, ((first != "") | (text != "").any()).to_numpy()]


def located(lines: pd.Index) -> str:
    return f"{len(lines):,} ({'the first is ' * (len(lines) > 1)}line {lines[0]})"


def _above_header(rows: formats.Rows, known: Collection[str]) -> int:
    top = list(islice(rows.values(), 200))
    if known:  # if no row has a known name, the first best shows how the file was misread
        matches = [sum(cell in known for cell in row) for row in top]
        return matches.index(max(matches))
    skip = formats.title_rows(rows)
    # A comment is the header only if data follow it, as `numpy.savetxt` writes them.
    while top[skip][0][:1] == "#" and top[skip + 2 :] and not _looks_like_data(top[skip + 1 :]):
        skip += 1
    return skip


def _aligned(
    rows: formats.Rows, sep: str | None, known: Collection[str], notes: list[str]
) -> list[str]:
    """The first row without NumPy's "#", and with a cell above R's row names."""
    names, *below = rows.values()
    if sep == " " and names[0] == "#" and below and len(names) > len(below[0]):
        return names[1:]
    if re.match("# (?!of )", names[0]) and names[0] not in known:
        return [names[0][2:], *names[1:]]
    longer = all(len(row) == len(names) + 1 for row in below) and any(row[-1] for row in below)
    if longer and len({row[0] for row in below}) == len(below) > 1:
        notes.append("The header is one cell short, so the first column is taken for row names.")
        return ["", *names]
    return names


def _looks_like_data(rows: list[list[str]]) -> bool:
    """A word above numbers shows a header. Failing that, numbers or recurring cells show none."""
    columns = [
        (name, filled(row[j] for row in rows[1:] if j < len(row) and row != rows[0]))
        for j, name in enumerate(rows[0])
        if name.lower() not in GAPS
    ]
    if above_numbers := [name for name, below in columns if below and all(map(is_number, below))]:
        return all(map(is_number, above_numbers))
    return sum(name in below for name, below in columns) >= len(columns) / 2
