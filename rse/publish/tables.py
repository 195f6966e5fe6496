"""Write a table as CSV, LaTeX or HTML. In each, a user's text stays text."""

import re
from typing import Any

import pandas as pd

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, these two would be read as part of the \\ before
    "*": "{*}",
    "\n": " ",
    "\r": " ",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "−": "$-$",
    "α": r"$\alpha$",
    "λ": r"$\lambda$",
    "μ": r"$\mu$",
    "χ": r"$\chi$",
}
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-][\d.]+(e[+-]?\d+)?$)\s*[=+\-@]|\t")


def _each_text(table: pd.DataFrame, change: Any) -> pd.DataFrame:
    """Apply `change` to every piece of text: cells, labels and the names of the axes."""

    def edit(value: Any) -> Any:
        return change(value) if isinstance(value, str) else value

    table = table.astype(object).map(edit).rename(index=edit, columns=edit)
    return table.rename_axis(index=edit, columns=edit)


def _inert(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text)  # a lone CR is written unquoted, and would start a row
    return f"'{text}" if _FORMULA.match(text) else text


def _has_index(table: pd.DataFrame) -> bool:
    return table.index.names != [None] or table.index.dtype.kind != "i"


def to_csv(table: pd.DataFrame) -> str:
    """Numbers in full, under one header row."""
    if isinstance(table.columns, pd.MultiIndex):
        names = [" ".join(filter(None, map(str, name))) for name in table.columns]
        table = table.set_axis(names, axis=1)
    return _each_text(table, _inert).to_csv(index=_has_index(table), lineterminator="\n")


def formatted(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Every cell as text. Rounding twice keeps a last-bit error from changing a digit."""

    def cell(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return ""
        return f"{round(value, 12):z.{digits}f}" if isinstance(value, float) else str(value)

    return table.astype(object).map(cell)


def to_latex(table: pd.DataFrame, digits: int = 3) -> str:
    """A tabular for the booktabs package."""
    safe = _each_text(formatted(table, digits), lambda text: text.translate(str.maketrans(_LATEX)))
    shown = _has_index(table)
    alignment = "l" * table.index.nlevels * shown + "r" * table.shape[1]
    return safe.to_latex(
        index=shown, column_format=alignment, multirow=False, multicolumn_format="c"
    )


def to_html(table: pd.DataFrame, digits: int = 3) -> str:
    classes = "tex2jax_ignore mathjax_ignore"  # or "$" in a cell would start a formula
    page = formatted(table, digits).to_html(index=_has_index(table), classes=classes, border=0)
    if table.select_dtypes("number").empty:  # sentences read badly when set to the right
        page = re.sub("<(t[dh])>", r'<\1 style="text-align: left">', page)
    return page


def to_text(table: pd.DataFrame, digits: int = 3) -> str:
    return formatted(table, digits).to_string(index=_has_index(table))
