"""Write a table as CSV, HTML or text. In each, a user's text stays text."""

import html
import re
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from rse.files.values import inert

Best = Literal["max", "min"] | None

#: Mathematics in an author's own caption. As in pandoc, "$5 and $6" is not.
MATH = re.compile(r"(?<!\\)\$(?!\s)([^$]+?)(?<![\s\\])\$(?!\d)")


class Mean(float):
    """A mean that is printed with its standard deviation."""

    deviation = np.nan


def _each_text(table: pd.DataFrame, change: Callable[[str], object]) -> pd.DataFrame:
    """Apply `change` to every piece of text: cells, labels and the names of the axes."""

    def edit(value: object) -> object:
        return change(value) if isinstance(value, str) else value

    table = table.astype(object).map(edit).rename(index=edit, columns=edit)
    return table.rename_axis(index=edit, columns=edit)


def _has_index(table: pd.DataFrame) -> bool:
    return table.index.names != [None] or table.index.dtype.kind != "i"


def _n_labels(table: pd.DataFrame) -> int:
    """How many columns the rows' labels take."""
    return table.index.nlevels if _has_index(table) else 0


def to_csv(table: pd.DataFrame) -> str:
    """Numbers in full, under one header row. Standard deviations get columns of their own."""
    if any(isinstance(cell, Mean) for cell in table.to_numpy().flat):
        deviations = table.map(lambda cell: getattr(cell, "deviation", np.nan))
        table = pd.concat([table, deviations.add_suffix(" sd")], axis=1)
    if isinstance(table.columns, pd.MultiIndex):
        names = [" ".join(filter(None, map(str, name))) for name in table.columns]
        table = table.set_axis(names, axis=1)
    return _each_text(table, inert).to_csv(index=_has_index(table), lineterminator="\n")


def for_excel(csv: str) -> bytes:
    """Without a byte order mark, Excel takes accented text for the computer's own encoding."""
    return csv.encode("ascii" if csv.isascii() else "utf-8-sig")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    path.write_bytes(for_excel(to_csv(table)))


def formatted(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Every cell as text. Rounding twice keeps a last-bit error from changing a digit."""

    def cell(value: object) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return ""
        if isinstance(value, Mean) and pd.notna(value.deviation):
            return f"{cell(float(value))} ± {cell(value.deviation)}"
        return f"{round(value, 12):z.{digits}f}" if isinstance(value, float) else str(value)

    return table.astype(object).map(cell)


def winners(table: pd.DataFrame, digits: int, best: Best) -> np.ndarray:
    """Marks each row's best fractions, as they are printed, within each group of columns."""
    if best not in ("max", "min", None):
        raise ValueError(f"best must be 'max', 'min' or None, not {best!r}")
    marks = np.zeros(table.shape, dtype=bool)
    groups = [name[:-1] if table.columns.nlevels > 1 else () for name in table.columns]
    fractions = [pd.api.types.infer_dtype(column) == "floating" for _, column in table.items()]
    for group in set(groups) if best else ():
        rivals = [i for i, each in enumerate(groups) if each == group and fractions[i]]
        if len(rivals) > 1:
            values = formatted(table.iloc[:, rivals].astype(float), digits)
            values = values.replace("", "nan").astype(float)
            marks[:, rivals] = values.eq(values.agg(best, axis=1), axis=0)
    return marks


def grid(table: pd.DataFrame, digits: int) -> tuple[list[list[tuple[str, int]]], list[list[str]]]:
    """The header rows, as (text, columns spanned), and the other rows with their labels."""
    levels = _n_labels(table)
    names = [name if table.columns.nlevels > 1 else (name,) for name in table.columns]
    head = []
    for depth in range(1, table.columns.nlevels):
        runs = groupby(name[:depth] for name in names)
        head.append([("", 1)] * levels + [(str(key[-1]), len(list(run))) for key, run in runs])
    corner = ["" if name is None else name for name in table.index.names[:levels]]
    head.append([(str(text), 1) for text in [*corner, *(name[-1] for name in names)]])
    labels = [label if levels > 1 else (label,) for label in table.index]
    body = []
    for i, cells in enumerate(formatted(table, digits).to_numpy()):
        row_labels = [str(label) for label in labels[i][:levels]]
        for n in range(1, levels):
            if i > 0 and labels[i][:n] == labels[i - 1][:n]:  # an outer label is given only once
                row_labels[n - 1] = ""
        body.append([*row_labels, *cells])
    return head, body


def alignment(table: pd.DataFrame, digits: int) -> str:
    """Labels and words go to the left, and numbers to the right."""
    words = formatted(table, digits).map(lambda text: bool(re.search(r"[^\W\d]{2}", text)))
    columns = "".join("l" if wordy else "r" for wordy in words.sum() > len(table) / 2)
    return "l" * _n_labels(table) + columns


def to_html(table: pd.DataFrame, digits: int = 3, best: Best = None) -> str:
    head, body = grid(table, digits)
    sides = [{"l": "left", "r": "right"}[side] for side in alignment(table, digits)]
    levels = len(sides) - table.shape[1]
    marks = winners(table, digits, best)

    def group(text: str, span: int) -> str:
        rule = "; border-bottom: 1px solid" if text else ""
        return f'<th colspan="{span}" style="text-align: center{rule}">{html.escape(text)}</th>'

    def cell(text: str, column: int, row: int | None = None) -> str:
        tag = "th" if row is None or column < levels else "td"
        text = html.escape(text)
        wrap = "; white-space: nowrap" if " ± " in text else ""
        if tag == "td" and marks[row, column - levels]:
            text = f"<b>{text}</b>"
        return f'<{tag} style="text-align: {sides[column]}{wrap}">{text}</{tag}>'

    def section(tag: str, rows: list[list[str]]) -> str:
        return f"<{tag}>\n" + "".join(f"<tr>{''.join(row)}</tr>\n" for row in rows) + f"</{tag}>"

    top = [[group(*heading) for heading in row] for row in head[:-1]]
    top.append([cell(text, j) for j, (text, _) in enumerate(head[-1])])
    rest = [[cell(text, j, i) for j, text in enumerate(row)] for i, row in enumerate(body)]
    classes = "dataframe tex2jax_ignore mathjax_ignore"  # or "$" in a cell would start a formula
    return f'<table class="{classes}">{section("thead", top)}{section("tbody", rest)}</table>'


def to_text(table: pd.DataFrame, digits: int = 3) -> str:
    return formatted(table, digits).to_string(index=_has_index(table))
