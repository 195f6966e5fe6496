"""Decide whether a column of cells holds numbers, and in what unit and with what decimal mark."""

import re
from collections.abc import Mapping

import pandas as pd

from rse.files.values import Amount, Number, Percentage, amount_in, filled, is_currency, is_plain

#: The cells of a column that hold numbers.
Amounts = dict[str, Amount]
#: More different numbers than this are measurements, where a few may be levels.
_FEW = 10
#: A column that has one of these and another unit is not a column of codes, such as 12A and 12B.
_KNOWN_UNITS = re.compile(
    r"[kmµμn]?g|[kcmµμn]?m|[mdµμ]?l|[mµμ]?s|[kmgt]b|[kmg]?hz|kwh?|k?cal|°[cf]|lb|oz|ft|in|mi|k"
    r"|h|hr|hour|sec|second|min|minute|day|week|month|yr|year|mph|mmhg|.+/.+"
)
#: A bound, or an accountant's negative number. Neither is a code.
_NEARLY_A_NUMBER = re.compile(r"[<>≤≥]=? ?[\d.,]+|\([\d.,]+\)")


def amounts_in(cells: pd.Series) -> Amounts:
    """The cells that hold a number, in any unit."""
    parsed = {cell: amount_in(cell) for cell in cells.unique()}
    return {cell: amount for cell, amount in parsed.items() if amount}


def measurements(cells: pd.Series) -> Amounts:
    """The cells that hold a number, or none if the column is one of levels."""
    amounts = amounts_in(cells)
    if not _has_units(cells, amounts):
        amounts = {cell: amount for cell, amount in amounts.items() if is_plain(amount.unit)}
    return {} if not amounts or _are_levels(cells, amounts) else amounts


def _has_units(cells: pd.Series, amounts: Amounts) -> bool:
    """Whether the letters after numbers are units, and not part of a level such as "2nd"."""
    units = {amount.unit for amount in amounts.values()}
    is_many = len(amounts) > _FEW
    is_known = any(_KNOWN_UNITS.fullmatch(unit) or _is_money(unit) for unit in units)
    if len(units) > 5 or not is_known:
        return is_many and len(units) == 1
    if is_many or (len(units) == 1 and len(amounts) == len(filled(cells.unique()))):
        return True
    return cells.isin(amounts).sum() < 2 * len(amounts)  # levels, such as "6 months", would recur


def _is_money(unit: str) -> bool:
    """Whether a unit is a currency with a scale, as in "€1.2M"."""
    currency, _, scale = unit.upper().partition(" ")
    return bool(scale) and is_currency(currency)


def _are_levels(cells: pd.Series, amounts: Amounts) -> bool:
    """Whether a column is text, and not numbers with a slip or a bound like "<0.5" among them."""
    distinct_words = filled(cell for cell in cells.unique() if cell not in amounts)
    if not distinct_words:
        return False
    words = cells[cells.isin(distinct_words)]
    n_numbers = cells.isin(amounts).sum()
    n_names = sum(not _NEARLY_A_NUMBER.fullmatch(word) for word in distinct_words)
    if n_names > 3 and len(words) > n_numbers / 10 and all(map(str.isdecimal, amounts)):
        return True  # codes, some of them with letters
    if len(amounts) > _FEW:
        return n_names > len(amounts)
    # Among a few numbers, a level recurs, or is like "5more".
    return len(words) >= n_numbers or not words.is_unique or words.str.fullmatch(r"\d\S+").all()


def decimal_mark(columns: Mapping[str, Amounts], sep: str | None) -> str | None:
    """The mark shown by the numbers that can be read in one way alone, if there are any."""
    shown: dict[str, str] = {}
    doubtful = []
    for name, amounts in columns.items():
        for cell, amount in amounts.items():
            has_comma = "," in amount.number
            if isinstance(cell, Number) or not (has_comma or ("." in cell and "." not in shown)):
                continue
            marks = amount.marks
            if len(marks) == 1:
                shown.setdefault(marks[0], f"{cell!r} in column {name!r}")
            # A point groups thousands only where semicolons suggest a decimal comma.
            elif has_comma or (sep == ";" and "." in amount.number):
                doubtful.append(f"{cell!r} in column {name!r}")
    if len(shown) == 2:
        raise ValueError(f"it has both {' and '.join(shown.values())}; set decimal to '.' or ','")
    if doubtful and not shown:
        raise ValueError(
            f"{doubtful[0]} could be a decimal or thousands; set decimal to '.' or ','"
        )
    return next(iter(shown), None)


def units_of(amounts: Amounts) -> dict[str, str]:
    """Each unit, and a cell that has it. Zero needs none, nor does a price beside marked ones."""
    units: dict[str, str] = {}
    for cell, amount in amounts.items():
        if isinstance(cell, Percentage):
            units.setdefault("%", cell)
        elif amount.unit or amount.number.strip("+-0.,"):
            units.setdefault(amount.unit, cell)
    # A workbook's numbers are on one scale, however many of them are shown as percentages.
    is_formatted = isinstance(units.get("%"), Percentage) and isinstance(units.get(""), Number)
    if is_formatted or any(map(is_currency, units)):
        units.pop("", None)
    return units


def fits(unit: str, trained: str | None) -> bool:
    """Whether new numbers are in training's unit, which is None if the model did not record it.

    Only a bare currency sign may come and go.
    """
    if trained is None:
        return is_plain(unit)
    if unit and trained:
        return unit == trained
    return unit == trained or is_currency(unit or trained)


def spelt_twice(values: dict[str, float]) -> tuple[str, str] | None:
    """Two cells of one value that could be different codes. 2 and 2.0 are not taken for codes."""
    seen: dict[float, str] = {}
    for cell, value in values.items():
        is_code = cell.isdecimal() or (value % 1 and re.fullmatch(r"\d+[.,]\d{1,4}", cell))
        if is_code and seen.setdefault(value, cell) != cell:
            return seen[value], cell
    return None
