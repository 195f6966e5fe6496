"""Turn a table of cells into columns of numbers and of levels."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rse.files import levels, quantities
from rse.files.messages import Note, some
from rse.files.values import Number, Percentage, filled, is_blank, value_of


@dataclass
class Kinds:
    """What is settled about some columns, by their names. The rest go by their cells."""

    numerical: set[str] = field(default_factory=set)
    #: A model's levels, or an empty list to take the cells as they are written.
    levels: dict[str, list] = field(default_factory=dict)
    #: Whether a model settled them, so that no option can change a kind.
    is_final: bool = False
    can_drop: bool = False

    def advice(self) -> str:
        """The end of a refusal of a numerical column."""
        if self.is_final:
            return ""
        lists = "categorical or in drop" if self.can_drop else "categorical"
        return f"; or list the column in {lists}"


def typed(
    text: pd.DataFrame, kinds: Kinds, options: dict[str, Any], notes: list[Note]
) -> pd.DataFrame:
    """Each column as numbers or levels. The decimal mark and the units are added to `options`."""
    if text.columns.has_duplicates:
        name = text.columns[text.columns.duplicated()][0]
        way_out = ", or list it in drop to leave both out" if kinds.can_drop else ""
        raise ValueError(f"two columns are named {name!r}; rename one{way_out}")
    marks = options.get("na_values", [])
    text = text.mask(text.isin(marks), "")
    text, amounts, decimal = _find_numbers(text, kinds, options)

    table = {}
    trained_units = options.get("units", {})
    units = {}
    for name, column in amounts.items():
        values = _values(text[name], column, decimal, kinds)
        units[name] = _unit(name, column, trained_units, kinds)
        values = values.mask(values.isin([value_of(mark, decimal) for mark in marks]))
        is_whole = ((values % 1 == 0) & (values.abs() < 2**53)).all()
        table[name] = values.astype(np.int64) if is_whole else values
    if not kinds.is_final:
        options["units"] = units

    marks_in_numbers = {cell for name in table for cell in text[name][table[name].isna()].unique()}
    for name in text.columns.drop(list(table)):
        if kinds.levels.get(name):
            table[name] = levels.as_known(text[name], kinds.levels[name], decimal)
            continue
        cells = text[name].map(str).astype("str")
        cells = cells.mask(cells.isin(filter(is_blank, cells.unique())))
        if name not in kinds.levels:
            cells = levels.merged(_without(cells, marks_in_numbers, notes), notes)
        table[name] = cells
    return pd.DataFrame(table, text.index, text.columns)


def _find_numbers(
    text: pd.DataFrame, kinds: Kinds, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, quantities.Amounts], str]:
    """The cells, the amounts in each numerical column, and the decimal mark of them all."""
    amounts = {}
    for name, cells in text.items():
        if name in kinds.levels:
            continue
        if name in kinds.numerical:
            amounts[name] = quantities.amounts_in(cells)
        elif measured := quantities.measurements(cells):
            amounts[name] = measured
    decimal = options.get("decimal") or quantities.decimal_mark(amounts, options.get("sep"))
    if "sep" in options:  # a workbook's numbers say nothing of how a text file would spell them
        options["decimal"] = decimal
    elif decimal == ",":  # its text has decimal commas, so 1.234 would be read as thousands
        text = text.copy()
        for name in amounts:
            text[name] = text[name].map(_with_comma)
            amounts[name] = quantities.amounts_in(text[name])
    return text, amounts, decimal or "."


def _with_comma(cell: str) -> str:
    return type(cell)(cell.replace(".", ",")) if isinstance(cell, Number) else cell


def _values(cells: pd.Series, amounts: quantities.Amounts, decimal: str, kinds: Kinds) -> pd.Series:
    values = {cell: amount.value(decimal) for cell, amount in amounts.items()}
    column = cells.map(values).astype(float)
    words = filled(cells[column.isna()])
    if words:
        raise ValueError(
            f"line {(cells == words[0]).idxmax()} has {words[0]!r} in the numerical column "
            f"{cells.name!r}; correct it, list it in na_values, list the line in skip, or check "
            f"decimal{kinds.advice()}"
        )
    if cells.name not in kinds.numerical and (pair := quantities.spelt_twice(values)):
        raise ValueError(
            f"column {cells.name!r} has both {pair[0]!r} and {pair[1]!r}; list it in numerical "
            f"if they are one number{kinds.advice()}"
        )
    return column


def _unit(name: str, amounts: quantities.Amounts, trained: dict[str, str], kinds: Kinds) -> str:
    """The column's one unit, which must fit that of training."""
    examples = quantities.units_of(amounts)
    if len(examples) > 1:
        first, second, *_ = examples.values()
        raise ValueError(
            f"column {name!r} mixes units, as in {first!r} and {second!r}; "
            f"write its numbers in one unit{kinds.advice()}"
        )
    unit = next(iter(examples), "")
    if examples and kinds.is_final and not quantities.fits(unit, trained.get(name)):
        before = f"were in {trained[name]!r}" if trained.get(name) else "had no unit"
        cell = examples[unit]
        shown = f"{cell} as a percentage" if isinstance(cell, Percentage) else repr(cell)
        raise ValueError(
            f"column {name!r} has {shown}, but in training its numbers {before}; "
            "write them as they were written then"
        )
    return unit


def _without(cells: pd.Series, marks_in_numbers: set[str], notes: list[Note]) -> pd.Series:
    """A mark such as NA is a missing value among text too, if the file's numbers have it."""
    written = levels.missing_marks(cells.dropna().unique())
    marks = sorted(marks_in_numbers.intersection(written))
    if marks:
        text = f"In column {cells.name!r}, {some(marks)} is a missing value, as among the numbers."
        notes.append(Note(text, str(cells.name), "To keep it, list the column in categorical."))
    return cells.mask(cells.isin(marks))
